"""Workflow commands that GitHub shows as annotations, followed by the text report for the log."""

from collections.abc import Iterable

from skillgate.reports import repeats, skill_layout, text_report
from skillgate.reports.located_messages import Message, messages
from skillgate.reports.plain import inert, inert_lines
from skillgate.reports.result import Result, line_of_others, note_lines

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(result: Result) -> str:
    # GitHub shows ten annotations of each level, which one repeated finding would use up.
    findings = []
    for finding, others in repeats.of_findings(result.findings):
        if others:
            finding = finding._replace(message=f"{finding.message} {line_of_others(others)}")
        findings.append(finding)
    once = Result(result.exit_code, findings, skill_layout.to_read(result._replace(ways_out=())))
    # As an annotation, it heads the job's page as well as its log.
    preface = of_the_job("error", note_lines(result.preface)) if result.preface else ""
    return preface + "".join(map(_annotation, messages(once))) + text_report.render(result)


def of_the_job(level: str, lines: Iterable[str]) -> str:
    """An annotation that belongs to no file."""
    return f"::{level} title=skillgate::{_as_data(inert_lines(lines).rstrip())}\n"


def _annotation(message: Message) -> str:
    place = f"file={_as_property(message.path)},line={message.line},col={message.column}"
    title = _as_property(f"skillgate: {message.rule}")
    return f"::{_COMMANDS[message.level]} {place},title={title}::{_as_data(message.text)}\n"


def _as_data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _as_property(value: str) -> str:
    return _as_data(inert(value)).replace(":", "%3A").replace(",", "%2C")
