"""A group before and after a change. A skill that did not change is read only when it is asked for."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.cases import why_not_taken
from skillgate.changes.change import Change
from skillgate.changes.locations import Locations
from skillgate.evals.cases import Case
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.judge.result import CaseResult, Key
from skillgate.judge.standard import Acceptance
from skillgate.recordings.recording import NO_TRACK, Track
from skillgate.skills.mounts import Mount
from skillgate.skills.skill import Entry


class Member(NamedTuple):
    """A skill's entry in the old listing and in the new."""

    old: Entry | None
    new: Entry | None


class Group:
    """Its members go by their new name; one that left, by its old one."""

    def __init__(
        self,
        path: str,
        catalog: Catalog,
        changes: Mapping[str, Change] = {},
        departed: Iterable[tuple[Entry, Mount | None]] = (),
        locations: Locations | None = None,
    ) -> None:
        """`changes` holds, by folder, the skills that the change touches."""
        self.path = path
        self.loader = catalog.settings.loader
        self._catalog = catalog
        self._changes = changes
        self._locations = locations or Locations(catalog)
        self.folders = catalog.groups.members[path]
        self._departed = {entry.name: (entry, mount) for entry, mount in departed if entry.name not in self.folders}
        self._members = {name: Member(entry, None) for name, (entry, _) in self._departed.items()}
        self.names = sorted([*self.folders, *self._members])
        # By prompt: the members that have it as a case, of those that were read for that.
        self._askers: dict[str, list[str]] = {}
        self._were_read: set[str] = set()
        # By member: its positives, and what each of them allows, as that is written.
        self._claimed: dict[str, set[str]] = {}
        self._alternatives: dict[str, dict[str, tuple[str, ...]]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.folders or name in self._members

    def member(self, name: str) -> Member:
        if name not in self._members:
            folder = self.folders[name]
            old = new = self._catalog.skill(folder).listed
            if change := self._changes.get(folder):
                old = None if self.path in change.entered else change.old_entry
            self._members[name] = Member(old, new)
        return self._members[name]

    @cached_property
    def has_mounts(self) -> bool:
        return not self._catalog.groups.mounts.keys().isdisjoint(self.folders.values())

    def as_listed(self, name: str, entry: Entry, *, as_before: bool = False) -> Entry:
        """Any entry of this member, old or new, under the name that the agent shows, or showed at the baseline."""
        if name in self._departed:
            _, mount = self._departed[name]
        elif as_before and (change := self._changes.get(self.folders[name])) and self.path in change.relisted:
            mount = change.relisted[self.path]
        else:
            mount = self._catalog.groups.mount(self.folders[name], self.path)
        if mount and self.has_mounts:
            return mount.listed(entry)
        return entry

    @cached_property
    def changed(self) -> dict[str, Entry]:
        """The entries that the change brings into the listing."""
        listed = (change.after.listed for change in self._changes.values() if change.changes_listing_of(self.path))
        return {entry.name: entry for entry in listed if entry}

    def cases(self, name: str) -> tuple[Case, ...]:
        if name not in self.folders:
            return ()
        return self._catalog.eval_set(self.folders[name]).cases

    def cases_old_and_new(self, name: str) -> tuple[Case, ...]:
        """Deleting a sibling's case in the same change does not hide its loss."""
        if name not in self.folders:
            return ()
        change = self._changes.get(self.folders[name])
        if change and change.cases_changed:
            return tuple(dict.fromkeys(change.old_evals.cases + change.evals.cases))
        return self.cases(name)

    def positives(self, name: str) -> list[str]:
        return self._prompts(name, should_trigger=True)

    def negatives(self, name: str) -> list[str]:
        return self._prompts(name, should_trigger=False)

    def _prompts(self, name: str, *, should_trigger: bool) -> list[str]:
        """Those that the runner can be given."""
        cases = [case for case in self.cases_old_and_new(name) if case.should_trigger == should_trigger]
        return list(dict.fromkeys(case.prompt for case in cases if not why_not_taken(case, self._catalog.settings)))

    def unreadable(self, names: Iterable[str]) -> list[str]:
        """The eval files of these members whose cases are not known."""
        folders = [self.folders[name] for name in names if name in self.folders]
        return sorted({path for folder in folders for path in self._catalog.eval_set(folder).unreadable})

    def contexts(self, names: Iterable[str]) -> dict[str, Context]:
        """Of these members' cases, by prompt."""
        cases = chain.from_iterable(map(self.cases_old_and_new, names))
        return {case.prompt: case.context for case in cases if case.context != NO_CONTEXT}

    def claims(self, name: str, prompt: str) -> bool:
        """Whether the query is one of its positive cases after the change."""
        if name not in self._claimed:
            self._claimed[name] = {case.prompt for case in self.cases(name) if case.should_trigger}
        return prompt in self._claimed[name]

    def alternatives(self, name: str, prompt: str) -> tuple[str, ...]:
        """The other skills that the member's case allows, as it writes them and as they are called here."""
        if name not in self._alternatives:
            # As with labels, the baseline's hold for an edit in the same change.
            cases = reversed(self.cases_old_and_new(name)) if self.changed else self.cases(name)
            self._alternatives[name] = {case.prompt: case.alternatives for case in cases if case.should_trigger}
        written = self._alternatives[name].get(prompt)
        if not written:
            return ()
        members = [member for word in written for member in self._members_by_word.get(word, ())]
        own = (name, *self._catalog.skill(self.folders[name]).names)
        return tuple(sorted({*written, *members}.difference(own)))

    @cached_property
    def _members_by_word(self) -> dict[str, list[str]]:
        """By each name that an eval file may give them."""
        by_word: dict[str, list[str]] = {}
        for name, folder in self.folders.items():
            for word in self._catalog.skill(folder).names:
                by_word.setdefault(word, []).append(name)
        return by_word

    def may_have(self, name: str, key: Key) -> bool:
        """Whether another member's query may go to this one: it is its positive too, or the case allows it."""
        return self.claims(name, key.prompt) or name in self.alternatives(key.owner, key.prompt)

    def is_probe(self, name: str, key: Key) -> bool:
        """Whether the query is still the sibling's."""
        if key.owner == name or key.owner not in self or not self.member(key.owner).new:
            return False
        is_a_case = key.prompt in self.positives(key.owner) or key.prompt in self.negatives(key.owner)
        return is_a_case and not self.may_have(name, key)

    def still_holds(self, name: str, probe: CaseResult) -> bool:
        """Whether a recorded probe is still one, with the label that it was judged by."""
        if not self.is_probe(name, probe.key):
            return False
        return probe.prompt in self._prompts(probe.owner, should_trigger=probe.should_trigger)

    def track(self, name: str) -> Track:
        """What the candidate has recorded of a member, for this runner."""
        return self._locations.recording(self.folders[name]).get(self._catalog.settings.runner, NO_TRACK)

    def ceded(self, name: str, siblings: Iterable[str]) -> set[str]:
        """The member's prompts that one of these siblings was allowed to take, before the change or after it.

        Recording a change may drop such an acceptance as repaired, and its replay has to leave out the same cases.
        """
        accepted: list[Acceptance] = []
        for other in filter(self.folders.__contains__, siblings):
            accepted += self.track(other).accepted
            if change := self._changes.get(self.folders[other]):
                accepted += change.old_recording.get(self._catalog.settings.runner, NO_TRACK).accepted
        return {key.prompt for given in accepted for key in given.cases if key.owner == name}

    def claimants(self, prompt: str) -> list[str]:
        self._read_cases(self.names)
        return [name for name in self._askers.get(prompt, ()) if self.claims(name, prompt)]

    def askers(self, prompts: Iterable[str], names: Collection[str]) -> dict[str, list[str]]:
        """For each query, which of these members have it as a case."""
        self._read_cases(names)
        return {prompt: [name for name in self._askers.get(prompt, ()) if name in names] for prompt in prompts}

    def _read_cases(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._were_read:
                self._were_read.add(name)
                for prompt in {case.prompt for case in self.cases_old_and_new(name)}:
                    self._askers.setdefault(prompt, []).append(name)
