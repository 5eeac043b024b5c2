"""What a parser has to say about a file. Lint turns faults into findings."""

import re
from typing import NamedTuple

from skillgate.encoding import decode


class Fault(NamedTuple):
    rule: str
    message: str
    line: int = 1
    column: int = 1
    # Tells two faults of one rule apart, and stays the same while lines move.
    subject: str = ""


class Unreadable(Exception):
    """A text that cannot be parsed, and the offset at which that became clear."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class TooComplex(Unreadable):
    """It may be valid, but is past a limit on depth or size."""


def position(text: str, offset: int) -> tuple[int, int]:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return line, column


def likely_cause(text: str, offset: int) -> str:
    """A sentence on what a parser's own message leaves out, for the slips that people make most."""
    before = text[:offset]
    after = text[offset:].lstrip(" ")
    if text.lstrip().startswith("```"):
        return " Remove the ``` lines around it."
    if after.startswith(("]", "}")) and before[-200:].rstrip().endswith(","):
        return " Remove the comma after the last item."
    if after.startswith(("//", "/*")):
        return " Remove the comment."
    this_line_and_last = "\n".join(before.rsplit("\n", 2)[-2:]) + after.partition("\n")[0]
    if re.search("[:=\n]\xa0", this_line_and_last):
        return " There is a no-break space here; type a plain one."
    if "\r" in text and "\n" not in text:
        return " Save it with LF or CRLF line endings."
    if after.startswith("\t"):
        return " Indent with spaces, not tabs."
    return ""


def not_utf8(error: UnicodeDecodeError) -> Fault:
    before = decode(error.object[: error.start])
    message = f"the byte 0x{error.object[error.start]:02x} is not UTF-8 text. Save the file as UTF-8."
    return Fault("not-utf8", message, *position(before, len(before)))


def first_few(texts: list[str], most: int) -> str:
    named = ", ".join(texts[:most])
    if len(texts) <= most:
        return named
    return f"{named} and {len(texts) - most} more"


def quoted(text: str, width: int = 70) -> str:
    text = " ".join(text.split())
    if len(text) <= width:
        return f'"{text}"'
    return f'"{text[: width - 3]}..."'
