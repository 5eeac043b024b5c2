"""The size of a listing. Each agent's budget, and the markup that it adds to an entry, are in its row of runners.py."""

from collections.abc import Iterable

from skillgate.runners import Loader
from skillgate.skills.skill import Entry, Skill


def size(entry: Entry, loader: Loader) -> int:
    """The characters of that agent's budget that the entry takes."""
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
