"""A skill's recording once it has been judged. It is made from the judgements alone, and starts no run."""

from collections.abc import Mapping, Sequence

from skillgate.agents.run import Usage, total
from skillgate.gate import acceptances, references
from skillgate.gate.outcome import Judged, Outcome
from skillgate.judge.result import CaseResult
from skillgate.judge.task import Comparison, Measured, Measurement, Purpose, Reading, Sides, Task, first_choices
from skillgate.recordings.track import Recording, Track
from skillgate.skills.skill import Entry


def recording_of(outcome: Outcome, *, keeps_runs: bool, may_drop_acceptances: bool) -> Recording:
    """`keeps_runs` is false where the call measured everything anew, so that the old runs are dropped."""
    plan = outcome.plan
    track = plan.history().own
    if outcome.is_measured:
        track = _with_runs(track, outcome, keeps_runs=keeps_runs)
        track = references.updated(track, outcome)
        track = track._replace(accepted=acceptances.naming_their_baselines(track.accepted, outcome))
    if may_drop_acceptances:
        track = track._replace(accepted=acceptances.without_repairs(track.accepted, outcome))
    if track == plan.history().own:
        return plan.recording
    return {**plan.recording, plan.runner: track}


def _with_runs(track: Track, outcome: Outcome, *, keeps_runs: bool) -> Track:
    plan = outcome.plan
    first = outcome.first
    assert first
    current = _of_entry(track.current, plan.change.after.listed)
    if reading := first.new_reading:
        if not current or not keeps_runs:
            track = track._replace(comparisons=(), surveys=None)
        track = track._replace(current=_measurement(outcome, first, reading), paths=plan.change.after.paths)
    elif not current:
        # Surveys of format 1 answered, from the baseline's recording or from among its baselines.
        return track
    elif plan.completes and not current.is_of_format_1:
        track = track._replace(current=_on_present_cases(current, outcome))
    return track._replace(comparisons=_comparisons(track.comparisons, outcome))


def _of_entry(measurement: Measurement | None, entry: Entry | None) -> Measurement | None:
    if measurement and measurement.entry == entry:
        return measurement
    return None


def _measurement(outcome: Outcome, found: Judged, reading: Reading) -> Measurement:
    comparison = reading.comparison
    assert comparison and reading.agent
    cases = {}
    for case in reading.cases:
        if case.candidate:
            went_to = _went_to(case, found.task, comparison)
            cases[case.key] = Measured(
                should_trigger=case.should_trigger, tally=case.candidate, taken_by=case.taken_by, went_to=went_to
            )
    measurement = Measurement(
        entry=outcome.plan.change.after.listed,
        agent=reading.agent,
        siblings=comparison.sides.siblings,
        listing=comparison.sides.new,
        cases=cases,
        usage=_usage(comparison, found.task.earlier),
    )
    return _on_present_cases(measurement, outcome)


def _usage(comparison: Comparison, earlier: Measurement | None) -> Usage:
    """A survey that adds cases to an earlier measurement adds to its usage too."""
    if comparison.purpose is not Purpose.SURVEY or not earlier:
        return comparison.usage
    if not earlier.is_of(comparison.sides.new, comparison.agent):
        return comparison.usage
    return total([comparison.usage, earlier.usage])


def _went_to(case: CaseResult, task: Task, comparison: Comparison) -> Mapping[str, int]:
    if not case.taken_by:
        return {}
    if case.key in comparison.runs:
        return first_choices(comparison.runs[case.key].of_the_new_side, missing=case.owner or task.name)
    # A survey that only added cases has not run this one again.
    assert task.earlier
    return task.earlier.cases[case.key].went_to


def _on_present_cases(measurement: Measurement, outcome: Outcome) -> Measurement:
    present = outcome.plan.change.labels
    cases = {}
    for key, measured in measurement.cases.items():
        if key.owner:
            cases[key] = measured
        elif key.prompt in present:
            cases[key] = measured._replace(should_trigger=present[key.prompt])
    return measurement._replace(cases=cases)


def _comparisons(old: Sequence[Comparison], outcome: Outcome) -> tuple[Comparison, ...]:
    """The new ones, and those old ones that none of them supersedes."""
    new = _new_comparisons(outcome)
    replayed = _replayed(outcome)
    kept = []
    for comparison in old:
        successors = _of_the_same_group(comparison, new, outcome.plan.change.groups)
        if found := _kept(comparison, successors, is_replayed=comparison.sides in replayed):
            kept.append(found)
    return tuple(sorted([*new, *kept], key=lambda comparison: (not comparison.decided, comparison.purpose.rank)))


def _of_the_same_group(old: Comparison, new: Sequence[Comparison], groups: Sequence[str]) -> Sequence[Comparison]:
    """Any of them may supersede one from a group that the skill has left."""
    if old.sides.group not in groups:
        return new
    return [comparison for comparison in new if comparison.sides.group == old.sides.group]


def _new_comparisons(outcome: Outcome) -> list[Comparison]:
    new: list[Comparison] = []
    for found in outcome.judged(outcome.tasks_of_every_base):
        reading = found.new_reading
        if not reading or not reading.comparison:
            continue
        comparison = reading.comparison
        if comparison.purpose.has_two_sides and not _is_among(comparison, new):
            new.append(comparison._replace(decided=found.task in outcome.plan.every_task))
    return new


def _replayed(outcome: Outcome) -> list[Sides]:
    """Of the recorded comparisons that answered as they stand."""
    sides = []
    for found in outcome.judged(outcome.tasks_of_every_base):
        replay = found.task.replay
        if replay and replay.comparison and not found.new_reading:
            sides.append(replay.comparison.sides)
    return sides


def _kept(old: Comparison, new: Sequence[Comparison], *, is_replayed: bool) -> Comparison | None:
    if old.decided and not any(comparison.decided for comparison in new):
        # A case added later may tell against the branch, but does not reopen the edit that was cleared.
        return old
    if is_replayed and not _is_among(old, new):
        return old
    if any(_has_same_entries(old, comparison) for comparison in new):
        return None
    return old._replace(decided=False)


def _has_same_entries(one: Comparison, other: Comparison) -> bool:
    return one.purpose == other.purpose and one.before == other.before


def _is_among(comparison: Comparison, others: Sequence[Comparison]) -> bool:
    """Whether one of them asks the same, whatever its runs."""
    for other in others:
        if _has_same_entries(comparison, other) and comparison.sides == other.sides and comparison.cases == other.cases:
            return True
    return False
