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
        self._keywords = [Keyword(text) for text in keywords]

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
        every_path = "\n".join(given).lower()
        by_glob = {}
        for text, pattern in self._globs.items():
            if pattern.literal in every_path:
                by_glob[text] = [given[path] for path in filter(pattern.matches, given)]
        return by_glob

    def _keywords_in(self, text: str) -> set[str]:
        prepared = Text(text)
        return {keyword.text for keyword in self._keywords if keyword.found_in(prepared)}


def _matched_files(triggers: Triggers, files_by_glob: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Each once, however many of the globs match it."""
    files: set[str] = set()
    for text in triggers.files:
        files.update(files_by_glob.get(text, ()))
    return tuple(files)


def best(matches: Iterable[Match], limit: int) -> list[Match]:
    """The highest scores first, and equal ones by name."""
    return sorted(matches, key=lambda match: (-match.score, match.name, match.path))[:limit]
