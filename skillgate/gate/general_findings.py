"""A check's findings that are about no one skill: on siblings, stray files, stale references and the settings."""

from collections.abc import Iterable, Sequence

from skillgate import settings as settings_file
from skillgate.changes import findings, loosened, references
from skillgate.changes.changes import Changes
from skillgate.changes.siblings import OfSiblings
from skillgate.gate.request import Request, Selected
from skillgate.lint import findings as lint
from skillgate.lint.findings import Finding
from skillgate.lint.siblings import listed_descriptions, of_siblings


class GeneralFindings:
    """It is made before the skills are judged, so that git searches their siblings in the meantime."""

    def __init__(self, changes: Changes, selection: Sequence[Selected], request: Request) -> None:
        self._changes = changes
        self._request = request
        changed = []
        if not request.all:
            selected = [changes.of(item.folder) for item in selection]
            changed = [change.after for change in selected if change.changes_listing]
        self._of_changed_skills = OfSiblings(changed, changes)

    def added_to(self, of_skills: Iterable[Finding]) -> list[Finding]:
        """All the findings of the check, in order."""
        changes = self._changes
        found = [*of_skills, *lint.select(self._of_siblings(), changes.settings)]
        if self._request.leads:
            found += lint.select(findings.of_strays(changes, everything=self._request.all), changes.settings)
            found += lint.select([*findings.of_former_skills(changes), *references.stale(changes)], changes.settings)
            found += self._of_settings()
            found = _replacing(found, lint.select(findings.of_named_files(changes), changes.settings))
        return sorted(set(found))

    def _of_siblings(self) -> Iterable[Finding]:
        if self._request.all and self._request.leads:
            after = self._changes.after
            return of_siblings(after, listed_descriptions(after.skills()))
        return self._of_changed_skills.findings()

    def _of_settings(self) -> list[Finding]:
        changes = self._changes
        had_skills = changes.before.files or changes.before.found.excluded
        if not had_skills or changes.snapshots.changed.isdisjoint(settings_file.FILES):
            return []
        # The old settings say what is ignored, or a change could hide this very finding.
        found = loosened.findings(changes, settings_file.load(changes.snapshots.candidate))
        return [item for item in found if item.rule not in changes.old_settings.ignore]


def _replacing(found: Sequence[Finding], preferred: Sequence[Finding]) -> list[Finding]:
    """Each preferred finding takes the place of any other by its rule in its file."""
    places = {(item.path, item.rule) for item in preferred}
    return [*preferred, *(item for item in found if (item.path, item.rule) not in places)]
