"""Finished runs, kept as they come in, so that nothing is paid for twice.

Each key has a file of JSON lines that is only appended to. A kill or a second process can at worst tear a
line, and a torn line is passed over.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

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
        found = {}
        for line in _lines(os.path.join(self._folder, f"{key}.jsonl")):
            with contextlib.suppress(ValueError, TypeError):
                slot, value = json.loads(line)
                found[slot] = value
        return found

    def add(self, key: str, slot: str, value: Any) -> None:
        if not self._folder or not self._writable:
            return
        try:
            os.makedirs(self._folder, exist_ok=True)
            with open(os.path.join(self._folder, f"{key}.jsonl"), "ab", buffering=0) as file:
                # The line break comes first, to end a line that an earlier writer left torn.
                file.write(b"\n" + json.dumps([slot, value]).encode())
        except OSError as error:
            self._writable = False
            self._warn(f"cannot write to {self._folder}: {error.strerror}. These runs will not be reused.")

    def drop_old(self) -> None:
        if not self._folder:
            return
        oldest = time.time() - _LIFETIME
        with contextlib.suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if file.stat().st_mtime < oldest:
                    os.unlink(file.path)


def _lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.readlines()
    except OSError:
        return []


def in_git(common_dir: str) -> str:
    return os.path.join(common_dir, "skillgate", "cache")
