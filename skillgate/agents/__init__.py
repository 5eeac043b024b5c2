"""One run, or one plain completion: five agents' programs, and two APIs."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import Run, Runner
from skillgate.agents.tokens import Report
from skillgate.errors import SkillgateError
from skillgate.runners import RUNNERS
from skillgate.settings import Settings


def _module(name: str) -> ModuleType:
    """Each is imported only when it is used. The APIs' modules need the extra of the same name."""
    if not RUNNERS[name].module:
        raise SkillgateError(f"the {name} runner has no model to ask. Choose one with --runner.")
    try:
        return import_module(f"skillgate.agents.{RUNNERS[name].module}")
    except ModuleNotFoundError as error:
        if error.name not in (name, "httpx2"):
            raise
        from skillgate.origin import install_line

        raise NoAnswer(Failure(Cause.NO_SDK, install_line(name))) from error


def start(settings: Settings, report: Report) -> Runner:
    runner: Runner = _module(settings.runner).start(settings, report)
    return runner


def outcome(agent: str, lines: Iterable[bytes], skill: str) -> Run | Failure:
    """Of a stream that was saved."""
    ended: Run | Failure = _module(agent).Stream((skill,)).read_all(lines)
    return ended
