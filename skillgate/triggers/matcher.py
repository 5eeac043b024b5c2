"""Ranking skills by their trigger fields, as hosts without a model do."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.settings import Settings
from skillgate.skills.globs import glob, normal_path
from skillgate.skills.skill import Skill
from skillgate.skills.words import Keyword, Text


class TriggerMatch(NamedTuple):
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
        globs = {text for _, triggers in self._skills for text in triggers.files}
        keywords = {text for _, triggers in self._skills for text in triggers.keywords}
        self._globs = {text: glob(text) for text in globs}
        self._keywords: dict[str, list[Keyword]] = {}
        for keyword in map(Keyword, keywords):
            self._keywords.setdefault(keyword.first_stem, []).append(keyword)

    def tries(self, files: Sequence[str]) -> int:
        """How often `detect` would put a file to a glob."""
        return len(self._likely_globs(files)) * len(files)

    def detect(self, files: Sequence[str], text: str, limit: int | None = None) -> list[TriggerMatch]:
        """Scores each skill by the files and the keywords that it matches, and gives the best."""
        given = {normal_path(file): file for file in files}
        files_by_glob = {
            pattern: [given[path] for path in filter(self._globs[pattern].matches, given)]
            for pattern in self._likely_globs(files)
        }
        prepared = Text(text)
        likely = (keyword for stem in ("", *prepared.stems) for keyword in self._keywords.get(stem, ()))
        found_keywords = {keyword.text for keyword in likely if keyword.found_in(prepared)}

        settings = self._settings
        matches = []
        for skill, triggers in self._skills:
            if found_keywords.isdisjoint(triggers.keywords) and files_by_glob.keys().isdisjoint(triggers.files):
                continue
            # A file counts once, however many of the globs match it.
            own_files = {file for pattern in triggers.files for file in files_by_glob.get(pattern, ())}
            own_keywords = tuple(keyword for keyword in triggers.keywords if keyword in found_keywords)
            score = len(own_files) * settings.file_weight + len(own_keywords) * settings.keyword_weight
            if score > 0 and score >= settings.min_score:
                matches.append(TriggerMatch(skill.name, skill.path, score, tuple(own_files), own_keywords))
        # Most matches are dropped, so only the best have their files sorted.
        return [match._replace(files=tuple(sorted(match.files))) for match in best(matches, limit or settings.limit)]

    def _likely_globs(self, files: Sequence[str]) -> list[str]:
        """The globs whose plain part stands in some path. No other can match."""
        if not files:
            return []
        every_path = "\n".join(files).lower()
        return [text for text, pattern in self._globs.items() if pattern.literal in every_path]


def best(matches: Iterable[TriggerMatch], limit: int) -> list[TriggerMatch]:
    """Keeps the highest scores, and orders equal ones by name."""
    return sorted(matches, key=lambda match: (-match.score, match.name, match.path))[:limit]
