"""Finding the skills that may have the same description as a changed one. Git searches, so that few are parsed."""

import contextlib
import re
from collections.abc import Callable, Collection

from skillgate.changes.snapshots import Snapshots
from skillgate.errors import SkillgateError
from skillgate.repo.tree import Tree
from skillgate.skills import names
from skillgate.skills.skill import FILE_NAME, load

# With more descriptions than this, nearly every file would be found.
_MOST_SEARCHED = 99
# Fewer words let too many long bodies through, and each further one slows git.
_WORDS_OF_ONE = 5


def search_for(descriptions: Collection[str], tree: Tree) -> Callable[[], set[str] | None]:
    """Starts a search for the skill files that may hold one of them. None stands for every file."""
    if not 0 < len(descriptions) <= _MOST_SEARCHED:
        return lambda: None
    pathspec = f"*{FILE_NAME}"
    longest = list(map(_longest_words, descriptions))
    if len(longest) == 1:
        return tree.holding(longest[0], pathspec, every=True)
    return tree.holding([words[0] for words in longest], pathspec, every=False)


def _longest_words(text: str) -> list[str]:
    """Words look the same under any quoting and wrapping. The empty one is in every file."""
    words = dict.fromkeys(re.findall(r"\w{1,40}", text))
    return sorted(words, key=len, reverse=True)[:_WORDS_OF_ONE] or [""]


def search_ahead(snapshots: Snapshots) -> None:
    """Starts the search that an edit of one description will ask for. It changes no result, only the wait."""
    files = list(filter(names.is_skill_file, snapshots.changed))
    if len(files) != 1:
        return
    # A file that cannot be read may be no skill at all. If it is one, the check says so.
    with contextlib.suppress(SkillgateError):
        description = _description(files[0], snapshots.candidate)
        if description and description != _description(files[0], snapshots.baseline):
            search_for([description], snapshots.candidate)


def _description(file: str, tree: Tree) -> str | None:
    entry = load(file, tree.read(file) or b"").listed
    if entry is None:
        return None
    return entry.description
