"""One item of an eval file: its values by what their keys mean, and the rows that it gives."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

from skillgate.evals import history, keys, workspaces
from skillgate.evals.cases import (
    EVERY_SKILL,
    MOST_CASES,
    MOST_LABELS,
    UNKNOWN_KEY,
    Case,
    EvalFile,
    Row,
    as_query,
    without_plugin,
)
from skillgate.evals.keys import Keys, normal_key
from skillgate.evals.prompts import NO_HISTORY, NO_WORKSPACE, Context, Workspace
from skillgate.repo.snapshot import Snapshot, parent
from skillgate.skills.faults import quoted

# An item's values by role, such as "query" or "label". `keys.SPELLINGS` has the roles.
Item = dict[str, Any]

# In place of a skill's name: that no skill is to be chosen, and that any choice will do.
NO_SKILL = ""
ANY_CHOICE = "any"
_STANDS_FOR = {
    **dict.fromkeys(["none", "null", "nil", "neither", "nothing", "noskill", "nomatch", "abstain", "false"], NO_SKILL),
    **dict.fromkeys(["any", "either", "both", "ambiguous", "unclear", "maybe", "optional"], ANY_CHOICE),
}
_OR = re.compile(r"\|| or ")
# Maps that are a part of the item.
_EXPECTATIONS = ("expect", "expects", "expected", "expectation", "expectations", "expectedskill", "expectedskills")
_INPUTS = ("input", "inputs", "vars")


def _listed(value: Any) -> list[str]:
    """The texts in a list, or in one text with commas or semicolons between them."""
    if not value:
        return []
    if not isinstance(value, list):
        value = str(value).replace(";", ",").split(",")
    texts = [text.strip() for text in value if isinstance(text, str)]
    return [text for text in texts if text]


def _is_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.:/-]*", text))


def is_sentence(value: Any) -> bool:
    """Whether it may be a query where no key says so. Some languages have no spaces."""
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


def sentences(written: dict[str, Any]) -> list[str]:
    """Those of a map's values that may be queries."""
    return [value for key, value in written.items() if is_sentence(value) and not keys.is_remark(key)]


class ItemReader:
    """Reads the items of one file."""

    def __init__(self, spellings: Keys, is_skill_name: Callable[[str], bool]) -> None:
        self.keys = spellings
        self.is_skill_name = is_skill_name
        # The keys that have named a skill so far. In a later list, they may say only that none is expected.
        self._known_columns: set[str] = set()

    def of_list(self, data: Sequence[Any]) -> list[Item]:
        """Reads a list's items together, as `expect` may name skills, or hold the words of an answer."""
        data = list(map(flat, data))
        names: dict[str, list[str]] = {}
        for written in data:
            if isinstance(written, dict):
                for key in self.keys.layout(tuple(written)).maybe_skills:
                    if keys.label(written[key]) is None:
                        names.setdefault(key, []).extend(self.skill_names(written[key]))
        columns = {key for key, found in names.items() if self.are_skills(found, is_known=key in self._known_columns)}
        self._known_columns |= columns
        return [self._item(written, columns) for written in data]

    def one(self, written: Any) -> Item:
        return self.of_list([written])[0]

    def skill_names(self, value: Any) -> list[str]:
        parts = (part.strip() for text in _listed(value) for part in _OR.split(text))
        return [self._skill_name(part) for part in parts if part.lower() not in ("", "-", "n/a")]

    def _skill_name(self, written: str) -> str:
        """The skill that is meant by `/pdf`, `PDF.` or `Pdf Forms`. Some words stand for `NO_SKILL` or `ANY_CHOICE`."""
        name = unicodedata.normalize("NFKC", written).strip(" /$@`'\"()<>.")
        for spelling in (name, name.lower(), re.sub(r"[\s_]+", "-", name.lower())):
            if self.is_skill_name(without_plugin(spelling)):
                return spelling
        return _STANDS_FOR.get(normal_key(name), name)

    def are_skills(self, names: Collection[str], *, is_known: bool = False) -> bool:
        if not all(map(_is_a_name, names)):
            return False
        return is_known or any(name and self.is_skill_name(without_plugin(name)) for name in names)

    def _item(self, written: Any, columns: Collection[str]) -> Item:
        """Sorts its values by role. Anything but a map is a bare query. The keys in `columns` name skills."""
        if not isinstance(written, dict):
            return {"query": written}
        layout = self.keys.layout(tuple(written))
        naming = dict(layout.skills)
        for key, role in layout.maybe_skills.items():
            # An empty cell is a missing label. An empty list says that no skill is expected.
            if key in columns and written[key] != "" and keys.label(written[key]) is None:
                naming[key] = role
        found = {role: written[key] for role, key in layout.roles.items() if key not in naming}
        for key, role in naming.items():
            is_a_choice = role == "expect" and isinstance(written[key], str) and _OR.search(written[key])
            found.setdefault("allow" if is_a_choice else role, []).extend(self.skill_names(written[key]))
        if found.get("skill") and isinstance(found["skill"], str):
            found["skill"] = self._skill_name(found["skill"]) or found["skill"]
        if "loose query" in found and _may_be_the_query(found["loose query"], written, layout, naming):
            found.setdefault("query", found["loose query"])
        if "label" not in found:
            found |= _label_by_parts(written, layout, naming)
        return found


def flat(written: Any) -> Any:
    """Turns `expected: {skill: pdf}` into `expected_skill: pdf`, and `input: {prompt: ...}` into `prompt: ...`."""
    if not isinstance(written, dict) or dict not in map(type, written.values()):
        return written
    own: dict[str, Any] = {}
    inner: dict[str, Any] = {}
    for key, value in written.items():
        if isinstance(value, dict) and normal_key(key) in _EXPECTATIONS:
            inner |= {keys.inside_expected(name): part for name, part in value.items()}
        elif isinstance(value, dict) and normal_key(key) in _INPUTS:
            inner |= value
        else:
            own[key] = value
    taken = set(map(normal_key, own))
    return own | {key: value for key, value in inner.items() if normal_key(key) not in taken}


def _may_be_the_query(text: Any, written: dict[str, Any], layout: keys.Layout, naming: Collection[str]) -> bool:
    """Whether an `intent` is neither a heading over a list of queries, nor one word on what a query is about."""
    holders = [*layout.labels, *(layout.roles.get(role) for role in ("queries", "positives", "negatives", "wrapper"))]
    if any(key and key not in naming and isinstance(written[key], list) for key in holders):
        return False
    return is_sentence(text) or not sentences({key: value for key, value in written.items() if key not in naming})


def _label_by_parts(written: dict[str, Any], layout: keys.Layout, naming: Collection[str]) -> Item:
    """Takes the label from the first key such as `must_not_fire` that holds one. A misspelt one is kept to report."""
    for key, meaning in layout.labels.items():
        value = written[key]
        label = keys.label(value)
        if label is not None:
            return {"label": label == meaning.should_trigger}
        if meaning.is_certain and not naming and not isinstance(value, list | dict):
            return {"label": value}
    return {}


def has_query(found: Item) -> bool:
    query = found.get("query")
    return isinstance(query, str) and bool(query.strip())


def queries(found: Item) -> list[Any]:
    """Its query, and any list of them that it gives one label to."""
    more = found.get("queries")
    if not isinstance(more, list) or not all(isinstance(query, str) for query in more):
        more = []
    return [found["query"], *more] if "query" in found else more


def written_label(found: Item) -> Any:
    """Its label as it stands. `type: negative` is one only in words, and only where the item checks no answer."""
    if "label" in found or "loose label" in found:
        return found.get("label", found.get("loose label"))
    kind = found.get("kind")
    if isinstance(kind, str) and len(kind) > len("false") and keys.label(kind) is not None:
        is_about_answers = "expected output" in found and found["expected output"] != kind
        return None if is_about_answers and normal_key(kind) in ("positive", "negative") else kind
    return None


def is_labelled(found: Item) -> bool:
    """Whether it shows that its list is one of cases. The label itself may be wrong."""
    if not queries(found):
        # A list under `should_trigger` holds the queries.
        return "label" in found and not isinstance(found["label"], list)
    return "label" in found or is_labelled_by_skills(found) or keys.label(written_label(found)) is not None


def has_plain_label(found: Item) -> bool:
    """Whether a map that stands in no list is labelled. There, `expected: true` may be any fixture's."""
    if "label" in found:
        return keys.label(found["label"]) is not None
    return "expect" in found or bool(found.get("allow"))


def is_labelled_by_skills(found: Item) -> bool:
    """Whether it names the skills that should or should not be chosen, in place of true or false."""
    if "label" in found:
        return False
    if "expect" in found:
        return True
    return ("forbid" in found or bool(found.get("allow"))) and keys.label(written_label(found)) is None


class RowMaker:
    """Turns a file's items into its rows, and into faults where an item is no good case."""

    def __init__(self, file: EvalFile, snapshot: Snapshot | None) -> None:
        # Of the items that were meant as cases, good or not.
        self.count = 0
        # How often those name a skill or a file.
        self.labels = 0
        # Whether one of them says how a run went, as those in a file of results do.
        self.has_outcomes = False
        self._file = file
        self._snapshot = snapshot
        # By what the cases write. Many may name one folder.
        self._workspaces: dict[str, Workspace] = {}

    def add_if_plain(self, data: list[Any], skill: str | None, spellings: Keys) -> bool:
        """Adds a list that has only queries, true or false, and remarks. Most do, and lint takes a third less time."""
        rows = []
        for number, written in enumerate(data, start=self.count + 1):
            plain = spellings.layout(tuple(written)).plain if isinstance(written, dict) else None
            if not plain:
                return False
            query, label = as_query(written[plain[0]]), written[plain[1]]
            if not query or not isinstance(label, bool):
                return False
            rows.append(Row(Case(query, label), skill, number=number))
        self.count += len(rows)
        self._file.rows += rows
        return True

    def add(self, item: Item, skill: str | None, *, label_of_list: bool | None = None) -> None:
        """Adds the rows for each of the item's queries. `skill` is whose it is, unless the item itself names one."""
        self.has_outcomes |= "outcome" in item
        named = item.get("skill")
        if named and isinstance(named, str):
            skill = named
        written_queries = queries(item) or [None]
        files = tuple(_listed(item.get("files")))
        first_number = self.count + 1
        self.count += len(written_queries)
        self.labels += len(written_queries) * (len(files) + sum(len(item.get(role, ())) for role in keys.SKILL_ROLES))
        if self.count > MOST_CASES or self.labels > MOST_LABELS:
            return
        # All that its queries share. It is read with the first, so that a fault in it is reported once.
        shared = None
        for number, written in enumerate(written_queries, start=first_number):
            query = as_query(written)
            if not query:
                message = f"case {number} has no query, or one that is not text. Write one, or remove the case."
                self._report("query-empty", message, near='""' if written == "" else "")
                continue
            if not shared:
                shared = Case(query, True, files, required=self._is_required(item, query))
                shared = shared.in_context(self._context(item, query))
            self._file.rows += self._rows(item, shared._replace(query=query), skill, number, label_of_list)

    def _rows(
        self, item: Item, positive: Case, skill: str | None, number: int, label_of_list: bool | None
    ) -> list[Row]:
        """Labels one query, with a row for each skill that the item says something of."""
        query = positive.query
        written = written_label(item)
        own_label = keys.label(written)
        label = own_label if label_of_list is None else label_of_list
        is_by_skills = label_of_list is None and is_labelled_by_skills(item)
        if label is None and not is_by_skills:
            self._file.unlabelled.append(query)
            found = "no label" if written in (None, "") else f"the label {quoted(str(written), 30)}"
            self._report("label-invalid", f"{quoted(query)} has {found}. Set should_trigger to true or false.", query)
            return []

        negative = positive._replace(should_trigger=False)
        expected, allowed = item.get("expect", []), item.get("allow", [])
        banned = (EVERY_SKILL if name == ANY_CHOICE else name for name in item.get("forbid", ()))
        rows = [Row(negative, name, number=number) for name in banned if name]
        if is_by_skills and "expect" in item and not any([*expected, *allowed]):
            rows.append(Row(negative, EVERY_SKILL, number=number))
        elif is_by_skills:
            # Words such as "pdf, then ask" are no other skill's name.
            is_routed = bool(expected) and all(map(_is_a_name, expected))
            owners = expected or ([NO_SKILL] if "expect" in item else [])
            rows += [Row(case, name, is_routed, number) for name, case in self._positives(positive, owners, allowed)]
        elif label:
            # A heading is not known to be a skill.
            has_skill = skill and not skill.startswith(UNKNOWN_KEY)
            owners = [skill] if has_skill or not any(expected) else expected
            rows += [Row(case, name, number=number) for name, case in self._positives(positive, owners, allowed)]
        else:
            rows.append(Row(negative, skill, any(expected), number))
        if not is_by_skills and own_label not in (None, label):
            # It contradicts its list, and is reported as a conflict.
            rows.append(Row(positive if own_label else negative, skill, number=number))
        if not rows:
            self._file.unlabelled.append(query)
        return rows

    def _positives(
        self, case: Case, owners: Sequence[str | None], allowed: Sequence[str]
    ) -> list[tuple[str | None, Case]]:
        """Gives the case to each skill that may be chosen. An owner of None is the skill whose file it is."""
        names = list(dict.fromkeys([*owners, *allowed]))
        if NO_SKILL in names or ANY_CHOICE in names:
            return []
        if allowed and len(names) > 1:
            written = filter(None, (name or self._file.skill for name in names))
            alternatives = {without_plugin(name.lstrip(UNKNOWN_KEY)) for name in written}
            case = case._replace(alternatives=tuple(sorted(alternatives)))
        if None in names and not self._file.skill:
            # The others could not be told whose alternative they are.
            return [(None, case)]
        return [(name, case) for name in names]

    def _is_required(self, item: Item, query: str) -> bool:
        written = item.get("required")
        # Other tools list under this key what an answer has to hold.
        if written in (None, "") or isinstance(written, list | dict):
            return False
        is_required = keys.label(written)
        if is_required is None:
            message = f"{quoted(query)} is not taken as required, as that is {quoted(str(written), 30)}. Write true."
            self._report("required-invalid", message, query)
        return bool(is_required)

    def _context(self, item: Item, query: str) -> Context:
        """Reads its workspace and its history.

        One that is refused makes the file unreadable, or an edit would be passed on fewer cases than were written.
        """
        written = item.get("workspace")
        key = repr(workspaces.folder_name(written) if written and isinstance(written, str) else written)
        if key not in self._workspaces:
            try:
                self._workspaces[key] = workspaces.read(written, self._snapshot, parent(self._file.path))
            except workspaces.BadWorkspace as problem:
                self._workspaces[key] = NO_WORKSPACE
                self._file.unreadable = True
                self._report("workspace-invalid", f"the workspace of {quoted(query)} is refused: {problem}.", query)
        try:
            dialogue = history.read(item.get("history"))
        except history.BadHistory as problem:
            dialogue = NO_HISTORY
            self._file.unreadable = True
            self._report("history-invalid", f"the history of {quoted(query)} is refused: {problem}.", query)
        return Context(self._workspaces[key], dialogue)

    def _report(self, rule: str, message: str, near: str) -> None:
        self._file.faults.append(self._file.fault(rule, message, near))
