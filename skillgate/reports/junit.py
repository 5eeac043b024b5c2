"""JUnit XML: a test for each skill and each finding. What could not be measured is an error, not a failure."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skillgate.errors import FAILED, UNMEASURED
from skillgate.judge.result import Verdict
from skillgate.measure.cost import Amount
from skillgate.reports import costs, plain
from skillgate.reports.result import Result

_NOT_MEASURED = (Verdict.UNMEASURED, Verdict.NO_EVALS, Verdict.UNCHANGED)


def render(result: Result) -> str:
    suite = Element("testsuite", name="skillgate")

    def add(name: str, group: str, file: str, outcome: str | None, message: str, lines: list[str]) -> None:
        case = SubElement(suite, "testcase", name=plain.inert(name), classname=group, file=plain.inert(file))
        body = "\n".join(map(plain.inert, [message, *lines]))
        if outcome:
            SubElement(case, outcome, message=plain.inert(message)).text = body
        else:
            SubElement(case, "system-out").text = body

    for skill in result.skills or ():
        outcome = {FAILED: "failure", UNMEASURED: "error"}.get(skill.exit_code)
        outcome = outcome or ("skipped" if skill.verdict in _NOT_MEASURED else None)
        add(
            f"{skill.path} ({skill.runner})" if skill.is_one_of_several else skill.path,
            "skillgate.check",
            skill.file,
            outcome,
            f"{skill.verdict}: {skill.reason}",
            [*plain.details(skill, skill.every_note)],
        )
    for found in result.findings:
        # Under `lint --strict` a warning fails too.
        fails = found.severity == "error" or result.strict
        name = f"{found.path}:{found.line}:{found.column} {found.rule}"
        add(name, "skillgate.lint", found.path, "failure" if fails else None, found.message, [])
    if not len(suite):
        add("skillgate", "skillgate", ".", None, plain.summary(result), [])
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    if result.spent and result.spent.runs:
        suite.insert(0, _cost(result.spent))
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _cost(spent: Amount) -> Element:
    properties = Element("properties")
    figures = {"agent_runs": spent.runs, **costs.data(spent)["cost"], "cost": costs.of_cost(spent.cost)}
    for name, value in figures.items():
        if value is not None:
            SubElement(properties, "property", name=name, value=str(value))
    return properties
