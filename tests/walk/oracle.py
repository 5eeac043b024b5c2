"""The right verdicts for a change, worked out from the scripted model's choice before it and after it."""

from typing import NamedTuple

from tests import topics


class Skill(NamedTuple):
    group: str
    name: str
    description: str
    # Labels by query.
    cases: dict

    @property
    def folder(self):
        return f"{self.group}/{self.name}"

    @property
    def entry(self):
        return self.name, self.description


# A world holds skills by a number, which stays with a skill through moves and renames.


def winner(world, group, query):
    members = {skill.name: number for number, skill in world.items() if skill.group == group}
    listing = {name: world[number].description for name, number in members.items()}
    return members.get(topics.choice(listing, query))


class Oracle:
    def __init__(self, before, after):
        self.before = before
        self.after = after
        self.changed = {number for number in after if self.differs(number)}

    def differs(self, number):
        if number not in self.before:
            return True
        return not self.stayed(number) or self.before[number].entry != self.after[number].entry

    def stayed(self, number):
        return number in self.before and self.before[number].group == self.after[number].group

    def cases(self, number):
        old = self.before[number].cases if number in self.before else {}
        return self.after[number].cases | old

    def positives(self, number):
        return [query for query, label in self.cases(number).items() if label]

    def old(self, number, query):
        """Who got the query before the change, in the group that this skill is in after it."""
        return winner(self.before, self.after[number].group, query)

    def new(self, number, query):
        return winner(self.after, self.after[number].group, query)

    def went_to_an_heir(self, owner, query):
        taker = self.new(owner, query)
        return taker not in (None, owner) and self.after[taker].cases.get(query, False)

    def blamed(self, owner, query):
        """Who answers for the loss of a positive, if it is lost."""
        taker = self.new(owner, query)
        is_lost = self.stayed(owner) and self.old(owner, query) == owner and taker != owner
        if not is_lost or self.went_to_an_heir(owner, query):
            return None
        return taker if taker in self.changed else owner

    def loses_or_steals(self, number):
        return any(self.blamed(owner, query) == number for owner in self.after for query in self.positives(owner))

    def is_zero(self, number):
        counted = []
        for query in self.positives(number):
            is_given_away = self.went_to_an_heir(number, query) and not self.after[number].cases.get(query)
            if not is_given_away and self.blamed(number, query) in (None, number):
                counted.append(query)
        return bool(counted) and all(self.new(number, query) != number for query in counted)

    def does_better_today(self, number, entry, cases):
        """Whether an earlier entry would, among today's siblings."""
        skill = self.after[number]
        with_it = self.after | {number: skill._replace(name=entry[0], description=entry[1])}
        for query, label in cases.items():
            was_good = (winner(with_it, skill.group, query) == number) == label
            if was_good and not self.is_good(number, query, label):
                return True
        return False

    def is_good(self, number, query, label):
        is_hit = self.new(number, query) == number
        if label:
            return is_hit or self.went_to_an_heir(number, query)
        return not is_hit

    def starts_firing(self, number):
        negatives = [query for query, label in self.cases(number).items() if not label]
        return any(self.old(number, query) != number and self.new(number, query) == number for query in negatives)

    def verdict(self, number):
        has_baseline = self.stayed(number) and any(self.old(number, q) == number for q in self.positives(number))
        if self.is_zero(number):
            return "regression" if has_baseline else "zero-baseline"
        if self.loses_or_steals(number) or (has_baseline and self.starts_firing(number)):
            return "regression"
        was_moved = number in self.before and not self.stayed(number)
        if was_moved and self.does_better_today(number, self.before[number].entry, self.cases(number)):
            return "regression"
        return "pass"

    def verdicts(self):
        return {self.after[number].folder: self.verdict(number) for number in self.changed}
