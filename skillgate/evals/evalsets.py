"""Which of a file's cases are one skill's, and how its files add up to its eval set."""

from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from typing import Final, Literal, NamedTuple

from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row, without_plugin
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
# By a row's `skill` as it is written: the skill that it means, or None if it means no particular one.
_Owners = dict[str | None, str | None]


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
        return sum([case.should_trigger for case in self.cases])

    @property
    def negatives(self) -> int:
        return len(self.cases) - self.positives


def cases_for(
    file: EvalFile,
    skill_names: tuple[str, ...],
    reach: Reach,
    is_skill_name: Callable[[str], bool],
    prefixes: Collection[str] = (),
) -> list[Case]:
    """`prefixes` are those of the skill's plugins. Without any, `anything:name` means the skill."""
    written = {row.skill for row in file.rows}
    if reach == OWN and not any(written):
        return [row.case for row in file.rows]
    # A skill's own file may still have its old name at the top.
    at_the_top = None if reach == OWN else file.skill
    owners = {name: _meant_skill(name or at_the_top, prefixes) for name in written}
    owners |= _owners_of_unknown_keys(written, skill_names, is_skill_name, prefixes)
    cases = _addressed_to(skill_names, file.rows, owners, reach)
    if reach == OWN:
        cases += _routed_elsewhere(file.rows, cases)
    return cases


def _meant_skill(name: str | None, prefixes: Collection[str]) -> str | None:
    if name is None:
        return None
    return _without_own_prefix(name, prefixes)


def _without_own_prefix(name: str, prefixes: Collection[str]) -> str:
    """Another plugin's prefix stays, so that its skill of the same name is not taken for this one."""
    prefix, _, bare = name.rpartition(":")
    if prefixes and prefix not in prefixes:
        return name
    return bare


def _owners_of_unknown_keys(
    written: Iterable[str | None],
    skill_names: tuple[str, ...],
    is_skill_name: Callable[[str], bool],
    prefixes: Collection[str],
) -> _Owners:
    """If one of the keys is a skill's name, all are. Otherwise they are headings, such as `train`."""
    owners: _Owners = {}
    are_skills = False
    for key in written:
        if key and key.startswith(UNKNOWN_KEY):
            name = _without_own_prefix(key.removeprefix(UNKNOWN_KEY), prefixes)
            are_skills |= name in skill_names or is_skill_name(without_plugin(name))
            owners[key] = name
    if are_skills:
        return owners
    return dict.fromkeys(owners)


def _addressed_to(skill_names: tuple[str, ...], rows: list[Row], owners: _Owners, reach: Reach) -> list[Case]:
    by_name = {row.case for row in rows if owners[row.skill] in skill_names}
    if reach == SHARED and not by_name:
        return []

    def is_addressed(row: Row) -> bool:
        owner = owners[row.skill]
        if owner in skill_names:
            return True
        if owner == EVERY_SKILL:
            return row.case not in by_name
        return owner is None and reach != SHARED

    return [row.case for row in rows if is_addressed(row)]


def _routed_elsewhere(rows: list[Row], own: list[Case]) -> list[Case]:
    """As negatives: the prompts that a skill's own file gives to other skills."""
    own_prompts = {case.prompt for case in own}
    routed = [row.case for row in rows if row.is_routed and row.case.prompt not in own_prompts]
    negatives = (case._replace(should_trigger=False, required=False) for case in routed)
    return list(dict.fromkeys(negatives))


def unused(file: EvalFile) -> list[PassedOver]:
    """Why some of its prompts are no cases."""
    reasons = []
    if file.unlabelled:
        prompts = "1 prompt has" if file.unlabelled == 1 else f"{file.unlabelled} prompts have"
        reasons.append(f"{prompts} no label that says whether the skill should trigger")
    for reason in dict.fromkeys(file.skipped):
        count = file.skipped.count(reason)
        if count == 1:
            reasons.append(reason)
        else:
            reasons.append(f"in {count} tests, {reason}")
    return [PassedOver(file.path, reason.removesuffix(".")) for reason in reasons]


def combine(parts: list[Part], passed_over: Iterable[PassedOver] = ()) -> EvalSet:
    """Several files add up. A repeat counts once, and a query with both labels not at all."""
    cases: list[Case] = []
    paths = []
    faults = []
    unreadable = []
    for file, own in parts:
        cases += own
        for fault in file.faults:
            faults.append((file.path, fault))
        if file.unreadable:
            unreadable.append(file.path)
        if _is_file_of_the_set(file, own):
            paths.append(file.path)
    evals = EvalSet(
        cases=tuple(cases),
        files=tuple(paths),
        faults=tuple(faults),
        unreadable=tuple(unreadable),
        passed_over=tuple(passed_over),
    )
    queries = {case.query for case in cases}
    if len(queries) == len(cases):
        return evals
    return _without_repeats(evals, parts)


def _is_file_of_the_set(file: EvalFile, own: list[Case]) -> bool:
    """One that was read and gave nothing but faults, such as a file of results, is not."""
    if own or file.unreadable:
        return True
    return not file.faults


def _without_repeats(evals: EvalSet, parts: list[Part]) -> EvalSet:
    kept: dict[tuple[str, tuple[str, ...]], Case] = {}
    conflicts = {}
    faults = list(evals.faults)
    for file, own in parts:
        for case in own:
            key = (case.prompt, case.files)
            if key not in kept:
                kept[key] = case
            elif kept[key].should_trigger != case.should_trigger:
                conflicts[key] = case._replace(should_trigger=True)
                faults.append(_at_repeat(file, case, "query-conflict", "is both a positive and a negative. Keep one."))
            else:
                if case.required:
                    kept[key] = case
                faults.append(
                    _at_repeat(file, case, "query-repeated", "is repeated, and counts once. Remove the repeat.")
                )
    for key in conflicts:
        del kept[key]
    return evals._replace(cases=tuple(kept.values()), faults=tuple(faults), conflicts=tuple(conflicts.values()))


def _at_repeat(file: EvalFile, case: Case, rule: str, problem: str) -> tuple[str, Fault]:
    return file.path, file.fault(rule, f"{quoted(case.query)} {problem}", case.query, last=True)
