"""Ranking skills by their trigger fields, as hosts without a model do."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skillgate.settings import Settings
from skillgate.skills.globs import glob, normal_path
from skillgate.skills.skill import Skill
from skillgate.skills.triggers import Triggers
from skillgate.skills.words import Keyword, Text


class Match(NamedTuple):
    name: str
    path: str
    score: float
    files: tuple[str, ...]
    keywords: tuple[str, ...]


class Matcher:
    """Each distinct glob and keyword is tried once, however many skills share it."""

    def __init__(self, skills: Iterable[Skill], settings: Settings) -> None:
        self._skills = [(skill, skill.triggers) for skill in skills]
        self._settings = settings
        globs: set[str] = set()
        keywords: set[str] = set()
        for _, triggers in self._skills:
            globs.update(triggers.files)
            keywords.update(triggers.keywords)
        self._globs = {text: glob(text) for text in globs}
        self._keywords: dict[str, list[Keyword]] = {}
        for keyword in map(Keyword, keywords):
            self._keywords.setdefault(keyword.first_stem, []).append(keyword)

    def tries(self, files: Sequence[str]) -> int:
        """How often `detect` would put a file to a glob."""
        return len(self._likely_globs(files)) * len(files)

    def detect(self, files: Sequence[str], text: str, limit: int | None = None) -> list[Match]:
        files_by_glob = self._files_by_glob(files)
        found_keywords = self._keywords_in(text)
        matches = []
        for skill, triggers in self._skills:
            if found_keywords.isdisjoint(triggers.keywords) and files_by_glob.keys().isdisjoint(triggers.files):
                continue
            own_files = _matched_files(triggers, files_by_glob)
            own_keywords = tuple(keyword for keyword in triggers.keywords if keyword in found_keywords)
            if match := self._match(skill, own_files, own_keywords):
                matches.append(match)
        # Most matches are dropped, so only the best have their files sorted.
        kept = best(matches, limit or self._settings.limit)
        return [match._replace(files=tuple(sorted(match.files))) for match in kept]

    def _match(self, skill: Skill, files: tuple[str, ...], keywords: tuple[str, ...]) -> Match | None:
        """None if it scores too little."""
        score = len(files) * self._settings.file_weight + len(keywords) * self._settings.keyword_weight
        if score <= 0 or score < self._settings.min_score:
            return None
        return Match(name=skill.name, path=skill.path, score=score, files=files, keywords=keywords)

    def _files_by_glob(self, files: Sequence[str]) -> dict[str, list[str]]:
        """The files as they were given. A glob that can match none is left out."""
        given = {normal_path(file): file for file in files}
        likely = self._likely_globs(files)
        return {text: [given[path] for path in filter(self._globs[text].matches, given)] for text in likely}

    def _likely_globs(self, files: Sequence[str]) -> list[str]:
        if not files:
            return []
        every_path = "\n".join(files).lower()
        return [text for text, pattern in self._globs.items() if pattern.literal in every_path]

    def _keywords_in(self, text: str) -> set[str]:
        prepared = Text(text)
        likely = (keyword for stem in ("", *prepared.stems) for keyword in self._keywords.get(stem, ()))
        return {keyword.text for keyword in likely if keyword.found_in(prepared)}


def _matched_files(triggers: Triggers, files_by_glob: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Each once, however many of the globs match it."""
    files: set[str] = set()
    for text in triggers.files:
        files.update(files_by_glob.get(text, ()))
    return tuple(files)


def best(matches: Iterable[Match], limit: int) -> list[Match]:
    """The highest scores first, and equal ones by name."""
    return sorted(matches, key=lambda match: (-match.score, match.name, match.path))[:limit]
