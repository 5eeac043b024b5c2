"""The `triggers` runner: a case is a hit when the matcher returns the skill. It is exact and free."""

from collections.abc import Iterable

from skillgate.evals.cases import Case
from skillgate.settings import Settings
from skillgate.skills.skill import Skill
from skillgate.triggers.matcher import Match, Matcher


class Ranking:
    """The siblings are matched once a case, and each version of the skill is then ranked among them."""

    def __init__(self, siblings: Iterable[Skill], settings: Settings) -> None:
        self._settings = settings
        self.limit = settings.limit
        self._siblings = Matcher(siblings, settings)
        self._found: dict[Case, list[Match]] = {}
        self._alone: dict[int, Matcher] = {}

    def own(self, skill: Skill | None, case: Case) -> list[Match]:
        if skill is None:
            return []
        if id(skill) not in self._alone:
            self._alone[id(skill)] = Matcher([skill], self._settings)
        return self._alone[id(skill)].detect(case.files, case.query)

    def chosen(self, skill: Skill | None, case: Case) -> tuple[str, ...]:
        if case not in self._found:
            self._found[case] = self._siblings.detect(case.files, case.query)
        ranked = sorted(self._found[case] + self.own(skill, case), key=lambda match: match.rank)
        return tuple(match.name for match in ranked[: self.limit])
