"""For each purpose: which runs a task reads, and what they show."""

from collections.abc import Callable, Mapping, Sequence

from skillgate.judge import survey, surveying, tallies
from skillgate.judge.case_log import CaseLog
from skillgate.judge.pairs import Pairing
from skillgate.judge.reader import Reader, Wanted
from skillgate.judge.result import CaseResult, Key, Status, Tally, is_zero
from skillgate.judge.standard import Standard
from skillgate.judge.task import Case, Comparison, Measurement, Purpose, Reading, Runs, Task
from skillgate.measure.evidence import Evidence

# Far above any survey's length, so that a second one shares no run with the first.
_SECOND_SURVEY = 1000

_NOTHING_ACCEPTED = Standard()


def read(task: Task, comparison: Comparison, evidence: Evidence) -> Reading:
    try:
        return _BY_PURPOSE[comparison.purpose](Reader(task, comparison, evidence))
    except Wanted as wanted:
        return Reading(wanted=wanted.slots)


def _edit(reader: Reader) -> Reading:
    own, probes = _own_and_probes(reader)
    logs = own + probes
    positives = [log for log in own if log.case.should_trigger]
    pairing = Pairing(reader, logs)
    pairing.screen()
    if reader.task.is_drafted and surveying.old_side_is_silent(reader, positives):
        return _reading(reader, logs, baseline_is_zero=True)
    if surveying.old_side_is_zero(reader, positives):
        # There is nothing to lose, so it is measured as a new skill is.
        surveying.complete(reader, own)
        Pairing(reader, probes).confirm()
        return _reading(reader, logs, baseline_is_zero=True)
    pairing.confirm()
    if reader.task.standard.accepted:
        # The pairs that proved an accepted loss stay in the recording.
        for log in logs:
            reader.read_pairs_at_hand(log)
    was_zero = _survey_after_pairs(reader, own, positives)
    return _reading(reader, logs, baseline_is_zero=was_zero)


def _survey_after_pairs(reader: Reader, own: Sequence[CaseLog], positives: Sequence[CaseLog]) -> bool:
    """What pairs do not settle: a zero, min-recall and the required cases. Whether both sides are zero today."""
    counted = [log for log in positives if _counts_in_recall(log, reader.task.name)]
    are_both_zero = False
    if not surveying.new_side_is_zero(reader, counted):
        surveying.for_min_recall(reader, counted)
    elif not surveying.is_any_lost(own):
        are_both_zero = surveying.old_side_is_zero_today(reader, positives)
    surveying.for_required_cases(reader, own)
    return are_both_zero


def _new(reader: Reader) -> Reading:
    own, probes = _own_and_probes(reader)
    pairing = Pairing(reader, probes)
    surveying.begin(reader, own, probes)
    pairing.screen_further()
    surveying.complete(reader, own)
    pairing.confirm()
    return _reading(reader, own + probes)


def _earlier_entry(reader: Reader) -> Reading:
    """Zeros and min-recall are left to the task that this one follows."""
    own, _ = _own_and_probes(reader)
    pairing = Pairing(reader, own)
    pairing.screen()
    pairing.confirm()
    return _reading(reader, own)


def _one_listing(reader: Reader) -> Reading:
    """Cases that this agent has been measured on, in this listing, are not run again."""
    cases = reader.comparison.cases
    results = _known_results(reader)
    own, probes = _surveyed(reader, [case for case in cases if case.key not in results])
    reading = _reading(reader, own + probes)
    results |= {result.key: result for result in reading.cases}
    labelled = [results[case.key]._replace(should_trigger=case.should_trigger) for case in cases]
    return reading._replace(cases=tuple(labelled))


def _known_results(reader: Reader) -> dict[Key, CaseResult]:
    earlier = reader.task.earlier
    if not earlier or not earlier.is_of(reader.comparison.sides.new, reader.agent):
        return {}
    return {key: earlier.result(key) for key in earlier.cases}


def _drift(reader: Reader) -> Reading:
    """A nightly job tries every skill every night, so drift has to show twice before it is believed."""
    recorded = reader.task.earlier
    assert recorded
    own, probes = _surveyed(reader, reader.comparison.cases)
    results = _against(recorded, own, reader.task.name)
    is_lost = any(result.status is Status.LOST for result in results)
    is_silent = is_zero([log.new_tally for log in own if log.case.should_trigger])
    if is_lost or is_silent:
        own = [CaseLog(log.case, Runs(), _SECOND_SURVEY) for log in own]
        surveying.complete(reader, own)
        results = _against(recorded, own, reader.task.name)
    reading = _reading(reader, own + probes, baseline_is_zero=recorded.is_zero)
    of_probes = reading.cases[len(own) :]
    return reading._replace(cases=results + of_probes)


def _against(recorded: Measurement, logs: Sequence[CaseLog], skill: str) -> tuple[CaseResult, ...]:
    then = {prompt: measured.tally for prompt, measured in recorded.own.items()}
    results = [log.result(skill)._replace(baseline=_as_surveyed(log.case, then)) for log in logs]
    marked = tallies.by_survey(results, _NOTHING_ACCEPTED)
    return tuple(result._replace(baseline=then.get(result.prompt)) for result in marked)


def _as_surveyed(case: Case, recorded: Mapping[str, Tally]) -> Tally | None:
    """An edit is cleared on fewer runs than a survey takes. With so few, no fall could ever be proved."""
    tally = recorded.get(case.prompt)
    fewest = survey.fewest(case.should_trigger)
    if not tally or tally.runs >= fewest:
        return tally
    if tally.good(case.should_trigger).rate < 1:
        return tally
    return Tally(fewest, fewest).good(case.should_trigger)


_BY_PURPOSE: dict[Purpose, Callable[[Reader], Reading]] = {
    Purpose.EDIT: _edit,
    Purpose.NEW: _new,
    Purpose.MOVED: _earlier_entry,
    Purpose.BEST: _earlier_entry,
    Purpose.SURVEY: _one_listing,
    Purpose.DRIFT: _drift,
}


def _own_and_probes(reader: Reader) -> tuple[list[CaseLog], list[CaseLog]]:
    cases = reader.comparison.cases
    own = [reader.log_with_earlier_runs(case) for case in cases if not case.is_probe]
    probes = [reader.log(case) for case in cases if case.is_probe]
    return own, probes


def _surveyed(reader: Reader, cases: Sequence[Case]) -> tuple[list[CaseLog], list[CaseLog]]:
    """The skill's own cases after a whole survey, and the probes after one run each."""
    own = [reader.log(case) for case in cases if not case.is_probe]
    probes = [reader.log(case) for case in cases if case.is_probe]
    surveying.begin(reader, own, probes)
    surveying.complete(reader, own)
    return own, probes


def _counts_in_recall(log: CaseLog, skill: str) -> bool:
    return _result(log, skill, _NOTHING_ACCEPTED).is_answered_for


def _is_a_rivals_fault(log: CaseLog, skill: str) -> bool:
    return log.blamed not in ("", skill)


def _result(log: CaseLog, skill: str, standard: Standard) -> CaseResult:
    result = log.result(skill)
    if _is_a_rivals_fault(log, skill):
        return result._replace(status=Status.NONE if result.owner else Status.TAKEN)
    if result.status:
        return result
    if log.went_to_an_heir and not result.owner:
        return result._replace(status=Status.HANDED_OVER)
    if result.drop <= 0:
        return result
    if standard.covering(result.key, result.should_trigger):
        return tallies.as_accepted(result, standard)
    return tallies.with_noise(result)


def _charges(logs: Sequence[CaseLog], skill: str) -> dict[str, tuple[CaseResult, ...]]:
    """By rival: the queries that it took, each as that rival's own report will show it."""
    charges: dict[str, tuple[CaseResult, ...]] = {}
    for log in logs:
        if _is_a_rivals_fault(log, skill):
            charge = log.result(log.blamed)._replace(owner=log.case.name)
            charges[log.blamed] = (*charges.get(log.blamed, ()), charge)
    return charges


def _without_baseline(case: CaseResult) -> CaseResult:
    if case.owner:
        return case
    return case._replace(baseline=None, status=Status.NONE)


def _reading(reader: Reader, logs: Sequence[CaseLog], *, baseline_is_zero: bool = False) -> Reading:
    task = reader.task
    cases = [_result(log, task.name, task.standard) for log in logs]
    if baseline_is_zero:
        cases = [_without_baseline(case) for case in cases]
    comparison = reader.comparison._replace(
        agent=reader.agent,
        runs={log.case.key: log.runs() for log in logs},
        usage=reader.usage,
        charges=reader.recorded_charges,
    )
    return Reading(
        cases=tuple(cases),
        baseline_is_zero=baseline_is_zero,
        charges=_charges(logs, task.name),
        agent=reader.agent,
        live_runs=reader.live_runs,
        comparison=comparison,
    )
