"""Giving a task what it needs to be measured: its two listings, its cases and its probes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from skillgate.changes.cases import MergedCase
from skillgate.evals.prompts import Workspace
from skillgate.gate.listings import Listings, Staged
from skillgate.judge.result import Key
from skillgate.judge.task import Case, Comparison, Sides, Task
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.skills.skill import Entry

# By prompt.
Cases = Mapping[str, MergedCase]


class Staging:
    """For one entry. `as_before` is whether the old side has the baseline's siblings, or today's."""

    def __init__(self, listings: Listings, entry: Entry, *, as_before: bool) -> None:
        self.listings = listings
        self.entry = entry
        self.as_before = as_before
        self._group = listings.group

    def measurable(
        self,
        task: Task,
        cases: Cases,
        *,
        with_probes: bool,
        siblings: Sequence[str] | None = None,
        also: Iterable[Key] = (),
    ) -> Task:
        """`siblings` are those of a recording, kept if they can be. `also` are probes that must not be left out."""
        probes = self.probes(task.before, also) if with_probes else []
        names = self.siblings(cases, probes, siblings)
        staged = self.stage(task, names)
        askers = self._group.askers([*cases, *(key.prompt for key in probes)], set(names))
        own = [self._own_case(task, item, askers[prompt]) for prompt, item in cases.items()]
        listed_probes = [self._probe(key, askers[key.prompt]) for key in probes if key.owner in names]
        comparison = Comparison(
            purpose=task.purpose, before=entry_digest(task.before), sides=staged.sides, cases=(*own, *listed_probes)
        )
        listings = {staged.sides.old: staged.old, staged.sides.new: staged.new}
        watched = self._watched(task, cases, askers)
        workspaces = self._workspaces(cases, probes)
        return replace(task, comparison=comparison, listings=listings, watched=watched, workspaces=workspaces)

    def _workspaces(self, cases: Cases, probes: Sequence[Key]) -> dict[str, Workspace]:
        of_probes = self._group.workspaces({key.owner for key in probes})
        return of_probes | {prompt: item.case.workspace for prompt, item in cases.items()}

    def probes(self, before: Entry | None, also: Iterable[Key] = ()) -> list[Key]:
        kept = [key for key in also if self.is_probe(key)]
        return list(dict.fromkeys([*kept, *self.listings.probes(self.entry, before)]))

    def is_probe(self, key: Key) -> bool:
        """Whether the query is still the sibling's. One that the skill has as a positive too may go to either."""
        group = self._group
        if key.owner == self.entry.name or key.owner not in group:
            return False
        if not group.member(key.owner).new:
            return False
        return key.prompt in group.positives(key.owner) and not group.claims(self.entry.name, key.prompt)

    def is_outdated(self, listing: str, siblings: Sequence[str]) -> bool:
        """Whether other skills have changed since this listing was recorded."""
        today = [self.entry, *self.listings.entries_today(self.entry.name, siblings)]
        if listing == listing_digest(today):
            return False
        return listing != listing_digest(self.listings.listing({entry.name: entry for entry in today}, is_bare=False))

    def has_sides(self, task: Task, siblings: Sequence[str], recorded: Sides) -> bool:
        """Whether those listings are today's, under the names that the agent shows or under bare ones."""
        if self.stage(task, siblings).sides.has_listings_of(recorded):
            return True
        return self._group.has_mounts and self.stage(task, siblings, is_bare=True).sides.has_listings_of(recorded)

    def siblings(self, cases: Cases, probes: Sequence[Key], recorded: Sequence[str] | None) -> tuple[str, ...]:
        name = self.entry.name
        if recorded is not None and self.listings.can_keep(name, recorded):
            return self.listings.as_recorded(name, recorded)
        owners = list(dict.fromkeys(key.owner for key in probes))
        return self.listings.siblings(self.entry, cases, first=self._heirs(cases), owners=owners)

    def _heirs(self, cases: Cases) -> list[str]:
        """The siblings that have, as a positive, a case which the change takes from this skill."""
        claimants = []
        for prompt, item in cases.items():
            if item.is_given_up:
                claimants += self._group.claimants(prompt)
        return [name for name in claimants if name != self.entry.name]

    def stage(self, task: Task, siblings: Sequence[str], *, is_bare: bool = False) -> Staged:
        old = self._old_entry(task)
        return self.listings.stage(siblings, old, self.entry, as_before=self.as_before, is_bare=is_bare)

    def _old_entry(self, task: Task) -> Entry | None:
        if not task.purpose.has_two_sides:
            return self.entry
        old = task.before
        if not old or self.as_before:
            return old
        if old.name != self.entry.name and old.name in self._group.folders:
            # Another skill has taken the name that it had then.
            return old._replace(name=self.entry.name, alias=self.entry.alias)
        return old

    def _old_name(self, task: Task) -> str:
        return (self._old_entry(task) or self.entry).name

    def _own_case(self, task: Task, item: MergedCase, askers: Sequence[str]) -> Case:
        case = item.case
        return Case(
            prompt=case.prompt,
            should_trigger=case.should_trigger,
            old_name=self._old_name(task),
            name=self.entry.name,
            heirs=self._claimants(case.prompt, askers) if case.should_trigger else (),
            edit=item.edit,
        )

    def _probe(self, key: Key, askers: Sequence[str]) -> Case:
        old_name = key.owner
        old = self._group.member(key.owner).old
        if old and self.as_before:
            old_name = old.name
        heirs = self._claimants(key.prompt, [name for name in askers if name != key.owner])
        return Case(
            prompt=key.prompt, should_trigger=True, old_name=old_name, name=key.owner, is_probe=True, heirs=heirs
        )

    def _claimants(self, prompt: str, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(name for name in names if self._group.claims(name, prompt)))

    def _watched(self, task: Task, cases: Cases, askers: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
        """Whichever skill is being judged, a query's runs wait for the same skills. So they can be shared."""
        own_names = {self.entry.name, self._old_name(task)}
        own_prompts = {case.prompt for case in self._group.cases_old_and_new(self.entry.name)} | cases.keys()
        watched = {}
        for prompt, others in askers.items():
            names = self._old_and_new_names(others)
            if prompt in own_prompts or not others:
                names |= own_names
            watched[prompt] = tuple(sorted(names))
        return watched

    def _old_and_new_names(self, members: Sequence[str]) -> set[str]:
        names = set(members)
        for name in members:
            if old := self._group.member(name).old:
                names.add(old.name)
        return names
