"""A skill as another agent than Claude Code lists it."""

from skillgate.repo.snapshot import Snapshot, basename
from skillgate.runners import Loader
from skillgate.skills import flaws
from skillgate.skills.names import CODEX_POLICY
from skillgate.skills.policies import Policies
from skillgate.skills.skill import Entry, Skill, reflow


def as_listed(skill: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    """None of them stops at a `---` in mid-line."""
    description, declared = (reflow(skill.block.string(key)) for key in ("description", "name"))
    alias = declared if skill.folder and declared != basename(skill.folder) else ""
    when_to_use = skill.entry.when_to_use if skill.entry and "when_to_use" in loader.obeys else ""
    is_disabled = skill.disabled and "disable-model-invocation" in loader.obeys
    is_banned = CODEX_POLICY in loader.obeys and any(Policies(snapshot).of_codex(skill.folder))
    drop = flaws.drop(skill, loader)
    return skill._replace(
        entry=Entry(skill.name, description, when_to_use, alias) if description else None,
        disabled=is_disabled or is_banned,
        paths=skill.paths if "paths" in loader.obeys else (),
        dropped=drop.why if drop else "",
    )
