"""Which of a file's cases are one skill's, and how its files add up to its eval set."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import Final, Literal, NamedTuple

from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row, named_rows
from skillgate.skills.faults import Fault, quoted

# Which skills a file is for.
Reach = Literal["own", "given", "shared"]
# It lies with one skill.
OWN: Final = "own"
# The settings give it to every skill.
GIVEN: Final = "given"
# It is only for the skills that it names.
SHARED: Final = "shared"

# A file, and those of its cases that are one skill's.
Part = tuple[EvalFile, list[Case]]


class PassedOver(NamedTuple):
    path: str
    reason: str


class DraftState(Enum):
    # The model has yet to write it, and its cases are stand-ins.
    PENDING = auto()
    WRITTEN = auto()


class EvalSet(NamedTuple):
    cases: tuple[Case, ...] = ()
    files: tuple[str, ...] = ()
    faults: tuple[tuple[str, Fault], ...] = ()
    # Files whose cases are unknown. While there is one, the set cannot be measured.
    unreadable: tuple[str, ...] = ()
    # Files with prompts that are no cases.
    passed_over: tuple[PassedOver, ...] = ()
    # Positives that are no cases, as they are negatives too.
    conflicts: tuple[Case, ...] = ()
    # Set where it is in no file of the snapshot, but was drafted for one check.
    draft: DraftState | None = None
    # Those of its cases that the model wrote for that check.
    drafted: tuple[Case, ...] = ()

    @property
    def positives(self) -> int:
        return sum(case.should_trigger for case in self.cases)

    @property
    def negatives(self) -> int:
        return len(self.cases) - self.positives


def rows_for(
    file: EvalFile,
    skill_names: tuple[str, ...],
    reach: Reach,
    is_skill_name: Callable[[str], bool],
    prefixes: Collection[str] = (),
) -> list[Row]:
    """Picks one skill's rows. `prefixes` are those of its plugins. Without any, `anything:name` means the skill."""
    if reach == OWN and not any(file.by_name):
        return file.rows

    def is_meant(written: str | None) -> bool:
        prefix, _, name = (written or "").removeprefix(UNKNOWN_KEY).rpartition(":")
        return name in skill_names and (not prefix or not prefixes or prefix in prefixes)

    marked = [mark + name for name in set(skill_names) for mark in ("", UNKNOWN_KEY)]
    rows = [row for name in marked for row in file.by_name.get(name, ()) if is_meant(row.skill)]
    nameless = _nameless(file, lambda name: name in skill_names or is_skill_name(name))
    for_all = list(file.by_name.get(EVERY_SKILL, ()))
    # A skill's own file may still have its old name at the top.
    if file.skill and reach != OWN:
        rows += nameless if is_meant(file.skill) else []
    elif reach == SHARED:
        for_all += filter(_is_plain_negative, nameless)
    else:
        rows += nameless
    if reach == SHARED and not rows:
        return []
    cases, numbers = {row.case for row in rows}, {row.number for row in rows}
    rows += [row for row in for_all if row.case not in cases and row.number not in numbers]
    # An item may name the skill twice.
    rows = list({(row.number, row.case.should_trigger): row for row in rows}.values())
    rows.sort(key=lambda row: row.number)
    if reach == OWN:
        rows += _routed_elsewhere(file.rows, rows)
    return rows


def _nameless(file: EvalFile, is_skill_name: Callable[[str], bool]) -> list[Row]:
    """The rows that name no skill. The keys above them are headings, such as `train`, unless one is a skill's name."""
    are_skills = any(is_skill_name(key.removeprefix(UNKNOWN_KEY)) for key in file.unknown_keys)
    headings = () if are_skills else file.unknown_keys
    return [row for name in ("", *headings) for row in file.by_name.get(name, ())]


def _is_plain_negative(row: Row) -> bool:
    """Whether it is a negative that expects no skill. One that does may be that skill's negative, or its positive."""
    return not row.case.should_trigger and not row.is_routed


def _routed_elsewhere(rows: list[Row], own: list[Row]) -> list[Row]:
    """Makes negatives of the prompts that a skill's own file gives to other skills."""
    own_prompts = {row.case.prompt for row in own}
    routed = {row.number: row for row in rows if row.is_routed and row.case.prompt not in own_prompts}
    negatives = {}
    for row in routed.values():
        case = row.case._replace(should_trigger=False, required=False, alternatives=())
        negatives[case] = row._replace(case=case)
    return list(negatives.values())


def for_others(file: EvalFile, own: list[Row]) -> list[PassedOver]:
    """Names the items of a skill's own file that are not its cases. No other skill reads them."""
    if len(own) == len(file.rows):
        return []
    return _but_for(file, own, "cases that are for another skill, which does not read this file")


def for_nobody(file: EvalFile, reach: Reach, is_skill: Callable[[str], bool]) -> list[PassedOver]:
    """Names the items of a file for many skills that none of them gets."""
    known = {name for name in {row.skill for row in file.rows} if name and is_skill(name.removeprefix(UNKNOWN_KEY))}
    placed = [row for row in file.rows if row.skill in known]
    nameless = _nameless(file, is_skill)
    if file.skill:
        placed += nameless if is_skill(file.skill) else []
    elif reach == GIVEN:
        placed += nameless
    elif placed:
        placed += filter(_is_plain_negative, nameless)
    if placed or reach == GIVEN:
        placed += file.by_name.get(EVERY_SKILL, ())
    return _but_for(file, placed, "cases that name no skill of this repository")


def _but_for(file: EvalFile, placed: list[Row], what: str) -> list[PassedOver]:
    guarded = {row.case.query for row in placed}
    queries = list(dict.fromkeys(row.case.query for row in file.rows if row.case.query not in guarded))
    return [PassedOver(file.path, named_rows(what, queries))] if queries else []


def unused(file: EvalFile) -> list[PassedOver]:
    """Says why some of its prompts are no cases."""
    reasons = []
    if file.unlabelled:
        prompts = "1 prompt has" if len(file.unlabelled) == 1 else f"{len(file.unlabelled)} prompts have"
        reason = f"{prompts} no label that says whether the skill should trigger"
        reasons.append(named_rows(reason, file.unlabelled) if file.rows else reason)
    for reason, count in Counter(file.skipped).items():
        reasons.append(reason if count == 1 else f"in {count} tests, {reason}")
    if file.hint and not file.unreadable:
        why = reasons[0] if reasons else file.why_no_set
        reasons = [f"{why.removesuffix('.')}. {file.hint}"]
    return [PassedOver(file.path, reason.removesuffix(".")) for reason in reasons]


def combine(parts: list[Part], passed_over: Iterable[PassedOver] = ()) -> EvalSet:
    """Adds several files up. A repeat counts once, and a query with both labels not at all."""
    faults = [(file.path, fault) for file, _ in parts for fault in file.faults]
    kept: dict[tuple[str, tuple[str, ...]], Case] = {}
    conflicts = {}
    for file, cases in parts:
        for case in cases:
            key = (case.prompt, case.files)
            if key not in kept:
                kept[key] = case
                continue
            if kept[key].should_trigger != case.should_trigger:
                rule, problem = "query-conflict", "is both a positive and a negative. Keep one."
                conflicts[key] = case._replace(should_trigger=True)
            else:
                rule, problem = "query-repeated", "is repeated, and counts once. Remove the repeat."
                if case.required:
                    kept[key] = case
            faults.append((file.path, file.fault(rule, f"{quoted(case.query)} {problem}", case.query, last=True)))
    return EvalSet(
        cases=tuple(case for key, case in kept.items() if key not in conflicts),
        # One that was read and gave nothing but faults, such as a file of results, is no file of the set.
        files=tuple(file.path for file, cases in parts if cases or file.unreadable or not file.faults),
        faults=tuple(faults),
        unreadable=tuple(file.path for file, _ in parts if file.unreadable),
        passed_over=tuple(passed_over),
        conflicts=tuple(conflicts.values()),
    )
