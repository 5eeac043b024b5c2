"""Ranking skills by their trigger fields, as hosts without a model do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.settings import Settings
from skillgate.skills.globs import glob, normal_path
from skillgate.skills.skill import Skill
from skillgate.skills.words import Keyword, Text


class Match(NamedTuple):
    name: str
    path: str
    score: float
    files: tuple[str, ...]
    keywords: tuple[str, ...]

    @property
    def rank(self) -> tuple[float, str, str]:
        return -self.score, self.name, self.path


class Matcher:
    """Each distinct glob and keyword is tried once, however many skills share it."""

    def __init__(self, skills: Iterable[Skill], settings: Settings) -> None:
        self._skills = [(skill, skill.triggers) for skill in skills]
        self._settings = settings
        self._globs = [(text, glob(text)) for text in {g for _, own in self._skills for g in own.files}]
        self._keywords = [Keyword(text) for text in {k for _, own in self._skills for k in own.keywords}]

    def detect(self, files: Sequence[str], text: str, limit: int | None = None) -> list[Match]:
        by_glob = self._files_by_glob(files)
        prepared = Text(text)
        found = {keyword.text for keyword in self._keywords if keyword.found_in(prepared)}
        matches = []
        for skill, own in self._skills:
            held = {path for pattern in own.files if pattern in by_glob for path in by_glob[pattern]}
            keywords = tuple(keyword for keyword in own.keywords if keyword in found)
            score = len(held) * self._settings.file_weight + len(keywords) * self._settings.keyword_weight
            if score > 0 and score >= self._settings.min_score:
                matches.append(Match(skill.name, skill.path, score, tuple(held), keywords))
        best = sorted(matches, key=lambda match: match.rank)[: limit or self._settings.limit]
        return [match._replace(files=tuple(sorted(match.files))) for match in best]

    def _files_by_glob(self, files: Sequence[str]) -> dict[str, list[str]]:
        paths = {normal_path(given): given for given in files}
        everything = "\n".join(paths).lower()
        by_glob = defaultdict(list)
        for text, pattern in self._globs:
            if pattern.literal in everything:
                for path in filter(pattern.matches, paths):
                    by_glob[text].append(paths[path])
        return by_glob
