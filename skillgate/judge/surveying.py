"""Reading cases by the survey rule: in full, or for as long as it takes to tell a zero or a recall under the floor."""

from collections.abc import Callable, Sequence

from skillgate.judge import survey
from skillgate.judge.reader import CaseLog, RunReader, Side, Wanted
from skillgate.judge.result import Status, Tally, figures, is_zero


def begin(reader: RunReader, own: Sequence[CaseLog], probes: Sequence[CaseLog]) -> None:
    """The first runs of a survey and one for each probe, so that they are all wanted at once."""
    surveyed = [(log, Side.NEW, reader.question.schedule((), log.case.should_trigger)) for log in own]
    probed = [(log, Side.NEW, 1) for log in probes]
    reader.read(surveyed + probed)


def complete(reader: RunReader, logs: Sequence[CaseLog]) -> None:
    def in_full(log: CaseLog) -> None:
        while _read_more(reader, [log], Side.NEW):
            pass

    reader.each(logs, in_full)


def _read_more(reader: RunReader, logs: Sequence[CaseLog], side: Side) -> bool:
    """Whether any case wanted more runs."""
    steps = []
    for log in logs:
        hits = log.hits(side)
        more = reader.question.schedule(hits, log.case.should_trigger) - len(hits)
        if more > 0:
            steps.append((log, side, more))
    reader.read(steps)
    return bool(steps)


def _stays_zero(reader: RunReader, logs: Sequence[CaseLog], side: Side, tallies: Callable[[], list[Tally]]) -> bool:
    """Surveys these cases until the tallies are no zero, or the survey ends."""
    while is_zero(tallies()):
        if not _read_more(reader, logs, side):
            return True
    return False


def _old_scores(positives: Sequence[CaseLog]) -> list[Tally]:
    return [Tally(*log.old_score) for log in positives]


def old_side_is_silent(reader: RunReader, positives: Sequence[CaseLog]) -> bool:
    """A draft that is zero blames nobody, so it is given up on fewer runs than a zero takes to prove."""
    if not is_zero(_old_scores(positives)):
        return False
    reader.read([(log, Side.OLD, survey.fewest(True) - len(log.old)) for log in positives])
    return is_zero(_old_scores(positives))


def until_the_old_side_fires(reader: RunReader, positives: Sequence[CaseLog]) -> None:
    """On the cases that have no count of it. One is tried first, as that is nearly always enough."""
    untried = [log for log in positives if not log.old_tally]
    for logs in (untried[:1], untried[1:]):
        if is_zero(_old_scores(positives)):
            reader.read_next(logs, Side.OLD)


def old_side_is_zero(reader: RunReader, positives: Sequence[CaseLog]) -> bool:
    """False also where a case has no count of it: that one fires now, and a zero could not have lost a positive."""
    if not all(log.old_tally for log in positives):
        return False
    unsure = [log for log in positives if not log.earlier or log.earlier.runs < survey.RUNS_OF_A_MISS]
    return _stays_zero(reader, unsure, Side.OLD, lambda: _old_scores(positives))


def old_side_is_zero_today(reader: RunReader, positives: Sequence[CaseLog]) -> bool:
    """The recorded hits are left out: a model that has stopped choosing the skill is not the edit's fault."""

    def tallies() -> list[Tally]:
        return [Tally(sum(log.old_hits), len(log.old_hits)) for log in positives]

    return _stays_zero(reader, positives, Side.OLD, tallies)


def new_side_is_zero(reader: RunReader, positives: Sequence[CaseLog]) -> bool:
    if is_any_lost(positives) and not any(log.new_tally.hits for log in positives):
        return True
    return _stays_zero(reader, positives, Side.NEW, lambda: [log.new_tally for log in positives])


def is_any_lost(logs: Sequence[CaseLog]) -> bool:
    return Status.LOST in [log.status for log in logs]


def for_min_recall(reader: RunReader, positives: Sequence[CaseLog]) -> None:
    question = reader.question
    if not question.standard.min_recall:
        return
    if all(log.new_tally.rate == 1 for log in positives):
        return
    try:
        complete(reader, positives)
    except Wanted:
        # A recording from before min-recall was set holds no survey. It will do while it is over the floor.
        so_far = figures([(True, log.new_tally.rate) for log in positives])
        if reader.trial.listings or question.standard.is_missed_by(so_far):
            raise


def for_required_cases(reader: RunReader, own: Sequence[CaseLog]) -> None:
    question = reader.question
    if not question.standard.required:
        return
    required = [log for log in own if log.case.key in question.standard.required]
    try:
        complete(reader, required)
    except Wanted:
        # A recording from before the case was required holds no survey. It will do unless it leaves a doubt.
        so_far = [log.result(question.name) for log in required]
        if reader.trial.listings or question.standard.needs_more_runs(so_far):
            raise
