"""What a question puts to an agent: the siblings that are listed with the skill, its cases, and the probes."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, zip_longest
from typing import Generic, NamedTuple, TypeVar

from skillgate.agents.run import Entries
from skillgate.changes.cases import MergedCase
from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_CONTEXT
from skillgate.judge.question import Measurement, Question, Sides, Trial, TrialCase
from skillgate.judge.result import CaseEdit, Key
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.skills.listing import size
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems

_T = TypeVar("_T")
# By prompt.
Cases = Mapping[str, MergedCase]
# How much more a word counts if the edit brought it in.
_NEW_WORD = 3.0
# Stems are looked up rarest first, until this many texts have been met. Common ones say little anyway.
_MOST_VISITS = 150


class Nearness(Generic[_T]):
    """Finds the texts that share most words with another, in a time that does not grow with their number."""

    def __init__(self, texts: Mapping[_T, str]) -> None:
        self.items = list(texts)
        self._lengths = []
        holders: dict[str, list[int]] = {}
        for index, text in enumerate(texts.values()):
            its_stems = stems(text)
            self._lengths.append(math.sqrt(len(its_stems)))
            for stem in its_stems:
                holders.setdefault(stem, []).append(index)
        self._rarest_first = sorted(holders.items(), key=lambda item: (len(item[1]), item[0]))
        self._ranks = {stem: rank for rank, (stem, _) in enumerate(self._rarest_first)}

    def nearest(self, wanted: Mapping[str, float]) -> list[_T]:
        """Those that hold a wanted stem, the nearest first. Rare stems count for more, and long texts for less."""
        scores: dict[int, float] = {}
        visits = 0
        for rank in sorted([self._ranks[stem] for stem in wanted if stem in self._ranks]):
            if visits >= _MOST_VISITS:
                break
            stem, holders = self._rarest_first[rank]
            visits += len(holders)
            weight = wanted[stem] * math.log(1 + len(self.items) / len(holders))
            for index in holders[:_MOST_VISITS]:
                scores[index] = scores.get(index, 0) + weight / self._lengths[index]
        return [self.items[index] for index in sorted(scores, key=scores.__getitem__, reverse=True)]


class Staged(NamedTuple):
    sides: Sides
    old: Entries
    new: Entries


class Listings:
    """Of one group. One that is too large for a listing gives each skill a choice of its members."""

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
        self,
        siblings: Sequence[str],
        old: Entry | None,
        new: Entry,
        *,
        as_before: bool,
        is_bare: bool = False,
        among: Entries = (),
        rivals: Iterable[str] = (),
    ) -> Staged:
        """The two listings. They differ in the skill alone, unless the old one is given as `among`.

        `as_before` gives the old side the baseline's siblings, and makes those that changed the `rivals`.
        """
        then = today = {name: self.group.member(name).new for name in siblings}
        digests = {name: entry_digest(self.group.member(name).new) for name in rivals}
        if as_before:
            changed = self.group.changed
            then = {name: self.group.member(name).old for name in siblings}
            digests = {name: entry_digest(changed[name]) for name in siblings if name in changed}
        old_listing = among or self._listing({**then, new.name: old}, is_bare=is_bare, as_before=as_before)
        new_listing = self._listing({**today, new.name: new}, is_bare=is_bare)
        sides = Sides(
            self.group.path, tuple(siblings), listing_digest(old_listing), listing_digest(new_listing), digests
        )
        return Staged(sides, old_listing, new_listing)

    def _listing(self, entries: Mapping[str, Entry | None], *, is_bare: bool, as_before: bool = False) -> Entries:
        """`is_bare` leaves out what a plugin or a link makes of their names, as older recordings did."""
        if is_bare or not self.group.has_mounts:
            return tuple(sorted(filter(None, entries.values())))
        listed = (self.group.as_listed(name, entry, as_before=as_before) for name, entry in entries.items() if entry)
        return tuple(sorted(listed))

    def is_todays(self, entry: Entry, listing: str, siblings: Sequence[str]) -> bool:
        """Whether a recorded listing of the entry is today's: no other skill in it has changed since."""
        today = {found.name: found for found in (entry, *self.entries_today(entry.name, siblings))}
        return any(listing == listing_digest(self._listing(today, is_bare=bare)) for bare in (True, False))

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
        old_stems = stems(before.text) if before else frozenset()
        weights = {stem: 1.0 if stem in old_stems else _NEW_WORD for stem in stems(_text_of(entry))}
        found: dict[Key, None] = {}
        for key in self._not_claimed(entry.name, chain(self._prompts.nearest(weights), self._positives)):
            if len(found) == self.most_probes:
                break
            found[key] = None
        return list(found)

    def _not_claimed(self, name: str, keys: Iterable[Key]) -> Iterator[Key]:
        return (key for key in keys if key.owner != name and not self.group.may_have(name, key))

    @cached_property
    def _positives(self) -> list[Key]:
        """Those of the members that are on both sides. Every member's first comes before any member's second."""
        by_owner = []
        for name in self.group.names:
            # In a large group each skill has a listing of its own, so a probe would repeat a run of its judged owner.
            if (name not in self._judged or self.fits) and all(self.group.member(name)):
                by_owner.append([Key(prompt, name) for prompt in self.group.positives(name)])
        return list(_by_turns(*by_owner))

    @cached_property
    def _prompts(self) -> Nearness[Key]:
        return Nearness({key: key.prompt for key in self._positives})


def _text_of(entry: Entry) -> str:
    return f"{entry.name} {entry.text}"


def _by_turns(*rankings: Iterable[_T]) -> Iterator[_T]:
    """The first of each, then the second of each, and so on."""
    return filter(None, chain.from_iterable(zip_longest(*rankings)))


def own_cases(entry: Entry, cases: Cases) -> tuple[TrialCase, ...]:
    """As a question holds them."""
    return tuple(
        TrialCase(prompt, case.should_trigger, entry.name, entry.name, edit=edit, context=case.context)
        for prompt, (case, edit) in cases.items()
    )


def with_alternatives(question: Question, group: Group) -> list[TrialCase]:
    """Its own cases, each with the other skills that it allows today."""
    cases = []
    for case in question.cases:
        alternatives = group.alternatives(question.name, case.prompt) if case.should_trigger else ()
        cases.append(case._replace(alternatives=alternatives) if alternatives else case)
    return cases


def trial_of(
    question: Question,
    listings: Listings,
    *,
    with_probes: bool = False,
    siblings: Sequence[str] | None = None,
    also: Iterable[Key] = (),
    kept_from: Callable[[str], Iterable[Key]] | None = None,
    earlier: Measurement | None = None,
) -> Trial:
    """The question's two listings, with its cases and its probes.

    `siblings` are those of a recording, kept if they can be. `also` are probes that must not be left out, and
    `kept_from` gives those of a sibling's negatives that are to be probes too.
    """
    group = listings.group
    name = question.name
    probes = []
    if with_probes:
        kept = [key for key in also if group.is_probe(name, key)]
        probes = list(dict.fromkeys([*kept, *listings.probes(question.entry, question.before)]))
    listed = siblings_of(question, listings, probes, siblings)
    staged = sides_of(question, listings, listed)
    if kept_from:
        negatives = dict.fromkeys(key for sibling in listed for key in kept_from(sibling))
        probes = list(dict.fromkeys([*probes, *islice(negatives, listings.most_probes)]))

    old_name = (_old_entry(question, group) or question.entry).name
    own_prompts = {case.prompt for case in group.cases_old_and_new(name)} | {case.prompt for case in question.cases}
    askers = group.askers([case.prompt for case in question.cases] + [key.prompt for key in probes], set(listed))

    def heirs(prompt: str, owner: str) -> tuple[str, ...]:
        return tuple(sorted(other for other in askers[prompt] if other != owner and group.claims(other, prompt)))

    def watched(prompt: str) -> tuple[str, ...]:
        """Whichever skill is being judged, a query's runs wait for the same skills. So they can be shared."""
        old_entries = filter(None, (group.member(asker).old for asker in askers[prompt]))
        names = {*askers[prompt], *(entry.name for entry in old_entries)}
        if prompt in own_prompts or not names:
            names |= {name, old_name}
        return tuple(sorted(names))

    cases = []
    for case in with_alternatives(question, group):
        its_heirs = heirs(case.prompt, name) if case.should_trigger else ()
        cases.append(case._replace(old_name=old_name, heirs=its_heirs, watched=watched(case.prompt)))
    contexts = group.contexts({key.owner for key in probes})
    for prompt, owner in probes:
        if owner in listed:
            old = group.member(owner).old if _has_old_siblings(question) else None
            is_positive = prompt in group.positives(owner)
            probe = TrialCase(
                prompt,
                should_trigger=is_positive,
                old_name=old.name if old else owner,
                name=owner,
                is_probe=True,
                heirs=heirs(prompt, owner) if is_positive else (),
                alternatives=group.alternatives(owner, prompt) if is_positive else (),
                watched=watched(prompt),
                context=contexts.get(prompt, NO_CONTEXT),
            )
            cases.append(probe)
    earlier = earlier.counted_as(cases) if earlier else None
    return Trial(staged.sides, tuple(cases), {staged.sides.old: staged.old, staged.sides.new: staged.new}, earlier)


def siblings_of(
    question: Question, listings: Listings, probes: Sequence[Key], recorded: Sequence[str] | None
) -> tuple[str, ...]:
    """Those that are listed with the skill: the recorded ones if they can be kept, else a new choice."""
    name = question.name
    if recorded is not None and listings.can_keep(name, recorded) and set(question.rivals) <= set(recorded):
        return listings.as_recorded(name, recorded)
    first = list(question.rivals)
    for case in question.cases:
        if case.should_trigger and case.edit in (CaseEdit.REMOVED, CaseEdit.RELABELLED):
            # The change may hand this case over to them.
            first += [other for other in listings.group.claimants(case.prompt) if other != name]
    owners = list(dict.fromkeys(key.owner for key in probes))
    return listings.siblings(question.entry, [case.prompt for case in question.cases], first=first, owners=owners)


def sides_of(question: Question, listings: Listings, siblings: Sequence[str], *, is_bare: bool = False) -> Staged:
    return listings.stage(
        siblings,
        _old_entry(question, listings.group),
        question.entry,
        as_before=_has_old_siblings(question),
        is_bare=is_bare,
        among=question.among,
        rivals=question.rivals,
    )


def are_todays_sides(question: Question, listings: Listings, recorded: Sides) -> bool:
    """Whether the question would be given these two listings today. `Listings.is_todays` looks at the new one alone."""
    can_keep = listings.can_keep(question.name, recorded.siblings)
    siblings = listings.as_recorded(question.name, recorded.siblings if can_keep else question.trial.sides.siblings)
    # Older recordings have bare names where a plugin or a link gives others.
    today = (sides_of(question, listings, siblings, is_bare=bare).sides for bare in (False, True))
    return any(map(recorded.has_listings_of, today))


def _has_old_siblings(question: Question) -> bool:
    """Whether the old side has the baseline's siblings. Otherwise the two sides differ in the skill alone."""
    return question.purpose.has_probes and not question.is_recheck


def _old_entry(question: Question, group: Group) -> Entry | None:
    """The skill's entry as the old side lists it."""
    entry = question.entry
    old = question.before
    if not question.purpose.has_two_sides:
        return entry
    if not old or question.among or _has_old_siblings(question):
        return old
    if old.name != entry.name and old.name in group.folders:
        # Another skill has taken the name that it had then.
        return old._replace(name=entry.name, alias=entry.alias)
    return old
