"""`eval`: how one description does on each of a skill's cases, as skill-creator's run_eval.py scores and prints it.

`tune` loads the same `Subject`, and scores each of its proposals in the same way.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import one_skill
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.evals import documents, evalsets, keys, shapes
from skillgate.evals.cases import Case
from skillgate.evals.evalsets import EvalSet
from skillgate.evals.prompts import query_of, split_prompt, with_history
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Cases, Listings, own_cases, trial_of
from skillgate.judge.question import Purpose, Question
from skillgate.judge.result import Tally, figures
from skillgate.judge.survey import Schedule, fixed
from skillgate.judge.verdict import NO_MATCHES, Matches, judge
from skillgate.lint import rules
from skillgate.lint.checks import ERROR, Finding
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Obstacle
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.repo.snapshot import Folder, read_disk
from skillgate.reports.limits import with_the_mend
from skillgate.reports.notes import of_left_out
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry, Skill
from skillgate.triggers.ranking import Ranking

_OUTCOMES = {True: "pass", False: "FAIL", None: "inconclusive"}


class Score(NamedTuple):
    """How a description did on one case."""

    prompt: str
    should_trigger: bool
    # The hit rate at which the case counts as triggered.
    threshold: float
    # It has no runs if they stayed inconclusive.
    tally: Tally

    @property
    def passes(self) -> bool | None:
        if not self.tally.runs:
            return None
        is_triggered = self.tally.hits > 0 and self.tally.rate >= self.threshold
        return is_triggered == self.should_trigger

    def line(self) -> str:
        label = "positive" if self.should_trigger else "negative"
        return f"  {_OUTCOMES[self.passes]}  {self.tally}  {label}: {with_history(self.prompt)}"

    def data(self) -> dict[str, Any]:
        return {
            "query": query_of(self.prompt),
            "should_trigger": self.should_trigger,
            **split_prompt(self.prompt).names,
            "trigger_rate": self.tally.rate if self.tally.runs else None,
            "triggers": self.tally.hits,
            "runs": self.tally.runs,
            "pass": self.passes,
        }


def has_true_positive(scores: Iterable[Score]) -> bool:
    return any(score.should_trigger and score.passes for score in scores)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One skill, the description to measure, and the cases to measure it on."""

    catalog: Catalog
    skill: Skill
    # The skill's own, or with the description that the user gave.
    entry: Entry
    cases: tuple[Case, ...]
    warnings: tuple[str, ...]
    # Those that the gate lists with it, where that is known.
    siblings_in_the_gate: Sequence[str] = ()

    @cached_property
    def by_prompt(self) -> Cases:
        """The cases that a model can be given."""
        return for_a_model(map(MergedCase, self.cases), self.catalog.settings)

    @cached_property
    def listings(self) -> Listings:
        """Those of its first group, if it has several."""
        group = Group(self.catalog.groups.of(self.skill.folder)[0], self.catalog)
        return Listings(group, most_probes=self.catalog.settings.probes)

    @cached_property
    def _siblings(self) -> Sequence[str]:
        """The same for every description that is tried."""
        return self.siblings_in_the_gate or self.listings.siblings(self.entry, self.by_prompt)

    def score(
        self, entry: Entry, source: Source, schedule: Schedule, threshold: float, dead: Collection[str] = ()
    ) -> tuple[list[Score], Obstacle | None]:
        """Runs each case with this entry. It also gives the first obstacle that left a case without runs.

        `dead` are the prompts that never had a good run.
        """
        questions = self._questions(entry, schedule, dead)
        answers = judge(questions, collect(questions, source))
        scores = []
        obstacle = None
        for (prompt, item), question in zip(self.by_prompt.items(), questions, strict=True):
            answer = answers[question]
            tally = answer.cases[0].candidate if answer.cases else None
            scores.append(Score(prompt, item.case.should_trigger, threshold, tally or Tally(0, 0)))
            obstacle = obstacle or answer.obstacle
        return scores, obstacle

    def need(self, entry: Entry, source: Source, schedule: Schedule, beside: Matches = NO_MATCHES) -> Need:
        """The runs that `score` would take, apart from those that the questions `beside` it take anyway."""
        theirs = foresee(list(beside), source, beside).need
        both = foresee([*beside, *self._questions(entry, schedule)], source, beside).need
        return both._replace(runs=both.runs - theirs.runs, expected_runs=both.expected_runs - theirs.expected_runs)

    def _questions(self, entry: Entry, schedule: Schedule, dead: Collection[str] = ()) -> list[Question]:
        """One for each case, so that a case with no answer leaves the others their figures."""

        def if_it_revives(hits: Sequence[bool], should_trigger: bool) -> int:
            """More runs tell bad luck from a failure, and of a dead case that is known."""
            first = schedule((), should_trigger)
            return schedule(hits, should_trigger) if should_trigger in hits[:first] else first

        return [
            Question(
                entry=entry,
                group=self.listings.group.path,
                purpose=Purpose.SURVEY,
                cases=(case,),
                schedule=if_it_revives if case.prompt in dead else schedule,
                stage=partial(trial_of, listings=self.listings, siblings=self._siblings),
            )
            for case in own_cases(entry, self.by_prompt)
        ]

    def score_by_matcher(self, threshold: float) -> list[Score]:
        group = self.listings.group
        ranking = Ranking(self.catalog.siblings(self.skill.folder, group.path), self.catalog.settings)
        scores = []
        for case in self.cases:
            allowed = group.alternatives(self.skill.name, case.prompt) if case.should_trigger else ()
            is_hit = ranking.is_hit(self.skill, case, allowed)
            scores.append(Score(case.prompt, case.should_trigger, threshold, Tally(hits=int(is_hit), runs=1)))
        return scores


def load(path: str, *, eval_file: str | None, description: str | None, runner: str | None) -> Subject:
    """Reads the skill, and raises if there is nothing to measure. `eval_file` and `description` replace its own."""
    catalog, folder = one_skill(path)
    catalog = catalog.for_runner(catalog.settings.with_flags(runner=runner).for_one_model())
    settings = catalog.settings
    skill = catalog.skill(folder)
    evals = _given_eval_set(eval_file, skill, catalog) if eval_file else catalog.eval_set(folder)

    warnings = []
    for finding in rules.of_eval_set(evals):
        if finding.severity == ERROR:
            raise SkillgateError(_with_place(finding))
        warnings.append(_with_place(finding))

    entry = skill.entry or Entry(skill.name, "")
    if description is None:
        # These errors are only warnings here, as long as an agent finds a description.
        errors = [_with_place(finding) for finding in rules.of_frontmatter(skill) if finding.severity == ERROR]
        if errors and not skill.entry:
            raise SkillgateError(errors[0])
        warnings += errors
    else:
        entry = entry._replace(description=" ".join(description.split()))
    if not entry.description:
        raise SkillgateError("the description is empty")

    if not evals.cases and eval_file:
        raise SkillgateError(f"no case for {skill.name} in {eval_file}")
    if not evals.cases:
        raise SkillgateError(f"{skill.name} has no eval set. Pass --eval-set.")
    if skill.dropped:
        warnings.append(f"{settings.loader.title} does not list {skill.file}: {skill.dropped}.")
    if settings.runner != MATCHER:
        left_out = left_out_of(evals, settings)
        warnings += of_left_out([left_out], settings.runner)
        if left_out.leaves_too_few:
            raise Unmeasured(f"{warnings[-1]} No positive case is left.")
    catalog = catalog.with_eval_sets({folder: evals})
    return Subject(catalog=catalog, skill=skill, entry=entry, cases=evals.cases, warnings=tuple(warnings))


def _given_eval_set(path: str, skill: Skill, catalog: Catalog) -> EvalSet:
    folder, name = os.path.split(os.path.abspath(path))
    # A name such as `should-trigger.json` labels the queries in the file.
    meaning = keys.name_meaning(name, catalog.is_skill_name)
    file = shapes.read(
        name,
        read_disk(path, documents.MOST_BYTES + 1),
        required=True,
        is_skill_name=catalog.is_skill_name,
        keys=catalog.finder.keys,
        label=meaning.should_trigger if meaning and not meaning.is_bare else None,
        snapshot=Folder(folder),
    )
    file.path = path
    # The user says whose set it is, whatever name stands at its top.
    file.skill = None
    rows = evalsets.rows_for(file, skill.names, "given", catalog.is_skill_name)
    return evalsets.combine([(file, [row.case for row in rows])])


def _with_place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}: {finding.message}"


class Evaluation(NamedTuple):
    entry: Entry
    scores: Sequence[Score]
    # By prompt: how many of its runs gave no answer.
    inconclusive: Mapping[str, int]
    exit_code: int
    error: str | None

    def data(self) -> dict[str, Any]:
        outcomes = [score.passes for score in self.scores]
        found = None
        # Figures of only some of the cases would mislead.
        if self.exit_code != UNMEASURED:
            found = figures([(score.should_trigger, score.tally.rate) for score in self.scores])
        return {
            "skill_name": self.entry.name,
            "description": self.entry.description,
            "results": [{**score.data(), "inconclusive": self.inconclusive[score.prompt]} for score in self.scores],
            "summary": {
                "total": len(outcomes),
                "passed": outcomes.count(True),
                "failed": outcomes.count(False),
                "inconclusive": outcomes.count(None),
                "inconclusive_runs": sum(self.inconclusive[score.prompt] for score in self.scores),
                "recall": found.recall if found else None,
                "precision": found.precision if found else None,
            },
            "error": self.error,
        }


def evaluate(subject: Subject, source: Source, *, runs: int, threshold: float) -> Evaluation:
    settings = source.harness.settings
    if settings.runner == MATCHER:
        scores, obstacle = subject.score_by_matcher(threshold), None
    else:
        scores, obstacle = subject.score(subject.entry, source, fixed(runs), threshold)

    if obstacle:
        exit_code, error = UNMEASURED, with_the_mend(obstacle, settings)
    elif not has_true_positive(scores):
        exit_code, error = FAILED, "no positive case triggers the skill"
    else:
        exit_code, error = PASSED, None
    return Evaluation(subject.entry, scores, source.inconclusive, exit_code, error)


def estimate(subject: Subject, source: Source, *, runs: int) -> Estimate:
    if source.harness.settings.runner == MATCHER:
        return Estimate()
    return source.estimate(subject.need(subject.entry, source, fixed(runs)))
