"""The two warnings about siblings that a change can bring about: a listing too long, and a shared description."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from skillgate.changes.changes import Changes
from skillgate.lint.findings import Finding
from skillgate.lint.siblings import listed_descriptions, long_listing, of_twins, outgrows_listing
from skillgate.repo.snapshot import parent
from skillgate.repo.tree import Tree
from skillgate.skills.skill import FILE_NAME, Skill

# With more descriptions than this, nearly every file would be found.
_MOST_SEARCHED = 99
# Fewer words let too many long bodies through, and each further one slows git.
_WORDS_OF_ONE = 5


class OfSiblings:
    """A large catalog is searched, not parsed. Git does that while the gate does its own work."""

    def __init__(self, changed: Iterable[Skill], changes: Changes) -> None:
        self._changes = changes
        self._descriptions = listed_descriptions(skill for skill in changed if skill.folder)
        self._search = _search_for(self._descriptions.values(), changes.snapshots.candidate)

    def findings(self) -> Iterator[Finding]:
        by_group = defaultdict(list)
        for folder in self._descriptions:
            for group in self._changes.after.groups.distinct(folder):
                by_group[group].append(folder)
        for group, changed in by_group.items():
            yield from self._long_listing(group, changed)
        possible_twins = self._search()
        for group, changed in by_group.items():
            yield from self._twins(group, changed, possible_twins)

    def _long_listing(self, group: str, changed: list[str]) -> Iterator[Finding]:
        after = self._changes.after
        skills = map(after.skill, after.groups.members[group].values())
        old_skills = map(self._changes.old_skill, self._changes.before.groups.members.get(group, {}).values())
        if outgrows_listing(skills) and not outgrows_listing(old_skills):
            yield long_listing(after.skill(changed[0]), group)

    def _twins(self, group: str, changed: list[str], possible_twins: set[str] | None) -> Iterator[Finding]:
        after = self._changes.after
        others = [folder for folder in after.groups.members[group].values() if folder not in self._descriptions]
        if possible_twins is not None:
            others = [folder for folder in others if after.files[folder] in possible_twins]
        descriptions = listed_descriptions(map(after.skill, others))
        # The changed skills come last, so that the finding falls on them.
        for folder in changed:
            descriptions[folder] = self._descriptions[folder]
        for found in of_twins(after, descriptions):
            if parent(found.path) in self._descriptions:
                yield found


def _search_for(descriptions: Collection[str], tree: Tree) -> Callable[[], set[str] | None]:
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
