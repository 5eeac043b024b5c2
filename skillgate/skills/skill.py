"""A skill, and its entry: what an agent reads when it chooses."""

import os
import re
from typing import NamedTuple

from skillgate.repo.snapshot import basename, parent
from skillgate.skills import frontmatter, triggers
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.triggers import Triggers

FILE_NAME = "SKILL.md"
TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")

# Claude Code's limit on one entry.
ENTRY_CAP = 1536


class Entry(NamedTuple):
    name: str
    description: str
    when_to_use: str = ""
    # The frontmatter's name where it differs from the folder's. Agents show both.
    alias: str = ""
    # Only in a listing: the plugin that loads it, and the name that it is loaded by, if that is another.
    plugin: str = ""
    mounted_as: str = ""

    @property
    def own_name(self) -> str:
        return self.mounted_as or self.name

    @property
    def declared_name(self) -> str:
        """The one in its frontmatter."""
        return self.alias or self.name.removeprefix(f"{self.plugin}:")

    @property
    def listed_name(self) -> str:
        return f"{self.plugin}:{self.own_name}" if self.plugin else self.own_name

    @property
    def text(self) -> str:
        return f"{self.description} - {self.when_to_use}" if self.when_to_use else self.description

    @property
    def line(self) -> str:
        return f"- {self.listed_name}: {self.text}"


class Skill(NamedTuple):
    # The folder, which identifies it. Empty at the repository's root.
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

    @property
    def triggers(self) -> Triggers:
        return triggers.read(self.block)

    @property
    def path(self) -> str:
        return self.folder or "."

    @property
    def names(self) -> tuple[str, ...]:
        name = basename(self.folder) or self.name
        return (name, self.entry.alias) if self.entry and self.entry.alias else (name,)

    def named(self, name: str) -> "Skill":
        return self._replace(name=name, entry=self.entry and self.entry._replace(name=name))

    @property
    def listed(self) -> Entry | None:
        """The entry, if the model may choose it."""
        return None if self.disabled or self.dropped or basename(self.file) != FILE_NAME else self.entry

    def position(self, key: str = "description") -> tuple[int, int]:
        fault = self.block.fault("", "", self.block.fields.get(key))
        return fault.line, fault.column


def is_folder_name(name: str) -> bool:
    is_one_step = os.path.basename(name) == name and not re.search(r"[/\\\x00-\x1f]", name)
    return is_one_step and name not in ("", ".", "..") and len(name) < 200


def load(file: str, content: bytes, *, root: str = "") -> Skill:
    block = frontmatter.parse(content)
    seen = block.as_claude_reads()
    declared = reflow(seen.string("name"))
    folder = parent(file)
    name = basename(folder) or (declared if is_folder_name(declared) else os.path.basename(root) or "skill")
    description = reflow(seen.string("description"))
    hints = seen.fields.get("when_to_use")
    when_to_use = ",".join(item.text for item in hints.items) if hints and hints.items else seen.string("when_to_use")
    alias = declared if folder and declared != name else ""
    return Skill(
        folder,
        file,
        name,
        block,
        Entry(name, description, reflow(when_to_use), alias) if description else None,
        seen.string("disable-model-invocation").lower() in TRUE_WORDS,
        triggers.paths(seen),
    )


def reflow(text: str) -> str:
    return " ".join(text.split())
