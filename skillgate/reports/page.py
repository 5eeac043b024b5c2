"""The frame of a self-contained HTML page. It has no script, and its policy allows none."""

import html
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

from skillgate.reports.plain import inert
from skillgate.reports.result import Note, more_like_it


def as_html(value: str) -> str:
    return html.escape(inert(value))


def document(summary: str, body: Iterable[str], *sheets: str) -> str:
    """`sheets` name further files of styles."""
    folder = resources.files(__package__)
    style = "".join(folder.joinpath(name).read_text(encoding="utf-8") for name in ("page.css", *sheets))
    title = f"skillgate: {as_html(summary)}"
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{style}</style></head><body><h1>{title}</h1>",
        *body,
        "</body></html>",
    ]
    return "\n".join(lines) + "\n"


def of_others(others: Sequence[str]) -> str:
    """All of them, folded away."""
    if not others:
        return ""
    return f"<details><summary>{more_like_it(others)}</summary>{'<br>'.join(map(as_html, others))}</details>"


def of_notes(notes: Iterable[Note]) -> Iterator[str]:
    for note in notes:
        markup = f"<p>{as_html(note.text)}</p>{of_others(note.others)}"
        if note.command:
            markup += f"<pre>{as_html(note.command)}</pre>"
        yield markup
