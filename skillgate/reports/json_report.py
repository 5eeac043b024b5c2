"""The report for programs. Its keys are a public contract; docs/commands.md lists them."""

import json
from typing import Any

from skillgate.judge.result import CaseResult
from skillgate.lint.findings import Finding
from skillgate.measure.cost import Amount
from skillgate.reports import costs
from skillgate.reports.result import Part, Result, SkillResult

VERSION = 1


def dump(value: object) -> str:
    # ASCII alone, so that it survives any console. A runner's "##[" marker is escaped the same way.
    return json.dumps(value, indent=2).replace("##[", "#\\u0023[") + "\n"


def render(result: Result) -> str:
    report: dict[str, Any] = {"version": VERSION, "exit_code": result.exit_code}
    report["findings"] = list(map(of_finding, result.findings))
    if result.skills is not None:
        report |= costs.data(result.spent or Amount())
        report["skills"] = list(map(_skill, result.skills))
        report["notes"] = [note._asdict() for note in result.every_note]
    if result.estimate:
        report["estimate"] = costs.estimate_data(result.estimate)
    return dump(report)


def of_finding(found: Finding) -> dict[str, Any]:
    return {key: getattr(found, key) for key in ("path", "line", "column", "rule", "severity", "message")}


def _skill(skill: SkillResult) -> dict[str, Any]:
    triggers = skill.triggers
    return {
        **{key: getattr(skill, key) for key in ("name", "path", "runner", "verdict", "reason", "source", "model")},
        **_part(skill.measured),
        "triggers": triggers and {"verdict": triggers.verdict, "reason": triggers.reason, **_part(triggers)},
        "wording": skill.wording and dict(zip(("baseline", "candidate"), skill.wording, strict=True)),
        "drafted": skill.is_drafted,
        "coverage_drop": skill.coverage_drop,
        "notes": [note._asdict() for note in skill.every_note],
    }


def _part(part: Part | None) -> dict[str, Any]:
    baseline, candidate = (part.baseline, part.candidate) if part else (None, None)
    cases = part.cases if part else ()
    return {
        "baseline": baseline and baseline._asdict(),
        "candidate": candidate and candidate._asdict(),
        "cases": [_case(case) for case in cases if not case.owner],
        "probes": [{**_case(case), "owner": case.owner} for case in cases if case.owner],
    }


def _case(case: CaseResult) -> dict[str, Any]:
    return {
        "query": case.query,
        "should_trigger": case.should_trigger,
        **({"files": case.files} if case.files else {}),
        **({"workspace": case.workspace} if case.workspace else {}),
        "taken_by": case.taken_by,
        "baseline": case.baseline and case.baseline._asdict(),
        "candidate": case.candidate and case.candidate._asdict(),
        "status": case.status or None,
        "edit": case.edit or None,
        "accepted": case.accepted or None,
    }
