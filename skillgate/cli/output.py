"""Standard output holds the report alone. Everything else goes to standard error."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TextIO

from skillgate import reports
from skillgate.repo import files
from skillgate.reports.plain import inert
from skillgate.reports.result import Result

# These declare their encoding, so the console's does not apply.
_ALWAYS_UTF8 = ("markdown", "junit", "html")


def _write(stream: TextIO, text: str, *, utf8: bool = False) -> None:
    try:
        if utf8:
            stream.buffer.write(text.encode())
        else:
            stream.write(text)
        stream.flush()
    except BrokenPipeError:
        # The reader has seen enough. The exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(text: str) -> None:
    """For text that is inert already."""
    _write(sys.stdout, text)


def show_line(line: str) -> None:
    show(inert(line) + "\n")


def say(message: str) -> None:
    _write(sys.stderr, inert(message) + "\n")


def report(result: Result, name: str, extras: Sequence[tuple[str, str]] = ()) -> int:
    publish(lambda form: reports.render(result, form), name, extras)
    return result.exit_code


def publish(render: Callable[[str], str], name: str, extras: Sequence[tuple[str, str]]) -> None:
    """Print one format, and write each of the others to its file."""
    _write(sys.stdout, render(name), utf8=name in _ALWAYS_UTF8)
    for extra, path in extras:
        _save(path, render(extra).encode())


def _save(path: str, content: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe cannot be replaced.
        with open(path, "wb") as device:
            device.write(content)
    else:
        files.write(path, content)
