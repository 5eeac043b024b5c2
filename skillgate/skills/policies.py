"""The files in which an agent's own settings turn a skill off."""

import json
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from skillgate.repo.snapshot import Snapshot, basename, join, parent
from skillgate.runners import CLAUDE
from skillgate.skills import names, nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.mounts import Mount
from skillgate.skills.nested import value_at


class Ban(NamedTuple):
    agent: str
    file: str
    key: str


def _claude(data: Any, name: str) -> bool:
    return value_at(data, "skillOverrides", name) in ("off", "user-invocable-only", "name-only")


def _gemini(data: Any, name: str) -> bool:
    disabled = value_at(data, "skills", "disabled")
    return isinstance(disabled, list) and name in disabled


def _opencode(data: Any, name: str) -> bool:
    """The last rule that matches wins."""
    rules = value_at(data, "permission", "skill")
    if not isinstance(rules, dict):
        return bool(rules == "deny")
    return [action for pattern, action in rules.items() if fnmatchcase(name, pattern)][-1:] == ["deny"]


# By agent: a project's settings, and the key that applies to the skills in the agent's folders there.
_SETTINGS: dict[str, tuple[str, str, Callable[[Any, str], bool]]] = {
    CLAUDE: (names.CLAUDE_SETTINGS, "skillOverrides", _claude),
    "gemini": (names.GEMINI_SETTINGS, "skills.disabled", _gemini),
    "opencode": (names.OPENCODE_SETTINGS, "permission.skill", _opencode),
}


class Policies:
    """A file that cannot be parsed turns nothing off."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._parsed: dict[str, Any] = {}

    def bans(self, folder: str, mounts: Sequence[Mount]) -> Iterator[Ban]:
        yield from self.of_codex(folder)
        for mount in mounts:
            if mount.plugin:
                continue
            for agent in sorted(_SETTINGS.keys() & mount.agents):
                name, key, turns_off = _SETTINGS[agent]
                file = join(parent(parent(mount.group)), name)
                if turns_off(self._json(file), basename(mount.place)):
                    yield Ban(agent, file, key)

    def of_codex(self, folder: str) -> Iterator[Ban]:
        file = join(folder, names.CODEX_POLICY)
        try:
            root = nodes.parse((self._snapshot.read(file) or b"").decode("utf-8-sig"))
        except (UnicodeDecodeError, Unreadable):
            return
        policy = root and root.get("policy")
        if not policy:
            return
        implicit, products = policy.get("allow_implicit_invocation"), policy.get("products")
        # To Codex, neither `no` nor a quoted "false" is false.
        if implicit and implicit.type == "bool" and implicit.text.lower() == "false":
            yield Ban("codex", file, "policy.allow_implicit_invocation")
        elif products and products.items and all(item.text.lower() != "codex" for item in products.items):
            yield Ban("codex", file, "policy.products")

    def _json(self, file: str) -> Any:
        if file not in self._parsed:
            try:
                self._parsed[file] = json.loads(self._snapshot.read(file) or b"{}")
            except (ValueError, RecursionError):
                self._parsed[file] = {}
        return self._parsed[file]
