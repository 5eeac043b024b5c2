"""What a parser has to say about a file. Lint turns faults into findings."""

import re
from typing import NamedTuple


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


def position(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def likely_cause(text: str, offset: int) -> str:
    """A sentence on what a parser's own message leaves out, for the slips that people make most."""
    before, after = text[:offset], text[offset:].lstrip(" ")
    nearby = before[before.rfind("\n", 0, max(before.rfind("\n"), 0)) + 1 :] + after.partition("\n")[0]
    signs = {
        " Remove the ``` lines around it.": text.lstrip().startswith("```"),
        " Remove the comma after the last item.": re.search(r",\s*$", before[-200:]) and after[:1] in ("]", "}"),
        " Remove the comment.": after.startswith(("//", "/*")),
        " There is a no-break space here; type a plain one.": re.search("[:=\n]\xa0", nearby),
        " Save it with LF or CRLF line endings.": "\r" in text and "\n" not in text,
        " Indent with spaces, not tabs.": after.startswith("\t"),
    }
    return next((cause for cause, seen in signs.items() if seen), "")


def not_utf8(error: UnicodeDecodeError) -> Fault:
    before = error.object[: error.start].decode()
    message = f"the byte 0x{error.object[error.start]:02x} is not UTF-8 text. Save the file as UTF-8."
    return Fault("not-utf8", message, *position(before, len(before)))


def first_few(texts: list[str], most: int) -> str:
    named = ", ".join(texts[:most])
    return f"{named} and {len(texts) - most} more" if len(texts) > most else named


def quoted(text: str, width: int = 70) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= width else f'"{text[: width - 3]}..."'
