"""The report for programs. Its keys are a public contract; docs/reports.md lists them."""

import json
from typing import Any

from skillgate.evals.prompts import split_prompt
from skillgate.judge.result import CaseResult, Figures, Tally
from skillgate.lint.checks import Finding
from skillgate.measure.cost import Amount
from skillgate.reports import costs
from skillgate.reports.result import Note, Part, Result, SkillResult

VERSION = 1


def dump(value: object) -> str:
    # ASCII alone, so that it survives any console. A runner's "##[" marker is escaped the same way.
    return json.dumps(value, indent=2).replace("##[", "#\\u0023[") + "\n"


def render(result: Result) -> str:
    report: dict[str, Any] = {
        "version": VERSION,
        "exit_code": result.exit_code,
        "findings": list(map(of_finding, result.findings)),
    }
    if result.skills is not None:
        report |= costs.data(result.spent or Amount())
        report["skills"] = list(map(_skill, result.skills))
        report["notes"] = list(map(of_note, result.every_note))
    if result.estimate:
        report["estimate"] = costs.estimate_data(result.estimate)
    return dump(report)


def of_finding(finding: Finding) -> dict[str, Any]:
    return {
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
    }


def of_note(note: Note) -> dict[str, str]:
    return {"text": note.text, "command": note.command}


def _skill(skill: SkillResult) -> dict[str, Any]:
    triggers, wording = skill.triggers, skill.wording
    return {
        "name": skill.name,
        "path": skill.path,
        "runner": skill.runner,
        "verdict": skill.verdict,
        "reason": skill.reason,
        "source": skill.source,
        "model": skill.model,
        **_part(skill.measured),
        "triggers": {"verdict": triggers.verdict, "reason": triggers.reason, **_part(triggers)} if triggers else None,
        "wording": {"baseline": wording[0], "candidate": wording[1]} if wording else None,
        "drafted": skill.is_drafted,
        "coverage_drop": skill.coverage_drop,
        "notes": list(map(of_note, skill.every_note)),
    }


def _part(part: Part | None) -> dict[str, Any]:
    if not part:
        return {"baseline": None, "candidate": None, "cases": [], "probes": []}
    return {
        "baseline": _side(part.baseline),
        "candidate": _side(part.candidate),
        "cases": [_case(case) for case in part.cases if not case.owner],
        "probes": [_case(case) for case in part.cases if case.owner],
    }


def _case(case: CaseResult) -> dict[str, Any]:
    data: dict[str, Any] = {"query": case.query, "should_trigger": case.should_trigger}
    if case.files:
        data["files"] = case.files
    data |= split_prompt(case.prompt).names
    data |= {
        "taken_by": case.taken_by,
        "baseline": _side(case.baseline),
        "candidate": _side(case.candidate),
        "status": case.status or None,
        "edit": case.edit or None,
        "accepted": case.accepted or None,
    }
    if case.owner:
        data["owner"] = case.owner
    return data


def _side(measured: Figures | Tally | None) -> dict[str, Any] | None:
    return measured._asdict() if measured else None
