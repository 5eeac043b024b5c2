"""Workflow commands that GitHub shows as annotations, followed by the text report for the log."""

from skillgate.reports import text_report
from skillgate.reports.located_messages import Message, messages
from skillgate.reports.plain import inert
from skillgate.reports.result import Result

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(result: Result) -> str:
    return "".join(map(_annotation, messages(result))) + text_report.render(result)


def _annotation(message: Message) -> str:
    place = f"file={_as_property(message.path)},line={message.line},col={message.column}"
    title = _as_property(f"skillgate: {message.rule}")
    return f"::{_COMMANDS[message.level]} {place},title={title}::{_as_data(message.text)}\n"


def _as_data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _as_property(value: str) -> str:
    return _as_data(inert(value)).replace(":", "%3A").replace(",", "%2C")
