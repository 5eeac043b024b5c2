"""Which of a file's cases are one skill's, and how its files add up to its eval set."""

from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import NamedTuple

from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row
from skillgate.skills.faults import Fault, quoted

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

    @property
    def positives(self) -> int:
        return sum([case.should_trigger for case in self.cases])

    @property
    def negatives(self) -> int:
        return len(self.cases) - self.positives


def cases_for(
    file: EvalFile,
    skill_names: tuple[str, ...],
    reach: str,
    is_skill_name: Callable[[str], bool],
    prefixes: Collection[str] = (),
) -> list[Case]:
    """`prefixes` are those of the skill's plugins. Without any, `anything:name` means the skill."""
    if reach == "own" and not any(row.skill for row in file.rows):
        return [row.case for row in file.rows]

    def bare(name: str) -> str:
        prefix, _, rest = name.rpartition(":")
        return rest if not prefixes or prefix in prefixes else name

    keys = {bare(row.skill[1:]) for row in file.rows if row.skill and row.skill.startswith(UNKNOWN_KEY)}
    keyed_by_skill = any(key in skill_names or is_skill_name(key.rpartition(":")[2]) for key in keys)

    def owner(row: Row) -> str | None:
        if row.skill and row.skill.startswith(UNKNOWN_KEY):
            return bare(row.skill[1:]) if keyed_by_skill else None
        name = row.skill or (None if reach == "own" else file.skill)
        return name and bare(name)

    owners = [(row, owner(row)) for row in file.rows]
    takes_part = reach != "shared" or any(name in skill_names for _, name in owners)
    named = {row.case for row, name in owners if name in skill_names}
    own = [
        row.case
        for row, name in owners
        if name in skill_names
        or (name is None and reach != "shared")
        or (name == EVERY_SKILL and takes_part and row.case not in named)
    ]
    if reach == "own":
        known = {case.prompt for case in own}
        elsewhere = [row.case for row, name in owners if row.routed and row.case.prompt not in known]
        own += dict.fromkeys(case._replace(should_trigger=False, required=False) for case in elsewhere)
    return own


def unused(file: EvalFile) -> list[PassedOver]:
    """Why some of its prompts are no cases."""
    reasons = []
    if file.unlabelled:
        prompts = "1 prompt has" if file.unlabelled == 1 else f"{file.unlabelled} prompts have"
        reasons.append(f"{prompts} no label that says whether the skill should trigger")
    for reason in dict.fromkeys(file.skipped):
        count = file.skipped.count(reason)
        reasons.append(reason if count == 1 else f"in {count} tests, {reason}")
    return [PassedOver(file.path, reason.removesuffix(".")) for reason in reasons]


def combine(parts: list[Part], passed_over: Iterable[PassedOver] = ()) -> EvalSet:
    """Several files add up. A repeat counts once, and a query with both labels not at all."""
    cases: list[Case] = []
    files, faults, unreadable = [], [], []
    for file, own in parts:
        cases += own
        faults += [(file.path, fault) for fault in file.faults]
        if own or file.unreadable or not file.faults:
            files.append(file.path)
        if file.unreadable:
            unreadable.append(file.path)
    evals = EvalSet(tuple(cases), tuple(files), tuple(faults), tuple(unreadable), tuple(passed_over))
    has_repeats = len({case.query for case in cases}) < len(cases)
    return _without_repeats(evals, parts) if has_repeats else evals


def _without_repeats(evals: EvalSet, parts: list[Part]) -> EvalSet:
    kept: dict[tuple[str, tuple[str, ...]], Case] = {}
    conflicts, faults = {}, list(evals.faults)
    for file, own in parts:
        for case in own:
            key = case.prompt, case.files
            if key not in kept:
                kept[key] = case
                continue
            if kept[key].should_trigger == case.should_trigger:
                kept[key] = case if case.required else kept[key]
                rule, problem = "query-repeated", "is repeated, and counts once. Remove the repeat."
            else:
                rule, problem = "query-conflict", "is both a positive and a negative. Keep one."
                conflicts[key] = case._replace(should_trigger=True)
            faults.append((file.path, file.fault(rule, f"{quoted(case.query)} {problem}", case.query, last=True)))
    cases = tuple(case for key, case in kept.items() if key not in conflicts)
    return evals._replace(cases=cases, faults=tuple(faults), conflicts=tuple(conflicts.values()))
