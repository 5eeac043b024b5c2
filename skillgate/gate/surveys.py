"""Replaying recordings of format 1, by the rule that they were sampled for."""

from skillgate.gate.staging import Cases, Staging
from skillgate.judge import verdict
from skillgate.judge.result import Key
from skillgate.judge.task import Measurement, Reading, Task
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
        labels = _labels(cases)
        found = self.find(task.before, labels)
        reading = found and _reading(found, labels, task)
        if not found or not reading:
            return None
        edits = {Key(prompt): item.edit for prompt, item in cases.items()}
        marked = tuple(case._replace(edit=edits[case.key]) if case.key in edits else case for case in reading.cases)
        return reading._replace(cases=marked, is_outdated=self.is_outdated(found.after))

    def reference(self, debt: Measurement | None) -> Entry | None:
        """The entry that an unchanged skill is compared with again."""
        stored = self._history.own.surveys
        if debt:
            return debt.entry
        return stored.baseline.entry if stored and stored.baseline else None

    def of_held(self, task: Task) -> Reading | None:
        """A case that was added since has no baseline, and counts towards recall alone."""
        stored = self._history.own.surveys
        if not stored:
            return None
        current = stored.current
        before = next((survey for survey in self._history.surveys if survey.entry == task.before), None)
        if not task.before and not stored.baseline:
            return _reading(Found(current, None, None), current.own, task)
        shared = {key: label for key, label in current.own.items() if not task.before or _holds(before, key, label)}
        found = self.find(task.before, shared)
        return found and _reading(found, found.after.own, task)

    def find(self, before: Entry | None, labels: Labels) -> Found | None:
        stored = self._history.own.surveys
        zeros = stored.zeros if stored else ()
        return surveys.find(self._history.surveys, zeros, (before, self._entry), labels, self._staging.is_probe)

    def is_outdated(self, survey: Survey) -> bool:
        """Format 1 has the new siblings on both sides, so it cannot judge a change to two skills."""
        listings, name = self._staging.listings, self._entry.name
        if listings.group.changed.keys() - {name}:
            return True
        siblings = listings.entries_today(name, survey.siblings)
        return digest(list(map(format1_fields, siblings))) != survey.siblings_digest


def _labels(cases: Cases) -> Labels:
    return {Key(prompt): item.case.should_trigger for prompt, item in cases.items()}


def _holds(survey: Survey | None, key: Key, label: bool) -> bool:
    return bool(survey and survey.tally(key, label))


def _reading(found: Found, labels: Labels, task: Task) -> Reading | None:
    """Surveys by two agents, or among other siblings, may clear a change but not refuse it."""
    reading = found.reading(labels, task.standard)
    judgement = verdict.decide(reading.cases, task.standard, baseline_is_zero=reading.baseline_is_zero)
    if found.mixes_contexts and judgement.has_loss:
        return None
    return reading
