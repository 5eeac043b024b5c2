"""What a change loses, worked out from the scripted model's choice before it and after it.

It gives two bounds. `losses` have to be refused, and only `suspects` may be. Between them lies what depends on the
history, such as which earlier description counts as the best.
"""

from typing import NamedTuple

from tests.walk.world import is_good, is_right, is_sound, is_zero, winner


class Loss(NamedTuple):
    owner: int
    topic: str
    # At least one of these has to be refused for it.
    blamed: frozenset


class Oracle:
    def __init__(self, before, after):
        self.before = before
        self.after = after
        self.stayed = {n for n in after if n in before and before[n].group == after[n].group}
        self.reworded = {n for n in after if n not in before or before[n].entry != after[n].entry}
        self.changed = self.reworded | (after.keys() - self.stayed)

    def cases(self, number):
        """A case that the change removes or relabels counts as it was."""
        old = self.before[number].cases if number in self.before else {}
        return self.after[number].cases | old

    def losses(self):
        kept = sorted(self.before.keys() & self.after.keys())
        found = [self.loss(owner, topic, label) for owner in kept for topic, label in self.cases(owner).items()]
        return [*filter(None, found), *self.unacceptable()]

    def loss(self, owner, topic, label):
        before, after = self.before, self.after
        if not is_right(before, owner, topic, label) or is_good(after, owner, topic, label):
            return None
        if not label:
            # A sibling that is gone, or that gave the query up, is no fault of this skill's wording.
            is_its_own_doing = is_right(self.with_entry(owner, before[owner].entry), owner, topic, label)
            if owner in self.stayed and is_its_own_doing:
                return Loss(owner, topic, frozenset([owner]))
            return None
        taker = winner(after, after[owner].group, topic)
        if taker is not None and self.cases(taker).get(topic):
            return None
        is_on_both_sides = before[owner].cases.get(topic) and after[owner].cases.get(topic)
        if owner not in self.changed and not is_on_both_sides:
            return None
        if taker in self.changed and owner in self.stayed:
            return Loss(owner, topic, frozenset([taker]))
        return Loss(owner, topic, frozenset(self.changed & {owner, taker}))

    def unacceptable(self):
        """Zeros and required cases, where the change raises that question."""
        for number, skill in self.after.items():
            if number in self.changed and is_zero(self.after, number):
                yield Loss(number, "", frozenset([number]))
            asked = skill.required
            if number not in self.changed:
                asked -= self.before[number].required
            for topic in sorted(asked):
                if not is_good(self.after, number, topic, skill.cases[topic]):
                    taker = winner(self.after, skill.group, topic)
                    yield Loss(number, topic, frozenset({number} | (self.changed & {taker})))

    def with_entry(self, number, entry):
        name, words = entry
        return self.after | {number: self.after[number]._replace(name=name, words=words)}

    def suspects(self, entries):
        """`entries` holds every entry that each skill has had. Any of them may be its best."""
        found = {number for loss in self.losses() for number in loss.blamed}
        found |= {number for number in self.after if not is_sound(self.after, number)}
        for number in self.changed:
            if self.did_better(number, entries[number]) or self.takes_from_a_sibling(number) or self.uncovers(number):
                found.add(number)
        return found

    def takers_in_a_join(self, entries):
        """Each that takes a sibling's positive today, which an earlier entry of it would leave to that sibling."""
        found = set()
        for owner, skill in self.after.items():
            for topic in skill.positives:
                taker = winner(self.after, skill.group, topic)
                earlier = [self.with_entry(taker, entry) for entry in entries.get(taker, ())]
                if taker != owner and any(is_right(world, owner, topic, True) for world in earlier):
                    found.add(taker)
        return found

    def did_better(self, number, entries):
        if number not in self.before:
            return False
        for topic, label in {*self.cases(number).items(), *self.after[number].cases.items()}:
            if is_good(self.after, number, topic, label):
                continue
            if any(is_right(self.with_entry(number, entry), number, topic, label) for entry in entries):
                return True
            taker = winner(self.after, self.after[number].group, topic)
            is_a_rivals_doing = label and taker in self.changed and self.after[taker].cases.get(topic) is None
            if is_right(self.before, number, topic, label) and not is_a_rivals_doing:
                return True
        return False

    def uncovers(self, number):
        """Whether a query that it had goes to a sibling for which that is a negative."""
        group = self.after[number].group
        for owner, sibling in self.after.items():
            for topic in self.cases(owner).keys() - sibling.positives if owner != number else ():
                if winner(self.before, group, topic) == number and winner(self.after, group, topic) == owner:
                    return True
        return False

    def takes_from_a_sibling(self, number):
        skill = self.after[number]
        for owner, sibling in self.after.items():
            if owner == number or sibling.group != skill.group:
                continue
            for topic in sibling.positives | {topic for topic, label in self.cases(owner).items() if label}:
                was_the_owners = winner(self.before, skill.group, topic) == owner
                if was_the_owners and topic not in skill.positives and is_right(self.after, number, topic, True):
                    return True
        return False


def lost_together(ours, theirs, joined):
    """The topics that a join loses against both of its sides, so that neither side can have measured the loss."""
    one, other = ({(loss.owner, loss.topic) for loss in Oracle(side, joined).losses()} for side in (ours, theirs))
    return {topic for _, topic in one & other}


def were_made_apart(ours, theirs, joined):
    """Whether one listing now has an entry that each side has never seen there."""
    one, other = ({joined[n].group for n in Oracle(side, joined).changed} for side in (ours, theirs))
    return bool(one & other)


def fallen(world):
    """The topics of every case that is not good."""
    return {
        topic
        for number, skill in world.items()
        for topic, label in skill.cases.items()
        if not is_good(world, number, topic, label)
    }


def is_unrepaired(world, holder, topic):
    """Whether the loss that this skill had accepted for the topic, its own or a theft, is still there."""
    skill = world[holder]
    if topic in skill.cases:
        return not is_good(world, holder, topic, skill.cases[topic])
    is_wanted = any(other.group == skill.group and topic in other.positives for other in world.values())
    return is_wanted and is_right(world, holder, topic, True)
