"""A skill's recording once it has been judged. It is made from the judgements alone, and starts no run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from skillgate.agents.run import total
from skillgate.gate import acceptances, standing
from skillgate.gate.outcome import Judged, Outcome
from skillgate.judge.result import CaseResult
from skillgate.judge.task import Comparison, Measured, Measurement, Purpose, Reading, Sides, Task, first_choices
from skillgate.recordings.track import Recording, Track


def recording_of(outcome: Outcome, *, keeps_runs: bool, may_drop_acceptances: bool) -> Recording:
    """`keeps_runs` is false where the call took no recorded run on trust."""
    plan = outcome.plan
    track = plan.history().own
    if outcome.is_measured:
        track = _with_runs(track, outcome, keeps_runs=keeps_runs)
        track = standing.updated(track, outcome)
        track = track._replace(accepted=acceptances.naming_their_baselines(track.accepted, outcome))
    if may_drop_acceptances:
        track = track._replace(accepted=acceptances.without_repairs(track.accepted, outcome))
    if track == plan.history().own:
        return plan.recording
    return {**plan.recording, plan.runner: track}


def _with_runs(track: Track, outcome: Outcome, *, keeps_runs: bool) -> Track:
    plan, first = outcome.plan, outcome.first
    assert first
    current = track.current if track.current and track.current.entry == plan.change.after.listed else None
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


def _measurement(outcome: Outcome, found: Judged, reading: Reading) -> Measurement:
    comparison, earlier = reading.comparison, found.task.earlier
    assert comparison and reading.agent
    usage = comparison.usage
    if comparison.purpose is Purpose.SURVEY and earlier and earlier.is_of(comparison.sides.new, reading.agent):
        usage = total([usage, earlier.usage])
    cases = {}
    for case in reading.cases:
        if case.candidate:
            went_to = _went_to(case, found.task, comparison) if case.taken_by else {}
            cases[case.key] = Measured(case.should_trigger, case.candidate, case.taken_by, went_to)
    entry, sides = outcome.plan.change.after.listed, comparison.sides
    return _on_present_cases(Measurement(entry, reading.agent, sides.siblings, sides.new, cases, usage), outcome)


def _went_to(case: CaseResult, task: Task, comparison: Comparison) -> Mapping[str, int]:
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
    groups = outcome.plan.change.groups
    kept = []
    for comparison in old:
        group = comparison.sides.group
        rivals = [found for found in new if found.sides.group == group or group not in groups]
        if found := _kept(comparison, rivals, is_replayed=comparison.sides in replayed):
            kept.append(found)
    return tuple(sorted([*new, *kept], key=lambda comparison: (not comparison.decided, comparison.purpose.rank)))


def _new_comparisons(outcome: Outcome) -> list[Comparison]:
    new: list[Comparison] = []
    for found in outcome.judged(outcome.tasks_of_every_base):
        comparison = found.new_reading.comparison if found.new_reading else None
        if comparison and comparison.purpose.has_two_sides and not any(_is_same(other, comparison) for other in new):
            new.append(replace(comparison, decided=found.task in outcome.plan.every_task))
    return new


def _replayed(outcome: Outcome) -> list[Sides]:
    replays = (found.task.replay for found in outcome.judged(outcome.tasks_of_every_base) if not found.new_reading)
    return [replay.comparison.sides for replay in replays if replay and replay.comparison]


def _kept(old: Comparison, new: Sequence[Comparison], *, is_replayed: bool) -> Comparison | None:
    if old.decided and not any(comparison.decided for comparison in new):
        # A case added later may tell against the branch, but does not reopen the edit that was cleared.
        return old
    if is_replayed and not any(_is_same(comparison, old) for comparison in new):
        return old
    if any((comparison.purpose, comparison.before) == (old.purpose, old.before) for comparison in new):
        return None
    return replace(old, decided=False)


def _is_same(one: Comparison, other: Comparison) -> bool:
    return (one.purpose, one.before, one.sides, one.cases) == (other.purpose, other.before, other.sides, other.cases)
