"""The shapes in which people write cases down."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from skillgate.evals import documents, items, keys
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row, as_query, plain_rows
from skillgate.evals.documents import MOST_BYTES, normal_key
from skillgate.evals.items import Item
from skillgate.evals.keys import KEYS
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.repo.snapshot import Snapshot, basename, parent
from skillgate.skills import names, nodes
from skillgate.skills.faults import Fault, Unreadable, quoted

MOST_CASES = 2000
_PLAIN_LISTS = {*KEYS["positives"], *KEYS["negatives"]}


def read(
    path: str,
    content: bytes,
    *,
    required: bool,
    is_skill_name: Callable[[str], bool] = lambda name: False,
    label: bool | None = None,
    snapshot: Snapshot | None = None,
    name: str = "",
) -> EvalFile:
    """The cases in a file. One that is not `required` to be an eval set may turn out to hold none.

    With a `label`, it is a text file with a query a line. The folders of workspaces are read from `snapshot`.
    `name` stands for the file's own in telling what a broken one was meant to be.
    """
    file = EvalFile(path)
    name = name or basename(path).lower()
    try:
        file.text = documents.decode(content)
        data = documents.parse(path, file.text, KEYS["query"]) if label is None else _as_list(file.text, label)
        _Reader(file, is_skill_name, snapshot).read(data, required=required and label is None)
    except (UnicodeDecodeError, Unreadable) as error:
        file.refuse(documents.fault_of(error, file.text))
    if file.unreadable and not file.rows and not required and not _meant_as_cases(name, content):
        problem = file.faults[0].message
        has_prompts = not names.is_results(name) and re.search(rb"(?i)prompt|query", content.replace(b"\0", b""))
        return EvalFile(path, skipped=[problem]) if has_prompts else EvalFile(path, doubt=problem)
    if label is not None and not file.rows and not file.faults:
        file.skipped.append("it holds no query")
    return file


def _as_list(text: str, label: bool) -> dict[str, list[str]]:
    lines = map(str.strip, re.split(r"[\r\n]", text))
    # "#12 fails" is a query.
    queries = [line for line in lines if line and not re.match(r"#(?!\d)", line)]
    return {"positives" if label else "negatives": queries}


def _meant_as_cases(name: str, content: bytes) -> bool:
    if names.is_results(name):
        return False
    squeezed = content[:MOST_BYTES].lower().translate(None, b"\0 _-")
    is_evals = name.startswith("evals.")
    return is_evals or b"shouldtrigger" in squeezed or b"expectedskill" in squeezed


def _plain_rows(data: list[Any]) -> list[Row] | None:
    """The usual set, a list of one-line queries with true or false, read without a look at each item's keys."""
    if set(map(type, data)) != {dict}:
        return None
    shapes = set(map(tuple, data))
    roles = [keys.layout(shape).roles for shape in shapes]
    if any(found.keys() - {"positives"} != {"query", "label"} for found in roles):
        return None
    spellings = {(found["query"], found["label"]) for found in roles}
    if len(spellings) != 1 or any(len(keys.layout(shape).skill_lists) > 1 for shape in shapes):
        return None
    [(query_key, label_key)] = spellings
    queries, labels = [item[query_key] for item in data], [item[label_key] for item in data]
    if set(map(type, queries)) != {str} or set(map(type, labels)) != {bool}:
        return None
    is_clean = all(queries) and "".join(queries).isprintable() and queries == list(map(str.strip, queries))
    return plain_rows(queries, labels) if is_clean else None


def _labels_of_lists(data: dict[str, Any], *, is_item: bool) -> dict[str, bool]:
    """The keys that give their list's items a label. A nameless item's `should_use` may well be a list of tools."""
    lists = {key: value for key, value in data.items() if isinstance(value, list)}
    plain = {key: normal_key(key) in KEYS["positives"] for key in lists if normal_key(key) in _PLAIN_LISTS}
    meanings = {key: meaning for key in lists.keys() - plain.keys() if (meaning := keys.list_meaning(key))}
    meanings = {key: meaning for key, meaning in meanings.items() if _may_label(lists[key], meaning, is_item=is_item)}
    labels = plain | {key: meaning.should_trigger for key, meaning in meanings.items() if not meaning.is_bare}
    if set(labels.values()) == {False}:
        labels |= {key: True for key, meaning in meanings.items() if meaning.is_bare}
    return labels


def _may_label(values: list[Any], meaning: keys.Meaning, *, is_item: bool) -> bool:
    found = list(map(items.item, values))
    if not all(map(items.has_query, found)) or any(map(items.is_labelled, found)):
        return False
    # `negative_cases` with expected outputs are tests of what a skill does when things go wrong.
    return meaning.is_certain or not (is_item or any("expected output" in item for item in found))


class _Reader:
    def __init__(self, file: EvalFile, is_skill_name: Callable[[str], bool], snapshot: Snapshot | None) -> None:
        self.file = file
        self.snapshot = snapshot
        # By what the cases write. Many may name one folder.
        self.workspaces: dict[str, Workspace] = {}
        self.is_skill_name = is_skill_name
        self.results = False
        self.count = 0

    def read(self, data: Any, *, required: bool) -> None:
        if isinstance(skill := items.item(data).get("skill"), str):
            self.file.skill = skill
        self._container(data, None, depth=0, holds_queries=True)
        if self.results:
            self.file.rows, self.file.faults, self.file.unlabelled = [], [], 0
            self.file.doubt = "its items hold outcomes, so it is taken for results. Remove those keys if it is not."
            if required:
                self.file.faults.append(Fault("evals-are-results", self.file.doubt))
        elif self.count > MOST_CASES:
            raise nodes.TooComplex(f"it has {self.count:,} cases, and the most is {MOST_CASES:,}")
        elif not self.count and data not in ([], {"positives": []}, {"negatives": []}):
            problem = 'it holds no labelled case. Write each as {"query": "...", "should_trigger": true}'
            if required:
                raise Unreadable(problem)
            self.file.doubt = problem
        # Without that case, an edit would be passed on fewer than its author wrote.
        self.file.unreadable = any(fault.rule == "workspace-invalid" for fault in self.file.faults)

    def _container(
        self, data: Any, skill: str | None, *, depth: int, holds_queries: bool = False, is_item: bool = False
    ) -> None:
        """`holds_queries` is whether bare texts in it would be prompts."""
        if depth > 4:
            return
        if isinstance(data, list):
            self._list(data, skill, depth, holds_queries=holds_queries)
        elif isinstance(data, dict):
            self._map(data, skill, depth, is_item=is_item)

    def _map(self, data: dict[str, Any], skill: str | None, depth: int, *, is_item: bool) -> None:
        labels = _labels_of_lists(data, is_item=is_item)
        rows = self.count
        for key, value in data.items():
            role = normal_key(key)
            if key in labels:
                for original in value:
                    self._case(items.item(original), skill, labels[key])
            elif role == "skills" and isinstance(value, dict):
                for name, cases in value.items():
                    self._container(cases, name, depth=depth + 1, holds_queries=True)
            elif role in KEYS["wrapper"]:
                self._container(value, skill, depth=depth + 1, holds_queries=role != "skills")
            elif isinstance(value, list | dict):
                holds_queries = bool(keys.list_meaning(key)) or self.is_skill_name(key)
                self._container(value, skill or UNKNOWN_KEY + key, depth=depth + 1, holds_queries=holds_queries)
        if self.count == rows and any(normal_key(key) in KEYS["query"] for key in data):
            self._lone_case(data, skill)

    def _lone_case(self, data: dict[str, Any], skill: str | None) -> None:
        """A file, or a key, for each case."""
        item = items.item(data, items.skill_columns([data], self.is_skill_name))
        if not items.has_query(item):
            return
        if keys.label(item.get("label")) is not None or ("label" not in item and "expected skill" in item):
            self._case(item, skill, None)
        else:
            self.file.unlabelled += 1

    def _list(self, data: list[Any], skill: str | None, depth: int, *, holds_queries: bool) -> None:
        if skill is None and (rows := _plain_rows(data)):
            self.file.rows += rows
            self.count += len(rows)
            return
        columns = items.skill_columns(data, self.is_skill_name)
        found = [items.item(original, columns) for original in data]
        if any(map(items.is_labelled, found)):
            for item in found:
                # In skill-creator's mixed files, an item with assertions and no label is an output eval.
                if "expected output" not in item or items.is_labelled(item):
                    self._case(item, skill, None)
                else:
                    self.file.unlabelled += 1
            return
        for original, item in zip(data, found, strict=True):
            if "query" not in item:
                name = item.get("skill") or original.get("name")
                owner = name if isinstance(name, str) else skill
                self._container(original, owner, depth=depth + 1, is_item=not isinstance(name, str))
            elif items.has_query(item) and (holds_queries or isinstance(original, dict)):
                self.file.unlabelled += 1

    def _case(self, item: Item, skill: str | None, listed_as: bool | None) -> None:
        self.count += 1
        if self.count > MOST_CASES:
            return
        self.results |= "outcome" in item
        written = item.get("query")
        query = as_query(written)
        if not query:
            message = f"case {self.count} has no query, or one that is not text. Write one, or remove the case."
            self.file.faults.append(self.file.fault("query-empty", message, '""' if written == "" else ""))
            return
        files = tuple(items.listed(item.get("files")))
        case = Case(query, True, files, required=self._is_required(item, query))
        case = case.in_workspace(self._workspace(item, query))
        for label, owner, routed in self._labels(item, query, skill, listed_as):
            self.file.rows.append(Row(case._replace(should_trigger=label), owner, routed))

    def _is_required(self, item: Item, query: str) -> bool:
        written = item.get("required")
        # Other tools list under this key what an answer has to hold.
        if written in (None, "") or isinstance(written, list | dict):
            return False
        is_required = keys.label(written)
        if is_required is None:
            message = f"{quoted(query)} is not taken as required, as that is {quoted(str(written), 30)}. Write true."
            self.file.faults.append(self.file.fault("required-invalid", message, query))
        return bool(is_required)

    def _workspace(self, item: Item, query: str) -> Workspace:
        if "workspace" not in item:
            return NO_WORKSPACE
        from skillgate.evals import workspaces

        written = item["workspace"]
        try:
            if repr(written) not in self.workspaces:
                self.workspaces[repr(written)] = workspaces.read(written, self.snapshot, parent(self.file.path))
        except workspaces.Refused as problem:
            message = f"the workspace of {quoted(query)} is refused: {problem}."
            self.file.faults.append(self.file.fault("workspace-invalid", message, query))
            return NO_WORKSPACE
        return self.workspaces[repr(written)]

    def _labels(
        self, item: Item, query: str, skill: str | None, listed_as: bool | None
    ) -> Iterator[tuple[bool, str | None, bool]]:
        named = item.get("skill")
        skill = named if isinstance(named, str) and named else skill
        written = item.get("label", item.get("loose label"))
        label = keys.label(written)
        expected = items.skill_names(item.get("expected skill"))
        if listed_as is not None:
            yield listed_as, skill, False
            if label is not None and label != listed_as:
                yield label, skill, False
        elif "label" not in item and ("expected skill" in item or (label is None and "unexpected skill" in item)):
            yield from _by_skill(item, expected)
        elif label is not None:
            yield label, skill or (expected[0] if label and expected else None), False
        else:
            self.file.unlabelled += 1
            found = "no label" if written in (None, "") else f"the label {quoted(str(written), 30)}"
            message = f"{quoted(query)} has {found}. Set should_trigger to true or false."
            self.file.faults.append(self.file.fault("label-invalid", message, query))


def _by_skill(item: Item, expected: list[str]) -> Iterator[tuple[bool, str | None, bool]]:
    unexpected = items.skill_names(item.get("unexpected skill"))
    yield from ((True, name, True) for name in expected)
    yield from ((False, name, False) for name in unexpected)
    if "expected skill" in item and not expected:
        yield False, EVERY_SKILL, False
