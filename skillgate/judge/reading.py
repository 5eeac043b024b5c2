"""For each purpose: which runs a question reads, and what they show."""

from collections.abc import Callable, Mapping, Sequence

from skillgate.agents.run import total
from skillgate.judge import survey, surveying, tallies
from skillgate.judge.pairs import Pairing
from skillgate.judge.question import Comparison, Measurement, Purpose, Question, Reading, Trial, TrialCase
from skillgate.judge.reader import CaseLog, RunReader, Wanted
from skillgate.judge.result import CaseResult, Key, Status, Tally, is_zero, telling
from skillgate.judge.standard import Standard
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import Evidence

# Far above any survey's length, so that a second one shares no run with the first.
_SECOND_SURVEY = 1000

_NOTHING_ACCEPTED = Standard()
_FALLEN = (Status.LOST, Status.ACCEPTED)


def read(question: Question, trial: Trial, evidence: Evidence, recorded: Comparison | None = None) -> Reading:
    """`recorded` has runs of the trial's two listings."""
    try:
        return _BY_PURPOSE[question.purpose](RunReader(question, trial, evidence, recorded))
    except Wanted as wanted:
        return Reading(wanted=wanted.slots, ahead=wanted.ahead)


def _edit(reader: RunReader) -> Reading:
    own, probes = _own_and_probes(reader)
    logs = own + probes
    positives = telling(log for log in own if log.case.should_trigger)
    pairing = Pairing(reader, logs)
    pairing.screen()
    if reader.question.is_drafted and surveying.old_side_is_silent(reader, positives):
        return _reading(reader, logs, baseline_is_zero=True)
    if pairing.doubts_a_negative:
        # It is no loss if the old entry kept quiet only because it never fired at all.
        surveying.until_the_old_side_fires(reader, positives)
    if surveying.old_side_is_zero(reader, positives):
        # There is nothing to lose, so it is measured as a new skill is.
        surveying.complete(reader, own)
        Pairing(reader, probes).confirm()
        return _reading(reader, logs, baseline_is_zero=True)
    pairing.confirm()
    if reader.question.standard.accepted:
        # The pairs that proved an accepted loss stay in the recording.
        for log in logs:
            reader.read_pairs_at_hand(log)
    was_zero = _survey_after_pairs(reader, own, positives)
    pairing.complete_the_baseline()
    return _reading(reader, logs, baseline_is_zero=was_zero)


def _survey_after_pairs(reader: RunReader, own: Sequence[CaseLog], positives: Sequence[CaseLog]) -> bool:
    """What pairs do not settle: a zero, min-recall and the required cases. Whether both sides are zero today."""
    counted = [log for log in own if log.case.should_trigger and _counts_in_recall(log, reader.question.name)]
    are_both_zero = False
    if not surveying.new_side_is_zero(reader, telling(counted)):
        surveying.for_min_recall(reader, counted)
    elif not surveying.is_any_lost(own):
        are_both_zero = surveying.old_side_is_zero_today(reader, positives)
    surveying.for_required_cases(reader, own)
    return are_both_zero


def _new(reader: RunReader) -> Reading:
    own, probes = _own_and_probes(reader)
    pairing = Pairing(reader, probes)
    surveying.begin(reader, own, probes)
    pairing.screen()
    surveying.complete(reader, own)
    pairing.confirm()
    return _reading(reader, own + probes)


def _earlier_entry(reader: RunReader) -> Reading:
    """Zeros and min-recall are left to the question that this one follows."""
    own, _ = _own_and_probes(reader)
    pairing = Pairing(reader, own)
    pairing.screen()
    pairing.confirm()
    pairing.complete_the_baseline()
    return _reading(reader, own)


def _one_listing(reader: RunReader) -> Reading:
    """Cases that this agent has been measured on, in this listing, are not run again."""
    cases = reader.trial.cases
    earlier = reader.trial.earlier
    results = {}
    if earlier:
        reader.agent = reader.agent or earlier.agent
        if reader.question.purpose is Purpose.SURVEY and not earlier.agent.is_same(reader.agent):
            # Another agent's figures must not take the place of the recorded ones unseen.
            return _drift(reader)
        if earlier.listing == reader.trial.sides.new and earlier.agent.is_same(reader.agent):
            results = _known_results(earlier, cases, reader.question.standard)
    own, probes = _surveyed(reader, [case for case in cases if case.key not in results])
    reading = _reading(reader, own + probes)
    if results and earlier and reading.comparison:
        usage = total([reading.comparison.usage, earlier.usage])
        reading = reading._replace(comparison=reading.comparison._replace(usage=usage))
    results |= {result.key: result for result in reading.cases}
    return reading._replace(cases=tuple(results[case.key] for case in cases))


def _known_results(earlier: Measurement, cases: Sequence[TrialCase], standard: Standard) -> dict[Key, CaseResult]:
    """An edit is cleared on a run or two a case. A slip among so few is no figure to hold against a floor."""
    known = {}
    for case in cases:
        if case.key not in earlier.cases:
            continue
        result = earlier.result(case.key)._replace(should_trigger=case.should_trigger)
        good, runs = earlier.cases[case.key].tally.good(case.should_trigger)
        has_a_floor = case.key in standard.required or (standard.min_recall and case.is_own_positive)
        if not has_a_floor or good == runs or runs >= survey.RUNS_OF_A_SLIP:
            known[case.key] = result
    return known


def _drift(reader: RunReader) -> Reading:
    """A nightly job tries every skill every night, so drift has to show twice before it is believed."""
    recorded = reader.trial.earlier
    assert recorded
    own, probes = _surveyed(reader, reader.trial.cases)
    is_lost = any(result.status in _FALLEN for result in _against(recorded, own, reader.question))
    is_silent = is_zero([log.new_tally for log in telling(log for log in own if log.case.should_trigger)])
    if is_lost or is_silent:
        own = [CaseLog(log.case, first_number=_SECOND_SURVEY) for log in own]
        surveying.complete(reader, own)
    reading = _reading(reader, own + probes, baseline_is_zero=recorded.is_zero)
    of_probes = reading.cases[len(own) :]
    return reading._replace(cases=_against(recorded, own, reader.question) + of_probes, is_of_drift=True)


def _against(recorded: Measurement, logs: Sequence[CaseLog], question: Question) -> tuple[CaseResult, ...]:
    then = {prompt: measured.tally for prompt, measured in recorded.own.items()}
    results = [log.result(question.name)._replace(baseline=_as_surveyed(log.case, then)) for log in logs]
    marked = tallies.by_survey(results, question.standard)
    return tuple(result._replace(baseline=then.get(result.prompt)) for result in marked)


def _as_surveyed(case: TrialCase, recorded: Mapping[str, Tally]) -> Tally | None:
    """An edit is cleared on fewer runs than a survey takes. With so few, no fall could ever be proved."""
    tally = recorded.get(case.prompt)
    fewest = survey.fewest(case.should_trigger)
    if not tally or tally.runs >= fewest:
        return tally
    if tally.good(case.should_trigger).rate < 1:
        return tally
    return Tally(fewest, fewest).good(case.should_trigger)


_BY_PURPOSE: dict[Purpose, Callable[[RunReader], Reading]] = {
    Purpose.EDIT: _edit,
    Purpose.NEW: _new,
    Purpose.MOVED: _earlier_entry,
    Purpose.BEST: _earlier_entry,
    Purpose.SURVEY: _one_listing,
    Purpose.REQUIRED: _one_listing,
    Purpose.DRIFT: _drift,
}


def _own_and_probes(reader: RunReader) -> tuple[list[CaseLog], list[CaseLog]]:
    cases = reader.trial.cases
    own = [CaseLog(case, reader.earlier(case)) for case in cases if not case.is_probe]
    probes = [CaseLog(case) for case in cases if case.is_probe]
    return own, probes


def _surveyed(reader: RunReader, cases: Sequence[TrialCase]) -> tuple[list[CaseLog], list[CaseLog]]:
    """The skill's own cases after a whole survey, and the probes after one run each."""
    own = [CaseLog(case) for case in cases if not case.is_probe]
    probes = [CaseLog(case) for case in cases if case.is_probe]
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


def _reading(reader: RunReader, logs: Sequence[CaseLog], *, baseline_is_zero: bool = False) -> Reading:
    question = reader.question
    cases = [_result(log, question.name, question.standard) for log in logs]
    if baseline_is_zero:
        cases = [_without_baseline(case) for case in cases]
    elif question.purpose.has_two_sides and question.purpose is not Purpose.NEW:
        cases = [case if case.baseline else case._replace(is_baseline_skipped=True) for case in cases]
    comparison = None
    if reader.agent:
        comparison = Comparison(
            purpose=question.purpose,
            before=entry_digest(question.before),
            sides=reader.trial.sides,
            cases=reader.trial.cases,
            agent=reader.agent,
            runs={log.case.key: log.runs() for log in logs},
            rule=reader.rule,
            usage=reader.usage,
        )
    return Reading(
        cases=tuple(cases),
        baseline_is_zero=baseline_is_zero,
        charges=_charges(logs, question.name),
        agent=reader.agent,
        live_runs=reader.live_runs,
        comparison=comparison,
    )
