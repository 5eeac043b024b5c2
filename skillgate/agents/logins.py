"""Lending the user's login files to a private home. A refreshed token has to reach them, as the old one then fails."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from skillgate.agents.events import parsed

# Where the clouds' SDKs look for a login.
CLOUDS = (".aws", ".azure", ".config/gcloud")
# Folders in those that hold thousands of files, and no login.
_BULKY = ("logs", "cliextensions", "commands", "telemetry", "virtenv")


def under(real: Path, names: Iterable[str], private: str = "") -> dict[Path, Path]:
    """Each name's place in a private home, with the user's file or folder that belongs there."""
    return {Path(private, name): real / name for name in names}


@contextlib.contextmanager
def lent(logins: Mapping[Path, Path], home: Path) -> Iterator[None]:
    """For as long as one process runs."""
    loans = []
    for place, real in logins.items():
        for file, private in share(real, home / place):
            # One that cannot be read is the agent's to complain of.
            with contextlib.suppress(OSError):
                loans.append((file, private, private.read_bytes()))
    try:
        yield
    finally:
        for file, private, content in loans:
            _give_back(file, private, content)


def share(real: Path, private: Path) -> list[tuple[Path, Path]]:
    """By the closest tie that the system allows. Gives each of the user's files that has a stand-in, with that."""
    if not real.exists():
        return []
    real = real.resolve()
    private.parent.mkdir(parents=True, exist_ok=True)
    try:
        private.symlink_to(real)
    except OSError:
        # Windows allows these only to an administrator, or in developer mode.
        if real.is_dir():
            inside = [path for path in real.iterdir() if path.name not in _BULKY]
            return [pair for path in inside for pair in share(path, private / path.name)]
        if real.is_file():
            _link_or_copy(real, private)
    return [(real, private)] if real.is_file() else []


def _link_or_copy(real: Path, private: Path) -> None:
    try:
        os.link(real, private)
    except OSError:
        shutil.copy(real, private)


def _give_back(real: Path, private: Path, lent_content: bytes) -> None:
    """What the agent wrote to a copy, or put in a link's place. If the user's file has changed too, that one stays."""
    with contextlib.suppress(OSError):
        content = private.read_bytes()
        # The agent may have been killed in mid-write.
        is_whole = bool(content) and (parsed(content) is not None or parsed(lent_content) is None)
        if content != lent_content and is_whole and real.read_bytes() == lent_content:
            real.write_bytes(content)
