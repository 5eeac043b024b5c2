"""What older versions of Claude Code do differently."""

import re

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.run import Caveat

# The first that is known to obey `blockReadsOutsideWorkingDirectories`, and the first with `disableBundledSkills`.
MINIMUM = "2.1.257"
_HIDES_BUILT_INS = "2.1.169"
# Wider than what the agent takes for a mention: it also reads one after other scripts' spaces and full stops.
_MENTION = re.compile(r'(?<![!-~])@(?="([^"]*)|([^ \t\r\n]*))')
_LEADS_OUT = re.compile(r"^[^!-~]*([/\\~]|[A-Za-z]:|\.\.)|[/\\]\.\.")


def _is_before(version: str, other: str) -> bool:
    """One that names no number counts as old."""
    return _numbers(version) < _numbers(other)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def is_old(version: str) -> bool:
    return _is_before(version, MINIMUM)


def caveats(version: str) -> list[Caveat]:
    if not is_old(version):
        return []
    text = f"Claude Code {version} would send the API any file that a query names after @, so no such query is run."
    if _is_before(version, _HIDES_BUILT_INS):
        text += " It also lists its built-in skills beside yours."
    return [Caveat(text, f"Install {MINIMUM} or newer: claude update")]


def unsafe(text: str, version: str) -> Failure | None:
    """`@path` attaches that file, and a pull request controls the text."""
    if not is_old(version):
        return None
    for quoted, bare in _MENTION.findall(text):
        path = quoted or bare
        if _LEADS_OUT.search(path):
            return failure(Cause.OLD_AGENT, f"install Claude Code {MINIMUM}; {version} would read @{path}")
    return None
