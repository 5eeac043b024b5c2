"""Measuring one description, with the inputs and the output of skill-creator's run_eval.py."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import one_skill
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.evals import documents, evalsets, keys, shapes
from skillgate.evals.cases import Case
from skillgate.evals.prompts import prompt_of, query_of, workspace_name_of
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings
from skillgate.gate.staging import Cases, Staging
from skillgate.judge import survey
from skillgate.judge.result import Tally, figures
from skillgate.judge.rule import judge
from skillgate.judge.task import Purpose, Task
from skillgate.lint import rules
from skillgate.lint.findings import ERROR
from skillgate.measure.cost import Estimate
from skillgate.measure.obstacle import Obstacle
from skillgate.measure.rates import Need
from skillgate.measure.source import Source
from skillgate.repo.snapshot import Folder, read_disk
from skillgate.reports.limits import with_the_mend
from skillgate.reports.remarks import of_left_out
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry, Skill
from skillgate.triggers.ranking import Ranking

Row = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    catalog: Catalog
    skill: Skill
    entry: Entry
    cases: tuple[Case, ...]
    warnings: tuple[str, ...]

    @cached_property
    def by_prompt(self) -> Cases:
        return for_a_model(map(MergedCase, self.cases), self.catalog.settings)

    @cached_property
    def listings(self) -> Listings:
        group = Group(self.catalog.groups.of(self.skill.folder)[0], self.catalog)
        return Listings(group, most_probes=self.catalog.settings.probes)

    @cached_property
    def siblings(self) -> Sequence[str]:
        """The same for every description that is tried."""
        return self.listings.siblings(self.entry, self.by_prompt)

    def staging(self, entry: Entry) -> Staging:
        return Staging(self.listings, entry, as_before=False)

    def task(self, purpose: Purpose, *, before: Entry | None = None, schedule: survey.Schedule) -> Task:
        group = self.listings.group.path
        return Task(name=self.entry.name, group=group, purpose=purpose, before=before, schedule=schedule)


def load(skill_path: str, eval_set: str | None, description: str | None, runner: str | None) -> Subject:
    catalog, folder = one_skill(skill_path)
    catalog = catalog.for_runner(catalog.settings.with_flags(runner=runner).for_one_model())
    skill = catalog.skill(folder)
    if eval_set:
        content = read_disk(eval_set, documents.MOST_BYTES + 1)
        meaning = keys.name_meaning(os.path.basename(eval_set), catalog.is_skill_name)
        label = meaning.should_trigger if meaning and not meaning.is_bare else None
        beside, name = os.path.split(os.path.abspath(eval_set))
        file = shapes.read(
            name, content, required=True, is_skill_name=catalog.is_skill_name, label=label, snapshot=Folder(beside)
        )
        file.path = eval_set
        # The user says whose set it is, whatever name stands at its top.
        file.skill = None
        own_cases = evalsets.cases_for(file, skill.names, "given", catalog.is_skill_name)
        evals = evalsets.combine([(file, own_cases)])
    else:
        evals = catalog.eval_set(folder)
    entry = skill.entry
    findings = rules.of_eval_set(evals)
    fatal = [found for found in findings if found.severity == ERROR]
    if description is not None:
        entry = (entry or Entry(skill.name, ""))._replace(description=" ".join(description.split()))
    else:
        own = [found for found in rules.of_frontmatter(skill) if found.severity == ERROR]
        findings += own
        fatal += [] if entry else own
    lines = [f"{found.path}:{found.line}: {found.message}" for found in fatal or findings]
    if skill.dropped:
        lines.append(f"{catalog.settings.loader.title} does not list {skill.file}: {skill.dropped}.")
    if fatal:
        raise SkillgateError(lines[0])
    if not entry or not entry.description:
        raise SkillgateError("the description is empty")
    if not evals.cases:
        raise SkillgateError(
            f"no case for {skill.name} in {eval_set}" if eval_set else f"{skill.name} has no eval set. Pass --eval-set."
        )
    settings = catalog.settings
    if settings.runner != MATCHER:
        left_out = left_out_of(evals, settings)
        lines += of_left_out([left_out], settings.runner)
        if left_out.leaves_too_few:
            raise Unmeasured(f"{lines[-1]} No positive case is left.")
    return Subject(catalog, skill, entry, evals.cases, tuple(lines))


def passes(tally: Tally, should_trigger: bool, threshold: float) -> bool:
    return (tally.rate >= threshold and tally.hits > 0) == should_trigger


def row(prompt: str, should_trigger: bool, tally: Tally | None, threshold: float) -> Row:
    result: Row = {"query": query_of(prompt), "should_trigger": should_trigger}
    if workspace := workspace_name_of(prompt):
        result["workspace"] = workspace
    if not tally:
        return {**result, "trigger_rate": None, "triggers": 0, "runs": 0, "pass": None}
    has_passed = passes(tally, should_trigger, threshold)
    return {**result, "trigger_rate": tally.rate, "triggers": tally.hits, "runs": tally.runs, "pass": has_passed}


def prompt_in(item: Row) -> str:
    return prompt_of(item["query"], item.get("workspace", ""))


def has_true_positive(rows: list[Row]) -> bool:
    return any(item["should_trigger"] and item["pass"] for item in rows)


def _tasks(subject: Subject, entry: Entry, schedule: survey.Schedule) -> dict[str, Task]:
    """Each case is a task of its own, so that one with no answer leaves the others their figures."""
    staging, blank = subject.staging(entry), subject.task(Purpose.SURVEY, schedule=schedule)
    return {
        prompt: staging.measurable(blank, {prompt: item}, with_probes=False, siblings=subject.siblings)
        for prompt, item in subject.by_prompt.items()
    }


def need(
    subject: Subject, entry: Entry, source: Source, schedule: survey.Schedule, beside: Sequence[Task] = ()
) -> Need:
    """What `measure` would take, apart from the runs that it shares with those tasks."""
    theirs = foresee(beside, source).need
    both = foresee([*beside, *_tasks(subject, entry, schedule).values()], source).need
    return both._replace(runs=both.runs - theirs.runs, expected_runs=both.expected_runs - theirs.expected_runs)


def estimate(subject: Subject, source: Source, *, runs: int) -> Estimate:
    if source.harness.settings.runner == MATCHER:
        return Estimate()
    return source.estimate(need(subject, subject.entry, source, survey.fixed(runs)))


def measure(
    subject: Subject, entry: Entry, source: Source, *, schedule: survey.Schedule, threshold: float
) -> tuple[list[Row], Obstacle | None]:
    tasks = _tasks(subject, entry, schedule)
    judgements = judge(list(tasks.values()), collect(list(tasks.values()), source))
    rows = []
    for prompt, task in tasks.items():
        cases = judgements[task].cases
        tally = cases[0].candidate if cases else None
        rows.append(row(prompt, subject.by_prompt[prompt].case.should_trigger, tally, threshold))
    return rows, next(filter(None, (judgement.obstacle for judgement in judgements.values())), None)


def _match(subject: Subject, threshold: float) -> list[Row]:
    catalog, skill = subject.catalog, subject.skill
    ranking = Ranking(catalog.siblings(skill.folder, subject.listings.group.path), catalog.settings)
    rows = []
    for case in subject.cases:
        is_hit = skill.name in ranking.chosen(skill, case)
        rows.append(row(case.prompt, case.should_trigger, Tally(int(is_hit), 1), threshold))
    return rows


def evaluate(subject: Subject, source: Source, *, runs: int, threshold: float) -> tuple[dict[str, Any], int]:
    """The report and the exit code. Its runs are always new: asking again is how one sees the noise."""
    if source.harness.settings.runner == MATCHER:
        rows, obstacle = _match(subject, threshold), None
    else:
        rows, obstacle = measure(subject, subject.entry, source, schedule=survey.fixed(runs), threshold=threshold)
    for item in rows:
        item["inconclusive"] = source.inconclusive[prompt_in(item)]
    summary = _summary(rows, is_whole=not obstacle)
    report = {"skill_name": subject.entry.name, "description": subject.entry.description}
    report_with_rows = {**report, "results": rows, "summary": summary}
    if obstacle:
        return {**report_with_rows, "error": with_the_mend(obstacle, source.harness.settings)}, UNMEASURED
    if not has_true_positive(rows):
        return {**report_with_rows, "error": "no positive case triggers the skill"}, FAILED
    return {**report_with_rows, "error": None}, PASSED


def _summary(rows: list[Row], *, is_whole: bool) -> dict[str, Any]:
    scores = figures([(item["should_trigger"], item["trigger_rate"]) for item in rows]) if is_whole else None
    verdicts = [item["pass"] for item in rows]
    return {
        "total": len(rows),
        "passed": verdicts.count(True),
        "failed": verdicts.count(False),
        "inconclusive": verdicts.count(None),
        "inconclusive_runs": sum(item["inconclusive"] for item in rows),
        "recall": scores.recall if scores else None,
        "precision": scores.precision if scores else None,
    }
