"""Turning the items of an eval file into its rows, and into faults where an item is no good case."""

from collections.abc import Sequence
from typing import Any

from skillgate.evals import items, keys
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
from skillgate.evals.items import Item
from skillgate.evals.keys import Keys
from skillgate.evals.prompts import NO_HISTORY, NO_WORKSPACE, Context, Dialogue, Workspace
from skillgate.repo.snapshot import Snapshot, parent
from skillgate.skills.faults import quoted

WORKSPACE_INVALID = "workspace-invalid"
HISTORY_INVALID = "history-invalid"


class RowMaker:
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
        """Most lists have only queries, true or false, and remarks. Read like this, lint takes a third less time."""
        rows = []
        for number, written in enumerate(data, start=self.count + 1):
            plain = spellings.layout(tuple(written)).plain if isinstance(written, dict) else None
            if not plain or not isinstance(written[plain[1]], bool) or not (query := as_query(written[plain[0]])):
                return False
            rows.append(Row(Case(query, written[plain[1]]), skill, False, number))
        self.count += len(rows)
        self._file.rows += rows
        return True

    def add(self, item: Item, skill: str | None, *, label_of_list: bool | None = None) -> None:
        """`skill` is whose it is, unless the item itself names one."""
        self.has_outcomes |= "outcome" in item
        named = item.get("skill")
        if named and isinstance(named, str):
            skill = named
        queries = items.queries(item) or [None]
        files = tuple(items.listed(item.get("files")))
        first_number = self.count + 1
        self.count += len(queries)
        self.labels += len(queries) * (len(files) + sum(len(item.get(role, ())) for role in keys.SKILL_ROLES))
        if self.count > MOST_CASES or self.labels > MOST_LABELS:
            return
        case = None
        own_label = keys.label(items.written_label(item))
        for number, written in enumerate(queries, start=first_number):
            query = as_query(written)
            if not query:
                message = f"case {number} has no query, or one that is not text. Write one, or remove the case."
                self._report("query-empty", message, near='""' if written == "" else "")
                continue
            if not case:
                case = Case(query, True, files, required=self._is_required(item, query))
                if "workspace" in item or "history" in item:
                    case = case.in_context(Context(self._workspace(item, query), self._history(item, query)))
            positive = Row(case._replace(query=query), skill, number=number)
            self._file.rows += self._rows(item, positive, own_label, label_of_list)

    def _rows(self, item: Item, positive: Row, own_label: bool | None, label_of_list: bool | None) -> list[Row]:
        """One for each skill that the item says something of."""
        query = positive.case.query
        negative = positive._replace(case=positive.case._replace(should_trigger=False))
        expected = item.get("expect", [])
        label = own_label if label_of_list is None else label_of_list
        is_by_skills = label_of_list is None and items.is_labelled_by_skills(item)
        if label is None and not is_by_skills:
            self._report_no_label(item, query)
            return []

        banned = (EVERY_SKILL if name == items.ANY_CHOICE else name for name in item.get("forbid", ()))
        rows = [negative._replace(skill=name) for name in banned if name]
        if is_by_skills and "expect" in item and not any([*expected, *item.get("allow", ())]):
            rows.append(negative._replace(skill=EVERY_SKILL))
        elif is_by_skills:
            # Words such as "pdf, then ask" are no other skill's name.
            is_routed = bool(expected) and all(map(items.is_a_name, expected))
            owners = expected or ([items.NO_SKILL] if "expect" in item else [])
            rows += self._positives(positive._replace(is_routed=is_routed), owners, item.get("allow", []))
        elif label:
            # A heading is not known to be a skill.
            has_skill = positive.skill and not positive.skill.startswith(UNKNOWN_KEY)
            owners = [positive.skill] if has_skill or not any(expected) else expected
            rows += self._positives(positive, owners, item.get("allow", []))
        else:
            rows.append(negative._replace(is_routed=any(expected)))
        if not is_by_skills and own_label not in (None, label):
            # It contradicts its list, and is reported as a conflict.
            rows.append(positive if own_label else negative)
        if not rows:
            self._file.unlabelled.append(query)
        return rows

    def _positives(self, positive: Row, owners: Sequence[str | None], allowed: Sequence[str]) -> list[Row]:
        """An owner of None is the skill whose file it is."""
        names = list(dict.fromkeys([*owners, *allowed]))
        if items.NO_SKILL in names or items.ANY_CHOICE in names:
            return []
        if allowed and len(names) > 1:
            written = filter(None, (name or self._file.skill for name in names))
            alternatives = tuple(sorted({without_plugin(name.lstrip(UNKNOWN_KEY)) for name in written}))
            positive = positive._replace(case=positive.case._replace(alternatives=alternatives))
        if None in names and not self._file.skill:
            # The others could not be told whose alternative they are.
            return [positive]
        return [positive._replace(skill=name) for name in names]

    def _is_required(self, item: Item, query: str) -> bool:
        written = item.get("required")
        # Other tools list under this key what an answer has to hold.
        if written in (None, "") or isinstance(written, list | dict):
            return False
        is_required = keys.label(written)
        if is_required is None:
            message = f"{quoted(query)} is not taken as required, as that is {quoted(str(written), 30)}. Write true."
            self._report("required-invalid", message, near=query)
            return False
        return is_required

    def _workspace(self, item: Item, query: str) -> Workspace:
        from skillgate.evals import workspaces

        written = item.get("workspace")
        key = workspaces.folder_name(written) if written and isinstance(written, str) else repr(written)
        if key not in self._workspaces:
            try:
                self._workspaces[key] = workspaces.read(written, self._snapshot, parent(self._file.path))
            except workspaces.Refused as problem:
                self._report(WORKSPACE_INVALID, f"the workspace of {quoted(query)} is refused: {problem}.", near=query)
                self._workspaces[key] = NO_WORKSPACE
        return self._workspaces[key]

    def _history(self, item: Item, query: str) -> Dialogue:
        from skillgate.evals import history

        try:
            return history.read(item.get("history"))
        except history.BadHistory as problem:
            self._report(HISTORY_INVALID, f"the history of {quoted(query)} is refused: {problem}.", near=query)
            return NO_HISTORY

    def _report_no_label(self, item: Item, query: str) -> None:
        self._file.unlabelled.append(query)
        written = items.written_label(item)
        found = "no label" if written in (None, "") else f"the label {quoted(str(written), 30)}"
        self._report("label-invalid", f"{quoted(query)} has {found}. Set should_trigger to true or false.", near=query)

    def _report(self, rule: str, message: str, *, near: str) -> None:
        self._file.faults.append(self._file.fault(rule, message, near))
