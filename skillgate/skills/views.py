"""A skill as another agent than Claude Code lists it."""

from skillgate.repo.snapshot import Snapshot, basename
from skillgate.runners import Loader
from skillgate.skills import flaws
from skillgate.skills.names import CODEX_POLICY
from skillgate.skills.policies import codex_ban
from skillgate.skills.skill import Entry, Skill, reflow


def as_listed(skill: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    listed = skill._replace(entry=_entry(skill, loader), disabled=_is_disabled(skill, loader, snapshot))
    if "paths" not in loader.obeys:
        listed = listed._replace(paths=())
    if drop := flaws.drop(skill, loader):
        listed = listed._replace(dropped=drop.why)
    return listed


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


def _is_disabled(skill: Skill, loader: Loader, snapshot: Snapshot) -> bool:
    if skill.disabled and "disable-model-invocation" in loader.obeys:
        return True
    return CODEX_POLICY in loader.obeys and codex_ban(snapshot, skill.folder) is not None
