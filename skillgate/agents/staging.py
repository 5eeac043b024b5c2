"""What an agent finds in its throwaway project: stubs of the skills, and a case's workspace."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.run import Entries
from skillgate.agents.runner import STUB_BODY
from skillgate.evals.prompts import Workspace
from skillgate.skills.frontmatter import quote
from skillgate.skills.skill import FILE_NAME, Entry, is_folder_name


def write_stub(entry: Entry, skills: Path, body: str = STUB_BODY) -> None:
    if not is_folder_name(entry.own_name):
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{entry.own_name!r} cannot be the name of a skill's folder"))
    home = skills / entry.own_name
    home.mkdir(parents=True)
    (home / FILE_NAME).write_bytes(_stub(entry, body))


def write_command_stub(entry: Entry, commands: Path) -> None:
    """Writes a command's stub. Each colon in its name stands for a folder."""
    steps = f"{entry.own_name}.md".split(":")
    if not all(map(is_folder_name, steps)):
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{entry.own_name!r} cannot be the name of a command's file"))
    file = commands.joinpath(*steps)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(_stub(entry, STUB_BODY))


def _stub(entry: Entry, body: str) -> bytes:
    fields = {"name": entry.declared_name, "description": entry.description}
    if entry.when_to_use:
        fields["when_to_use"] = entry.when_to_use
    head = "".join(f"{key}: {quote(value)}\n" for key, value in fields.items())
    return f"---\n{head}---\n{body}\n".encode(errors="replace")


def write_workspace(workspace: Workspace, project: Path) -> None:
    """Writes its files, whose paths were checked when it was read."""
    for path, content in workspace.files:
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        with (project / path).open("xb") as file:
            file.write(content)


def write_project(project: Path, listing: Entries, skills: str) -> None:
    """Writes the stubs into the folder `skills`, and the least of a .git that stops a search in the folders above."""
    write(project / ".git/HEAD", "ref: refs/heads/main\n")
    for name in ("objects", "refs"):
        (project / ".git" / name).mkdir()
    for entry in listing:
        write_stub(entry, project / skills)


def write(file: Path, content: str | Mapping[str, Any]) -> None:
    """Writes a text, or a map as JSON in its order."""
    if not isinstance(content, str):
        content = json.dumps(content)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content, encoding="utf-8")


def unless_listed(built_in: Iterable[str], listing: Entries) -> list[str]:
    """The built-in skills to turn off. A project's skill of the same name takes the place of one."""
    listed = {entry.declared_name for entry in listing}
    return [name for name in built_in if name not in listed]
