"""The paired rule: screen every case, and confirm with pairs those that seem to have fallen.

Only pairs convict. If an edit changes nothing, a pair whose two runs differ is a fair coin, whatever the case's
rate and however the model drifts. So a stake that is bet on the old side at every pair grows by a factor of
1 / risk with a chance of at most `risk` (Ville's inequality), for any cases and whenever the betting stops.
"""

import math
from collections.abc import Sequence

from skillgate.judge import odds
from skillgate.judge.result import Status
from skillgate.judge.sheets import Reader, Sheet, Side
from skillgate.judge.task import Purpose

# The name under which recordings know this rule. A change that reads other runs needs a new one.
RULE = "pairs-1"

# The chance of refusing a harmless edit, at the most. One edit's tasks share 1%: an edit or a move, and the best entry.
RISKS = {Purpose.EDIT: 0.008, Purpose.NEW: 0.004, Purpose.MOVED: 0.004, Purpose.BEST: 0.002}

# Half of the stake is spread over the cases, to catch one that falls. The other half rides on them all.
_BET_ALONE, _BET_TOGETHER = 0.93, 0.8
_MOST_PAIRS, _MOST_ROUNDS_TOGETHER = 30, 9


def _winnings(sheet: Sheet, bet: float) -> float:
    return (2 * bet) ** sheet.worse * (2 - 2 * bet) ** sheet.better


class Pairing:
    def __init__(self, reader: Reader, sheets: Sequence[Sheet]) -> None:
        self._reader = reader
        self._sheets = sheets
        self._skill = reader.task.name
        self._rivals = reader.comparison.sides.rivals
        standard = reader.task.standard
        self._accepted = [sheet for sheet in sheets if standard.covering(sheet.case.key, sheet.case.should_trigger)]
        self._in_play = [sheet for sheet in sheets if sheet not in self._accepted]
        self._is_refused = False

    def screen(self) -> None:
        """A run on the new side, one on the old where nothing is known of it, and a second where it may matter."""
        own = [sheet for sheet in self._sheets if not sheet.case.is_probe]
        unknown = [(sheet, Side.OLD) for sheet in own if not sheet.earlier]
        self._reader.read([*unknown, *((sheet, Side.NEW) for sheet in self._sheets)])
        self.screen_further()

    def screen_further(self) -> None:
        taken = [sheet for sheet in self._sheets if sheet.case.is_probe and self._answerable(sheet)]
        self._reader.read((sheet, Side.OLD) for sheet in taken)
        self._reader.read((sheet, Side.NEW) for sheet in self._sheets if self._is_open(sheet))

    def confirm(self) -> None:
        while due := self._open_cases() or self._weakened_positives():
            self._reader.read((sheet, Side.PAIR) for sheet in due)
            for skill in sorted({self._answerable(sheet) for sheet in due if not self._is_settled(sheet)} - {""}):
                if self._is_convicted(skill):
                    self._refuse(skill)
        for sheet in self._in_play:
            if not sheet.status and self._is_open(sheet):
                sheet.status, sheet.blamed = Status.MISSED, self._answerable(sheet)
        # An acceptance spares a case its pairs, but must not turn a rival's theft into the owner's zero.
        for sheet in self._accepted:
            if not sheet.case.is_probe and self._is_open(sheet) and self._answerable(sheet) != self._skill:
                sheet.status = Status.TAKEN

    def _answerable(self, sheet: Sheet) -> str:
        """The changed skill that took most of the misses, else the owner. Nobody answers for an untaken probe."""
        if sheet.takers:
            for name in sheet.taken_by:
                is_changed = name == self._skill or name in self._rivals
                if is_changed and name not in sheet.case.heirs and sheet.takers[name] * 2 >= sheet.misses:
                    return name
        return "" if sheet.case.is_probe else self._skill

    def _is_open(self, sheet: Sheet) -> bool:
        if len(sheet.pairs) >= _MOST_PAIRS:
            return False
        may_have_fallen = odds.may_have_fallen(sheet.old_score, sheet.new_score, sheet.case.should_trigger)
        return may_have_fallen and bool(self._answerable(sheet))

    def _is_settled(self, sheet: Sheet) -> bool:
        """Once the skill's refusal is certain, nothing more is spent on it.

        A rival may have had some of its thefts accepted, which is not known here, so each of those is confirmed.
        """
        return bool(sheet.status) or (self._is_refused and self._answerable(sheet) == self._skill)

    def _open_cases(self) -> list[Sheet]:
        return [sheet for sheet in self._in_play if self._is_open(sheet) and not self._is_settled(sheet)]

    def _weakened_positives(self) -> list[Sheet]:
        """Many small falls open no single case."""
        if self._is_refused or self._reader.task.standard.is_accepted:
            return []
        positives = [sheet for sheet in self._in_play if sheet.case.should_trigger and not sheet.case.is_probe]
        positives = [sheet for sheet in positives if not self._is_settled(sheet)]
        chance = math.prod(odds.of_weakening(sheet.old_score, sheet.new_score) for sheet in positives)
        if not positives or chance <= odds.CLEAR_TOGETHER:
            return []
        fewest = min(len(sheet.pairs) for sheet in positives)
        return [sheet for sheet in positives if len(sheet.pairs) == fewest < _MOST_ROUNDS_TOGETHER]

    def _is_convicted(self, skill: str) -> bool:
        alone = 0.0
        by_prompt: dict[str, float] = {}
        for sheet in self._sheets:
            is_theirs = not sheet.status and self._answerable(sheet) == skill
            together = _winnings(sheet, _BET_TOGETHER)
            if is_theirs:
                alone += _winnings(sheet, _BET_ALONE)
            else:
                # Who answers depends on the runs, so another's case may lower the stake but not raise it.
                together = min(together, 1.0)
            # A probe may share its query with a negative, and one pair must not be bet on twice.
            by_prompt.setdefault(sheet.case.prompt, together)
        stake = (alone / len(self._sheets) + math.prod(by_prompt.values())) / 2
        return stake >= 1 / RISKS[self._reader.comparison.purpose]

    def _refuse(self, skill: str) -> None:
        """The cases that carry the refusal are lost."""
        self._is_refused |= skill == self._skill
        theirs = [sheet for sheet in self._in_play if not sheet.status and self._answerable(sheet) == skill]
        widest = max((sheet.worse - sheet.better for sheet in theirs), default=0)
        for sheet in theirs:
            if (sheet.worse - sheet.better) * 2 >= max(widest, 1):
                sheet.status, sheet.blamed = Status.LOST, skill
