"""Finding a program without ever taking one from the current folder, which is the repository under test."""

import os
import sys
from collections.abc import Iterable

_WINDOWS_SUFFIXES = (".exe", ".com", ".cmd", ".bat")


def safe_path(path: str | None = None) -> list[str]:
    """The folders of PATH, but for the empty and the relative ones."""
    path = os.environ.get("PATH", os.defpath) if path is None else path
    return [folder for folder in path.split(os.pathsep) if os.path.isabs(folder)]


def find(name: str, folders: Iterable[str] | None = None) -> str | None:
    """Not `shutil.which`: on Windows that looks in the current folder first, as does starting a bare name."""
    # npm puts a shell script with no suffix beside its .cmd, and Windows cannot start that.
    needs_suffix = sys.platform == "win32" and not name.lower().endswith(_WINDOWS_SUFFIXES)
    for folder in safe_path() if folders is None else folders:
        for suffix in _WINDOWS_SUFFIXES if needs_suffix else ("",):
            file = os.path.join(folder, name + suffix)
            if os.path.isfile(file) and os.access(file, os.X_OK):
                return file
    return None
