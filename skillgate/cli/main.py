"""The `skillgate` command, and the one place where errors become exit codes."""

import io
import signal
import sys
from importlib import import_module
from itertools import chain
from typing import Any

import click

from skillgate.cli.output import say
from skillgate.errors import USAGE, SkillgateError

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


def _no_such_command(name: str) -> str:
    import difflib

    message = f"No such command {name!r}."
    if near := difflib.get_close_matches(name.lower(), COMMANDS, n=1, cutoff=0.5):
        message += f" Did you mean {near[0]!r}?"
    return message


class _Commands(click.Group):
    """A hook runs on every commit, so only the command that is called is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return _command(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        is_unknown = name not in COMMANDS and not name.startswith("-")
        if is_unknown and not ctx.resilient_parsing:
            ctx.fail(_no_such_command(name))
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


_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _stop(number: int, frame: object) -> None:
    # A second signal must not cut the clean-up short.
    for other in _SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Stopped(number)


def ready_the_process() -> None:
    """From now on signals raise `Stopped`, and a console that lacks a character is no error."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in _SIGNALS:
        # As under `nohup`, a signal that the caller has us ignore stays ignored. An interrupt never does.
        is_ignored = signal.getsignal(number) is signal.SIG_IGN
        if number == signal.SIGINT or not is_ignored:
            signal.signal(number, _stop)


def main() -> None:
    ready_the_process()
    try:
        cli(prog_name="skillgate")
    except Stopped as stopped:
        say("skillgate: stopped. Finished runs are kept for the next call.")
        sys.exit(128 + stopped.args[0])
    except Exception as error:
        from skillgate.cli import crash

        sys.exit(crash.report(error))
