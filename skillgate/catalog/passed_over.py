"""The files that look like a skill's eval set and give it no case, each with the reason.

`Overlooked` names them all. `Strays` finds those that lie where skillgate does not look.
"""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.encoding import decode
from skillgate.evals import documents, filenames
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, EvalFile, Row
from skillgate.evals.evalsets import SHARED, PassedOver, unused
from skillgate.evals.finder import Place
from skillgate.evals.patterns import may_match
from skillgate.evals.suites import Suite
from skillgate.repo.snapshot import above, basename, parent
from skillgate.skills import names
from skillgate.skills.discovery import is_installed

# A file in a format that is not read is named only if it has such a name and such a suffix.
_LIKELY_NAME = r"(?!readme).*(trigger|quer|case|prompt|eval|test|phrase|activat|routing|positive|negative|should)"
# A check reads only the files whose path has a skill's name or one of these words. `init` reads them all.
_LIKELY = re.compile(r"eval|trigger|quer|activat|invoca|routing|should|positive|negative|prompt|phrase|utter|miss")
# A file of data is parsed only if one of these words is near its start.
_SIGNS = rb"trigger|expect|positive|negative|should|skill|forbid"
# A path with no skill's name in it, and that is about skills all the same.
_OF_SKILLS = r"skill|should|trigger(s|ing)?[._ /-]?(quer|prompt|phrase|eval)|eval\w*[._ /-]trigger"
_BYTES_SEARCHED = 20_000
_WORD_END = re.compile(r"[/._-]")
_AFTER_A_NAME = r"(?=[/._]|-(?:eval|trigger|should|positive|negative|case|test|quer))"


class Stray(NamedTuple):
    path: str
    # For the `evals` setting, to take it in.
    pattern: str
    # The folders of the skills that it has cases for.
    folders: frozenset[str]
    is_shared_negatives: bool = False
    # Only its path suggests that: no case can be read from it.
    is_lookalike: bool = False


class Overlooked:
    """Where a set lacks positives or negatives, files that are less likely are named too."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._strays = Strays(catalog)
        self._reasons: dict[str, str] = {}

    def of(self, folder: str) -> list[PassedOver]:
        catalog = self._catalog
        evals = catalog.eval_set(folder)
        skill_names = catalog.skill(folder).names
        # Of a set that cannot be read, that is not known.
        is_lacking = not evals.unreadable and not (evals.positives and evals.negatives)
        strays = self._strays.of(folder, is_lacking=is_lacking)

        found = list(evals.passed_over)
        accounted_for = {*evals.files, *(item.path for item in found), *(stray.path for stray in strays)}
        for place in catalog.finder.candidates(folder, skill_names):
            is_of_interest = place.path not in accounted_for and (is_lacking or _is_likely(place))
            if is_of_interest and (reason := self._why_in_place(place)):
                found.append(PassedOver(place.path, reason.removesuffix(".")))
        found = [item for item in found if not catalog.found.is_excluded(item.path)]
        found += (PassedOver(stray.path, self._why_elsewhere(stray).removesuffix(".")) for stray in strays)

        # With suites, a pattern may name a folder of cases, and so match no file.
        if not evals.files and not found and not catalog.found.suite_files:
            for pattern in self._patterns_with_no_file:
                path = pattern.replace("{name}", skill_names[0]).replace("{dir}", folder or ".")
                found.append(PassedOver(path, "the evals setting looks there, and finds no file for any skill"))
        return found

    def _why_in_place(self, place: Place) -> str:
        """Empty if the file is not worth naming."""
        finder = self._catalog.finder
        if finder.suite_with(place.path):
            return ""
        if finder.is_to_be_read(place):
            return _why_no_case(finder.read_place(place))
        name = basename(place.path).lower()
        if name.endswith(filenames.DOCUMENT_SUFFIXES) and re.match(_LIKELY_NAME, name):
            return documents.other_format(name)
        return ""

    def _why_elsewhere(self, stray: Stray) -> str:
        pattern = json.dumps(stray.pattern, ensure_ascii=False)
        if not stray.is_lookalike:
            return f"its cases count once the evals setting holds {pattern}"
        # One file may be named for every skill.
        if stray.path not in self._reasons:
            self._reasons[stray.path] = self._why_lookalike(stray.path, pattern)
        return f"its path suggests trigger queries, but {self._reasons[stray.path]}"

    def _why_lookalike(self, path: str, pattern: str) -> str:
        finder = self._catalog.finder
        if not finder.can_read(path):
            return f"{documents.other_format(path)}, in the skill's evals folder"
        file = finder.read(path, required=False)
        if file.rows:
            return "it lies with no skill, and its cases name none. Move it to the evals folder of its skill"
        why = _why_no_case(file) or next((fault.message for fault in file.faults), "it holds no case")
        return f"the evals setting does not hold {pattern}, and {why}"

    @cached_property
    def _patterns_with_no_file(self) -> list[str]:
        found, finder = self._catalog.found, self._catalog.finder
        return [
            pattern
            for pattern in self._catalog.settings.evals
            if not any(finder.of_pattern(pattern, folder, found.name(folder)) for folder in found.files)
        ]


def _why_no_case(file: EvalFile) -> str:
    if file.rows:
        return ""
    if reasons := unused(file):
        return reasons[0].reason
    return file.why_no_set


def _is_likely(place: Place) -> bool:
    name = place.name
    if filenames.is_results(name):
        return False
    return (
        place.is_in_settings
        or "trigger" in name
        or "should" in name
        or filenames.looks_like_trigger_queries(f"evals/{name}")
    )


class _Claim(NamedTuple):
    """Whose a file is, by its path alone."""

    # Empty if the path has no skill's name.
    skill_name: str
    pattern: str

    @property
    def has_signs(self) -> bool:
        return filenames.looks_like_trigger_queries(self.pattern.removeprefix("{dir}/"))


class Strays:
    """Eval sets outside the places that are read, and files whose path alone says that they hold trigger queries."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._read: dict[str, Stray | None] = {}

    def of(self, folder: str, *, is_lacking: bool) -> list[Stray]:
        """For a skill that `is_lacking` cases, more files are opened."""
        catalog = self._catalog
        unclaimed = self._likely if is_lacking else self._with_signs
        paths = [*self._by_owner.get(folder, ()), *self._by_name.get(catalog.found.name(folder), ()), *unclaimed]
        places = {place.path: place.reach for place in catalog.finder.candidates(folder, catalog.skill(folder).names)}
        read = {*catalog.eval_set(folder).files, *(path for path, reach in places.items() if reach != SHARED)}
        found = [*(self._at(path) for path in paths if path not in read), *self._case_folders]
        own = [item for item in found if item and folder in item.folders]
        # A file that is for the skills that it names may need the setting, if it names none.
        return [item for item in own if not item.is_lookalike or item.path not in places]

    def every(self) -> list[Stray]:
        """Those with cases, among all the files that may hold some."""
        paths = set(chain.from_iterable(self._by_owner.values()))
        for folder in self._catalog.files:
            paths.difference_update(self._catalog.eval_set(folder).files)
        return [*(item for item in map(self._at, sorted(paths)) if item and not item.is_lookalike), *self._case_folders]

    @cached_property
    def _by_owner(self) -> dict[str | None, list[str]]:
        """The files that may hold queries, by the folder of the skill that they lie in. None is for the rest."""
        found: dict[str | None, list[str]] = {}
        for path, kind in self._catalog.snapshot.walk(""):
            if kind != "file" or path.startswith(names.RECORDINGS) or names.is_skill_file(path):
                continue
            if filenames.may_hold_cases(path) or _LIKELY.search(path.lower()):
                found.setdefault(self._catalog.owner(path) or None, []).append(path)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """That rest, by the name of the skill that the path gives them to, if any."""
        found: dict[str, list[str]] = {}
        for path in self._by_owner.get(None, ()):
            found.setdefault(self._claim(path).skill_name, []).append(path)
        return found

    @cached_property
    def _likely(self) -> list[str]:
        return [path for path in self._by_name.get("", ()) if _LIKELY.search(path.lower())]

    @cached_property
    def _with_signs(self) -> list[str]:
        return list(filter(filenames.looks_like_trigger_queries, self._likely))

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for folder in self._catalog.files:
            by_name.setdefault(self._catalog.found.name(folder), []).append(folder)
        return by_name

    @cached_property
    def _first_words(self) -> set[str]:
        return {_WORD_END.split(name)[0] for name in self._folders}

    def _claim(self, path: str) -> _Claim:
        if owner := self._catalog.owner(path):
            return _Claim(self._catalog.found.name(owner), "{dir}" + path.removeprefix(owner))
        name = self._longest_name_in(path)
        if not name:
            return _Claim("", path)
        return _Claim(name, re.sub(rf"(?<![^/]){re.escape(name)}{_AFTER_A_NAME}", "{name}", path))

    def _longest_name_in(self, path: str) -> str:
        """A skill's name counts at the start of a folder's or the file's, as in `qa/pdf-triggers.json`."""
        # Every check asks this of each file of data, and most have nothing like one.
        if self._first_words.isdisjoint(_WORD_END.split(path)):
            return ""
        starts = [0, *(found.end() for found in re.finditer("/", path))]
        ends = [found.start() for found in re.finditer(_AFTER_A_NAME, path)]
        pieces = (path[start:end] for start, end in product(starts, ends))
        return max((piece for piece in pieces if piece in self._folders), key=len, default="")

    def _at(self, path: str) -> Stray | None:
        if path not in self._read:
            claim = self._claim(path)
            found = None
            if not self._is_left_alone(path, claim):
                found = self._stray(path, claim) or self._lookalike(path, claim)
            self._read[path] = found
        return self._read[path]

    def _is_left_alone(self, path: str, claim: _Claim) -> bool:
        found = self._catalog.found
        if is_installed(path):
            return True
        if not found.is_excluded(path):
            return False
        # By default `fixtures` is excluded for its sample skills. Real skills' queries are often kept there.
        is_of_a_sample = "templates/" in path or not self._samples.isdisjoint(above(path))
        return is_of_a_sample or not claim.has_signs or found.is_excluded_by_user(path)

    @cached_property
    def _samples(self) -> set[str]:
        return set(map(parent, self._catalog.found.excluded))

    def _stray(self, path: str, claim: _Claim) -> Stray | None:
        """None unless it has cases, and it can be told whose."""
        catalog, finder = self._catalog, self._catalog.finder
        if not finder.can_read(path) or ((suite := finder.suite_with(path)) and suite.has_cases):
            return None
        if filenames.is_data(path) and not catalog.settings.eval_keys:
            start = catalog.snapshot.read(path, _BYTES_SEARCHED) or b""
            if not re.search(_SIGNS, start.lower()):
                return None
        file = finder.read(path, required=False)
        if file.is_promptfoo:
            return _of_suite(path, finder.suites.starting_at(path))
        if not file.rows:
            return None
        if folders := self._claimants(path, claim):
            return Stray(path, claim.pattern, folders)
        if folders := self._folders_named(file.named_skills):
            return Stray(path, path, folders)
        every_skill = frozenset(catalog.files)
        if not file.skill and all(map(_is_negative_for_all, file.rows)):
            return Stray(path, path, every_skill, is_shared_negatives=True)
        if len(every_skill) == 1:
            return Stray(path, path, every_skill)
        return None

    def _lookalike(self, path: str, claim: _Claim) -> Stray | None:
        catalog = self._catalog
        if not claim.has_signs or catalog.finder.suite_with(path):
            return None
        if folders := self._claimants(path, claim):
            return Stray(path, claim.pattern, folders, is_lookalike=True)
        if any(may_match(pattern, path) for pattern in catalog.settings.evals):
            return None
        # Nothing but its words ties it to skills.
        lower = path.lower()
        if not lower.endswith(filenames.DATA_SUFFIXES + filenames.DOCUMENT_SUFFIXES) and "skill" not in lower:
            return None
        text = f"{path} {decode(catalog.snapshot.read(path, _BYTES_SEARCHED) or b'', lossy=True)}"
        is_about_skills = re.search("trigger|routing|activat", lower) and "skill" in text.lower()
        if is_about_skills or re.search(_OF_SKILLS, lower) or "" in catalog.files:
            named = self._folders_named(set(re.findall(r"[\w-]+", text)))
            return Stray(path, claim.pattern, named or frozenset(catalog.files), is_lookalike=True)
        return None

    def _claimants(self, path: str, claim: _Claim) -> frozenset[str]:
        """The skill that it lies in, else those whose name its path has."""
        if owner := self._catalog.owner(path):
            return frozenset([owner])
        return self._folders_named([claim.skill_name] if claim.skill_name else [])

    def _folders_named(self, skill_names: Iterable[str]) -> frozenset[str]:
        return frozenset(chain.from_iterable(self._folders.get(name, ()) for name in skill_names))

    @cached_property
    def _case_folders(self) -> list[Stray]:
        if not self._catalog.found.suite_files:
            return []
        suites = self._catalog.finder.suites
        by_parent: dict[str, list[str]] = {}
        for folder in suites.case_folders.strays():
            by_parent.setdefault(parent(folder) or folder, []).append(folder)
        found = (_of_suite(top, suites.of_cases(folders, top)) for top, folders in by_parent.items())
        return [stray for stray in found if stray and not self._catalog.found.is_excluded(stray.path)]


def _is_negative_for_all(row: Row) -> bool:
    is_for_all = row.skill is None or row.skill.startswith((EVERY_SKILL, UNKNOWN_KEY))
    return is_for_all and not row.case.should_trigger


def _of_suite(path: str, suite: Suite) -> Stray | None:
    folders = frozenset(folder for folder, files in suite.files.items() if any(file.rows for file in files.values()))
    return Stray(path, path, folders) if folders else None
