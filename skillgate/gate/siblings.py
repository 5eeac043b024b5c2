"""A skill's siblings as a measurement needs them: who is staged, and whose queries are at stake."""

from functools import cached_property

from skillgate.evals.cases import Case
from skillgate.gate.changes import Change, Changes
from skillgate.measure import neighbours
from skillgate.measure.measurement import Measurement, Question, Questions, digest
from skillgate.repo.snapshot import join, parent
from skillgate.skills.skill import Entry


class Siblings:
    """They are the candidate's on both sides, so that only the skill itself differs."""

    def __init__(self, change: Change, changes: Changes) -> None:
        self._change = change
        self._changes = changes

    @cached_property
    def entries(self) -> dict[str, Entry]:
        own = {skill.name for skill in (self._change.after, self._change.before) if skill}
        found = map(self._changes.after.skill, self._changes.after.siblings(self._change.after.folder))
        return {skill.name: skill.listed for skill in found if skill.listed and skill.name not in own}

    def positives(self, name: str) -> list[Case]:
        """A sibling's positive cases, old and new: moving one in the same change does not hide its loss."""
        before, after = self._changes.before, self._changes.after
        folder = join(parent(self._change.after.folder), name)
        if folder not in after.files or folder == self._change.after.folder:
            return []
        cases = after.eval_set(folder).cases
        old_folder = self._changes.renames.get(folder, folder)
        old = before.eval_set(old_folder).cases if old_folder in before.files else ()
        # A query that both skills claim may go to either.
        both = {c.query for c in self._change.evals.cases if c.should_trigger and c in cases}
        return [case for case in dict.fromkeys(old + cases) if case.should_trigger and case.query not in both]

    def still_owns(self, probe: Question) -> bool:
        return any(case.query == probe.query for case in self.positives(probe.owner))

    def probes(self, entry: Entry, before: Entry | None, earlier: Measurement | None) -> dict[Question, bool]:
        if kept := {
            q: True for q in (earlier.probes if earlier else ()) if q.owner in self.entries and self.still_owns(q)
        }:
            return kept
        positives = {name: [case.query for case in self.positives(name)] for name in self.entries}
        return dict.fromkeys(neighbours.nearest_queries(entry, before, positives), True)

    def staged(self, questions: Questions, earlier: Measurement | None) -> tuple[Entry, ...]:
        owners = {question.owner for question in questions if question.owner}
        if earlier and not neighbours.fit(self.entries.values()):
            # In a large catalog a new case would shift the choice, and with it the whole context.
            same = tuple(self.entries[name] for name in earlier.context.siblings if name in self.entries)
            if digest(same) == earlier.context.siblings_digest and owners <= set(earlier.context.siblings):
                return same
        return neighbours.staged(list(self.entries.values()), [q.query for q in questions], first=owners)
