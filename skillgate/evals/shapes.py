"""Reading one eval file, in whichever shape its author wrote the cases down.

`documents.py` parses it. This module finds the items that are cases among its nested lists and maps, and names the
others. `items.py` makes rows of those that are found.
"""

import re
from collections.abc import Callable, Collection
from typing import Any

from skillgate.evals import documents, filenames, hints, items, keys
from skillgate.evals.cases import MOST_CASES, MOST_LABELS, UNKNOWN_KEY, EvalFile, named_rows
from skillgate.evals.items import Item, ItemReader, RowMaker
from skillgate.evals.keys import KNOWN, Keys, Meaning, normal_key
from skillgate.repo.snapshot import Snapshot, basename
from skillgate.skills import nodes
from skillgate.skills.faults import Fault, TooComplex, Unreadable
from skillgate.skills.nested import as_list

# These are eval sets that have no case yet.
_EMPTY_SETS: tuple[Any, ...] = ([], {"positives": []}, {"negatives": []})
_NO_CASE = 'it holds no labelled case. Write each as {"query": "...", "should_trigger": true}'


def read(
    path: str,
    content: bytes,
    *,
    required: bool,
    is_skill_name: Callable[[str], bool] = lambda name: False,
    keys: Keys = KNOWN,
    label: bool | None = None,
    snapshot: Snapshot | None = None,
    name: str = "",
) -> EvalFile:
    """Reads the cases in a file. One that is not `required` to be an eval set may turn out to hold none.

    With a `label`, it is a text file with a query a line. The folders of workspaces are read from `snapshot`.
    `name` stands for the file's own in telling what a broken one was meant to be.
    """
    file = EvalFile(path)
    reader = ItemReader(keys, is_skill_name)
    data = None
    try:
        file.text = documents.text_of(content)
        if label is None:
            data = documents.parse(path, file.text, keys.is_header)
            _add_cases(file, data, reader, snapshot, required=required)
        else:
            _add_lines(file, label)
    except (UnicodeDecodeError, Unreadable) as error:
        file.refuse(documents.fault_of(error, file.text))
    if file.rows:
        return file
    hint = _hint(file, data, reader)
    if file.unreadable and not required:
        file = _of_broken_file(file, name or basename(path).lower(), content)
    if hint and file.unreadable:
        file.refuse(file.faults[0]._replace(message=f"{file.faults[0].message} {hint}"))
    file.hint = hint
    return file


def _add_cases(file: EvalFile, data: Any, reader: ItemReader, snapshot: Snapshot | None, *, required: bool) -> None:
    """Fills `file` from `data`, which is its parsed text."""
    skill = reader.one(data).get("skill")
    if isinstance(skill, str):
        file.skill = skill
    rows = RowMaker(file, snapshot)
    search = _CaseSearch(file, rows, reader)
    search.in_value(data, None, key="", depth=0)
    if rows.has_outcomes:
        file.rows, file.faults, file.unlabelled, file.unreadable = [], [], [], False
        file.why_no_set = "its items hold outcomes, so it is taken for results. Remove those keys if it is not."
        if required:
            file.faults.append(Fault("evals-are-results", file.why_no_set))
    elif rows.count > MOST_CASES:
        raise TooComplex(f"it has over {MOST_CASES:,} cases")
    elif rows.labels > MOST_LABELS:
        raise TooComplex(f"its cases name skills and files over {MOST_LABELS:,} times")
    elif not rows.count and data not in _EMPTY_SETS:
        if required:
            raise Unreadable(_NO_CASE)
        file.why_no_set = _NO_CASE
    elif search.unread:
        file.skipped.append(named_rows("rows with unknown keys, which the eval-keys setting can name", search.unread))


def _add_lines(file: EvalFile, label: bool) -> None:
    """Fills `file` with a query for each line that is no comment. One such as `#12 fails` is a query."""
    lines = map(str.strip, re.split(r"[\r\n]", file.text))
    queries = [line for line in lines if line and not re.match(r"#(?!\d)", line)]
    key = "positives" if label else "negatives"
    _add_cases(file, {key: queries}, ItemReader(KNOWN, lambda name: False), None, required=False)
    if not queries:
        file.skipped.append("it holds no query")


def _hint(file: EvalFile, data: Any, reader: ItemReader) -> str:
    """Proposes the setting with which a file that gives no case would give some. Empty if none is found."""
    if any(fault.rule != "evals-unreadable" for fault in file.faults):
        return ""
    trial = EvalFile(file.path)
    try:
        syntax = documents.syntax_of(file.path)
        if syntax and syntax.is_table:
            data = data or documents.parse(file.path, file.text, hints.may_be_header)
        if spellings := hints.guess(data, reader):
            _add_cases(trial, data, ItemReader(Keys(spellings), reader.is_skill_name), None, required=False)
    except Unreadable:
        return ""
    if not trial.rows:
        return ""
    return f"If this is what its keys mean, add it to the settings: {hints.setting(spellings)}"


def _of_broken_file(file: EvalFile, name: str, content: bytes) -> EvalFile:
    """Keeps its error only if it was meant to be an eval set. A fixture may be broken on purpose."""
    problem = file.faults[0].message
    if filenames.is_results(name):
        return EvalFile(file.path, why_no_set=problem)
    # This finds a label's key in any spelling, and in UTF-16 too.
    squeezed = content[: documents.MOST_BYTES].lower().translate(None, b"\0 _-")
    # In `name`, "skill" stands for the skill's own.
    if name.startswith(("evals.", "skill.")) or b"shouldtrigger" in squeezed or b"expectedskill" in squeezed:
        return file
    if re.search(rb"(?i)prompt|query", content.replace(b"\0", b"")):
        return EvalFile(file.path, skipped=[problem])
    return EvalFile(file.path, why_no_set=problem)


class _CaseSearch:
    """Each item of a list becomes a case, is searched for more, or is noted as giving none.

    In each method, `skill` is the one that the keys above the value have named, if any.
    """

    def __init__(self, file: EvalFile, rows: RowMaker, reader: ItemReader) -> None:
        # A text of each item in which nothing was found.
        self.unread: list[str] = []
        self._file = file
        self._rows = rows
        self._reader = reader
        self._keys = reader.keys

    def in_value(self, value: Any, skill: str | None, *, key: str, depth: int) -> None:
        if depth > nodes.MOST_DEPTH:
            raise TooComplex(f"it is nested more than {nodes.MOST_DEPTH} levels deep")
        count, unread = self._rows.count, len(self.unread)
        if isinstance(value, list):
            self._in_list(value, skill, key=key, depth=depth)
        elif isinstance(value, dict):
            self._in_map(value, skill, depth=depth)
        if len(self.unread) > unread and self._rows.count == count and keys.is_remark(key):
            del self.unread[unread:]

    def _in_map(self, data: dict[str, Any], skill: str | None, *, depth: int) -> None:
        """Searches a map, which may itself be a case: some sets have a file, or a key, for each."""
        own = items.flat(data)
        may_be_an_item = any(self._keys.plays(key, "query", "loose query", "queries", "label") for key in own)
        item = self._reader.one(own) if may_be_an_item else {}
        is_a_case = bool(items.queries(item)) and items.has_plain_label(item)
        count = self._rows.count
        if is_a_case:
            # Its earlier turns are no cases.
            own = {key: value for key, value in own.items() if not self._keys.plays(key, "history")}
        if "query" in item or not is_a_case:
            self._below(own, skill, depth=depth)
        if self._rows.count > count:
            return
        if is_a_case:
            self._add(item, skill)
        elif items.has_query(item):
            self._file.unlabelled.append(item["query"])
        elif items.has_plain_label(item):
            self.unread += items.sentences(own)[:1]

    def _below(self, data: dict[str, Any], skill: str | None, *, depth: int, is_nameless_item: bool = False) -> None:
        """Searches a map's values. A key may label its list, name a skill, or be a mere heading."""
        labels = self._labels_of_lists(data, is_nameless_item=is_nameless_item)
        for key, value in data.items():
            if key in labels:
                for item in self._reader.of_list(value):
                    self._add(item, skill, label_of_list=labels[key])
            elif normal_key(key) == "skills" and isinstance(value, dict):
                for name, cases in value.items():
                    self.in_value(cases, name, key="", depth=depth + 1)
            elif self._keys.plays(key, "wrapper"):
                self.in_value(value, skill, key=key, depth=depth + 1)
            elif self._reader.is_skill_name(key) and not self._is_known(skill):
                self.in_value(value, UNKNOWN_KEY + key, key="", depth=depth + 1)
            elif isinstance(value, list | dict):
                self.in_value(value, skill or UNKNOWN_KEY + key, key=key, depth=depth + 1)

    def _is_known(self, skill: str | None) -> bool:
        """Whether it is more than a heading."""
        if skill and skill.startswith(UNKNOWN_KEY):
            return self._reader.is_skill_name(skill.removeprefix(UNKNOWN_KEY))
        return bool(skill)

    def _add(self, item: Item, skill: str | None, *, label_of_list: bool | None = None) -> None:
        self._rows.add(item, skill, label_of_list=label_of_list)
        # Lists inside a case may be more queries, or what its answer has to say.
        for inner in filter(None, (item.get("positives"), item.get("negatives"))):
            self.unread += filter(items.is_sentence, as_list(inner))

    def _in_list(self, data: list[Any], skill: str | None, *, key: str, depth: int) -> None:
        if self._rows.add_if_plain(data, skill, self._keys):
            return
        found = list(zip(map(items.flat, data), self._reader.of_list(data), strict=True))
        labelled = [(written, item) for written, item in found if items.is_labelled(item)]
        usual_keys = {name for written, item in labelled if items.queries(item) for name in written}
        is_of_skills = normal_key(key) == "skills"
        holds_queries = not key or keys.list_meaning(key) or (self._keys.plays(key, "wrapper") and not is_of_skills)
        for written, item in found:
            if isinstance(written, list):
                self.in_value(written, skill, key=key, depth=depth + 1)
            elif labelled and not self._is_of_another_kind(written, item, usual_keys):
                self._add(item, skill)
            elif items.has_query(item) and (holds_queries or isinstance(written, dict)):
                self._file.unlabelled.append(item["query"])
            elif isinstance(written, dict):
                seen = self._rows.count, len(self._file.unlabelled), len(self.unread)
                self._in_heading(written, item, skill, depth=depth + 1, is_of_skills=is_of_skills)
                if seen == (self._rows.count, len(self._file.unlabelled), len(self.unread)):
                    is_a_row = labelled and not all(map(keys.is_remark, written))
                    self.unread += items.sentences(written)[:1] or ([str(written)] if is_a_row else [])
            elif items.is_sentence(written):
                self.unread.append(written)

    def _is_of_another_kind(self, written: Any, item: Item, usual_keys: Collection[str]) -> bool:
        """Whether an item among cases has something in place of its query or label, and so is no slip.

        That may be an expected output, a chain of skills, the turns of a conversation, a comment or more cases.
        """
        if not isinstance(written, dict) or (items.queries(item) and items.is_labelled(item)):
            return False
        if "expected output" in item:
            return True
        if items.queries(item) and items.written_label(item):
            return False
        others = [key for key in written if key not in usual_keys and not self._keys.plays(key, "query", "skill")]
        return any(keys.label(written[key]) is None for key in others)

    def _in_heading(
        self, written: dict[str, Any], item: Item, skill: str | None, *, depth: int, is_of_skills: bool
    ) -> None:
        """Searches an item that may hold cases. Its `name` may be a skill's, as a key may."""
        own, name = item.get("skill"), written.get("name")
        if isinstance(own, str) and own:
            skill = own
        elif not isinstance(name, str):
            self._below(written, skill, depth=depth, is_nameless_item=True)
            return
        elif is_of_skills:
            skill = name
        elif self._reader.is_skill_name(name) or not self._is_known(skill):
            skill = UNKNOWN_KEY + name
        self._below(written, skill, depth=depth)

    def _labels_of_lists(self, data: dict[str, Any], *, is_nameless_item: bool) -> dict[str, bool]:
        """The keys that give their list's items a label, each with that label."""
        found = {key: self._meaning_of_list(key, data[key], is_nameless_item=is_nameless_item) for key in data}
        meanings = {key: meaning for key, meaning in found.items() if meaning}
        labels = {key: meaning.should_trigger for key, meaning in meanings.items() if not meaning.is_bare}
        if set(labels.values()) == {False}:
            labels |= {key: True for key, meaning in meanings.items() if meaning.is_bare}
        return labels

    def _meaning_of_list(self, key: str, value: Any, *, is_nameless_item: bool) -> Meaning | None:
        if not isinstance(value, list):
            return None
        if self._keys.plays(key, "positives", "negatives"):
            return Meaning(should_trigger=self._keys.plays(key, "positives"))
        meaning = keys.list_meaning(key)
        if meaning is None:
            return None
        # Its key is understood only by its parts.
        found = self._reader.of_list(value)
        if not all(map(items.has_query, found)) or any(map(items.is_labelled, found)):
            return None
        if meaning.is_certain:
            return meaning
        # An item's `should_use` may well be a list of tools. `negative_cases` with expected outputs are tests of what
        # a skill does when things go wrong.
        if is_nameless_item or any("expected output" in item for item in found):
            return None
        return meaning
