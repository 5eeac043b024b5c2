"""A loss: a plugin or an agent no longer loads a skill. Its warning and its verdict use the same words."""

from enum import Enum, auto
from typing import NamedTuple

from skillgate.runners import titles


class LossCause(Enum):
    # Of a plugin.
    LEFT_OUT = auto()
    BROKEN_MANIFEST = auto()
    NO_PLUGIN = auto()
    NOT_OFFERED = auto()
    OTHER_PLUGIN = auto()
    # Of an agent's folder.
    TOO_DEEP = auto()
    NOT_READ = auto()
    UNLINKED = auto()
    MOVED_OUT = auto()
    # Of an agent.
    POLICY = auto()
    BLOCKED = auto()
    NAMESAKE = auto()
    DROPPED = auto()


class Loss(NamedTuple):
    # The group that it was loaded in; for a policy, the agent.
    where: str
    agents: tuple[str, ...]
    cause: LossCause
    # The file, link or folder that the cause lies in, and for a policy its key.
    path: str
    # Whether that is a regression, given positive cases. Otherwise it is a warning.
    hides: bool
    key: str = ""

    @property
    def place(self) -> str:
        """What an acceptance names."""
        if self.cause is LossCause.NOT_OFFERED:
            return offer_of(self.where, self.path)
        return self.where


def offer_of(group: str, marketplace: str) -> str:
    return f"{group} in {marketplace}"


_CAUSES = {
    LossCause.LEFT_OUT: "{path} leaves it out",
    LossCause.BROKEN_MANIFEST: "{agents} refuses {path}",
    LossCause.NO_PLUGIN: "{path} no longer has that plugin",
    LossCause.NOT_OFFERED: "{path} no longer offers that plugin",
    LossCause.OTHER_PLUGIN: "it went to another plugin",
    LossCause.TOO_DEEP: "{path} lies too deep",
    LossCause.NOT_READ: "no skill is read from {path} as it is now",
    LossCause.UNLINKED: "{path} no longer leads to it",
    LossCause.MOVED_OUT: "it moved out of {where}",
    LossCause.POLICY: "{key} in {path} turns it off",
    LossCause.BLOCKED: "{key} in {path} refuses every call of it",
    LossCause.NAMESAKE: "{path} has the same name",
    LossCause.DROPPED: "{path} has a flaw that leaves it out",
}


def describe(loss: Loss, name: str) -> str:
    cause = _CAUSES[loss.cause].format(path=loss.path, where=loss.where, key=loss.key, agents=titles(loss.agents))
    if loss.where.startswith("plugin:"):
        return f"the plugin {loss.where.removeprefix('plugin:')} no longer loads {name}: {cause}"
    verb = "load" if loss.cause is LossCause.BLOCKED else "list"
    return f"{titles(loss.agents)} no longer {verb}{'s' if len(loss.agents) == 1 else ''} {name}: {cause}"
