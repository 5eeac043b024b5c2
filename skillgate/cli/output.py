"""Standard output holds the report alone. Everything else goes to standard error."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TextIO, TypeVar

from skillgate.repo import files
from skillgate.reports.plain import inert

if TYPE_CHECKING:
    from skillgate.reports.formats import Format

T = TypeVar("T")


def report(result: T, formats: "Mapping[str, Format[T]]", name: str, extras: Sequence[tuple[str, str]] = ()) -> None:
    """Print the result in the format of this name, and write each of the extra formats to its file."""
    _write(sys.stdout, formats[name].render(result), as_utf8=formats[name].is_utf8)
    for extra, path in extras:
        content = formats[extra].render(result).encode()
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe cannot be replaced.
            with open(path, "wb") as device:
                device.write(content)
        else:
            files.write(path, content)


def show(text: str) -> None:
    """Print text that is inert already."""
    _write(sys.stdout, text)


def show_line(line: str) -> None:
    show(inert(line) + "\n")


def say(message: str) -> None:
    _write(sys.stderr, inert(message) + "\n")


def _write(stream: TextIO, text: str, *, as_utf8: bool = False) -> None:
    try:
        if as_utf8:
            stream.buffer.write(text.encode())
        else:
            stream.write(text)
        stream.flush()
    except BrokenPipeError:
        # The reader has seen enough. The exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
