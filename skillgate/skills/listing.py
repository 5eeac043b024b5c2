"""What an agent lists of a skill, and how much fits its listing. Both go by the agent's row in runners.py."""

from collections.abc import Iterable, Iterator, Sequence

from skillgate.repo.snapshot import Snapshot
from skillgate.runners import CLAUDE, LOADERS, Loader
from skillgate.skills import flaws
from skillgate.skills.names import CODEX_POLICY
from skillgate.skills.policies import codex_ban
from skillgate.skills.skill import ENTRY_CAP, Entry, Skill, entry_of, js_length


def as_listed(skill: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    """From the skill as Claude Code reads it, to the skill as that agent does."""
    if loader is LOADERS[CLAUDE]:
        return skill
    if skill.is_command:
        return _command_as_listed(skill, loader, snapshot)
    is_off = CODEX_POLICY in loader.obeys and codex_ban(snapshot, skill.folder) is not None
    when = skill.entry.when_to_use if skill.entry and "when_to_use" in loader.obeys else ""
    drop = flaws.drop(skill, loader)
    # All of it, as no other agent stops at a `---` in mid-line.
    block = skill.block
    return skill._replace(
        entry=entry_of(block, skill.name, block.string("description"), when, shows_alias=bool(skill.folder)),
        disabled=is_off or (skill.disabled and "disable-model-invocation" in loader.obeys),
        paths=skill.paths if "paths" in loader.obeys else (),
        dropped=drop.why if drop else "",
        is_off=is_off,
    )


def _command_as_listed(command: Skill, loader: Loader, snapshot: Snapshot) -> Skill:
    """By Copilot's rules, as no third agent lists commands."""
    if not loader.command_depth:
        return command._replace(dropped="it lists no commands")
    if drop := flaws.drop(command, loader, forgiven=("file-name", "no-frontmatter")):
        return command._replace(dropped=drop.why)
    description = command.block.string("description")
    if not description.strip():
        lines = map(str.strip, command.block.body_in(snapshot.text(command.file)).split("\n"))
        description = " ".join([line for line in lines if line and not line.startswith("#")][:3])[:1024]
    return command._replace(entry=entry_of(command.block, command.name, description, shows_alias=True))


def size(entry: Entry, loader: Loader) -> int:
    """How much of that agent's budget the entry takes."""
    if loader.counts_bytes:
        return len(entry.line.encode(errors="replace")) + loader.markup
    return len(entry.line) + loader.markup


def text_length(entries: Iterable[Entry]) -> int:
    """Their characters without any agent's markup, from which tokens are estimated."""
    return sum(len(entry.line) for entry in entries)


def first_over_budget(skills: Iterable[Skill], loader: Loader) -> Skill | None:
    """The skill at which the listing passes the budget. Later ones are not read."""
    total = 0
    for skill in skills:
        entry = skill.listed
        # One with `paths` is not listed until a matching file is read.
        if entry is None or skill.paths:
            continue
        total += size(entry, loader)
        if total > loader.budget:
            return skill
    return None


def cut(entry: Entry, most: int) -> Entry:
    """As Claude Code shortens it. It counts a text with `<` and `>` spelt as in HTML."""
    text = _escaped(entry.text)
    if js_length(text) <= most:
        return entry
    start = text.encode("utf-16-le", "replace")[: 2 * (most - 1)].decode("utf-16-le", "ignore")
    return entry._replace(description=start.replace("&lt;", "<").replace("&gt;", ">") + "…", when_to_use="")


def left_bare(entries: Sequence[Entry], budget: int) -> Iterator[Entry]:
    """Those that Claude Code lists by name alone. All names come first, and then each text that still fits."""
    room = budget + 1
    for entry in entries:
        room -= js_length(f"- {entry.listed_name}\n")
        if entry.declared_name != entry.own_name:
            room -= js_length(f" ({entry.declared_name})")
    for entry in entries:
        needed = len(": ") + min(js_length(_escaped(entry.text)), ENTRY_CAP)
        if needed <= room:
            room -= needed
        else:
            yield entry


def _escaped(text: str) -> str:
    return text.replace("<", "&lt;").replace(">", "&gt;")
