"""For each purpose: which runs a question reads, and what they show."""

from collections.abc import Callable, Sequence

from skillgate.agents.run import total
from skillgate.judge import survey, tallies
from skillgate.judge.pairs import Pairing
from skillgate.judge.question import Comparison, Measurement, Purpose, Question, Reading, Trial, TrialCase
from skillgate.judge.reader import CaseLog, RunReader, Side, Wanted
from skillgate.judge.result import CaseResult, Status, Tally, figures, is_zero, telling
from skillgate.judge.standard import Standard
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import Evidence

# Far above any survey's length, so that a second one shares no run with the first.
_SECOND_SURVEY = 1000


def read(question: Question, trial: Trial, evidence: Evidence, recorded: Comparison | None = None) -> Reading:
    """What the question's runs show, or which are still wanted. `recorded` has runs of the trial's two listings."""
    try:
        return _BY_PURPOSE[question.purpose](RunReader(question, trial, evidence, recorded))
    except Wanted as wanted:
        return Reading(wanted=wanted.slots, ahead=wanted.ahead)


def _edit(reader: RunReader) -> Reading:
    """Screens every case, rules out that the old side is a zero, and confirms with pairs what seems to have fallen."""
    own, probes = _own_and_probes(reader)
    logs = own + probes
    positives = telling(log for log in own if log.case.should_trigger)

    def old_scores() -> list[Tally]:
        return [Tally(*log.old_score) for log in positives]

    pairing = Pairing(reader, logs)
    pairing.screen()
    if reader.question.is_drafted and is_zero(old_scores()):
        # A draft that is zero blames nobody, so it is given up on fewer runs than a zero takes to prove.
        reader.read([(log, Side.OLD, survey.fewest(True) - len(log.old)) for log in positives])
        if is_zero(old_scores()):
            return _reading(reader, logs, baseline_is_zero=True)
    if pairing.doubts_a_negative:
        # It is no loss if the old entry kept quiet only because it never fired. One positive nearly always shows that
        # it did, so one is tried before the rest.
        untried = [log for log in positives if not log.old_tally]
        for batch in (untried[:1], untried[1:]):
            if is_zero(old_scores()):
                reader.read_next(batch, Side.OLD)
    # A positive with no old count fires on the new side, and a zero could not have lost it.
    if all(log.old_tally for log in positives):
        unsure = [log for log in positives if not log.earlier or log.earlier.runs < survey.RUNS_OF_A_MISS]
        if _stays_zero(reader, unsure, Side.OLD, old_scores):
            # There is nothing to lose, so it is measured as a new skill is.
            _complete(reader, own)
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
    """Reads what pairs do not settle: a zero, min-recall and the required cases. Whether both sides are zero today."""
    name, standard = reader.question.name, reader.question.standard
    counted = [log for log in own if log.case.should_trigger and _result(log, name, Standard()).is_answered_for]
    shown = telling(counted)
    is_silent = any(log.status is Status.LOST for log in shown) and not any(log.new_tally.hits for log in shown)

    are_both_zero = False
    if is_silent or _stays_zero(reader, shown, Side.NEW, lambda: [log.new_tally for log in shown]):
        if not any(log.status is Status.LOST for log in own):
            # Recorded hits are left out: a model that has stopped choosing the skill is not the edit's fault.
            are_both_zero = _stays_zero(
                reader, positives, Side.OLD, lambda: [Tally(sum(log.old_hits), len(log.old_hits)) for log in positives]
            )
    elif standard.min_recall and any(log.new_tally.rate < 1 for log in counted):
        try:
            _complete(reader, counted)
        except Wanted:
            # A recording from before min-recall was set holds no survey. It will do while it is over the floor.
            so_far = figures([(True, log.new_tally.rate) for log in counted])
            if reader.trial.listings or standard.is_missed_by(so_far):
                raise

    required = [log for log in own if log.case.key in standard.required]
    try:
        _complete(reader, required)
    except Wanted:
        # Nor does one from before the case was required. It will do unless it leaves a doubt.
        if reader.trial.listings or standard.needs_more_runs(log.result(name) for log in required):
            raise
    return are_both_zero


def _new(reader: RunReader) -> Reading:
    """A survey of its own cases, and pairs for the probes that it seems to take."""
    own, probes = _own_and_probes(reader)
    pairing = Pairing(reader, probes)
    _begin(reader, own, probes)
    pairing.screen()
    _complete(reader, own)
    pairing.confirm()
    return _reading(reader, own + probes)


def _earlier_entry(reader: RunReader) -> Reading:
    """Pairs alone. Zeros and min-recall are left to the question that this one follows."""
    own, _ = _own_and_probes(reader)
    pairing = Pairing(reader, own)
    pairing.screen()
    pairing.confirm()
    pairing.complete_the_baseline()
    return _reading(reader, own)


def _one_listing(reader: RunReader) -> Reading:
    """A survey. Cases that this agent has been measured on, in this listing, are not run again."""
    cases = reader.trial.cases
    earlier = reader.trial.earlier
    standard = reader.question.standard
    results = {}
    if earlier:
        reader.agent = reader.agent or earlier.agent
        if reader.question.purpose is Purpose.SURVEY and not earlier.agent.is_same(reader.agent):
            # Another agent's figures must not take the place of the recorded ones unseen.
            return _drift(reader)
    if earlier and earlier.was_run_on(reader.trial.sides.new, reader.agent):
        for case in cases:
            if case.key not in earlier.cases:
                continue
            # An edit is cleared on a run or two a case. A slip among so few is no figure to hold against a floor.
            good, runs = earlier.cases[case.key].tally.good(case.should_trigger)
            has_a_floor = case.key in standard.required or (standard.min_recall and case.is_own_positive)
            if not has_a_floor or good == runs or runs >= survey.RUNS_OF_A_SLIP:
                results[case.key] = earlier.result(case.key)._replace(should_trigger=case.should_trigger)

    own, probes = _surveyed(reader, [case for case in cases if case.key not in results])
    reading = _reading(reader, own + probes, earlier=earlier if results else None)
    results |= {result.key: result for result in reading.cases}
    return reading._replace(cases=tuple(results[case.key] for case in cases))


def _drift(reader: RunReader) -> Reading:
    """A survey against the recorded one. A nightly job tries every skill, so drift has to show twice to be believed."""
    recorded = reader.trial.earlier
    assert recorded
    own, probes = _surveyed(reader, reader.trial.cases)
    is_lost = any(
        result.status in (Status.LOST, Status.ACCEPTED) for result in _against(recorded, own, reader.question)
    )
    is_silent = is_zero([log.new_tally for log in telling(log for log in own if log.case.should_trigger)])
    if is_lost or is_silent:
        own = [CaseLog(log.case, first_number=_SECOND_SURVEY) for log in own]
        _complete(reader, own)
    reading = _reading(reader, own + probes, baseline_is_zero=recorded.is_zero)
    of_probes = reading.cases[len(own) :]
    return reading._replace(cases=_against(recorded, own, reader.question) + of_probes, is_of_drift=True)


def _against(recorded: Measurement, logs: Sequence[CaseLog], question: Question) -> tuple[CaseResult, ...]:
    """The surveyed cases, marked by how they compare with the recorded counts."""
    then = {prompt: measured.tally for prompt, measured in recorded.own.items()}
    results = []
    for log in logs:
        label = log.case.should_trigger
        tally = then.get(log.case.prompt)
        fewest = survey.fewest(label)
        if tally and tally.runs < fewest and tally.good(label).rate == 1:
            # An edit is cleared on fewer runs than a survey takes. With so few, no fall could ever be proved.
            tally = Tally(fewest, fewest).good(label)
        results.append(log.result(question.name)._replace(baseline=tally))
    marked = tallies.by_survey(results, question.standard)
    return tuple(result._replace(baseline=then.get(result.prompt)) for result in marked)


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
    _begin(reader, own, probes)
    _complete(reader, own)
    return own, probes


def _begin(reader: RunReader, own: Sequence[CaseLog], probes: Sequence[CaseLog]) -> None:
    """The first runs of a survey and one for each probe, so that they are all wanted at once."""
    surveyed = [(log, Side.NEW, reader.question.schedule((), log.case.should_trigger)) for log in own]
    probed = [(log, Side.NEW, 1) for log in probes]
    reader.read(surveyed + probed)


def _complete(reader: RunReader, logs: Sequence[CaseLog]) -> None:
    """Surveys each case to its end."""

    def in_full(log: CaseLog) -> None:
        while _read_more(reader, [log], Side.NEW):
            pass

    reader.each(logs, in_full)


def _stays_zero(reader: RunReader, logs: Sequence[CaseLog], side: Side, tallies: Callable[[], list[Tally]]) -> bool:
    """Surveys these cases until the tallies are no zero, or the survey ends."""
    while is_zero(tallies()):
        if not _read_more(reader, logs, side):
            return True
    return False


def _read_more(reader: RunReader, logs: Sequence[CaseLog], side: Side) -> bool:
    """Reads the runs that the survey's schedule adds next. Whether there were any."""
    steps = []
    for log in logs:
        hits = log.new_hits if side is Side.NEW else log.old_hits
        more = reader.question.schedule(hits, log.case.should_trigger) - len(hits)
        if more > 0:
            steps.append((log, side, more))
    reader.read(steps)
    return bool(steps)


def _reading(
    reader: RunReader, logs: Sequence[CaseLog], *, baseline_is_zero: bool = False, earlier: Measurement | None = None
) -> Reading:
    """What the logs show. `earlier` is a measurement that they add to, so its tokens count too."""
    question = reader.question
    cases = [_result(log, question.name, question.standard) for log in logs]
    if baseline_is_zero:
        cases = [case if case.owner else case._replace(baseline=None, status=Status.NONE) for case in cases]
    elif question.purpose.has_two_sides and question.purpose is not Purpose.NEW:
        cases = [case if case.baseline else case._replace(is_baseline_skipped=True) for case in cases]

    # By rival: the queries that it took, each as that rival's own report will show it.
    charges: dict[str, tuple[CaseResult, ...]] = {}
    for log in logs:
        if log.blamed not in ("", question.name):
            charge = log.result(log.blamed)._replace(owner=log.case.name)
            charges[log.blamed] = (*charges.get(log.blamed, ()), charge)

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
            usage=total([reader.usage, earlier.usage]) if earlier else reader.usage,
        )
    return Reading(
        cases=tuple(cases),
        baseline_is_zero=baseline_is_zero,
        charges=charges,
        agent=reader.agent,
        live_runs=reader.live_runs,
        comparison=comparison,
    )


def _result(log: CaseLog, skill: str, standard: Standard) -> CaseResult:
    """The case with its final status."""
    result = log.result(skill)
    if log.blamed not in ("", skill):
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
