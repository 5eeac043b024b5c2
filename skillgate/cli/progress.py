"""Progress of long runs: a bar on a terminal, else a line now and then."""

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING, Self, TextIO

from skillgate.cli.output import say

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 30


class Display:
    def __init__(self) -> None:
        self._total = self._done = 0
        self._started = self._last_line = 0.0
        self._bar: Progress | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(OSError):
            self._cleanup.close()

    def notice(self, message: str) -> None:
        say(f"skillgate: {message}")

    def announce(self, least: int, most: int) -> None:
        self.notice(f"measuring: at least {least} runs, and at most {most}")

    def expect(self, runs: int) -> None:
        if runs and not self._total:
            self._started = self._last_line = time.monotonic()
            self._open()
        self._total += runs
        self._draw()

    def advance(self) -> None:
        self._done += 1
        self._draw()

    def _draw(self) -> None:
        now = time.monotonic()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._total, left=self._left(now))
        elif self._done and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.notice(f"{self._done}/{self._total} runs, {self._left(now)}")

    def _left(self, now: float) -> str:
        if not self._done:
            return ""
        minutes, seconds = divmod(round((now - self._started) / self._done * (self._total - self._done)), 60)
        return f"about {minutes}:{seconds:02} left"

    def _terminal(self) -> TextIO | None:
        # pre-commit shows a hook's output only at its end, even where that output is a terminal of its own.
        if not os.environ.get("PRE_COMMIT"):
            return sys.stderr if sys.stderr.isatty() else None
        try:
            device = "CONOUT$" if sys.platform == "win32" else "/dev/tty"
            terminal = self._cleanup.enter_context(open(device, "w", errors="replace"))  # noqa: SIM115
            terminal.write("\n")
        except OSError:
            return None
        return terminal

    def _open(self) -> None:
        if terminal := self._terminal():
            from rich import console, progress

            columns = (
                "skillgate",
                progress.BarColumn(),
                "{task.completed}/{task.total} runs",
                "{task.fields[left]}",
            )
            screen = console.Console(file=terminal, force_terminal=True, force_interactive=True)
            self._bar = progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
            self._bar.add_task("", total=0, left="")
            self._cleanup.enter_context(self._bar)
