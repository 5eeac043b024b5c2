"""The files that look like a skill's eval set and give it no case, each with the reason."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.catalog.catalog import Catalog
from skillgate.evals import documents
from skillgate.evals.cases import UNKNOWN_KEY, EvalFile
from skillgate.evals.evalsets import PassedOver, unused
from skillgate.evals.finder import Place
from skillgate.repo.snapshot import basename
from skillgate.skills import names

if TYPE_CHECKING:
    from skillgate.catalog.strays import Strays

# Of a file in another format.
_LIKELY = r"(?!readme).*(trigger|quer|case|prompt|eval|test|phrase|activat|routing|positive|negative|should)"
_DOCUMENT = (".md", ".txt", ".xlsx", ".xls", ".ods", ".xml", ".json5", ".jsonc", ".feature", ".ini")


class Overlooked:
    """Prompts with no label are always named. The rest is looked for only where a set lacks positives or negatives."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def _strays(self) -> "Strays":
        from skillgate.catalog.strays import Strays

        return Strays(self._catalog)

    def of(self, folder: str) -> list[PassedOver]:
        evals = self._catalog.eval_set(folder)
        found = list(evals.passed_over)
        is_lacking = not evals.unreadable and not (evals.positives and evals.negatives)
        if is_lacking:
            found += self._elsewhere(folder)
        found += self._in_place(folder, {*evals.files, *(item.path for item in found)}, is_lacking=is_lacking)
        if not evals.files and not found:
            found += self._unmatched(folder)
        return [item for item in found if not self._catalog.found.is_excluded(item.path)]

    def _elsewhere(self, folder: str) -> Iterator[PassedOver]:
        for stray in self._strays.of(folder):
            pattern = json.dumps(stray.pattern, ensure_ascii=False)
            yield PassedOver(stray.path, f"its cases count once the evals setting holds {pattern}")

    def _in_place(self, folder: str, taken: set[str], *, is_lacking: bool) -> Iterator[PassedOver]:
        for place in self._catalog.finder.candidates(folder, self._catalog.skill(folder).names):
            is_wanted = place.path not in taken and (is_lacking or _is_likely(place))
            if is_wanted and (reason := self._why(place)):
                yield PassedOver(place.path, reason.removesuffix("."))

    def _why(self, place: Place) -> str | None:
        finder = self._catalog.finder
        if finder.suite_with(place.path):
            return None
        if place.is_named or finder.can_read(place.path):
            file = finder.read_place(place)
            if file.rows:
                return self._why_not_ours(file)
            return next((item.reason for item in unused(file)), file.doubt)
        name = basename(place.path).lower()
        return documents.other_format(name) if name.endswith(_DOCUMENT) and re.match(_LIKELY, name) else None

    def _why_not_ours(self, file: EvalFile) -> str | None:
        """A file for other skills is none of this one's business."""
        written = {name.lstrip(UNKNOWN_KEY) for name in (file.skill, *(row.skill for row in file.rows)) if name}
        if any(self._catalog.is_skill_name(name.rpartition(":")[2]) for name in written):
            return None
        return "its cases name no skill of this repository"

    def _unmatched(self, folder: str) -> Iterator[PassedOver]:
        catalog = self._catalog
        name = catalog.skill(folder).names[0]
        for pattern in catalog.settings.evals:
            if pattern not in self._matched and not catalog.found.suite_files:
                path = pattern.replace("{name}", name).replace("{dir}", folder or ".")
                yield PassedOver(path, "the evals setting looks there, and finds no file for any skill")

    @cached_property
    def _matched(self) -> set[str]:
        catalog, name = self._catalog, self._catalog.found.name
        return {
            pattern
            for pattern in catalog.settings.evals
            if any(catalog.finder.of_pattern(pattern, folder, name(folder)) for folder in catalog.files)
        }


def _is_likely(place: Place) -> bool:
    name = place.name
    return (place.is_in_settings or "trigger" in name or "should" in name) and not names.is_results(name)
