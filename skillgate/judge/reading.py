"""For each purpose: which runs a task reads, and what they show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from skillgate.judge import survey, tallies
from skillgate.judge.pairs import Pairing
from skillgate.judge.result import CaseResult, Status, Tally, figures, is_zero
from skillgate.judge.sheets import Reader, Sheet, Side, Wanted
from skillgate.judge.standard import Standard
from skillgate.judge.task import Case, Comparison, Measurement, Purpose, Reading, Runs, Task
from skillgate.measure.evidence import Evidence

# Far above any survey's length, so that a second one shares no run with the first.
_SECOND_SURVEY = 1000


def read(task: Task, comparison: Comparison, evidence: Evidence) -> Reading:
    try:
        return _BY_PURPOSE[comparison.purpose](Reader(task, comparison, evidence))
    except Wanted as wanted:
        return Reading(wanted=wanted.slots)


def _edit(reader: Reader) -> Reading:
    own, probes = _sheets(reader)
    pairing = Pairing(reader, own + probes)
    pairing.screen()
    positives = [sheet for sheet in own if sheet.case.should_trigger]
    if reader.task.is_drafted and _old_side_is_silent(reader, positives):
        return _reading(reader, own + probes, baseline_is_zero=True)
    if _old_side_is_zero(reader, positives):
        return _as_new(reader, own, probes, Pairing(reader, probes), baseline_is_zero=True)
    pairing.confirm()
    if reader.task.standard.accepted:
        # The pairs that proved an accepted loss stay in the recording.
        for sheet in own + probes:
            reader.read_pairs_at_hand(sheet)
    kept = [sheet for sheet in positives if _still_counts(sheet, reader.task.name)]
    was_zero = False
    if _new_side_is_zero(reader, kept):
        was_zero = not _any_lost(own) and _old_side_is_zero_today(reader, positives)
    else:
        _survey_for_min_recall(reader, kept)
    _survey_the_required(reader, own)
    return _reading(reader, own + probes, baseline_is_zero=was_zero)


def _new(reader: Reader) -> Reading:
    own, probes = _sheets(reader)
    pairing = Pairing(reader, probes)
    _first_runs(reader, own, probes)
    pairing.screen_further()
    return _as_new(reader, own, probes, pairing, baseline_is_zero=False)


def _as_new(
    reader: Reader, own: list[Sheet], probes: list[Sheet], pairing: Pairing, *, baseline_is_zero: bool
) -> Reading:
    _survey(reader, own)
    pairing.confirm()
    return _reading(reader, own + probes, baseline_is_zero=baseline_is_zero)


def _earlier_entry(reader: Reader) -> Reading:
    """Zeros and min-recall are left to the task that this one follows."""
    own, _ = _sheets(reader)
    pairing = Pairing(reader, own)
    pairing.screen()
    pairing.confirm()
    return _reading(reader, own)


def _one_listing(reader: Reader) -> Reading:
    """Cases that this agent has been measured on, in this listing, are not run again."""
    earlier, cases = reader.task.earlier, reader.comparison.cases
    known = earlier.cases if earlier and earlier.is_of(reader.comparison.sides.new, reader.agent) else {}
    own = [reader.sheet(case) for case in cases if not case.is_probe and case.key not in known]
    probes = [reader.sheet(case) for case in cases if case.is_probe and case.key not in known]
    _first_runs(reader, own, probes)
    _survey(reader, own)
    reading = _reading(reader, own + probes)
    results = {result.key: result for result in reading.cases}
    if earlier:
        results |= {case.key: earlier.result(case.key) for case in cases if case.key in known}
    labelled = (results[case.key]._replace(should_trigger=case.should_trigger) for case in cases)
    return reading._replace(cases=tuple(labelled))


def _drift(reader: Reader) -> Reading:
    """A nightly job tries every skill every night, so drift has to show twice before it is believed."""
    recorded = reader.task.earlier
    assert recorded
    cases = reader.comparison.cases
    probes = [reader.sheet(case) for case in cases if case.is_probe]
    own = [reader.sheet(case) for case in cases if not case.is_probe]
    _first_runs(reader, own, probes)
    _survey(reader, own)
    results = _against(recorded, own, reader.task.name)
    is_lost = any(result.status is Status.LOST for result in results)
    if is_lost or is_zero([sheet.new_tally for sheet in own if sheet.case.should_trigger]):
        own = [Sheet(sheet.case, Runs(), _SECOND_SURVEY) for sheet in own]
        _survey(reader, own)
        results = _against(recorded, own, reader.task.name)
    reading = _reading(reader, own + probes, baseline_is_zero=recorded.is_zero)
    return reading._replace(cases=results + reading.cases[len(own) :])


def _against(recorded: Measurement, sheets: Sequence[Sheet], skill: str) -> tuple[CaseResult, ...]:
    then = {prompt: measured.tally for prompt, measured in recorded.own.items()}
    results = [sheet.result(skill)._replace(baseline=_as_surveyed(sheet.case, then)) for sheet in sheets]
    return tuple(result._replace(baseline=then.get(result.prompt)) for result in tallies.by_survey(results, Standard()))


def _as_surveyed(case: Case, recorded: dict[str, Tally]) -> Tally | None:
    """An edit is cleared on fewer runs than a survey takes. With so few, no fall could ever be proved."""
    tally = recorded.get(case.prompt)
    fewest = survey.fewest(case.should_trigger)
    if tally and tally.runs < fewest and tally.good(case.should_trigger).rate == 1:
        return Tally(fewest, fewest).good(case.should_trigger)
    return tally


_BY_PURPOSE: dict[Purpose, Callable[[Reader], Reading]] = {
    Purpose.EDIT: _edit,
    Purpose.NEW: _new,
    Purpose.MOVED: _earlier_entry,
    Purpose.BEST: _earlier_entry,
    Purpose.SURVEY: _one_listing,
    Purpose.DRIFT: _drift,
}


def _sheets(reader: Reader) -> tuple[list[Sheet], list[Sheet]]:
    cases = reader.comparison.cases
    own = [reader.sheet_with_earlier_runs(case) for case in cases if not case.is_probe]
    return own, [reader.sheet(case) for case in cases if case.is_probe]


def _first_runs(reader: Reader, own: Sequence[Sheet], probes: Sequence[Sheet]) -> None:
    surveyed = [(sheet, Side.NEW, reader.task.schedule((), sheet.case.should_trigger)) for sheet in own]
    reader.read_many([*surveyed, *((sheet, Side.NEW, 1) for sheet in probes)])


def _survey_step(reader: Reader, sheets: Sequence[Sheet], side: Side) -> bool:
    """Whether any case wanted more runs."""
    steps = []
    for sheet in sheets:
        hits = sheet.new_hits if side is Side.NEW else sheet.old_hits
        if (more := reader.task.schedule(hits, sheet.case.should_trigger) - len(hits)) > 0:
            steps.append((sheet, side, more))
    reader.read_many(steps)
    return bool(steps)


def _survey(reader: Reader, sheets: Sequence[Sheet]) -> None:
    while _survey_step(reader, sheets, Side.NEW):
        pass


def _old_side_is_silent(reader: Reader, positives: Sequence[Sheet]) -> bool:
    """A draft that is zero blames nobody, so it is given up on fewer runs than a zero takes to prove."""
    if not is_zero([Tally(*sheet.old_score) for sheet in positives]):
        return False
    reader.read_many((sheet, Side.OLD, survey.fewest(True) - len(sheet.old)) for sheet in positives)
    return is_zero([Tally(*sheet.old_score) for sheet in positives])


def _old_side_is_zero(reader: Reader, positives: Sequence[Sheet]) -> bool:
    unsure = [sheet for sheet in positives if not sheet.earlier or sheet.earlier.runs < survey.RUNS_OF_A_MISS]
    while is_zero([Tally(*sheet.old_score) for sheet in positives]):
        if not _survey_step(reader, unsure, Side.OLD):
            return True
    return False


def _old_side_is_zero_today(reader: Reader, positives: Sequence[Sheet]) -> bool:
    """The recorded hits are left out: a model that has gone deaf since is not the edit's fault."""
    while is_zero([Tally(sum(sheet.old_hits), len(sheet.old_hits)) for sheet in positives]):
        if not _survey_step(reader, positives, Side.OLD):
            return True
    return False


def _new_side_is_zero(reader: Reader, positives: Sequence[Sheet]) -> bool:
    if _any_lost(positives) and not any(sheet.new_tally.hits for sheet in positives):
        return True
    while is_zero([sheet.new_tally for sheet in positives]):
        if not _survey_step(reader, positives, Side.NEW):
            return True
    return False


def _survey_for_min_recall(reader: Reader, positives: Sequence[Sheet]) -> None:
    standard = reader.task.standard
    if not standard.min_recall or all(sheet.new_tally.rate == 1 for sheet in positives):
        return
    try:
        _survey(reader, positives)
    except Wanted:
        # A recording from before min-recall was set holds no survey. It will do while it is over the floor.
        so_far = figures([(True, sheet.new_tally.rate) for sheet in positives])
        if reader.task.listings or standard.is_missed_by(so_far):
            raise


def _survey_the_required(reader: Reader, own: Sequence[Sheet]) -> None:
    task = reader.task
    required = [sheet for sheet in own if sheet.case.key in task.standard.required]
    try:
        _survey(reader, required)
    except Wanted:
        # A recording from before the case was required holds no survey. It will do unless it leaves a doubt.
        if task.listings or task.standard.needs_more_runs(sheet.result(task.name) for sheet in required):
            raise


def _any_lost(sheets: Sequence[Sheet]) -> bool:
    return any(sheet.status is Status.LOST for sheet in sheets)


def _still_counts(sheet: Sheet, skill: str) -> bool:
    result = _result(sheet, skill, Standard())
    return result.is_own and result.status is not Status.TAKEN


def _result(sheet: Sheet, skill: str, standard: Standard) -> CaseResult:
    result = sheet.result(skill)
    if sheet.blamed not in ("", skill):
        return result._replace(status=Status.NONE if result.owner else Status.TAKEN)
    if result.status:
        return result
    if sheet.went_to_an_heir and not result.owner:
        return result._replace(status=Status.HANDED_OVER)
    if result.drop > 0 and standard.covering(result.key, result.should_trigger):
        return tallies.as_accepted(result, standard)
    return tallies.with_noise(result)


def _reading(reader: Reader, sheets: Sequence[Sheet], *, baseline_is_zero: bool = False) -> Reading:
    task = reader.task
    cases = [_result(sheet, task.name, task.standard) for sheet in sheets]
    if baseline_is_zero:
        cases = [case if case.owner else case._replace(baseline=None, status=Status.NONE) for case in cases]
    charges: dict[str, tuple[CaseResult, ...]] = {}
    for sheet in sheets:
        if sheet.blamed not in ("", task.name):
            charge = sheet.result(sheet.blamed)._replace(owner=sheet.case.name)
            charges[sheet.blamed] = (*charges.get(sheet.blamed, ()), charge)
    comparison = replace(
        reader.comparison,
        agent=reader.agent,
        runs={sheet.case.key: sheet.runs() for sheet in sheets},
        usage=reader.usage,
        charges=reader.recorded_charges,
    )
    return Reading(tuple(cases), (), baseline_is_zero, charges, reader.agent, reader.live_runs, comparison)
