"""What `eval` and `tune` work on: one skill, the description to measure, and the cases to measure it on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import one_skill
from skillgate.changes.cases import MergedCase, for_a_model, left_out_of
from skillgate.changes.group import Group
from skillgate.errors import SkillgateError, Unmeasured
from skillgate.evals import documents, evalsets, keys, shapes
from skillgate.evals.cases import Case
from skillgate.evals.evalsets import EvalSet
from skillgate.gate.listings import Listings
from skillgate.gate.trials import Cases, own_cases, stage
from skillgate.judge.question import Purpose, Question
from skillgate.judge.survey import Schedule
from skillgate.lint import rules
from skillgate.lint.findings import ERROR, Finding
from skillgate.repo.snapshot import Folder, read_disk
from skillgate.reports.skill_notes import of_left_out
from skillgate.runners import MATCHER
from skillgate.settings import Settings
from skillgate.skills.skill import Entry, Skill


@dataclass(frozen=True, kw_only=True)
class Subject:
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
    def siblings(self) -> Sequence[str]:
        """The same for every description that is tried."""
        return self.siblings_in_the_gate or self.listings.siblings(self.entry, self.by_prompt)

    def survey(self, entry: Entry, cases: Cases, schedule: Schedule) -> Question:
        return Question(
            entry=entry,
            group=self.listings.group.path,
            purpose=Purpose.SURVEY,
            cases=own_cases(entry, cases),
            schedule=schedule,
            stage=partial(stage, listings=self.listings, siblings=self.siblings),
        )

    def edit(self, entry: Entry) -> Question:
        """From the description that it started with to this one."""
        return Question(
            entry=entry,
            group=self.listings.group.path,
            purpose=Purpose.EDIT,
            before=self.entry,
            cases=own_cases(entry, self.by_prompt),
            stage=partial(stage, listings=self.listings, with_probes=True),
        )


def load(path: str, *, eval_file: str | None, description: str | None, runner: str | None) -> Subject:
    """`eval_file` and `description` stand in for the skill's own. It raises if there is nothing to measure."""
    catalog, folder = one_skill(path)
    catalog = catalog.for_runner(catalog.settings.with_flags(runner=runner).for_one_model())
    skill = catalog.skill(folder)
    evals = _eval_set(catalog, skill, eval_file)

    warnings = list(_lint_eval_set(evals))
    if description is None:
        warnings += _lint_frontmatter(skill)
    entry = _entry(skill, description)
    if not evals.cases and eval_file:
        raise SkillgateError(f"no case for {skill.name} in {eval_file}")
    if not evals.cases:
        raise SkillgateError(f"{skill.name} has no eval set. Pass --eval-set.")
    if skill.dropped:
        warnings.append(f"{catalog.settings.loader.title} does not list {skill.file}: {skill.dropped}.")
    warnings += _cases_left_out(evals, catalog.settings)
    catalog = catalog.with_eval_sets({folder: evals})
    return Subject(catalog=catalog, skill=skill, entry=entry, cases=evals.cases, warnings=tuple(warnings))


def _eval_set(catalog: Catalog, skill: Skill, eval_file: str | None) -> EvalSet:
    if not eval_file:
        return catalog.eval_set(skill.folder)
    folder, name = os.path.split(os.path.abspath(eval_file))
    file = shapes.read(
        name,
        read_disk(eval_file, documents.MOST_BYTES + 1),
        required=True,
        is_skill_name=catalog.is_skill_name,
        keys=catalog.finder.keys,
        label=_label_in_file_name(name, catalog),
        snapshot=Folder(folder),
    )
    file.path = eval_file
    # The user says whose set it is, whatever name stands at its top.
    file.skill = None
    rows = evalsets.rows_for(file, skill.names, "given", catalog.is_skill_name)
    return evalsets.combine([(file, [row.case for row in rows])])


def _label_in_file_name(name: str, catalog: Catalog) -> bool | None:
    """A name such as `should-trigger.json` labels the queries in the file."""
    meaning = keys.name_meaning(name, catalog.is_skill_name)
    if not meaning or meaning.is_bare:
        return None
    return meaning.should_trigger


def _lint_eval_set(evals: EvalSet) -> Iterator[str]:
    """Its warnings. An error is raised."""
    findings = rules.of_eval_set(evals)
    if errors := _errors(findings):
        raise SkillgateError(errors[0])
    return map(_with_place, findings)


def _lint_frontmatter(skill: Skill) -> list[str]:
    """Its errors are only warnings here, as long as an agent finds a description."""
    errors = _errors(rules.of_frontmatter(skill))
    if errors and not skill.entry:
        raise SkillgateError(errors[0])
    return errors


def _errors(findings: Iterable[Finding]) -> list[str]:
    return [_with_place(finding) for finding in findings if finding.severity == ERROR]


def _with_place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}: {finding.message}"


def _entry(skill: Skill, description: str | None) -> Entry:
    entry = skill.entry or Entry(skill.name, "")
    if description is not None:
        entry = entry._replace(description=" ".join(description.split()))
    if not entry.description:
        raise SkillgateError("the description is empty")
    return entry


def _cases_left_out(evals: EvalSet, settings: Settings) -> list[str]:
    """Warnings of the cases that the runner cannot be given. It raises if no positive case is left."""
    if settings.runner == MATCHER:
        return []
    left_out = left_out_of(evals, settings)
    warnings = list(of_left_out([left_out], settings.runner))
    if left_out.leaves_too_few:
        raise Unmeasured(f"{warnings[-1]} No positive case is left.")
    return warnings
