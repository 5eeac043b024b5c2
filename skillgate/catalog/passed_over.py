"""The files that look like a skill's eval set and give it no case, each with the reason."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.strays import Strays
from skillgate.evals import documents
from skillgate.evals.cases import EvalFile
from skillgate.evals.evalsets import EvalSet, PassedOver, unused
from skillgate.evals.finder import Place
from skillgate.repo.snapshot import basename
from skillgate.skills import names

# A file in a format that is not read is named only if it has such a name and such a suffix.
_LIKELY_NAME = r"(?!readme).*(trigger|quer|case|prompt|eval|test|phrase|activat|routing|positive|negative|should)"


class Overlooked:
    """Where a set lacks positives or negatives, files that are less likely are named too."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._strays = Strays(catalog)
        self._reasons: dict[str, str] = {}

    def of(self, folder: str) -> list[PassedOver]:
        evals = self._catalog.eval_set(folder)
        is_lacking = _is_lacking(evals)
        found = list(evals.passed_over)
        elsewhere = list(self._elsewhere(folder, is_lacking=is_lacking))
        accounted_for = {*evals.files, *(item.path for item in found + elsewhere)}
        found += self._in_place(folder, accounted_for, is_lacking=is_lacking)
        found = [item for item in found if not self._catalog.found.is_excluded(item.path)] + elsewhere
        if not evals.files and not found:
            found += self._unmatched_patterns(folder)
        return found

    def _elsewhere(self, folder: str, *, is_lacking: bool) -> Iterator[PassedOver]:
        for item in self._strays.of(folder, is_lacking=is_lacking):
            pattern = json.dumps(item.pattern, ensure_ascii=False)
            if not item.is_lookalike:
                yield PassedOver(item.path, f"its cases count once the evals setting holds {pattern}")
                continue
            if item.path not in self._reasons:
                self._reasons[item.path] = self._why_lookalike(item.path, pattern).removesuffix(".")
            yield PassedOver(item.path, f"its path suggests trigger queries, but {self._reasons[item.path]}")

    def _why_lookalike(self, path: str, pattern: str) -> str:
        finder = self._catalog.finder
        if not finder.can_read(path):
            return f"{documents.other_format(path)}, in the skill's evals folder"
        file = finder.read(path, required=False)
        if file.rows:
            return "it lies with no skill, and its cases name none. Move it to the evals folder of its skill"
        why = _why_no_case(file) or next((fault.message for fault in file.faults), "it holds no case")
        return f"the evals setting does not hold {pattern}, and {why}"

    def _in_place(self, folder: str, accounted_for: set[str], *, is_lacking: bool) -> Iterator[PassedOver]:
        for place in self._catalog.finder.candidates(folder, self._catalog.skill(folder).names):
            if place.path in accounted_for:
                continue
            if not is_lacking and not _is_likely(place):
                continue
            if reason := self._why(place):
                yield PassedOver(place.path, reason.removesuffix("."))

    def _why(self, place: Place) -> str:
        """Empty if the file is not worth naming."""
        finder = self._catalog.finder
        if finder.suite_with(place.path):
            return ""
        if finder.is_to_be_read(place):
            return _why_no_case(finder.read_place(place))
        name = basename(place.path).lower()
        if name.endswith(names.DOCUMENT_SUFFIXES) and re.match(_LIKELY_NAME, name):
            return documents.other_format(name)
        return ""

    def _unmatched_patterns(self, folder: str) -> Iterator[PassedOver]:
        catalog = self._catalog
        if catalog.found.suite_files:
            # A pattern may name a folder of cases, and so match no file.
            return
        name = catalog.skill(folder).names[0]
        for pattern in self._patterns_with_no_file:
            path = pattern.replace("{name}", name).replace("{dir}", folder or ".")
            yield PassedOver(path, "the evals setting looks there, and finds no file for any skill")

    @cached_property
    def _patterns_with_no_file(self) -> list[str]:
        return [pattern for pattern in self._catalog.settings.evals if not self._finds_a_file(pattern)]

    def _finds_a_file(self, pattern: str) -> bool:
        catalog = self._catalog
        return any(catalog.finder.of_pattern(pattern, folder, catalog.found.name(folder)) for folder in catalog.files)


def _why_no_case(file: EvalFile) -> str:
    if file.rows:
        return ""
    if reasons := unused(file):
        return reasons[0].reason
    return file.why_no_set


def _is_lacking(evals: EvalSet) -> bool:
    """Whether it is known to have no positives or no negatives."""
    if evals.unreadable:
        return False
    return not evals.positives or not evals.negatives


def _is_likely(place: Place) -> bool:
    name = place.name
    if names.is_results(name):
        return False
    return (
        place.is_in_settings
        or "trigger" in name
        or "should" in name
        or names.looks_like_trigger_queries(f"evals/{name}")
    )
