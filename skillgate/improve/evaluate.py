"""Measuring one description, with the inputs and the output of skill-creator's run_eval.py."""

from dataclasses import dataclass
from typing import Any

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import one_skill
from skillgate.errors import FAILED, PASSED, UNMEASURED, SkillgateError, Unmeasured
from skillgate.evals import evalsets, shapes
from skillgate.evals.cases import Case
from skillgate.gate import fixed
from skillgate.gate.result import figures
from skillgate.lint import rules
from skillgate.lint.findings import ERROR
from skillgate.measure import neighbours, sampling
from skillgate.measure.measurement import Measurement, Question, Tally
from skillgate.measure.sampler import Incomplete, Job, Sampler
from skillgate.repo.snapshot import read_disk
from skillgate.skills.skill import Entry, Skill
from skillgate.triggers.ranking import Ranking


@dataclass(frozen=True)
class Subject:
    catalog: Catalog
    skill: Skill
    entry: Entry
    cases: tuple[Case, ...]
    warnings: tuple[str, ...]

    @property
    def siblings(self) -> list[Skill]:
        return [self.catalog.skill(folder) for folder in self.catalog.siblings(self.skill.folder)]

    @property
    def questions(self) -> dict[Question, bool]:
        return fixed.questions(fixed.as_they_are(self.cases))

    def staged(self, first: tuple[str, ...] = ()) -> tuple[Entry, ...]:
        entries = [skill.listed for skill in self.siblings if skill.listed]
        return neighbours.staged(entries, [case.query for case in self.cases], first=first)


def load(skill_path: str, eval_set: str | None, description: str | None) -> Subject:
    catalog, folder = one_skill(skill_path)
    skill = catalog.skill(folder)
    if eval_set:
        file = shapes.read(eval_set, read_disk(eval_set, shapes.MOST_BYTES + 1), required=True)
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
    if fatal:
        raise SkillgateError(lines[0])
    if not entry or not entry.description:
        raise SkillgateError("the description is empty")
    if not evals.cases:
        raise SkillgateError(
            f"no case for {skill.name} in {eval_set}" if eval_set else f"{skill.name} has no eval set. Pass --eval-set."
        )
    return Subject(catalog, skill, entry, evals.cases, tuple(lines))


def passes(tally: Tally, should_trigger: bool, threshold: float) -> bool:
    return (tally.rate >= threshold and tally.hits > 0) == should_trigger


def row(query: str, should_trigger: bool, tally: Tally | None, threshold: float) -> dict[str, Any]:
    return {
        "query": query,
        "should_trigger": should_trigger,
        "trigger_rate": tally.rate if tally else None,
        "triggers": tally.hits if tally else 0,
        "runs": tally.runs if tally else 0,
        "pass": passes(tally, should_trigger, threshold) if tally else None,
    }


def has_true_positive(rows: list[dict[str, Any]]) -> bool:
    return any(item["should_trigger"] and item["pass"] for item in rows)


def evaluate(subject: Subject, sampler: Sampler, *, runs: int, threshold: float) -> tuple[dict[str, Any], int]:
    """The report and the exit code. Its runs are always new: asking again is how one sees the noise."""
    problem = None
    if sampler.harness.settings.runner == "triggers":
        ranking = Ranking(subject.siblings, subject.catalog.settings)
        hits = ((case, subject.skill.name in ranking.chosen(subject.skill, case)) for case in subject.cases)
        rows = [row(case.query, case.should_trigger, Tally(int(hit), 1), threshold) for case, hit in hits]
    else:
        plan = sampling.fixed(runs)
        measurement, problem = _measure(
            Job(subject.entry, subject.staged(), subject.questions, (), plan, False), sampler
        )
        tallies = (
            (q, label, measurement and measurement.tally(q, label, plan)) for q, label in subject.questions.items()
        )
        rows = [row(question.query, label, tally or None, threshold) for question, label, tally in tallies]
    for item in rows:
        item["inconclusive"] = sampler.inconclusive[Question(item["query"])]
    scores = None if problem else figures([(item["should_trigger"], item["trigger_rate"]) for item in rows])
    verdicts = [item["pass"] for item in rows]
    summary = {
        "total": len(rows),
        "passed": verdicts.count(True),
        "failed": verdicts.count(False),
        "inconclusive": verdicts.count(None),
        "inconclusive_runs": sampler.inconclusive.total(),
        "recall": scores.recall if scores else None,
        "precision": scores.precision if scores else None,
    }
    code = UNMEASURED if problem else PASSED if has_true_positive(rows) else FAILED
    error = problem or ("no positive case triggers the skill" if code else None)
    report = {"skill_name": subject.entry.name, "description": subject.entry.description, "results": rows}
    return {**report, "summary": summary, "error": error}, code


def _measure(job: Job, sampler: Sampler) -> tuple[Measurement | None, str | None]:
    try:
        sampler.announce(sampler.least_runs(job))
        return sampler.measure(job), None
    except Incomplete as error:
        return error.measurement, str(error)
    except Unmeasured as error:
        return None, str(error)
