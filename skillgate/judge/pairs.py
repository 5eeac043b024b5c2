"""The paired rule: screen every case, and confirm with pairs those that seem to have fallen.

Only pairs prove a loss. If an edit changes nothing, a pair whose two runs differ is a fair coin, whatever the case's
rate and however the model drifts. So a stake that is bet on the old side at every pair grows by a factor of
1 / risk with a chance of at most `risk` (Ville's inequality), for any cases and whenever the betting stops.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count

from skillgate.judge import odds
from skillgate.judge.question import Purpose, Rule
from skillgate.judge.reader import CaseLog, RunReader, Side, Wanted
from skillgate.judge.result import Status, Tally, is_zero
from skillgate.measure.evidence import Slot

# The chance of refusing a harmless edit, at the most. One edit's questions share 1%.
RISKS = {Purpose.EDIT: 0.008, Purpose.NEW: 0.004, Purpose.MOVED: 0.004, Purpose.BEST: 0.002}

# Half of the stake is spread over the cases, to catch one that falls. The other half rides on them all.
_BET_ALONE = 0.93
_BET_TOGETHER = 0.8
_MOST_PAIRS = 30
_MOST_ROUNDS_TOGETHER = 9

_NOBODY = ""


class Pairing:
    """A case is open while it may have fallen, and settled once more pairs could not change the verdict."""

    def __init__(self, reader: RunReader, logs: Sequence[CaseLog]) -> None:
        self._reader = reader
        self._logs = logs
        self._skill = reader.question.name
        self._changed = {self._skill, *reader.trial.sides.rivals}
        self._accepted: list[CaseLog] = []
        self._unaccepted: list[CaseLog] = []
        for log in logs:
            if reader.question.standard.covering(log.case.key, log.case.should_trigger):
                self._accepted.append(log)
            else:
                self._unaccepted.append(log)
        self._is_refused = False

    def screen(self) -> None:
        """For each case, a run on the new side, and a second where it may matter. One on the old side, if needed."""
        with self._looking_ahead():
            self._reader.each(self._logs, self._screen)

    def _screen(self, log: CaseLog) -> None:
        reader = self._reader
        if not log.new:
            sides = (Side.NEW, Side.OLD) if self._lacks_an_old_run(log) else (Side.NEW,)
            reader.read([(log, side, 1) for side in sides])
        if self._lacks_an_old_run(log):
            reader.read_next([log], Side.OLD)
        if self._is_open(log):
            reader.read_next([log], Side.NEW)
        if self._lacks_an_old_run(log):
            # Only the second run slipped.
            reader.read_next([log], Side.OLD)

    def _lacks_an_old_run(self, log: CaseLog) -> bool:
        """A case that is good every time cannot have fallen, whatever it did before."""
        if log.old_tally:
            return False
        if log.case.is_probe:
            return self._to_blame(log) != _NOBODY
        return log.has_slipped or self._reader.rule is Rule.BOTH_SIDES

    @property
    def doubts_a_negative(self) -> bool:
        return any(self._is_open(log) for log in self._logs if not log.case.should_trigger and not log.case.is_probe)

    def confirm(self) -> None:
        """Reads pairs until every case is cleared or settled, and gives a status to those that were not cleared."""
        while due := self._due_for_a_pair():
            with self._looking_ahead():
                self._reader.read_next(due, Side.PAIR)
            for skill in self._suspects(due):
                if self._is_proved(skill):
                    self._refuse(skill)
        for log in self._unaccepted:
            if not log.status and self._is_open(log):
                log.status = Status.MISSED
                log.blamed = self._to_blame(log)
        # An acceptance spares a case its pairs, but must not turn a rival's theft into the owner's zero.
        for log in self._accepted:
            if not log.case.is_probe and self._is_open(log) and self._to_blame(log) != self._skill:
                log.status = Status.TAKEN

    def _due_for_a_pair(self) -> list[CaseLog]:
        """The open cases. With none, the positives with the fewest pairs, while they may have weakened together."""
        if open_cases := [log for log in self._unaccepted if self._is_open(log) and not self._is_settled(log)]:
            return open_cases
        positives = [log for log in self._unaccepted if log.case.is_own_positive and not log.status]
        if not positives or self._is_refused or self._reader.question.standard.is_accepted:
            return []
        may_be_weaker = odds.may_have_weakened((log.old_score, log.new_score) for log in positives)
        fewest = min(len(log.pairs) for log in positives)
        if not may_be_weaker or fewest >= _MOST_ROUNDS_TOGETHER:
            return []
        return [log for log in positives if len(log.pairs) == fewest]

    def _suspects(self, logs: Sequence[CaseLog]) -> list[str]:
        names = {self._to_blame(log) for log in logs if not self._is_settled(log)}
        return sorted(names - {_NOBODY})

    def _is_proved(self, skill: str) -> bool:
        """Whether a stake of 1 against the skill has grown to 1 / risk."""
        alone = 0.0
        by_prompt: dict[str, float] = {}
        for log in self._logs:
            together = _winnings(log, _BET_TOGETHER)
            if not log.status and self._to_blame(log) == skill:
                alone += _winnings(log, _BET_ALONE)
            else:
                # Who answers depends on the runs, so another's case may lower the stake but not raise it.
                together = min(together, 1.0)
            # A probe may share its query with a negative, and one pair must not be bet on twice.
            by_prompt.setdefault(log.case.prompt, together)
        stake = (alone / len(self._logs) + math.prod(by_prompt.values())) / 2
        return stake >= 1 / RISKS[self._reader.question.purpose]

    def _refuse(self, skill: str) -> None:
        """Marks as lost the cases that it answers for, and that fell at least half as far as the worst one."""
        if skill == self._skill:
            self._is_refused = True
        theirs = [log for log in self._unaccepted if not log.status and self._to_blame(log) == skill]
        falls = {log: log.worse - log.better for log in theirs}
        widest = max([1, *falls.values()])
        for log, fall in falls.items():
            if fall * 2 >= widest:
                log.status = Status.LOST
                log.blamed = skill

    def complete_the_baseline(self) -> None:
        """The report of a loss says how far the figure fell. That takes the old side of each case with its label."""
        lost = [log for log in self._logs if log.status is Status.LOST]
        accepted = [log for log in self._accepted if log.has_slipped]
        self._reader.read_for_the_report(self._without_a_baseline(lost + accepted), Side.OLD)

    def _without_a_baseline(self, fallen: Sequence[CaseLog]) -> list[CaseLog]:
        labels = {log.case.should_trigger for log in fallen if not log.case.is_probe}
        return [
            log
            for log in self._logs
            if log.case.should_trigger in labels and not log.case.is_probe and not log.old_tally
        ]

    def _to_blame(self, log: CaseLog) -> str:
        """The changed skill that took most of the misses, else the owner. Nobody answers for an untaken probe."""
        if log.case.is_probe and not log.case.should_trigger:
            # It is a probe because this skill used to keep the query from its owner.
            return self._skill if log.new_tally.hits else _NOBODY
        for name in log.taken_by:
            took_most = log.takers[name] * 2 >= log.misses
            if took_most and name in self._changed and name not in log.case.heirs:
                return name
        return _NOBODY if log.case.is_probe else self._skill

    def _is_open(self, log: CaseLog) -> bool:
        if len(log.pairs) >= _MOST_PAIRS:
            return False
        if not odds.may_have_fallen(log.old_score, log.new_score, log.case.should_trigger):
            return False
        return self._to_blame(log) != _NOBODY

    def _is_settled(self, log: CaseLog) -> bool:
        """Once the skill's refusal is certain, nothing more is spent on it.

        A rival may have had some of its thefts accepted, which is not known here, so each of those is confirmed.
        """
        if log.status:
            return True
        return self._is_refused and self._to_blame(log) == self._skill

    @contextmanager
    def _looking_ahead(self) -> Iterator[None]:
        """Adds the runs that an idle worker can start early. They are read in order, so they change no verdict."""
        try:
            yield
        except Wanted as wanted:
            raise Wanted(wanted.slots, [*self._second_runs_ahead(), *self._pairs_ahead()]) from None

    def _second_runs_ahead(self) -> Iterator[Slot]:
        for log in self._logs:
            if not log.new and not log.case.is_probe:
                # Even a good first run may leave it open.
                if odds.may_have_fallen(log.old_score, (1, 1), log.case.should_trigger):
                    yield self._reader.next_slot(log, Side.NEW, 1)
            elif len(log.new) == 1 and not log.pairs and self._is_open(log):
                yield self._reader.next_slot(log, Side.NEW)

    def _pairs_ahead(self) -> Iterator[Slot]:
        """Those that a case is likely to stay open for, up to the one that would prove the loss.

        This reading ends here, so its logs can take pairs out of turn, and imagined ones.
        """
        positives = [log for log in self._logs if log.case.is_own_positive]
        if is_zero([Tally(*score) for log in positives for score in (log.old_score, log.new_score)]):
            # Pairs are of no use if it turns out a zero on both sides.
            return
        likely = {}
        for log in self._unaccepted:
            if not log.has_slipped or self._is_settled(log) or not self._is_open(log):
                continue
            is_screened = len(log.new) > 1 and bool(log.old_tally)
            with suppress(Wanted):
                while is_screened and self._is_open(log):
                    self._reader.read_next([log], Side.PAIR)
            pending = (int(not log.old_tally), int(len(log.new) < 2))
            pairs = odds.likely_pairs(log.old_score, log.new_score, log.case.should_trigger, pending)
            likely[log] = min(pairs, _MOST_PAIRS - len(log.pairs))
        for later in count():
            logs = [log for log, pairs in likely.items() if pairs > later]
            unproved = [skill for skill in self._suspects(logs) if not self._is_proved(skill)]
            if not unproved:
                yield from (self._reader.next_slot(log, Side.OLD) for log in self._without_a_baseline(logs))
                return
            for log in logs:
                if self._to_blame(log) in unproved:
                    yield self._reader.next_slot(log, Side.PAIR, later)
                    log.worse += 1


def _winnings(log: CaseLog, bet: float) -> float:
    return (2 * bet) ** log.worse * (2 - 2 * bet) ** log.better
