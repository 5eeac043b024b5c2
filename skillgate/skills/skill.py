"""A skill, and its entry: what an agent reads when it chooses. Files are loaded here as Claude Code reads them.

It lists commands beside skills, where they compete for the same queries, so a command is a `Skill` too.
"""

import os
import re
from typing import NamedTuple

from skillgate.encoding import decode
from skillgate.repo.snapshot import basename, parent
from skillgate.skills import frontmatter, triggers
from skillgate.skills.faults import Fault
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.triggers import Triggers

FILE_NAME = "SKILL.md"
TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")

# Claude Code's limit on one entry.
ENTRY_CAP = 1536
_LONGEST_FIRST_LINE = 100
# A key at the margin, with a value that holds a mark of YAML and is not in quotes.
_NEEDS_QUOTES = re.compile(
    r"""^([A-Za-z_-]+):[ \t]+(?![ \t]|(?:".*"|'.*')\r?$)(?=.*(?:[][{}*&#!|>%@`]|: ))([^\r\n]+)""", re.MULTILINE
)


class Entry(NamedTuple):
    name: str
    description: str
    when_to_use: str = ""
    # The frontmatter's name where it differs from the folder's. Agents show both.
    alias: str = ""
    # Only in a listing: the plugin that loads it, and the name that it is loaded by, if that is another.
    plugin: str = ""
    # A command is always loaded by another: its name after a slash, as a user types it.
    mounted_as: str = ""

    @property
    def is_command(self) -> bool:
        return self.mounted_as.startswith("/")

    @property
    def own_name(self) -> str:
        return self.mounted_as.removeprefix("/") or self.name

    @property
    def declared_name(self) -> str:
        """The one in its frontmatter."""
        return self.alias or self.name.removeprefix(f"{self.plugin}:")

    @property
    def listed_name(self) -> str:
        if not self.plugin:
            return self.own_name
        return f"{self.plugin}:{self.own_name}"

    @property
    def text(self) -> str:
        if not self.when_to_use:
            return self.description
        return f"{self.description} - {self.when_to_use}"

    @property
    def line(self) -> str:
        return f"- {self.listed_name}: {self.text}"


class Skill(NamedTuple):
    # The folder, which identifies it. Empty at the repository's root. A command has none, and goes by its file.
    folder: str
    file: str
    name: str
    block: Frontmatter
    # None where an agent finds no description.
    entry: Entry | None
    disabled: bool
    paths: tuple[str, ...]
    # Why the runner's agent leaves the file out, if it does.
    dropped: str = ""
    # Whether it is `disabled` by that agent's settings, wherever the agent finds it.
    is_off: bool = False

    @property
    def is_command(self) -> bool:
        return self.folder == self.file

    @property
    def triggers(self) -> Triggers:
        return triggers.read(self.block)

    @property
    def path(self) -> str:
        return self.folder or "."

    @property
    def names(self) -> tuple[str, ...]:
        name = self.name if self.is_command else basename(self.folder) or self.name
        if self.entry and self.entry.alias:
            return (name, self.entry.alias)
        return (name,)

    def named(self, name: str) -> "Skill":
        return self._replace(name=name, entry=self.entry._replace(name=name) if self.entry else None)

    @property
    def is_misspelt(self) -> bool:
        """As `skill.md` is. No agent finds such a file."""
        return basename(self.file) != FILE_NAME and not self.is_command

    @property
    def listed(self) -> Entry | None:
        """The entry, if the model may choose it."""
        if self.disabled or self.dropped or self.is_misspelt:
            return None
        return self.entry

    def fault_at_description(self, rule: str, message: str, subject: str = "") -> Fault:
        return self.block.fault(rule, message, self.block.fields.get("description"), subject)

    def position(self, key: str = "description") -> tuple[int, int]:
        return self.block.position(self.block.fields.get(key))


def load(file: str, content: bytes, *, root: str = "") -> Skill:
    """`root` is the project's folder on disk, which may have to give a skill there its name."""
    block = frontmatter.parse(content)
    seen = block.as_claude_reads()
    folder = parent(file)
    name = basename(folder) or reflow(seen.string("name"))
    if not folder and not is_folder_name(name):
        name = os.path.basename(root) or "skill"
    return Skill(
        folder=folder,
        file=file,
        name=name,
        block=block,
        entry=entry_of(seen, name, seen.string("description"), when_to_use(seen), shows_alias=bool(folder)),
        disabled=_is_for_users_only(seen),
        paths=triggers.paths(seen),
    )


def load_command(file: str, content: bytes, name: str, *, is_of_a_plugin: bool) -> Skill:
    """A plugin's needs a description, and may show a second name. Any other's first line can stand for one."""
    block = frontmatter.parse(content)
    seen = block.as_claude_reads()
    if seen.has_fault("frontmatter-invalid"):
        # Claude Code's second try. No lint rule keeps `argument-hint: [a] [b]` out of commands, and it is common there.
        text = _NEEDS_QUOTES.sub(lambda found: f"{found[1]}: {frontmatter.quote(found[2])}", seen.text)
        text = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text, flags=re.MULTILINE)
        seen = frontmatter.parse(f"{text.rstrip()}\n{frontmatter.FENCE}".encode())
    description = seen.string("description").strip()
    if not description and (when_to_use(seen) or not is_of_a_plugin):
        first_line = block.body_in(decode(content, lossy=True)).partition("\n")[0].strip()
        description = re.sub(r"^#+\s+", "", first_line or "Custom command")
        if len(description) > _LONGEST_FIRST_LINE:
            description = description[: _LONGEST_FIRST_LINE - 3] + "..."
    return Skill(
        folder=file,
        file=file,
        name=name,
        block=block,
        entry=entry_of(seen, name, description, when_to_use(seen), shows_alias=is_of_a_plugin),
        disabled=_is_for_users_only(seen),
        paths=(),
    )


def entry_of(block: Frontmatter, name: str, description: str, when: str = "", *, shows_alias: bool) -> Entry | None:
    """None for a blank description."""
    if not description.strip():
        return None
    declared = reflow(block.string("name"))
    return Entry(name, reflow(description), when, alias=declared if shows_alias and declared != name else "")


def when_to_use(block: Frontmatter) -> str:
    node = block.fields.get("when_to_use")
    if node and node.items:
        return reflow(",".join(item.text for item in node.items))
    return reflow(block.string("when_to_use"))


def _is_for_users_only(block: Frontmatter) -> bool:
    return block.string("disable-model-invocation").lower() in TRUE_WORDS


def is_folder_name(name: str) -> bool:
    if name in ("", ".", "..") or len(name) >= 200:
        return False
    return os.path.basename(name) == name and not re.search(r"[/\\\x00-\x1f]", name)


def js_length(text: str) -> int:
    """As agents written in JavaScript count, where an emoji is two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def reflow(text: str) -> str:
    return " ".join(text.split())
