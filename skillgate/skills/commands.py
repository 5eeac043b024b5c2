"""Claude Code's commands: Markdown files that it lists beside skills, so that they compete for the same queries."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillgate.encoding import decode
from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, above, basename, join, parent
from skillgate.skills import frontmatter
from skillgate.skills.discovery import Discovery
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.skill import FILE_NAME, Entry, Skill, is_for_users_only, reflow, when_to_use

_LONGEST_FIRST_LINE = 100
# A key at the margin, with a value that holds a mark of YAML and is not in quotes.
_NEEDS_QUOTES = re.compile(
    r"""^([A-Za-z_-]+):[ \t]+(?![ \t]|(?:".*"|'.*')\r?$)(?=.*(?:[][{}*&#!|>%@`]|: ))([^\r\n]+)""", re.MULTILINE
)


class Found(NamedTuple):
    # Its own file, and the path by which that is reached. For a skill they are folders, and there is no name.
    own: str
    place: str
    name: str = ""


def at(found: Discovery, path: str) -> Iterator[Found]:
    """The command that `path` is, or the commands and skills below it. A folder becomes a part of a command's name."""
    files = dict(_files(found.snapshot, path, set()))
    # What lies beside a skill's file is that skill's material.
    skills = {parent(place) for place in files if basename(place) == FILE_NAME}
    seen = set()
    for place, file in sorted(files.items()):
        if not place.endswith(".md") or file in seen or found.is_excluded_by_user(place):
            continue
        if basename(place) == FILE_NAME and (folder := found.skill_at(parent(place))):
            seen.add(file)
            yield Found(folder, parent(place))
        elif parent(place) not in skills and basename(file) != FILE_NAME:
            seen.add(file)
            name = basename(place) if place == path else place.removeprefix(join(path, ""))
            yield Found(file, place, name.removesuffix(".md").replace("/", ":"))


def _files(snapshot: Snapshot, place: str, entered: set[str]) -> Iterator[tuple[str, str]]:
    """Each path to a file, with the file that it leads to. A link back up is not followed."""
    real = snapshot.resolve(place)
    if real is None or real in entered:
        return
    if snapshot.kind(real) == "file":
        yield place, real
        return
    entered.update((real, *above(real)))
    for path, kind in snapshot.walk(real):
        inside = path.removeprefix(join(real, ""))
        if not NEVER_ENTERED.isdisjoint(inside.split("/")):
            continue
        if kind == "link":
            yield from _files(snapshot, join(place, inside), entered)
        elif kind == "file":
            yield join(place, inside), path


def load(file: str, content: bytes, name: str, *, is_of_a_plugin: bool) -> Skill:
    """As Claude Code reads it. A plugin's needs a description, and may show a second name."""
    block = frontmatter.parse(content)
    seen = block.as_claude_reads()
    if seen.has_fault("frontmatter-invalid"):
        seen = _repaired(seen)
    description = reflow(seen.string("description"))
    declared = reflow(seen.string("name"))
    if not description and (when_to_use(seen) or not is_of_a_plugin):
        description = _first_line(decode(content, lossy=True), block)
    alias = declared if is_of_a_plugin and declared != name else ""
    entry = Entry(name, description, when_to_use(seen), alias) if description else None
    return Skill(
        folder=file, file=file, name=name, block=block, entry=entry, disabled=is_for_users_only(seen), paths=()
    )


def _repaired(block: Frontmatter) -> Frontmatter:
    """Claude Code's second try. No lint rule keeps `argument-hint: [a] [b]` out of commands, and it is common there."""
    text = _NEEDS_QUOTES.sub(lambda found: f"{found[1]}: {frontmatter.quote(found[2])}", block.text)
    text = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text, flags=re.MULTILINE)
    return frontmatter.parse(f"{text.rstrip()}\n{frontmatter.FENCE}".encode())


def _first_line(text: str, block: Frontmatter) -> str:
    line = re.sub(r"^#+\s+", "", next(iter(body_lines(text, block)), "Custom command"))
    if len(line) > _LONGEST_FIRST_LINE:
        line = line[: _LONGEST_FIRST_LINE - 3] + "..."
    return reflow(line)


def body_lines(text: str, block: Frontmatter) -> list[str]:
    """Those that are not blank."""
    return list(filter(None, map(str.strip, block.body_in(text).split("\n"))))
