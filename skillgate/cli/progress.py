"""Progress of long runs: a bar on a terminal, else a line now and then."""

import contextlib
import os
import sys
import time
from typing import TYPE_CHECKING, Self, TextIO

from skillgate.cli.output import say
from skillgate.measure.cost import Amount
from skillgate.reports.plain import inert

if TYPE_CHECKING:
    from rich.progress import Progress

    from skillgate.measure.cost import Estimate
    from skillgate.settings import Settings

_SECONDS_BETWEEN_LINES = 30


class Display:
    def __init__(self) -> None:
        self._whole = Amount()
        self._spent = Amount()
        self._skill = ""
        self._noticed: set[str] = set()
        self._started = 0.0
        self._last_line = 0.0
        self._bar: Progress | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(OSError):
            self._cleanup.close()

    def notice(self, message: str) -> None:
        """Once, though a command may measure in several stages."""
        if message not in self._noticed:
            self._noticed.add(message)
            say(f"skillgate: {message}")

    def announce(self, estimate: "Estimate", settings: "Settings") -> None:
        from skillgate.reports import costs

        limits = f"max-runs is {settings.max_runs}"
        if settings.max_cost is not None:
            if estimate.expected.cost.usd is None:
                limits += f", and max-cost cannot apply, as {costs.no_price(estimate.model_names)}"
            else:
                limits += f", and max-cost {costs.dollars(settings.max_cost)}"
        doing = "measuring"
        if len(settings.runners) > 1:
            doing += f" with {settings.runner}, in all so far"
        self.notice(f"{doing}: {costs.of_plan(estimate)}; {limits}")

    def expect(self, whole: Amount) -> None:
        if not self._whole.runs:
            self._started = self._last_line = time.monotonic()
            self._open_bar()
        self._whole = whole
        self._draw()

    def advance(self, skill: str, spent: Amount) -> None:
        self._skill, self._spent = skill, spent
        self._draw()

    def _draw(self) -> None:
        now = time.monotonic()
        done = self._spent.runs
        total = max(self._whole.runs, done)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, status=self._status(total, now))
        elif done and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.notice(self._status(total, now))

    def _status(self, total: int, now: float) -> str:
        from skillgate.reports.costs import of_cost

        done, cost = self._spent
        if not done:
            return f"about {total} runs, {of_cost(self._whole.cost)}"
        seconds_a_run = (now - self._started) / done
        minutes, seconds = divmod(round(seconds_a_run * (total - done)), 60)
        figures = f"{done}/{total} runs, {of_cost(cost)} of {of_cost(self._whole.cost)}, {minutes}:{seconds:02} left"
        return inert(f"{figures}, {self._skill}")

    def _terminal(self) -> TextIO | None:
        # pre-commit shows a hook's output only at its end, even where that output is a terminal of its own.
        if os.environ.get("PRE_COMMIT"):
            return self._users_terminal()
        if sys.stderr.isatty():
            return sys.stderr
        return None

    def _users_terminal(self) -> TextIO | None:
        try:
            device = "CONOUT$" if sys.platform == "win32" else "/dev/tty"
            terminal = self._cleanup.enter_context(open(device, "w", errors="replace"))  # noqa: SIM115
            terminal.write("\n")
        except OSError:
            return None
        return terminal

    def _open_bar(self) -> None:
        terminal = self._terminal()
        if not terminal:
            return
        from rich import console, progress

        # The status holds a skill's name, which is no markup.
        columns = ("skillgate", progress.BarColumn(12), progress.TextColumn("{task.fields[status]}", markup=False))
        screen = console.Console(file=terminal, force_terminal=True, force_interactive=True)
        self._bar = progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
        self._bar.add_task("", total=0, status="")
        self._cleanup.enter_context(self._bar)
