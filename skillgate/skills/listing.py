"""The size of a listing. Each agent's budget, and the markup that it adds to an entry, are in its row of runners.py."""

from collections.abc import Iterable, Iterator, Sequence

from skillgate.runners import Loader
from skillgate.skills.skill import ENTRY_CAP, Entry, Skill, js_length


def size(entry: Entry, loader: Loader) -> int:
    """How much of that agent's budget the entry takes."""
    if loader.counts_bytes:
        return len(entry.line.encode(errors="replace")) + loader.markup
    return len(entry.line) + loader.markup


def text_length(entries: Iterable[Entry]) -> int:
    """Their characters without any agent's markup, from which tokens are estimated."""
    return sum(len(entry.line) for entry in entries)


def first_over_budget(skills: Iterable[Skill], loader: Loader) -> Skill | None:
    """The skill at which the listing passes the budget. Later ones are not read."""
    total = 0
    for skill in skills:
        entry = skill.listed
        # One with `paths` is not listed until a matching file is read.
        if entry is None or skill.paths:
            continue
        total += size(entry, loader)
        if total > loader.budget:
            return skill
    return None


def cut(entry: Entry, most: int) -> Entry:
    """As Claude Code shortens it. It counts a text with `<` and `>` spelt as in HTML."""
    text = _escaped(entry.text)
    if js_length(text) <= most:
        return entry
    start = text.encode("utf-16-le", "replace")[: 2 * (most - 1)].decode("utf-16-le", "ignore")
    return entry._replace(description=start.replace("&lt;", "<").replace("&gt;", ">") + "…", when_to_use="")


def left_bare(entries: Sequence[Entry], budget: int) -> Iterator[Entry]:
    """Those that Claude Code lists by name alone. All names come first, and then each text that still fits."""
    room = budget + 1
    for entry in entries:
        room -= js_length(f"- {entry.listed_name}\n")
        if entry.declared_name != entry.own_name:
            room -= js_length(f" ({entry.declared_name})")
    for entry in entries:
        needed = len(": ") + min(js_length(_escaped(entry.text)), ENTRY_CAP)
        if needed <= room:
            room -= needed
        else:
            yield entry


def _escaped(text: str) -> str:
    return text.replace("<", "&lt;").replace(">", "&gt;")
