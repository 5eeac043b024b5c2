"""Reading a case's workspace. A pull request controls these files, so none may be more to an agent than a file."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Mapping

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


class Refused(Exception):
    """Its text says what is wrong with the workspace."""


def read(written: object, snapshot: Snapshot | None, beside: str) -> Workspace:
    """`written` is texts by path, or the name of a folder below `beside`."""
    if written in (None, ""):
        return NO_WORKSPACE
    if isinstance(written, dict):
        return of_files({path: _encoded(path, text) for path, text in written.items()})
    if isinstance(written, str) and snapshot:
        return of_files(files_below(snapshot, beside, written))
    raise Refused('it must be texts by path, as in {"notes.txt": "..."}, or the name of a folder')


def _encoded(path: str, text: object) -> bytes:
    if not isinstance(text, str | None):
        raise Refused(f"the content of {quoted(path)} is not text")
    return (text or "").encode(errors="replace")


def files_below(snapshot: Snapshot, beside: str, written: str) -> dict[str, bytes]:
    """By their path in the folder that `written` names. No link is followed."""
    folder = path_below(snapshot, beside, written, "folder")
    files: dict[str, bytes] = {}
    for path, kind in snapshot.walk(folder):
        name = path.removeprefix(f"{folder}/")
        if kind != "file":
            raise Refused(f"{quoted(name)} is a {kind}")
        if not is_installed(name):
            files[name] = snapshot.read(path, MOST_BYTES + 1) or b""
            _check_size(files)
    return files


def folder_name(written: str) -> str:
    """One for all the ways to write it."""
    return posixpath.normpath(written.strip().replace("\\", "/"))


def path_below(snapshot: Snapshot, beside: str, written: str, kind: Kind) -> str:
    """Of the file or folder that a case names. Even a link inside the repository can lead to what git ignores."""
    relative = folder_name(written)
    first_step = relative.partition("/")[0]
    if first_step in ("", ".", ".."):
        raise Refused(f"{quoted(written)} is no {kind} below {beside or 'the root'}")
    path = join(snapshot.resolve(beside) or beside, relative)
    if snapshot.resolve(path) != path or snapshot.kind(path) != kind:
        raise Refused(f"{quoted(path)} is missing, a link or no {kind}")
    return path


def of_files(files: Mapping[str, bytes]) -> Workspace:
    if not files:
        return NO_WORKSPACE
    _check_size(files)
    paths = sorted(files)
    for path in paths:
        if problem := _problem(path):
            raise Refused(f"{quoted(path)} {problem}")
    _check_clashes(paths)
    name = f"{first_few(paths, _MOST_NAMED)} #{_digest(files)}"
    return Workspace(name, tuple((path, files[path]) for path in paths))


def _check_size(files: Mapping[str, bytes]) -> None:
    if len(files) > MOST_FILES:
        raise Refused(f"it has more than {MOST_FILES} files")
    if sum(map(len, files.values())) > MOST_BYTES:
        raise Refused("its files are over 1 MiB together")


def _as_disks_compare(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()


def _problem(written: str) -> str | None:
    path = _as_disks_compare(written)
    steps = path.split("/")
    if {"", ".", ".."}.intersection(steps):
        return "is no path inside the workspace"
    if not written.isprintable() or not _is_portable(path):
        return "is not a name that every system can store"
    if steps[-1] in _READ_BY_AGENTS or _is_hidden(path):
        return "could become the agent's settings, hooks, instructions or skills"
    if steps[-1] == "head":
        return "could make git take its folder for a repository, and obey the config beside it"
    if len(steps) == 1 and path.endswith(_PROGRAMS):
        return "could be started as a program"
    return None


def _is_portable(path: str) -> bool:
    """On Windows, `a.md.`, `a.md:x` and `A~1.MD` are other names for a file."""
    return len(path.encode()) <= _MOST_PATH_BYTES and not re.search(r'[\\:*?"<>|]|~\d|[. ](/|$)', path)


def _is_hidden(path: str) -> bool:
    *folders, name = path.removeprefix(_INERT_HIDDEN_FOLDER).split("/")
    if any(folder.startswith(".") for folder in folders):
        return True
    return name.startswith(".") and name not in _INERT_HIDDEN_FILES


def _check_clashes(paths: Iterable[str]) -> None:
    compared = {path: _as_disks_compare(path) for path in paths}
    taken: set[str] = set()
    for name in compared.values():
        taken.update(above(name))
    for path, name in compared.items():
        if name in taken:
            raise Refused(f"{quoted(path)} has the name of another file or folder in it")
        taken.add(name)


def _digest(files: Mapping[str, bytes]) -> str:
    """Git may change the line endings on a checkout, and a recording has to replay even so."""
    whole = hashlib.sha256()
    for path in sorted(files):
        whole.update(path.encode() + b"\0" + hashlib.sha256(files[path].replace(b"\r\n", b"\n")).digest())
    return whole.hexdigest()[:16]
