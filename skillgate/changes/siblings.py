"""The two warnings about siblings that a change can bring about: a listing too long, and a shared description."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes.changes import Changes
from skillgate.changes.twins import search_for
from skillgate.lint.findings import Finding
from skillgate.lint.siblings import listed_descriptions, long_listing, of_twins, outgrows_listing
from skillgate.repo.snapshot import parent
from skillgate.skills.skill import Skill


class OfSiblings:
    """A large catalog is searched, not parsed. Git does that while the gate does its own work."""

    def __init__(self, changed: Iterable[Skill], changes: Changes) -> None:
        self._changes = changes
        self._descriptions = listed_descriptions(skill for skill in changed if skill.folder and not skill.is_command)
        self._search = search_for(self._descriptions.values(), changes.snapshots.candidate)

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
        before, after = self._changes.before, self._changes.after
        skills = map(after.skill, self._cheapest_first(after, group))
        if not outgrows_listing(skills):
            return
        old_skills = map(self._changes.old_skill, self._cheapest_first(before, group))
        if not outgrows_listing(old_skills):
            yield long_listing(after.skill(changed[0]), group)

    def _cheapest_first(self, catalog: Catalog, group: str) -> list[str]:
        """The folders of its skills. Those that the check has read anyway are often enough to pass the budget."""
        return sorted(catalog.skills_in(group), key=self._changes.after.is_read, reverse=True)

    def _twins(self, group: str, changed: list[str], possible_twins: set[str] | None) -> Iterator[Finding]:
        after = self._changes.after
        others = [folder for folder in after.skills_in(group) if folder not in self._descriptions]
        if possible_twins is not None:
            others = [folder for folder in others if after.files[folder] in possible_twins]
            after.read_ahead(others)
        descriptions = listed_descriptions(map(after.skill, others))
        # The changed skills come last, so that the finding falls on them.
        for folder in changed:
            descriptions[folder] = self._descriptions[folder]
        for found in of_twins(after, descriptions):
            if parent(found.path) in self._descriptions:
                yield found
