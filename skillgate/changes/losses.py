"""A loss in words, for its warning and for its verdict."""

from skillgate.changes.loading import Cause, Loss
from skillgate.skills.loaders import loader

_CAUSES = {
    Cause.LEFT_OUT: "{path} leaves it out",
    Cause.BROKEN_MANIFEST: "Claude Code refuses {path}",
    Cause.NO_PLUGIN: "{path} no longer has that plugin",
    Cause.NOT_OFFERED: "{path} no longer offers that plugin",
    Cause.OTHER_PLUGIN: "it went to another plugin",
    Cause.TOO_DEEP: "{path} lies too deep",
    Cause.NOT_READ: "{path} is behind a linked file or in a dot folder",
    Cause.UNLINKED: "{path} no longer leads to it",
    Cause.MOVED_OUT: "it moved out of {where}",
    Cause.POLICY: "{key} in {path} turns it off",
}


def describe(loss: Loss, name: str) -> str:
    cause = _CAUSES[loss.cause].format(path=loss.path, where=loss.where, key=loss.key)
    if loss.where.startswith("plugin:"):
        return f"the plugin {loss.where.removeprefix('plugin:')} no longer loads {name}: {cause}"
    *others, last = (loader(agent).title for agent in loss.agents)
    if others:
        return f"{', '.join(others)} and {last} no longer list {name}: {cause}"
    return f"{last} no longer lists {name}: {cause}"
