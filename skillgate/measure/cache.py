"""Finished runs, kept as they come in, so that nothing is paid for twice.

Each key has a file of JSON lines that is only appended to. A line starts with a checksum, and one that fails it is
passed over unread. So whatever tears or damages a file costs only the runs in it, and cannot change a verdict.
"""

import contextlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any

from skillgate.agents.run import Agent, Run, Usage
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Slot

_LIFETIME = 30 * 24 * 3600


class Cache:
    def __init__(self, folder: str | None, warn: Callable[[str], None]) -> None:
        self._folder = folder
        self._warn = warn
        self._writable = True

    def read(self, key: str) -> dict[str, Any]:
        """Values by slot. A later line replaces an earlier one."""
        if not self._folder:
            return {}
        path = os.path.join(self._folder, f"{key}.jsonl")
        if not _is_usable(path, os.R_OK):
            return {}
        items = []
        with contextlib.suppress(OSError), open(path, "rb") as file:
            for line in map(bytes.rstrip, file):
                item = line.partition(b", ")[2].removesuffix(b"]")
                if line == _sealed(key, item):
                    items.append(item)
        return dict(map(json.loads, items))

    def add(self, key: str, slot: str, value: Any) -> None:
        if not self._folder or not self._writable:
            return
        path = os.path.join(self._folder, f"{key}.jsonl")
        try:
            os.makedirs(self._folder, exist_ok=True)
            if os.path.lexists(path) and not _is_usable(path, os.R_OK | os.W_OK):
                _remove(path)
            with open(path, "ab", buffering=0) as file:
                # The line break comes first, to end a line that an earlier writer left torn.
                file.write(b"\n" + _sealed(key, json.dumps([slot, value]).encode()))
        except OSError as error:
            self._writable = False
            self._warn(f"cannot write to {self._folder}: {error.strerror}. These runs will not be reused.")

    def drop_old(self) -> None:
        if not self._folder:
            return
        oldest = time.time() - _LIFETIME
        with contextlib.suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if file.stat(follow_symlinks=False).st_mtime < oldest:
                    _remove(file.path)


def _sealed(key: str, item: bytes) -> bytes:
    """The line with its checksum. The key counts too, so that a line is good only in its own file."""
    return b"[%d, %b]" % (zlib.crc32(key.encode() + item), item)


def _is_usable(path: str, rights: int) -> bool:
    """Whether it is a plain file with these rights. A pipe would block, and a link would lead a write elsewhere."""
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, rights)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)


def in_git(common_dir: str) -> str:
    return os.path.join(common_dir, "skillgate", "cache")


class Ledger:
    """One agent's runs in one call, and in the cache.

    A run that chose nothing looks the same whether the description failed or the harness lost its tools. So it
    stays unconfirmed, and out of the cache, until a run that started after it has chosen a skill.
    """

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
        """Confirms the misses that came before this time, at which a run started that has chosen a skill."""
        for slot, filled in list(self._unconfirmed.items()):
            if filled <= until:
                del self._unconfirmed[slot]
                self._store(slot)

    def drop_unconfirmed(self) -> None:
        for slot in self._unconfirmed:
            del self.runs[slot]
        self._unconfirmed.clear()

    def load(self, slots: Iterable[Slot]) -> bool:
        """Takes them from the cache, and says whether it held any."""
        count = len(self.runs)
        for slot in slots:
            if runs := self._cached(slot):
                self.runs[slot] = runs
        return len(self.runs) > count

    def _cached(self, slot: Slot) -> tuple[Run, ...]:
        """The slot's runs in the cache. A line that is missing, or has another version's shape, gives none."""
        if slot.listings not in self._files:
            self._files[slot.listings] = self._cache.read(self._key(slot))
        lines = self._files[slot.listings]
        if not lines:
            return ()
        try:
            model = self.agent.answered_by
            runs = tuple(Run(tuple(chosen), Usage(*map(int, usage)), model) for chosen, usage in lines[_line(slot)])
        except (KeyError, TypeError, ValueError):
            return ()
        return runs if len(runs) == len(slot.listings) else ()

    def _store(self, slot: Slot) -> None:
        self._cache.add(self._key(slot), _line(slot), [[run.chosen, run.usage] for run in self.runs[slot]])

    def _key(self, slot: Slot) -> str:
        agent = self.agent
        return digest([self._runner, agent.version, agent.shown_model, agent.settings, slot.listings])


def _line(slot: Slot) -> str:
    return json.dumps([slot.prompt, slot.number, slot.watched])
