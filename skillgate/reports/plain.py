"""Single values as plain text that is safe to print: a user's string, a count, a share, a path, a table."""

import re
import shlex
from collections.abc import Iterable, Sequence

# Control characters, lone surrogates, and marks that reorder what a reader sees.
# It is not compiled here, as that is slow and most calls never need it.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def inert(text: str) -> str:
    """One line that neither a terminal nor a CI runner acts on."""
    if not text.isprintable():
        text = re.sub(r"[\t\r\n]+", " ", text)
        text = re.sub(_UNSAFE, lambda character: ascii(character[0]).strip("'"), text)
    # GitHub's runner obeys "##[" anywhere in a line, and "::" at its start.
    text = text.replace("##[", "## [").replace("##vso[", "## vso[")
    if text.lstrip().startswith("::"):
        return text.replace("::", ": :", 1)
    return text


def inert_lines(lines: Iterable[str]) -> str:
    return "".join(f"{inert(line)}\n" for line in lines)


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return f"{share:.0%}"


def argument(path: str) -> str:
    """A path as a shell command needs it."""
    if path.startswith("-"):
        path = f"./{path}"
    return shlex.quote(path)


def table(rows: Sequence[Sequence[str]]) -> str:
    inert_rows = [list(map(inert, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*inert_rows, strict=True)]
    lines = []
    for row in inert_rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip() + "\n")
    return "".join(lines)
