"""One run, or one plain completion: Claude Code, and the two APIs."""

from importlib import import_module

from skillgate.agents.causes import Cause, Failure, NoAnswer
from skillgate.agents.run import Runner
from skillgate.agents.tokens import Report
from skillgate.errors import SkillgateError
from skillgate.settings import Settings

# Each is imported only when it is used. The APIs' modules need the extra of the same name.
_MODULES = {"claude": "claude", "anthropic": "anthropic_api", "openai": "openai_api"}


def start(settings: Settings, report: Report) -> Runner:
    name = settings.runner
    if name not in _MODULES:
        raise SkillgateError(f"the {name} runner has no model to ask. Choose one with --runner.")
    try:
        module = import_module(f"skillgate.agents.{_MODULES[name]}")
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        from skillgate.origin import install_line

        raise NoAnswer(Failure(Cause.NO_SDK, install_line(name))) from error
    runner: Runner = module.start(settings, report)
    return runner
