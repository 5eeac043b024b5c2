"""Which siblings are listed with a skill, and which of their queries are tried on it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from skillgate.agents.run import Entries
from skillgate.changes.group import Group
from skillgate.gate.nearness import Nearness
from skillgate.judge.result import Key
from skillgate.judge.task import Sides
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems

# How much more a word counts if the edit brought it in.
_NEW_WORD = 3.0


class Staged(NamedTuple):
    sides: Sides
    old: Entries
    new: Entries


class Listings:
    def __init__(self, group: Group, *, most_probes: int, judged: Collection[str] = (), budget: int = 0) -> None:
        """`judged` names the changed members whose own cases this call runs anyway. `budget` replaces the agent's."""
        self.group = group
        self._budget = budget or group.loader.budget
        self._most_probes = most_probes
        self._judged = judged
        self._sizes: dict[str, int] = {}

    def _size(self, name: str) -> int:
        if name not in self._sizes:
            lines = [self.group.as_listed(name, entry).line for entry in self.group.member(name) if entry]
            self._sizes[name] = max((len(line) + self.group.loader.markup for line in lines), default=0)
        return self._sizes[name]

    @cached_property
    def fits(self) -> bool:
        """Whether an agent would list the whole group. Of a large one, only the first few are read."""
        total = 0
        for name in self.group.names:
            total += self._size(name)
            if total > self._budget:
                return False
        return True

    def _others(self, name: str) -> tuple[str, ...]:
        return tuple(other for other in self.group.names if other != name and self._size(other))

    def as_recorded(self, name: str, recorded: Sequence[str]) -> tuple[str, ...]:
        """The siblings that stand for those of a recording today."""
        if self.fits:
            return self._others(name)
        return tuple(other for other in recorded if other in self.group and other != name)

    def can_keep(self, name: str, recorded: Sequence[str]) -> bool:
        """In a large group a new case would shift the choice of siblings, and no recorded run would serve."""
        is_whole = all(other in self.group for other in recorded)
        return self.fits or (is_whole and self.group.changed.keys() <= {name, *recorded})

    def siblings(
        self, entry: Entry, prompts: Iterable[str], *, first: Sequence[str] = (), owners: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """All, if they fit. Else `first`, and then by turns a changed one, an owner of probes, and a near one."""
        if self.fits:
            return self._others(entry.name)
        wanted = dict.fromkeys(chain(stems(_text_of(entry)), *map(stems, prompts)), 1.0)
        near = self._entries.nearest(wanted)
        changed = self.group.changed
        near_changed = chain((name for name in near if name in changed), changed)
        kept = dict.fromkeys(first)
        left = self._budget - sum(map(self._size, kept))
        for name in chain(_by_turns(near_changed, owners, near), self.group.names):
            if name != entry.name and name not in kept and self._size(name):
                left -= self._size(name)
                if left < 0:
                    break
                kept[name] = None
        return tuple(sorted(kept))

    @cached_property
    def _entries(self) -> Nearness[str]:
        texts = {}
        for name in self.group.names:
            old, new = self.group.member(name)
            if entry := new or old:
                texts[name] = _text_of(entry)
        return Nearness(texts)

    def stage(
        self, siblings: Sequence[str], old: Entry | None, new: Entry, *, as_before: bool, is_bare: bool = False
    ) -> Staged:
        """`as_before` gives the old side the baseline's siblings. Otherwise only the skill itself differs."""
        members = {name: self.group.member(name) for name in siblings}
        today = {name: member.new for name, member in members.items()}
        then = {name: member.old for name, member in members.items()} if as_before else today
        rivals = [name for name in siblings if name in self.group.changed] if as_before else []
        old_listing = self.listing({**then, new.name: old}, is_bare=is_bare)
        new_listing = self.listing({**today, new.name: new}, is_bare=is_bare)
        sides = Sides(
            self.group.path,
            tuple(siblings),
            old=listing_digest(old_listing),
            new=listing_digest(new_listing),
            rivals={name: entry_digest(self.group.changed[name]) for name in rivals},
        )
        return Staged(sides, old_listing, new_listing)

    def listing(self, entries: Mapping[str, Entry | None], *, is_bare: bool) -> Entries:
        """`is_bare` leaves out what a plugin or a link makes of their names, as older recordings did."""
        if is_bare or not self.group.has_mounts:
            return tuple(sorted(filter(None, entries.values())))
        return tuple(sorted(self.group.as_listed(name, entry) for name, entry in entries.items() if entry))

    def entries_today(self, name: str, recorded: Sequence[str]) -> list[Entry]:
        entries = (self.group.member(other).new for other in self.as_recorded(name, recorded))
        return sorted(filter(None, entries))

    def every_probe(self, name: str) -> list[Key] | None:
        """None if there are more than the `probes` setting allows."""
        found = list(islice(self._not_claimed(name, self._positives), self._most_probes + 1))
        return found if len(found) <= self._most_probes else None

    def probes(self, entry: Entry, before: Entry | None) -> list[Key]:
        """All the siblings' positives, or else the nearest."""
        if (every := self.every_probe(entry.name)) is not None:
            return every
        old = stems(before.text) if before else frozenset()
        wanted = {stem: 1.0 if stem in old else _NEW_WORD for stem in stems(_text_of(entry))}
        ranked = chain(self._prompts.nearest(wanted), self._positives)
        found: dict[Key, None] = {}
        for key in self._not_claimed(entry.name, ranked):
            if len(found) == self._most_probes:
                break
            found[key] = None
        return list(found)

    def _not_claimed(self, name: str, keys: Iterable[Key]) -> Iterator[Key]:
        claimed = {case.prompt for case in self.group.cases(name) if case.should_trigger}
        return (key for key in keys if key.owner != name and key.prompt not in claimed)

    @cached_property
    def _positives(self) -> list[Key]:
        """Every member's first positive comes before any member's second."""
        by_owner = []
        for name in self.group.names:
            # In a large group each skill has a listing of its own, so a probe would not share its owner's run.
            is_run_anyway = name in self._judged and not self.fits
            if not is_run_anyway and all(self.group.member(name)):
                by_owner.append([Key(prompt, name) for prompt in self.group.positives(name)])
        return [key for turn in zip_longest(*by_owner) for key in turn if key]

    @cached_property
    def _prompts(self) -> Nearness[Key]:
        return Nearness({key: key.prompt for key in self._positives})


def _text_of(entry: Entry) -> str:
    return f"{entry.name} {entry.text}"


def _by_turns(*rankings: Iterable[str]) -> Iterator[str]:
    return (name for turn in zip_longest(*rankings) for name in turn if name)
