"""What a question puts to an agent: its two listings, its cases and its probes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import islice

from skillgate.changes.cases import MergedCase
from skillgate.changes.group import Group
from skillgate.evals.prompts import NO_CONTEXT
from skillgate.gate.listings import Listings, Staged
from skillgate.judge.question import Measurement, Question, Trial, TrialCase
from skillgate.judge.result import CaseEdit, Key
from skillgate.measure.digests import entry_digest, listing_digest
from skillgate.skills.skill import Entry

# By prompt.
Cases = Mapping[str, MergedCase]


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


def stage(
    question: Question,
    listings: Listings,
    *,
    with_probes: bool = False,
    siblings: Sequence[str] | None = None,
    also: Iterable[Key] = (),
    kept_from: Callable[[str], Iterable[Key]] | None = None,
    earlier: Measurement | None = None,
) -> Trial:
    """`siblings` are those of a recording, kept if they can be. `also` are probes that must not be left out.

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
        names = _old_and_new_names(group, askers[prompt])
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
    group = listings.group
    old = _old_entry(question, group)
    staged = listings.stage(siblings, old, question.entry, as_before=_has_old_siblings(question), is_bare=is_bare)
    if question.among:
        return Staged(staged.sides._replace(old=listing_digest(question.among)), question.among, staged.new)
    if question.rivals:
        rivals = {name: entry_digest(group.member(name).new) for name in question.rivals}
        return staged._replace(sides=staged.sides._replace(rivals=rivals))
    return staged


def _has_old_siblings(question: Question) -> bool:
    """Otherwise the two sides differ in the skill alone."""
    return question.purpose.has_probes and not question.is_recheck


def _old_entry(question: Question, group: Group) -> Entry | None:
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


def _old_and_new_names(group: Group, members: Collection[str]) -> set[str]:
    old = (group.member(name).old for name in members)
    return {*members, *(entry.name for entry in old if entry)}
