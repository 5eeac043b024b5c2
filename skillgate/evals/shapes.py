"""The shapes in which people write cases down."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from skillgate.evals import documents
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row
from skillgate.repo.snapshot import basename
from skillgate.skills import names, nodes
from skillgate.skills.faults import Fault, Unreadable, likely_cause, not_utf8, position, quoted
from skillgate.skills.skill import FALSE_WORDS, TRUE_WORDS

MOST_BYTES = 5 * 1024 * 1024
MOST_CASES = 2000

# Keys are compared without letter case, spaces, `_` and `-`. In a case, the earlier spelling wins.
SPELLINGS = {
    "query": "query prompt q user_prompt user_query input question utterance request text",
    "label": "should_trigger should_fire should_activate expected_trigger triggers_skill trigger",
    "loose label": "expect expected label",
    "files": "files file",
    "skill": "skill skill_name",
    "expected skill": "expected_skill expected_skills",
    "unexpected skill": "expected_not_skills not_skills",
    "outcome": "trigger_rate pass passed triggered did_trigger actual actual_skill actual_trigger",
    "expected output": "assertions expected_output expectations",
    "positives": "should_trigger should_trigger_prompts should_trigger_queries positive positives",
    "negatives": "should_not_trigger should_not_trigger_prompts should_not_trigger_queries shouldnt_trigger "
    "negative negatives near_neighbor near_miss near_misses",
    "wrapper": "queries eval_queries cases test_cases tests evals eval_set trigger_evals trigger_tests triggers "
    "triggering prompts items data skills",
}
_KEYS = {role: [documents.normal_key(key) for key in keys.split()] for role, keys in SPELLINGS.items()}
_LABELS = {
    **dict.fromkeys((*TRUE_WORDS, "y", "t", "trigger", "shouldtrigger", "positive"), True),
    **dict.fromkeys((*FALSE_WORDS, "n", "f", "notrigger", "nottrigger", "shouldnottrigger", "negative"), False),
}


def read(path: str, content: bytes, *, required: bool) -> EvalFile:
    """The cases in a file. One that is not `required` to be an eval set may turn out to hold none."""
    file = EvalFile(path)
    try:
        if len(content) > MOST_BYTES:
            raise nodes.TooComplex("it is over 5 MiB")
        file.text = content.decode("utf-8-sig")
        if not file.text.strip():
            raise Unreadable("it is empty")
        _Reader(file).read(documents.parse(path, file.text, _KEYS["query"]), required=required)
    except UnicodeDecodeError as error:
        file.refuse(not_utf8(error))
    except nodes.TooComplex as error:
        file.refuse(Fault("evals-too-large", f"{error}. Make it smaller.", *position(file.text, error.offset)))
    except Unreadable as error:
        message = f"{error}.{likely_cause(file.text, error.offset)}"
        file.refuse(Fault("evals-unreadable", message, *position(file.text, error.offset)))
    if file.unreadable and not required and not _meant_as_cases(path, content):
        return EvalFile(path)
    return file


def _meant_as_cases(path: str, content: bytes) -> bool:
    if names.is_results(path):
        return False
    squeezed = content[:MOST_BYTES].lower().translate(None, b"\0 _-")
    is_evals = basename(path).lower().startswith("evals.")
    return is_evals or b"shouldtrigger" in squeezed or b"expectedskill" in squeezed


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> dict[str, str]:
    """The key that plays each role. Most items of a file have the same keys, so this is worked out once."""
    written = {documents.normal_key(key): key for key in keys}
    if len(written) < len(keys):
        raise Unreadable(f"two keys differ only in spelling, among: {', '.join(keys)}")
    found = {role: [written[key] for key in spellings if key in written] for role, spellings in _KEYS.items()}
    return {role: present[0] for role, present in found.items() if present}


def _roles(item: Any) -> dict[str, Any]:
    """An item's values by role. Anything but a map is a bare query."""
    if not isinstance(item, dict):
        return {"query": item}
    return {role: item[key] for role, key in _layout(tuple(item)).items()}


def _label(value: Any) -> bool | None:
    return value if isinstance(value, bool) else _LABELS.get(documents.normal_key(str(value)))


def _listed(value: Any) -> list[str]:
    values = value if isinstance(value, list) else str(value or "").replace(";", ",").split(",")
    return [text for item in values if isinstance(item, str) and (text := item.strip())]


def _is_labelled(item: dict[str, Any]) -> bool:
    if "label" in item:
        return "query" in item or not isinstance(item["label"], list)
    return "query" in item and ("expected skill" in item or _label(item.get("loose label")) is not None)


def _plain_rows(data: list[Any]) -> list[Row] | None:
    """The usual set, a list of one-line queries with true or false, read without a look at each item's keys."""
    shapes = {tuple(item) if type(item) is dict else () for item in data}
    if any(_layout(keys).keys() - {"positives"} != {"query", "label"} for keys in shapes):
        return None
    spellings = {(_layout(keys)["query"], _layout(keys)["label"]) for keys in shapes}
    if len(spellings) != 1:
        return None
    [(query_key, label_key)] = spellings
    rows = [
        Row(Case(query, label))
        for item in data
        if type(query := item[query_key]) is str and type(label := item[label_key]) is bool
        if query and query.isprintable() and query == query.strip()
    ]
    return rows if len(rows) == len(data) else None


class _Reader:
    def __init__(self, file: EvalFile) -> None:
        self.file = file
        self.results = False
        self.count = 0

    def read(self, data: Any, *, required: bool) -> None:
        if isinstance(skill := _roles(data).get("skill"), str):
            self.file.skill = skill
        self._container(data, None, depth=0)
        if self.results:
            self.file.rows, self.file.faults = [], []
            if required:
                message = "its items hold outcomes, so it is taken for results. Remove those keys if it is not."
                self.file.faults.append(Fault("evals-are-results", message))
        elif self.count > MOST_CASES:
            raise nodes.TooComplex(f"it has {self.count:,} cases, and the most is {MOST_CASES:,}")
        elif required and not self.count and data != []:
            raise Unreadable('it holds no labelled case. Write each as {"query": "...", "should_trigger": true}')

    def _container(self, data: Any, skill: str | None, *, depth: int) -> None:
        if depth > 4:
            return
        if isinstance(data, list):
            self._list(data, skill, depth)
        elif isinstance(data, dict):
            for key, value in data.items():
                role = documents.normal_key(key)
                if role in _KEYS["positives"] + _KEYS["negatives"] and isinstance(value, list):
                    for item in value:
                        self._case(_roles(item), skill, role in _KEYS["positives"])
                elif role == "skills" and isinstance(value, dict):
                    for name, cases in value.items():
                        self._container(cases, name, depth=depth + 1)
                elif role in _KEYS["wrapper"]:
                    self._container(value, skill, depth=depth + 1)
                elif isinstance(value, list | dict):
                    self._container(value, skill or UNKNOWN_KEY + key, depth=depth + 1)

    def _list(self, data: list[Any], skill: str | None, depth: int) -> None:
        if skill is None and (rows := _plain_rows(data)):
            self.file.rows += rows
            self.count += len(rows)
            return
        items = list(map(_roles, data))
        if any(map(_is_labelled, items)):
            for item in items:
                # In skill-creator's mixed files, an item with assertions and no label is an output eval.
                if "expected output" not in item or _is_labelled(item):
                    self._case(item, skill, None)
            return
        for original, item in zip(data, items, strict=True):
            if "query" not in item:
                name = item.get("skill") or original.get("name")
                self._container(original, name if isinstance(name, str) else skill, depth=depth + 1)

    def _case(self, item: dict[str, Any], skill: str | None, listed_as: bool | None) -> None:
        self.count += 1
        if self.count > MOST_CASES:
            return
        self.results |= "outcome" in item
        query = item.get("query")
        if not isinstance(query, str) or not query.strip() or not _is_text(query):
            message = f"case {self.count} has no query, or one that is not text. Write one, or remove the case."
            self.file.faults.append(self.file.fault("query-empty", message, '""' if query == "" else ""))
            return
        query = query.replace("\r\n", "\n").strip()
        files = tuple(_listed(item.get("files")))
        for label, owner, routed in self._labels(item, query, skill, listed_as):
            self.file.rows.append(Row(Case(query, label, files), owner, routed))

    def _labels(
        self, item: dict[str, Any], query: str, skill: str | None, listed_as: bool | None
    ) -> Iterator[tuple[bool, str | None, bool]]:
        named = item.get("skill")
        skill = named if isinstance(named, str) and named else skill
        written = item.get("label", item.get("loose label"))
        label = _label(written)
        expected = [name for name in _listed(item.get("expected skill")) if name.lower() != "none"]
        if listed_as is not None:
            yield listed_as, skill, False
            if label is not None and label != listed_as:
                yield label, skill, False
        elif "expected skill" in item and "label" not in item:
            yield from ((True, name, True) for name in expected)
            yield from ((False, name, False) for name in _listed(item.get("unexpected skill")))
            if not expected:
                yield False, EVERY_SKILL, False
        elif label is not None:
            yield label, skill or (expected[0] if label and expected else None), False
        else:
            found = "no label" if written in (None, "") else f"the label {quoted(str(written), 30)}"
            message = f"{quoted(query)} has {found}. Set should_trigger to true or false."
            self.file.faults.append(self.file.fault("label-invalid", message, query))


def _is_text(query: str) -> bool:
    """JSON can spell half of a surrogate pair, which no API accepts."""
    return query.isascii() or not any("\ud800" <= character <= "\udfff" for character in query)
