"""What the commands that spend runs share: the display of progress and, outside the gate, the agent and the cache."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TextIO

import click

from skillgate.catalog.catalog import Catalog
from skillgate.changes.foreign import allowance
from skillgate.cli.output import report, say
from skillgate.measure import cache
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.harness import Harness
from skillgate.measure.source import Source
from skillgate.repo.git import Repository
from skillgate.reports import costs
from skillgate.reports.formats import FORMATS
from skillgate.reports.limits import of_dry_run
from skillgate.reports.plain import inert
from skillgate.runners import RUNNERS
from skillgate.settings import Settings

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def harness(settings: Settings, flags: dict[str, Any], *, is_dry: bool) -> Iterator[Harness]:
    chosen = settings.with_flags(**allowance(flags).flags).for_one_model()
    with Display() as progress, Harness(chosen, progress, is_dry=is_dry) as started:
        yield started


@contextmanager
def source(
    catalog: Catalog, flags: dict[str, Any], *, reuses: bool, is_dry: bool, is_cached: bool = True
) -> Iterator[Source]:
    with harness(catalog.settings, flags, is_dry=is_dry) as started:
        if caveat := RUNNERS[started.settings.runner].caveat:
            say(f"skillgate: {caveat}")
        if not is_cached:
            folder = None
        elif repository := Repository.around(catalog.snapshot.root):
            folder = cache.in_git(repository.common_dir)
        else:
            folder = os.path.join(click.get_app_dir("skillgate"), "cache")
        yield Source(started, cache.Cache(folder, started.progress.notice), reuses=reuses, can_resume=reuses)


def show_estimate(estimate: Estimate, harness: Harness, form: str = "json") -> None:
    absences = [harness.absence] if harness.absence else []
    report(of_dry_run(estimate, harness.settings, absences), FORMATS, form)


def say_spent(harness: Harness) -> None:
    if harness.budget.runs:
        say(f"skillgate: {costs.of_spent(harness.budget.spent)}")


class Display:
    """Progress of long runs: a bar on a terminal, else a line now and then."""

    def __init__(self) -> None:
        self._whole = Amount()
        self._spent = Amount()
        self._skill = ""
        self._noticed: set[str] = set()
        self._started = 0.0
        self._last_line = 0.0
        self._bar: Progress | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):
            self._cleanup.close()

    def notice(self, message: str) -> None:
        """Say it once, though a command may measure in several stages."""
        if message not in self._noticed:
            self._noticed.add(message)
            say(f"skillgate: {message}")

    def announce(self, estimate: Estimate, settings: Settings) -> None:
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
        done, cost = self._spent
        whole_cost = costs.of_cost(self._whole.cost)
        if not done:
            return f"about {total} runs, {whole_cost}"
        seconds_a_run = (now - self._started) / done
        minutes, seconds = divmod(round(seconds_a_run * (total - done)), 60)
        figures = f"{done}/{total} runs, {costs.of_cost(cost)} of {whole_cost}, {minutes}:{seconds:02} left"
        return inert(f"{figures}, {self._skill}")

    def _open_bar(self) -> None:
        terminal: TextIO = sys.stderr
        if os.environ.get("PRE_COMMIT"):
            # pre-commit shows a hook's output only at its end, even where that output is a terminal of its own.
            try:
                device = "CONOUT$" if sys.platform == "win32" else "/dev/tty"
                terminal = self._cleanup.enter_context(open(device, "w", errors="replace"))  # noqa: SIM115
                terminal.write("\n")
            except OSError:
                return
        elif not terminal.isatty():
            return
        from rich import console, progress

        # The status holds a skill's name, which is no markup.
        columns = ("skillgate", progress.BarColumn(12), progress.TextColumn("{task.fields[status]}", markup=False))
        screen = console.Console(file=terminal, force_terminal=True, force_interactive=True)
        self._bar = progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
        self._bar.add_task("", total=0, status="")
        self._cleanup.enter_context(self._bar)
