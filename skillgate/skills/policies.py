"""The files in which an agent's own settings turn a skill off."""

import json
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.repo.snapshot import Snapshot, basename, join, parent
from skillgate.runners import CLAUDE, CODEX, GEMINI, LOADERS, OPENCODE
from skillgate.skills import names, nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.mounts import Mount
from skillgate.skills.nested import as_list, value_at
from skillgate.skills.nodes import Node


class Ban(NamedTuple):
    agent: str
    file: str
    key: str


def _claude(data: Any, name: str) -> bool:
    return value_at(data, "skillOverrides", name) in ("off", "user-invocable-only", "name-only")


def _gemini(data: Any, name: str) -> bool:
    return name in as_list(value_at(data, "skills", "disabled"))


def _opencode(data: Any, name: str) -> bool:
    rules = value_at(data, "permission", "skill")
    if not isinstance(rules, dict):
        return bool(rules == "deny")
    # The last rule that matches wins.
    for pattern, action in reversed(rules.items()):
        if fnmatchcase(name, pattern):
            return bool(action == "deny")
    return False


class _Setting(NamedTuple):
    """A key in a project's settings that applies to the skills in the agent's folders there."""

    file: str
    key: str
    turns_off: Callable[[Any, str], bool]


_SETTINGS = {
    CLAUDE: _Setting(LOADERS[CLAUDE].settings[0], "skillOverrides", _claude),
    GEMINI: _Setting(LOADERS[GEMINI].settings[0], "skills.disabled", _gemini),
    OPENCODE: _Setting(LOADERS[OPENCODE].settings[0], "permission.skill", _opencode),
}


class Policies:
    """A file that cannot be parsed turns nothing off."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._parsed: dict[str, Any] = {}

    def bans(self, folder: str, mounts: Sequence[Mount]) -> Iterator[Ban]:
        if ban := codex_ban(self._snapshot, folder):
            yield ban
        for mount in mounts:
            if not mount.plugin:
                yield from self._of_agent_folder(mount)

    def _of_agent_folder(self, mount: Mount) -> Iterator[Ban]:
        project = parent(parent(mount.group))
        for agent in sorted(_SETTINGS.keys() & mount.agents):
            setting = _SETTINGS[agent]
            file = join(project, setting.file)
            if setting.turns_off(self._json(file), basename(mount.place)):
                yield Ban(agent, file, setting.key)

    def _json(self, file: str) -> Any:
        if file not in self._parsed:
            try:
                self._parsed[file] = json.loads(decode(self._snapshot.read(file) or b"{}"))
            except (ValueError, RecursionError):
                self._parsed[file] = {}
        return self._parsed[file]


def codex_ban(snapshot: Snapshot, folder: str) -> Ban | None:
    """Codex has a file for this in the skill's own folder."""
    file = join(folder, names.CODEX_POLICY)
    policy = _codex_policy(snapshot.read(file) or b"")
    if policy is None:
        return None
    if _is_false(policy.get("allow_implicit_invocation")):
        return Ban(CODEX, file, "policy.allow_implicit_invocation")
    if _names_only_others(policy.get("products")):
        return Ban(CODEX, file, "policy.products")
    return None


def _codex_policy(content: bytes) -> Node | None:
    try:
        root = nodes.parse(decode(content))
    except (UnicodeDecodeError, Unreadable):
        return None
    if root is None:
        return None
    return root.get("policy")


def _is_false(node: Node | None) -> bool:
    """To Codex, neither `no` nor a quoted "false" is false."""
    if node is None or node.type != "bool":
        return False
    return node.text.lower() == "false"


def _names_only_others(products: Node | None) -> bool:
    if products is None or not products.items:
        return False
    return all(product.text.lower() != CODEX for product in products.items)
