"""JUnit XML: a test for each skill and each finding. What could not be measured is an error, not a failure."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skillgate.errors import FAILED, UNMEASURED
from skillgate.judge.result import Verdict
from skillgate.lint.findings import ERROR, Finding
from skillgate.measure.cost import Amount
from skillgate.reports import costs, skill_layout
from skillgate.reports.plain import inert
from skillgate.reports.result import Result, SkillResult
from skillgate.reports.summary import summary

# The element that holds a test's text also gives its outcome.
_FAILURE = "failure"
_ERROR = "error"
_SKIPPED = "skipped"
_PASSED = "system-out"


def render(result: Result) -> str:
    tests = _tests(result)
    suite = Element("testsuite", name="skillgate", tests=str(len(tests)))
    if result.spent and result.spent.runs:
        suite.append(_cost(result.spent))
    suite.extend(tests)
    for attribute, outcome in (("failures", _FAILURE), ("errors", _ERROR), ("skipped", _SKIPPED)):
        suite.set(attribute, str(len(suite.findall(f"testcase/{outcome}"))))
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _tests(result: Result) -> list[Element]:
    tests = list(map(_of_skill, result.skills or ()))
    tests += [_of_finding(finding, is_strict=result.strict) for finding in result.findings]
    if not tests:
        return [_test(name="skillgate", group="skillgate", file=".", outcome=_PASSED, lines=[summary(result)])]
    return tests


def _of_skill(skill: SkillResult) -> Element:
    name = skill.path
    if skill.is_one_of_several:
        name += f" ({skill.runner})"
    lines = [f"{skill.verdict}: {skill.reason}", *skill_layout.details(skill, skill.every_note)]
    return _test(name=name, group="skillgate.check", file=skill.file, outcome=_outcome(skill), lines=lines)


def _outcome(skill: SkillResult) -> str:
    if skill.exit_code == FAILED:
        return _FAILURE
    if skill.exit_code == UNMEASURED:
        return _ERROR
    if skill.verdict in (Verdict.UNMEASURED, Verdict.NO_EVALS, Verdict.UNCHANGED):
        return _SKIPPED
    return _PASSED


def _of_finding(finding: Finding, *, is_strict: bool) -> Element:
    fails = is_strict or finding.severity == ERROR
    return _test(
        name=f"{finding.path}:{finding.line}:{finding.column} {finding.rule}",
        group="skillgate.lint",
        file=finding.path,
        outcome=_FAILURE if fails else _PASSED,
        lines=[finding.message],
    )


def _test(*, name: str, group: str, file: str, outcome: str, lines: list[str]) -> Element:
    test = Element("testcase", name=inert(name), classname=group, file=inert(file))
    body = SubElement(test, outcome)
    body.text = "\n".join(map(inert, lines))
    if outcome != _PASSED:
        body.set("message", inert(lines[0]))
    return test


def _cost(spent: Amount) -> Element:
    properties = Element("properties")
    figures = {"agent_runs": spent.runs, **costs.data(spent)["cost"], "cost": costs.of_cost(spent.cost)}
    for name, value in figures.items():
        if value is not None:
            SubElement(properties, "property", name=name, value=str(value))
    return properties
