"""One agent's runs in one call, and in the cache.

A run that chose nothing looks the same whether the description failed or the harness lost its tools. So it
stays unconfirmed, and out of the cache, until a run that started after it has chosen a skill.
"""

import json
from collections.abc import Iterable
from typing import Any

from skillgate.agents.run import Agent, Run, Usage
from skillgate.measure.cache import Cache
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Slot


class Ledger:
    def __init__(self, agent: Agent, runner: str, cache: Cache) -> None:
        self.agent = agent
        self.runs: dict[Slot, tuple[Run, ...]] = {}
        # Counts the slots that were filled, which tells what came before a run's start.
        self.clock = 0
        self._runner = runner
        self._cache = cache
        self._files: dict[tuple[str, ...], dict[str, Any]] = {}
        # Each with the time at which it was filled.
        self._unconfirmed: dict[Slot, int] = {}

    @property
    def unconfirmed(self) -> int:
        return len(self._unconfirmed)

    def other_model(self, run: Run) -> str:
        """Where another model than this agent's has answered, words that name both. Otherwise empty."""
        expected = self.agent.answered_by
        if run.model and expected and run.model != expected:
            return f"{run.model}, not {expected}"
        return ""

    def add(self, slot: Slot, runs: tuple[Run, ...]) -> None:
        self.clock += 1
        self.runs[slot] = runs
        if all(run.chosen for run in runs):
            self._store(slot)
        else:
            self._unconfirmed[slot] = self.clock

    def confirm(self, until: int) -> None:
        """A run that started at this time has chosen a skill."""
        for slot, filled in list(self._unconfirmed.items()):
            if filled <= until:
                del self._unconfirmed[slot]
                self._store(slot)

    def drop_unconfirmed(self) -> None:
        for slot in self._unconfirmed:
            del self.runs[slot]
        self._unconfirmed.clear()

    def load(self, slots: Iterable[Slot]) -> bool:
        """Whether the cache held any of them."""
        count = len(self.runs)
        for slot in slots:
            if runs := self._cached(slot):
                self.runs[slot] = runs
        return len(self.runs) > count

    def _cached(self, slot: Slot) -> tuple[Run, ...]:
        """A line that is missing, or was spoilt, gives none: they are still to be made."""
        if slot.listings not in self._files:
            self._files[slot.listings] = self._cache.read(self._key(slot))
        lines = self._files[slot.listings]
        if not lines:
            return ()
        try:
            runs = tuple(self._run_of(chosen, usage) for chosen, usage in lines[_line(slot)])
        except (KeyError, TypeError, ValueError):
            return ()
        if len(runs) != len(slot.listings):
            return ()
        return runs

    def _run_of(self, chosen: Any, usage: Any) -> Run:
        return Run(tuple(chosen), Usage(*map(int, usage)), self.agent.answered_by)

    def _store(self, slot: Slot) -> None:
        self._cache.add(self._key(slot), _line(slot), [[run.chosen, run.usage] for run in self.runs[slot]])

    def _key(self, slot: Slot) -> str:
        return digest([self._runner, self.agent.version, self.agent.shown_model, slot.listings])


def _line(slot: Slot) -> str:
    return json.dumps([slot.prompt, slot.number, slot.watched])
