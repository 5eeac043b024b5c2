"""Reading a case's workspace. A pull request controls these files, so none may be more to an agent than a file."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Mapping

from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.repo.snapshot import Kind, Snapshot, above, join
from skillgate.skills.discovery import is_installed
from skillgate.skills.faults import first_few, quoted

MOST_FILES = 100
MOST_BYTES = 1024 * 1024
_MOST_PATH_BYTES = 200
_MOST_NAMED = 2

# In any folder, and in any letter case. Agents read these as instructions, skills or settings.
_READ_BY_AGENTS = (
    *("claude.md", "claude.local.md", "agents.md", "agents.override.md", "agent.md", "gemini.md", "context.md"),
    *("copilot-instructions.md", "skill.md", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"),
    # Bun, which two of the agents are built on, can load a script that this names.
    "bunfig.toml",
)
# Agents keep adding hidden files of their own, so only those that are known to be inert are let in.
_INERT_HIDDEN_FILES = (".gitkeep", ".editorconfig", ".dockerignore", ".gitlab-ci.yml")
_INERT_HIDDEN_FOLDER = ".github/workflows/"
# Windows looks for a program in the current folder first.
_PROGRAMS = (".exe", ".com", ".bat", ".cmd", ".dll")
# There, `a.md.`, `a.md:x` and `A~1.MD` are other names for a file.
_NOT_ON_WINDOWS = r'[\\:*?"<>|]|~\d|[. ](/|$)'


class BadWorkspace(Exception):
    """Its text says what is wrong with the workspace."""


def read(written: object, snapshot: Snapshot | None, beside: str) -> Workspace:
    """Reads texts by path, or the folder below `beside` that `written` names."""
    if written in (None, ""):
        return NO_WORKSPACE
    if isinstance(written, dict):
        for path, text in written.items():
            if not isinstance(text, str | None):
                raise BadWorkspace(f"the content of {quoted(path)} is not text")
        return of_files({path: (text or "").encode(errors="replace") for path, text in written.items()})
    if isinstance(written, str) and snapshot:
        return of_files(files_below(snapshot, beside, written))
    raise BadWorkspace('it must be texts by path, as in {"notes.txt": "..."}, or the name of a folder')


def files_below(snapshot: Snapshot, beside: str, written: str) -> dict[str, bytes]:
    """Reads the files of the folder that `written` names, by their path in it. No link is followed."""
    folder = path_below(snapshot, beside, written, "folder")
    files: dict[str, bytes] = {}
    for path, kind in snapshot.walk(folder):
        name = path.removeprefix(f"{folder}/")
        if kind != "file":
            raise BadWorkspace(f"{quoted(name)} is a {kind}")
        if not is_installed(name):
            files[name] = snapshot.read(path, MOST_BYTES + 1) or b""
            _check_size(files)
    return files


def folder_name(written: str) -> str:
    """Gives one spelling for all the ways to write it."""
    return posixpath.normpath(written.strip().replace("\\", "/"))


def path_below(snapshot: Snapshot, beside: str, written: str, kind: Kind) -> str:
    """Finds the file or folder that a case names. It refuses any link, as one can lead to what git ignores."""
    relative = folder_name(written)
    first_step = relative.partition("/")[0]
    if first_step in ("", ".", ".."):
        raise BadWorkspace(f"{quoted(written)} is no {kind} below {beside or 'the root'}")
    path = join(snapshot.resolve(beside) or beside, relative)
    if snapshot.resolve(path) != path or snapshot.kind(path) != kind:
        raise BadWorkspace(f"{quoted(path)} is missing, a link or no {kind}")
    return path


def of_files(files: Mapping[str, bytes]) -> Workspace:
    """Checks that the files are safe to give to an agent, and names the workspace."""
    if not files:
        return NO_WORKSPACE
    _check_size(files)
    paths = sorted(files)
    as_disks_compare = {path: unicodedata.normalize("NFKC", path).casefold() for path in paths}
    for path, name in as_disks_compare.items():
        if problem := _problem(path, name):
            raise BadWorkspace(f"{quoted(path)} {problem}")
    taken = {folder for name in as_disks_compare.values() for folder in above(name)}
    for path, name in as_disks_compare.items():
        if name in taken:
            raise BadWorkspace(f"{quoted(path)} has the name of another file or folder in it")
        taken.add(name)

    digest = hashlib.sha256()
    for path in paths:
        # Git may change the line endings on a checkout, and a recording has to replay even so.
        digest.update(path.encode() + b"\0" + hashlib.sha256(files[path].replace(b"\r\n", b"\n")).digest())
    name = f"{first_few(paths, _MOST_NAMED)} #{digest.hexdigest()[:16]}"
    return Workspace(name, tuple((path, files[path]) for path in paths))


def _check_size(files: Mapping[str, bytes]) -> None:
    if len(files) > MOST_FILES:
        raise BadWorkspace(f"it has more than {MOST_FILES} files")
    if sum(map(len, files.values())) > MOST_BYTES:
        raise BadWorkspace("its files are over 1 MiB together")


def _problem(written: str, path: str) -> str | None:
    """Says why no file may have that path. `path` is `written` as disks compare it."""
    steps = path.split("/")
    if {"", ".", ".."}.intersection(steps):
        return "is no path inside the workspace"
    if not written.isprintable() or len(path.encode()) > _MOST_PATH_BYTES or re.search(_NOT_ON_WINDOWS, path):
        return "is not a name that every system can store"
    *folders, name = path.removeprefix(_INERT_HIDDEN_FOLDER).split("/")
    is_hidden_file = name.startswith(".") and name not in _INERT_HIDDEN_FILES
    if name in _READ_BY_AGENTS or is_hidden_file or any(folder.startswith(".") for folder in folders):
        return "could become the agent's settings, hooks, instructions or skills"
    if name == "head":
        return "could make git take its folder for a repository, and obey the config beside it"
    if len(steps) == 1 and path.endswith(_PROGRAMS):
        return "could be started as a program"
    return None
