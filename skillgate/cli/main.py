"""The `skillgate` command, and the one place where errors become exit codes."""

import gc
import io
import signal
import sys
from importlib import import_module
from typing import Any

import click

from skillgate.cli.output import say
from skillgate.errors import USAGE, SkillgateError

COMMANDS = (
    "check",
    "record",
    "lint",
    "list",
    "eval",
    "tune",
    "draft",
    "transcript",
    "detect",
    "mcp",
    "init",
    "doctor",
)


class Stopped(BaseException):
    """A signal to end. Unlike KeyboardInterrupt, click lets it through."""


class _Commands(click.Group):
    """A hook runs on every commit, so only the command that is called is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"skillgate.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            ctx.exit(super().invoke(ctx) or 0)
        except SkillgateError as error:
            say(f"skillgate: {error}")
            ctx.exit(error.exit_code)
        except OSError as error:
            say(f"skillgate: {error}")
            ctx.exit(USAGE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="skillgate-hook", prog_name="skillgate")
def cli() -> None:
    """A commit and CI gate for Agent Skill descriptions.

    Exit codes: 0 passed, 1 failed, 2 wrong usage or settings, 3 could not measure.
    """


_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _stop(number: int, frame: object) -> None:
    # A second signal must not cut the clean-up short.
    for other in _SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise Stopped(number)


def main() -> None:
    # Parsed skills live until the end, so the default pace of collection only costs time.
    gc.set_threshold(1_000_000, 50, 1000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in _SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        cli(prog_name="skillgate")
    except Stopped as stopped:
        say("skillgate: stopped. Finished runs are kept for the next call.")
        sys.exit(128 + stopped.args[0])
    finally:
        # Spares the interpreter a last collection on its way out.
        gc.freeze()
