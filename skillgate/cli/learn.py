import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress

from skillgate.catalog.project import whole_project
from skillgate.cli import options
from skillgate.cli.output import say, show, show_line
from skillgate.errors import PASSED, SkillgateError
from skillgate.improve import learning, saving
from skillgate.reports import commands, proposals
from skillgate.reports.plain import count, inert_lines

_MEGABYTE = 1024 * 1024
_MEGABYTES_BETWEEN_LINES = 100


@click.command("learn", epilog=options.examples("learn", "learn --take 1,3", "learn ~/.claude/projects"))
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--take", metavar="NUMBERS", help="Save these proposals, as in 1,3 or 2-5.")
@options.text_or_json
def command(*, paths: Sequence[Path], take: str | None, form: str) -> int:
    """Propose cases from your own Claude Code logs.

    It reads this repository's logs, or each FILE, which may be a folder of them. It asks no model, sends nothing, and
    saves only what you pick.
    """
    catalog = whole_project()
    root = catalog.snapshot.root
    if not catalog.files:
        raise SkillgateError("there is no skill here. Run it in the repository that holds your skills.")
    logs = learning.logs_at(paths) if paths else learning.own_logs(root)
    if not logs and not paths:
        say(f"skillgate: no log in {learning.log_folder(root)}. For another folder's, give its path.")
    learner = learning.Learner(catalog)
    with _progress(sum(log.stat().st_size for log in logs)) as advance:
        for log in logs:
            with io.BufferedReader(_Counted(log, advance), _MEGABYTE) as file:
                if not learner.read(file) and log in paths:
                    say(f"skillgate: {log} holds no conversation. A Claude Code log is UTF-8, with JSON on each line.")
    learnt = learner.learnt()
    numbered = dict(enumerate(learnt.proposals, start=1))

    picked = _numbers(take, len(numbered)) if take is not None else []
    if form == "text":
        for number in picked or numbered:
            show(inert_lines(proposals.lines(number, numbered[number])))
        if not picked:
            show(inert_lines(proposals.summary(learnt)))
        if numbered and not picked:
            picked = _ask(len(numbered))

    for folder in dict.fromkeys(numbered[number].folder for number in picked):
        saving.refuse_if_not_ready(catalog, folder)
    saved = {}
    for number in picked:
        # Each is added to the files as the last has left them.
        planned = saving.plan(whole_project(), numbered[number].folder, numbered[number].case)
        planned.write(root)
        saved[number] = planned.path
        if form == "text":
            show_line(f"Saved {number} in {planned.path}.")
    if form == "json":
        show(proposals.as_json(learnt, saved))
    elif saved:
        show_line(f"Record the new {'case' if len(saved) == 1 else 'cases'}:")
        show_line(f"  {commands.skillgate('record')}")
    return PASSED


def _numbers(written: str, most: int) -> list[int]:
    numbers: list[int] = []
    for part in re.split(r"[,\s]+", written.strip(", ")):
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not found:
            raise click.UsageError(f"{written!r} is no list of numbers, such as 1,3 or 2-5. Nothing was saved.")
        first, last = int(found[1]), int(found[2] or found[1])
        if not 1 <= first <= last <= most:
            raise click.UsageError(f"there is no {part} among {count(most, 'proposal')}. Nothing was saved.")
        numbers += range(first, last + 1)
    return list(dict.fromkeys(numbers))


def _ask(most: int) -> list[int]:
    """The numbers that the user picks. With no terminal to ask on, it says how to pick."""
    if not sys.stdin.isatty() or not sys.stdout.isatty():
        show_line("To save some, run this again with their numbers, as in: --take 1")
        return []

    def checked(answer: str) -> list[int]:
        return _numbers(answer, most) if answer.strip() else []

    question = "Which shall be saved? Give numbers, as in 1,3, or nothing"
    try:
        picked: list[int] = click.prompt(question, default="", show_default=False, value_proc=checked)
    except click.Abort:
        return []
    return picked


class _Counted(io.FileIO):
    """A file that tells `advance` of the bytes that are read."""

    def __init__(self, path: Path, advance: Callable[[int], None]) -> None:
        super().__init__(path)
        self._advance = advance

    def readinto(self, buffer: Any) -> int:
        size = super().readinto(buffer) or 0
        self._advance(size)
        return size


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, else a line now and then. It is told of the bytes that are read."""
    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("skillgate: reading", total=total)
            yield lambda size: bar.advance(task, size)
        return
    done = 0
    step = _MEGABYTES_BETWEEN_LINES * _MEGABYTE

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if done // step > (done - size) // step:
            say(f"skillgate: read {done // _MEGABYTE:,} of {max(total, done) // _MEGABYTE:,} MiB")

    yield advance
