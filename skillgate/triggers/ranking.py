"""The `triggers` runner: a case is a hit when the matcher returns the skill. It needs no model."""

from collections.abc import Iterable

from skillgate.evals.cases import Case
from skillgate.settings import Settings
from skillgate.skills.skill import Skill
from skillgate.triggers.matcher import Match, Matcher, best


class Ranking:
    """The siblings are matched once a case, and each version of the skill is then ranked among them."""

    def __init__(self, siblings: Iterable[Skill], settings: Settings) -> None:
        self._settings = settings
        self.limit = settings.limit
        self._siblings = Matcher(siblings, settings)
        self._sibling_matches: dict[Case, list[Match]] = {}
        # By the `id` of a version, as a skill cannot be hashed. Its matcher keeps it alive.
        self._matchers: dict[int, Matcher] = {}

    def own(self, skill: Skill | None, case: Case) -> list[Match]:
        """The skill's match, if it would have one with no siblings."""
        if skill is None:
            return []
        if id(skill) not in self._matchers:
            self._matchers[id(skill)] = Matcher([skill], self._settings)
        return self._matchers[id(skill)].detect(case.files, case.query)

    def chosen(self, skill: Skill | None, case: Case) -> tuple[str, ...]:
        if case not in self._sibling_matches:
            self._sibling_matches[case] = self._siblings.detect(case.files, case.query)
        matches = self._sibling_matches[case] + self.own(skill, case)
        return tuple(match.name for match in best(matches, self.limit))
