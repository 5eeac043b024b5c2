"""Workflow commands that GitHub shows as annotations, followed by the text report for the log."""

from skillgate.reports import text
from skillgate.reports.alerts import alerts
from skillgate.reports.plain import inert
from skillgate.reports.result import Result


def _data(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(value: str) -> str:
    return _data(inert(value)).replace(":", "%3A").replace(",", "%2C")


def render(result: Result) -> str:
    commands = []
    for alert in alerts(result):
        place = f"file={_property(alert.path)},line={alert.line},col={alert.column}"
        message = _data("\n".join(alert.lines))
        level = "notice" if alert.level == "note" else alert.level
        commands.append(f"::{level} {place},title={_property(f'skillgate: {alert.rule}')}::{message}\n")
    return "".join(commands) + text.render(result)
