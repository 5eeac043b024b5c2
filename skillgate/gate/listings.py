"""Which siblings are listed with a skill, and which of their queries are tried on it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, zip_longest
from typing import NamedTuple

from skillgate.agents.run import Entries
from skillgate.changes.group import Group
from skillgate.gate.nearness import Item, Nearness
from skillgate.judge.question import Sides
from skillgate.judge.result import Key
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.skills.listing import size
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
        self.most_probes = most_probes
        self._judged = judged
        self._sizes: dict[str, int] = {}
        self._fits: bool | None = None

    def _size(self, name: str) -> int:
        """The room that a member takes, on whichever side that is more. 0 if it is listed on neither."""
        if name not in self._sizes:
            entries = [self.group.as_listed(name, entry) for entry in self.group.member(name) if entry]
            self._sizes[name] = max((size(entry, self.group.loader) for entry in entries), default=0)
        return self._sizes[name]

    @property
    def fits(self) -> bool:
        """Whether an agent would list the whole group."""
        return self._fits_starting_with(())

    def _fits_starting_with(self, needed_anyway: Iterable[str]) -> bool:
        """Skills are read only until the budget is passed, which those of a recorded listing all but do."""
        if self._fits is None:
            first = [name for name in needed_anyway if name in self.group]
            sizes = map(self._size, dict.fromkeys([*first, *self.group.names]))
            self._fits = all(total <= self._budget for total in accumulate(sizes))
        return self._fits

    def _others(self, name: str) -> tuple[str, ...]:
        return tuple(other for other in self.group.names if other != name and self._size(other))

    def as_recorded(self, name: str, recorded: Sequence[str]) -> tuple[str, ...]:
        """The siblings that stand for those of a recording today."""
        if self._fits_starting_with([name, *recorded]):
            return self._others(name)
        return tuple(other for other in recorded if other in self.group and other != name)

    def can_keep(self, name: str, recorded: Sequence[str]) -> bool:
        """Whether the recorded siblings are all still there, and include every changed skill.

        They are kept then. If a large group's were chosen anew, one new case would put every recorded run out of use.
        """
        if self._fits_starting_with([name, *recorded]):
            return True
        if not all(other in self.group for other in recorded):
            return False
        return self.group.changed.keys() <= {name, *recorded}

    def siblings(
        self, entry: Entry, prompts: Iterable[str], *, first: Sequence[str] = (), owners: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """All, if they fit. Else `first`, and then by turns a changed one, an owner of probes, and a near one."""
        if self.fits:
            return self._others(entry.name)
        kept = set(first)
        room = self._budget - sum(map(self._size, kept))
        for name in self._by_priority(entry, prompts, owners):
            if name == entry.name or name in kept:
                continue
            room -= self._size(name)
            if room < 0:
                break
            kept.add(name)
        return tuple(sorted(kept))

    def _by_priority(self, entry: Entry, prompts: Iterable[str], owners: Sequence[str]) -> Iterator[str]:
        """The members that have an entry, some of them repeated. It is lazy, as only the first few are taken."""
        wanted = dict.fromkeys(chain(stems(_text_of(entry)), *map(stems, prompts)), 1.0)
        near = self._entries.nearest(wanted)
        changed = self.group.changed
        changed_nearest_first = chain((name for name in near if name in changed), changed)
        ranked = _by_turns(changed_nearest_first, owners, near)
        return chain(filter(self._size, ranked), self._entries.items)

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
        today = {name: self.group.member(name).new for name in siblings}
        then = today
        rivals = {}
        if as_before:
            changed = self.group.changed
            then = {name: self.group.member(name).old for name in siblings}
            rivals = {name: entry_digest(changed[name]) for name in siblings if name in changed}
        old_listing = self.listing({**then, new.name: old}, is_bare=is_bare, as_before=as_before)
        new_listing = self.listing({**today, new.name: new}, is_bare=is_bare)
        sides = Sides(
            group=self.group.path,
            siblings=tuple(siblings),
            old=listing_digest(old_listing),
            new=listing_digest(new_listing),
            rivals=rivals,
        )
        return Staged(sides, old_listing, new_listing)

    def listing(self, entries: Mapping[str, Entry | None], *, is_bare: bool, as_before: bool = False) -> Entries:
        """`is_bare` leaves out what a plugin or a link makes of their names, as older recordings did."""
        if is_bare or not self.group.has_mounts:
            return tuple(sorted(filter(None, entries.values())))
        listed = (self.group.as_listed(name, entry, as_before=as_before) for name, entry in entries.items() if entry)
        return tuple(sorted(listed))

    def is_as(self, entry: Entry, listing: str, siblings: Sequence[str]) -> bool:
        """Whether no other skill has changed since this listing of the entry was recorded."""
        today = {found.name: found for found in (entry, *self.entries_today(entry.name, siblings))}
        return any(listing == listing_digest(self.listing(today, is_bare=bare)) for bare in (True, False))

    def entries_today(self, name: str, recorded: Sequence[str]) -> list[Entry]:
        entries = (self.group.member(other).new for other in self.as_recorded(name, recorded))
        return sorted(filter(None, entries))

    def every_probe(self, name: str) -> list[Key] | None:
        """None if there are more than the `probes` setting allows."""
        found = list(islice(self._not_claimed(name, self._positives), self.most_probes + 1))
        if len(found) > self.most_probes:
            return None
        return found

    def probes(self, entry: Entry, before: Entry | None) -> list[Key]:
        """All the siblings' positives, or else the nearest."""
        every = self.every_probe(entry.name)
        if every is not None:
            return every
        ranked = chain(self._prompts.nearest(_weights(entry, before)), self._positives)
        found: dict[Key, None] = {}
        for key in self._not_claimed(entry.name, ranked):
            if len(found) == self.most_probes:
                break
            found[key] = None
        return list(found)

    def _not_claimed(self, name: str, keys: Iterable[Key]) -> Iterator[Key]:
        return (key for key in keys if key.owner != name and not self.group.may_have(name, key))

    @cached_property
    def _positives(self) -> list[Key]:
        """Every member's first positive comes before any member's second."""
        by_owner = []
        for name in filter(self._lends_probes, self.group.names):
            by_owner.append([Key(prompt, name) for prompt in self.group.positives(name)])
        return list(_by_turns(*by_owner))

    def _lends_probes(self, name: str) -> bool:
        # In a large group each skill has a listing of its own, so a probe would repeat its owner's run, not share it.
        if name in self._judged and not self.fits:
            return False
        member = self.group.member(name)
        return bool(member.old and member.new)

    @cached_property
    def _prompts(self) -> Nearness[Key]:
        return Nearness({key: key.prompt for key in self._positives})


def _text_of(entry: Entry) -> str:
    return f"{entry.name} {entry.text}"


def _weights(entry: Entry, before: Entry | None) -> dict[str, float]:
    """Of the entry's stems."""
    weights = dict.fromkeys(stems(_text_of(entry)), _NEW_WORD)
    if before:
        weights |= dict.fromkeys(weights.keys() & stems(before.text), 1.0)
    return weights


def _by_turns(*rankings: Iterable[Item]) -> Iterator[Item]:
    """The first of each, then the second of each, and so on."""
    return filter(None, chain.from_iterable(zip_longest(*rankings)))
