"""The `triggers` runner: a case is a hit when the matcher returns the skill. It needs no model."""

from collections.abc import Iterable

from skillgate.errors import SkillgateError
from skillgate.evals.cases import Case
from skillgate.settings import Settings
from skillgate.skills.skill import Skill
from skillgate.triggers.matcher import Matcher, TriggerMatch, best

# Globs and files are each bounded, but their product is not. This many take about a second.
MOST_TRIES = 250_000


class Ranking:
    """The siblings are matched once a case, and each version of the skill is then ranked among them."""

    def __init__(self, siblings: Iterable[Skill], settings: Settings) -> None:
        self._settings = settings
        self.limit = settings.limit
        self._siblings = Matcher(siblings, settings)
        self._matches: dict[tuple[Matcher, Case], list[TriggerMatch]] = {}
        self._tries = 0
        # By the `id` of a version, as a skill cannot be hashed. Its matcher keeps it alive.
        self._matchers: dict[int, Matcher] = {}

    def own(self, skill: Skill | None, case: Case) -> list[TriggerMatch]:
        """The skill's match, if it would have one with no siblings."""
        if skill is None:
            return []
        if id(skill) not in self._matchers:
            self._matchers[id(skill)] = Matcher([skill], self._settings)
        return self._detect(self._matchers[id(skill)], case, skill)

    def chosen(self, skill: Skill | None, case: Case) -> tuple[str, ...]:
        matches = self._detect(self._siblings, case, skill) + self.own(skill, case)
        return tuple(match.name for match in best(matches, self.limit))

    def is_hit(self, skill: Skill, case: Case, alternatives: Iterable[str]) -> bool:
        """Whether the skill is chosen, or one of those that may stand in for it."""
        return not {skill.name, *alternatives}.isdisjoint(self.chosen(skill, case))

    def _detect(self, matcher: Matcher, case: Case, skill: Skill | None) -> list[TriggerMatch]:
        if (matcher, case) not in self._matches:
            self._tries += matcher.tries(case.files)
            if self._tries > MOST_TRIES:
                whose = f"{skill.file} and its siblings" if skill else "a group"
                raise SkillgateError(
                    f"the globs of {whose} would be tried on the cases' files over {MOST_TRIES:,} times. "
                    "Write fewer globs, or give the cases fewer files."
                )
            self._matches[matcher, case] = matcher.detect(case.files, case.query)
        return self._matches[matcher, case]
