"""The formats of `check`, `record` and `lint`.

A format is a function from a `Result` to text, and its row in `FORMATS`, at the end. `--format`, `--report`, their
help and the Action's files follow from that table. The three longest functions have modules of their own.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skillgate.errors import FAILED, UNMEASURED
from skillgate.judge.result import Verdict
from skillgate.lint.checks import ERROR, Finding
from skillgate.lint.rules import RULES
from skillgate.reports import costs, html_report, json_report, layout, markdown
from skillgate.reports.plain import inert, inert_lines
from skillgate.reports.result import Result, SkillResult

T = TypeVar("T")


class Format(NamedTuple, Generic[T]):
    render: Callable[[T], str]
    # With one, the Action saves it as skillgate.SUFFIX.
    suffix: str = ""
    # Whether it is UTF-8 whatever the console's encoding is.
    is_utf8: bool = False


def as_text(result: Result) -> str:
    """The report for a terminal. A pass is a line or two."""
    lines = list(layout.of_findings(result.findings))
    # The worst come last, where the eye lands.
    for skill in sorted(layout.skills_to_read(result), key=lambda skill: skill.verdict.weight):
        details = [f"  {line}".rstrip() for line in layout.details(skill)]
        lines += [layout.headline(skill, f"{skill.verdict}  {skill.reason}"), *details]
        has_paragraphs = "" in details
        if has_paragraphs:
            lines.append("")
    lines += layout.note_lines(layout.folded_notes(result.every_note))
    lines.append(f"skillgate: {layout.summary(result)}")
    return inert_lines(lines)


# GitHub's annotations and SARIF, which both put a message at a line of a file

# The verdicts that get a message, each with what it means.
_VERDICT_RULES = {
    Verdict.REGRESSION: "The change makes the skill trigger worse",
    Verdict.ZERO_BASELINE: "No positive case fires",
    Verdict.DRIFT: "An unchanged skill does worse than its recording",
    Verdict.UNMEASURED: "The change could not be measured",
    Verdict.ACCEPTED: "A regression was accepted on purpose",
    Verdict.NO_EVALS: "The skill has no eval set",
}
_ESCAPES_OF_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_ESCAPES_OF_A_PROPERTY = _ESCAPES_OF_DATA | str.maketrans({":": "%3A", ",": "%2C"})
# In SARIF's plain text, brackets make a link, and braces a placeholder.
_ESCAPES_OF_SARIF = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


class _Message(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    # "error", "warning" or "note".
    level: str
    # Each of its lines is inert.
    text: str


def _messages(skills: Sequence[SkillResult] | None, findings: Iterable[Finding]) -> Iterator[_Message]:
    # Verdicts first: GitHub shows only ten annotations of each level.
    for skill in layout.worst_skills_first(skills):
        if skill.verdict not in _VERDICT_RULES or skill.is_repeat:
            continue
        if skill.exit_code:
            level = "error"
        elif skill.verdict is Verdict.ACCEPTED:
            level = "note"
        else:
            level = "warning"
        lines = [f"{layout.with_runner(skill.name, skill)}: {skill.reason}", *filter(None, layout.details(skill))]
        yield _Message(skill.file, skill.line, skill.column, skill.verdict, level, "\n".join(map(inert, lines)))
    for found in findings:
        yield _Message(found.path, found.line, found.column, found.rule, found.severity, inert(found.message))


def as_github(result: Result) -> str:
    """Workflow commands that GitHub shows as annotations, followed by the text report for the log."""
    # One repeated finding would use up the ten annotations of its level.
    findings = [
        finding._replace(message=f"{finding.message} {layout.line_of_others(others)}") if others else finding
        for finding, others in layout.folded_findings(result.findings)
    ]
    # As an annotation, the preface heads the job's page as well as its log.
    text = job_annotation("error", layout.note_lines(result.preface)) if result.preface else ""
    for message in _messages(layout.skills_to_read(result, with_own_ways_out=True), findings):
        level = "notice" if message.level == "note" else message.level
        file = inert(message.path).translate(_ESCAPES_OF_A_PROPERTY)
        title = f"skillgate: {message.rule}".translate(_ESCAPES_OF_A_PROPERTY)
        data = message.text.translate(_ESCAPES_OF_DATA)
        text += f"::{level} file={file},line={message.line},col={message.column},title={title}::{data}\n"
    return text + as_text(result)


def job_annotation(level: str, lines: Iterable[str]) -> str:
    """An annotation that belongs to no file."""
    return f"::{level} title=skillgate::{inert_lines(lines).rstrip().translate(_ESCAPES_OF_DATA)}\n"


def as_sarif(result: Result) -> str:
    """SARIF 2.1.0, within what GitHub's code scanning takes."""
    messages = list(_messages(result.skills, result.findings))
    meanings = {rule: meaning for rule, (_, meaning) in RULES.items()}
    meanings |= {str(verdict): meaning for verdict, meaning in _VERDICT_RULES.items()}
    rules = []
    for rule in sorted({message.rule for message in messages}):
        meaning = {"text": meanings[rule].translate(_ESCAPES_OF_SARIF)}
        rules.append({"id": rule, "shortDescription": meaning, "fullDescription": meaning, "help": meaning})
    results = []
    for message in messages:
        place = {
            "artifactLocation": {"uri": quote(os.fsencode(message.path))},
            "region": {"startLine": message.line, "startColumn": message.column},
        }
        results.append(
            {
                "ruleId": message.rule,
                "level": message.level,
                "message": {"text": message.text.translate(_ESCAPES_OF_SARIF)},
                "locations": [{"physicalLocation": place}],
            }
        )
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "skillgate", "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    if result.estimate:
        run["properties"] = {"estimate": costs.estimate_data(result.estimate)}
    elif result.spent:
        run["properties"] = costs.data(result.spent)
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json_report.dump({"$schema": schema, "version": "2.1.0", "runs": [run]})


# JUnit

# The element that holds a test's text also gives its outcome.
_FAILURE, _ERROR, _SKIPPED, _PASSED = "failure", "error", "skipped", "system-out"


def as_junit(result: Result) -> str:
    """JUnit XML: a test for each skill and each finding. What could not be measured is an error, not a failure."""
    tests = []
    for skill in result.skills or ():
        if skill.exit_code == FAILED:
            outcome = _FAILURE
        elif skill.exit_code == UNMEASURED:
            outcome = _ERROR
        elif skill.verdict in (Verdict.UNMEASURED, Verdict.NO_EVALS, Verdict.UNCHANGED):
            outcome = _SKIPPED
        else:
            outcome = _PASSED
        name = f"{skill.path} ({skill.runner})" if skill.is_one_of_several else skill.path
        lines = [f"{skill.verdict}: {skill.reason}", *layout.details(skill)]
        tests.append(_test(name, "skillgate.check", skill.file, outcome, lines))
    for finding in result.findings:
        outcome = _FAILURE if result.strict or finding.severity == ERROR else _PASSED
        name = f"{finding.path}:{finding.line}:{finding.column} {finding.rule}"
        tests.append(_test(name, "skillgate.lint", finding.path, outcome, [finding.message]))
    tests = tests or [_test("skillgate", "skillgate", ".", _PASSED, [layout.summary(result)])]

    suite = Element("testsuite", name="skillgate", tests=str(len(tests)))
    if (spent := result.spent) and spent.runs:
        properties = SubElement(suite, "properties")
        figures = {"agent_runs": spent.runs, **costs.data(spent)["cost"], "cost": costs.of_cost(spent.cost)}
        for name, value in figures.items():
            if value is not None:
                SubElement(properties, "property", name=name, value=str(value))
    suite.extend(tests)
    for attribute, outcome in (("failures", _FAILURE), ("errors", _ERROR), ("skipped", _SKIPPED)):
        suite.set(attribute, str(len(suite.findall(f"testcase/{outcome}"))))
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _test(name: str, group: str, file: str, outcome: str, lines: list[str]) -> Element:
    test = Element("testcase", name=inert(name), classname=group, file=inert(file))
    body = SubElement(test, outcome)
    body.text = "\n".join(map(inert, lines))
    if outcome != _PASSED:
        body.set("message", inert(lines[0]))
    return test


FORMATS: dict[str, Format[Result]] = {
    "text": Format(as_text),
    "json": Format(json_report.render, "json"),
    "github": Format(as_github),
    "markdown": Format(markdown.render, "md", is_utf8=True),
    "sarif": Format(as_sarif, "sarif"),
    "junit": Format(as_junit, "xml", is_utf8=True),
    "html": Format(html_report.render, "html", is_utf8=True),
}
