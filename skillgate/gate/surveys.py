"""Replaying recordings of format 1, by the rule that they were sampled for."""

from collections.abc import Sequence

from skillgate.gate.staging import Cases, Staging
from skillgate.judge import verdict
from skillgate.judge.result import CaseResult, Key
from skillgate.judge.task import Measurement, Purpose, Reading, Task
from skillgate.measure.digests import digest, format1_fields
from skillgate.recordings import surveys
from skillgate.recordings.history import History
from skillgate.recordings.surveys import Found, Labels, Survey
from skillgate.skills.skill import Entry


class SurveyReplay:
    def __init__(self, history: History, staging: Staging) -> None:
        self._history = history
        self._staging = staging
        self._entry = staging.entry

    def of_change(self, task: Task, cases: Cases) -> Reading | None:
        # Format 1 knows no best entry.
        if task.purpose is Purpose.BEST:
            return None
        labels = {Key(prompt): item.case.should_trigger for prompt, item in cases.items()}
        found = self._find(task.before, labels)
        if not found:
            return None
        reading = _reading(found, labels, task)
        if not reading:
            return None
        return reading._replace(cases=_with_edits(reading.cases, cases), is_outdated=self.is_outdated(found.after))

    def reference(self, last_cleared: Measurement | None) -> Entry | None:
        """The entry that an unchanged skill is compared with again."""
        if last_cleared:
            return last_cleared.entry
        stored = self._history.own.surveys
        if stored and stored.baseline:
            return stored.baseline.entry
        return None

    def of_unchanged(self, task: Task) -> Reading | None:
        """A case that was added since has no baseline, and counts towards recall alone."""
        stored = self._history.own.surveys
        if not stored:
            return None
        labels: Labels = stored.current.own
        if task.before:
            labels = self._also_surveyed_for(task.before, labels)
        elif not stored.baseline:
            return _reading(Found(stored.current, None, None), labels, task)
        found = self._find(task.before, labels)
        if not found:
            return None
        return _reading(found, found.after.own, task)

    def _also_surveyed_for(self, entry: Entry, labels: Labels) -> Labels:
        for survey in self._history.surveys:
            if survey.entry == entry:
                return {key: label for key, label in labels.items() if survey.tally(key, label)}
        return {}

    def _find(self, before: Entry | None, labels: Labels) -> Found | None:
        stored = self._history.own.surveys
        zeros = stored.zeros if stored else ()
        return surveys.find(self._history.surveys, zeros, (before, self._entry), labels, self._staging.is_probe)

    def is_outdated(self, survey: Survey) -> bool:
        """Format 1 has the new siblings on both sides, so it cannot judge a change to two skills."""
        listings = self._staging.listings
        if any(name != self._entry.name for name in listings.group.changed):
            return True
        siblings = listings.entries_today(self._entry.name, survey.siblings)
        return digest(list(map(format1_fields, siblings))) != survey.siblings_digest


def _with_edits(results: Sequence[CaseResult], cases: Cases) -> tuple[CaseResult, ...]:
    """Each with what the change does to its case."""
    edits = {Key(prompt): item.edit for prompt, item in cases.items()}
    return tuple(result._replace(edit=edits.get(result.key, result.edit)) for result in results)


def _reading(found: Found, labels: Labels, task: Task) -> Reading | None:
    """Surveys by two agents, or among other siblings, may clear a change but not refuse it."""
    reading = found.reading(labels, task.standard)
    judgement = verdict.decide(reading.cases, task.standard, baseline_is_zero=reading.baseline_is_zero)
    if found.mixes_contexts and judgement.has_loss:
        return None
    return reading
