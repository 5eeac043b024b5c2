"""The `skillgate` command, and the one place where errors become exit codes."""

import difflib
import io
import signal
import sys
from importlib import import_module
from itertools import chain
from typing import Any

import click

from skillgate.cli.output import say
from skillgate.errors import USAGE, SkillgateError
from skillgate.redaction import redact

# By what a user is doing.
SECTIONS = {
    "Every day": ("check", "record", "mend", "try"),
    "Set a repository up": ("init", "doctor", "draft", "learn"),
    "Look the skills over": ("list", "lint", "map"),
    "Improve a description": ("eval", "tune"),
    "Work with other tools": ("detect", "mcp", "transcript"),
}
COMMANDS = tuple(chain.from_iterable(SECTIONS.values()))


class Stopped(BaseException):
    """A signal to end. Unlike KeyboardInterrupt, click lets it through."""


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"skillgate.cli.{name}").command
    return command


class _Commands(click.Group):
    """A hook runs on every commit, so only the command that is called is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        is_unknown = name not in COMMANDS and not name.startswith("-")
        if is_unknown and not ctx.resilient_parsing:
            message = f"No such command {name!r}."
            if near := difflib.get_close_matches(name.lower(), COMMANDS, n=1, cutoff=0.5):
                message += f" Did you mean {near[0]!r}?"
            ctx.fail(message)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _command(name).get_short_help_str(80)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            ctx.exit(super().invoke(ctx) or 0)
        except SkillgateError as error:
            say(f"skillgate: {error}")
            ctx.exit(error.exit_code)
        except OSError as error:
            say(f"skillgate: {error}")
            ctx.exit(USAGE)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
    epilog="Exit codes: 0 passed, 1 failed, 2 wrong usage or settings, 3 could not measure.",
)
@click.version_option(package_name="skillgate-hook", prog_name="skillgate")
def cli() -> None:
    """A commit and CI gate for Agent Skill descriptions.

    \b
    Start here, in a repository of skills:
      skillgate init --git-hook    from now on, each commit is checked
      skillgate check              after an edit: does the skill still trigger?
      skillgate mend pdf-forms     if it does not: which words it needs

    Give a skill by its name or its path. For a command's defaults and examples: skillgate COMMAND --help
    """


def main() -> None:
    ready_the_process()
    try:
        cli(prog_name="skillgate")
    except Stopped as stopped:
        say("skillgate: stopped. Finished runs are kept for the next call.")
        sys.exit(128 + stopped.args[0])
    except Exception as error:
        # Python would exit with 1, which here means that a description is at fault.
        report_crash(error)
        sys.exit(USAGE)


def ready_the_process() -> None:
    """From now on signals raise `Stopped`, and a console that lacks a character is no error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signals = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

    def stop(number: int, frame: object) -> None:
        # A second signal must not cut the clean-up short.
        for other in signals:
            signal.signal(other, signal.SIG_IGN)
        raise Stopped(number)

    for number in signals:
        # As under `nohup`, a signal that the caller has us ignore stays ignored. An interrupt never does.
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)


def report_crash(error: Exception) -> None:
    """Say that the fault is skillgate's own, and save the trace, with keys hidden."""
    # A commit that touches no skill does not wait for these.
    import tempfile
    import traceback

    trace = redact(f"Python {sys.version} on {sys.platform}\n{''.join(traceback.format_exception(error))}")
    summary = redact(f"{type(error).__name__}: {error}")
    say(f"skillgate: this is skillgate's own fault, and says nothing about your skills ({summary[:200]}).")
    try:
        with tempfile.NamedTemporaryFile(prefix="skillgate-crash-", suffix=".txt", delete=False) as file:
            file.write(trace.encode(errors="backslashreplace"))
    except OSError:
        for line in trace.splitlines():
            say(line)
    else:
        say(f"skillgate: please send the trace with a bug report: {file.name}")
