"""One run, or one plain completion: five agents' programs, and two APIs.

A replay loads this file for the sake of `run.py`, so it imports what it needs only when it is called.
"""

import os
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillgate.agents.causes import Failure
    from skillgate.agents.run import Agent, Run
    from skillgate.agents.runner import Runner
    from skillgate.agents.tokens import Report
    from skillgate.settings import Settings


def start(settings: "Settings", report: "Report") -> "Runner":
    runner: Runner = _module(settings.runner).start(settings, report)
    return runner


def expected_agent(settings: "Settings") -> "Agent | None":
    """Who would answer, where that is known without starting the runner: for an API that has its SDK and its key.

    An agent's program has to be asked for its version.
    """
    from importlib.util import find_spec

    from skillgate.agents.offer import REQUEST_VERSION
    from skillgate.agents.run import Agent
    from skillgate.runners import LOADERS, RUNNERS

    if settings.runner in LOADERS or not settings.model:
        return None
    has_its_key = bool(os.environ.get(RUNNERS[settings.runner].key))
    if has_its_key and find_spec(settings.runner):
        return Agent(settings.model, REQUEST_VERSION, pinned_model=settings.model)
    return None


def address(runner: str, model: str | None) -> str:
    """The base URL of the API that the runner would ask. Empty for its maker's own, or where that is not known."""
    from skillgate.errors import SkillgateError

    try:
        return str(_module(runner).address(model))
    except SkillgateError:
        # Starting the runner says what is wrong.
        return ""


def outcome(agent: str, lines: Iterable[bytes], skill: str) -> "Run | Failure":
    """Of a stream that was saved."""
    ended: Run | Failure = _module(agent).Stream((skill,)).read_all(lines)
    return ended


def _module(name: str) -> ModuleType:
    """The APIs' modules need the extra of the same name."""
    from skillgate.agents.causes import Cause, Failure, NoAnswer
    from skillgate.errors import SkillgateError
    from skillgate.runners import RUNNERS

    if not RUNNERS[name].module:
        raise SkillgateError(f"the {name} runner has no model to ask. Choose one with --runner.")
    try:
        return import_module(f"skillgate.agents.{RUNNERS[name].module}")
    except ModuleNotFoundError as error:
        if error.name not in (name, "httpx2"):
            raise
        from skillgate.origin import install_line

        raise NoAnswer(Failure(Cause.NO_SDK, install_line(name))) from error
