"""Workflow commands that GitHub shows as annotations, followed by the text report for the log."""

from skillgate.reports import repeats, skill_layout, text_report
from skillgate.reports.located_messages import Message, messages
from skillgate.reports.plain import inert
from skillgate.reports.result import Result, line_of_others

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(result: Result) -> str:
    # GitHub shows ten annotations of each level, which one repeated finding would use up.
    findings = []
    for finding, others in repeats.of_findings(result.findings):
        if others:
            finding = finding._replace(message=f"{finding.message} {line_of_others(others)}")
        findings.append(finding)
    once = Result(result.exit_code, findings, skill_layout.to_read(result._replace(ways_out=())))
    return "".join(map(_annotation, messages(once))) + text_report.render(result)


def _annotation(message: Message) -> str:
    place = f"file={_as_property(message.path)},line={message.line},col={message.column}"
    title = _as_property(f"skillgate: {message.rule}")
    return f"::{_COMMANDS[message.level]} {place},title={title}::{_as_data(message.text)}\n"


def _as_data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _as_property(value: str) -> str:
    return _as_data(inert(value)).replace(":", "%3A").replace(",", "%2C")
