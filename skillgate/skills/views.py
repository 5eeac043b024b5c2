"""A skill or a command as an agent lists it."""

from skillgate.repo.snapshot import Snapshot, basename
from skillgate.runners import CLAUDE, LOADERS, Loader
from skillgate.skills import commands, flaws
from skillgate.skills.names import CODEX_POLICY
from skillgate.skills.policies import codex_ban
from skillgate.skills.skill import Entry, Skill, reflow


def as_listed(skill: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    """`skill` is as Claude Code reads it."""
    if loader is LOADERS[CLAUDE]:
        return skill
    if skill.is_command:
        return _command(skill, loader, snapshot)
    is_off = CODEX_POLICY in loader.obeys and codex_ban(snapshot, skill.folder) is not None
    disabled = is_off or (skill.disabled and "disable-model-invocation" in loader.obeys)
    listed = skill._replace(entry=_entry(skill, loader), disabled=disabled, is_off=is_off)
    if "paths" not in loader.obeys:
        listed = listed._replace(paths=())
    if drop := flaws.drop(skill, loader):
        listed = listed._replace(dropped=drop.why)
    return listed


def _command(command: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    """As Copilot lists it, the only other agent that does. It minds the same flaws as in a skill, but for these two."""
    if not loader.command_depth:
        return command._replace(dropped="it lists no commands")
    minded = [flaw for flaw in loader.drops.split() if flaw not in ("file-name", "no-frontmatter")]
    if drop := flaws.drop(command, loader._replace(drops=" ".join(minded))):
        return command._replace(dropped=drop.why)
    description = reflow(command.block.string("description"))
    if not description:
        lines = commands.body_lines(snapshot.text(command.file), command.block)
        description = reflow(" ".join([line for line in lines if not line.startswith("#")][:3])[:1024])
    if not description:
        return command._replace(entry=None)
    declared = reflow(command.block.string("name"))
    alias = declared if declared != command.name else ""
    return command._replace(entry=Entry(command.name, description, alias=alias))


def _entry(skill: Skill, loader: Loader) -> Entry | None:
    """From the whole block, as none of them stops at a `---` in mid-line."""
    description = reflow(skill.block.string("description"))
    if not description:
        return None
    entry = Entry(skill.name, description)
    declared = reflow(skill.block.string("name"))
    if skill.folder and declared != basename(skill.folder):
        entry = entry._replace(alias=declared)
    if skill.entry and "when_to_use" in loader.obeys:
        entry = entry._replace(when_to_use=skill.entry.when_to_use)
    return entry
