"""One run, or one plain completion: five agents' programs, and two APIs.

A runner's module is imported only when it is asked for. It brings asyncio and perhaps an SDK, which no replay needs.
"""

import os
import pkgutil
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import REQUEST_VERSION, Agent, Report, Run
from skillgate.errors import SkillgateError
from skillgate.runners import LOADERS, RUNNERS
from skillgate.settings import Settings

if TYPE_CHECKING:
    from skillgate.agents.program import Program
    from skillgate.agents.runner import Runner


def start(settings: Settings, report: Report) -> "Runner":
    return _driver(settings.runner)(settings, report)


def expected_agent(settings: Settings) -> Agent | None:
    """Who would answer, where that is known without starting the runner: for an API that has its SDK and its key.

    An agent's program has to be asked for its version.
    """
    if settings.runner in LOADERS or not settings.model:
        return None
    if os.environ.get(RUNNERS[settings.runner].key) and find_spec(settings.runner):
        return Agent(settings.model, REQUEST_VERSION, pinned_model=settings.model)
    return None


def address(runner: str, model: str | None) -> str:
    """The base URL of the API that the runner would ask. Empty for its maker's own, or where that is not known."""
    try:
        return _driver(runner).address(model)
    except SkillgateError:
        # Starting the runner says what is wrong.
        return ""


def outcome(agent: str, lines: Iterable[bytes], skill: str) -> Run | Failure:
    """Reads a stream that the agent's program printed earlier."""
    return cast("type[Program]", _driver(agent)).reader((skill,)).read_all(lines)


def _driver(runner: str) -> "type[Runner]":
    if not RUNNERS[runner].driver:
        raise SkillgateError(f"the {runner} runner has no model to ask. Choose one with --runner.")
    try:
        return cast("type[Runner]", pkgutil.resolve_name(f"{__name__}.{RUNNERS[runner].driver}"))
    except ModuleNotFoundError as error:
        # An API's module needs the extra of the runner's name.
        if error.name not in (runner, "httpx2"):
            raise
        # It brings importlib.metadata and urllib, which would add a tenth to every replay.
        from skillgate.origin import install_line

        raise NoAnswer(Failure(Cause.NO_SDK, install_line(runner))) from error
