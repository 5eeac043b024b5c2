"""What is different when one of git's hooks makes the call.

Git's variables cannot tell that: every hook gets them, and so does an editor. The processes above this one can.
"""

import contextlib
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import psutil

from skillgate.changes.snapshots import Snapshots
from skillgate.errors import SkillgateError
from skillgate.gate.request import Request

# An agent's shell tool gives up on a command after two minutes.
UNATTENDED_SECONDS = 100
_SECONDS_BETWEEN_LOOKS = 0.1
_CI_VARIABLES = ("CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION")
# Those of git's own options whose value is the next word.
_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")
# In a word of the command that git started. The editor and the message's hooks come after the commit's files are fixed.
_BEFORE_THE_COMMIT = r"(--hook-type=|/hooks/|/_/)pre-commit$"
_LATER_IN_THE_COMMIT = r"(COMMIT_EDITMSG|post-commit|post-rewrite)$"


class Git(NamedTuple):
    """A git that waits for this call's verdict."""

    process: psutil.Process
    is_committing: bool
    amends: bool = False


@contextlib.contextmanager
def called_by_git(snapshots: Snapshots, request: Request) -> Iterator[tuple[Snapshots, Request]]:
    """The two as a commit has them, or as they are if git is not the caller. Meanwhile, the call ends if git does."""
    git = None
    # Git sets this for every program that it starts.
    if "GIT_EXEC_PATH" in os.environ:
        # Where processes cannot be looked at, the call is like a script's.
        with contextlib.suppress(psutil.Error, OSError):
            git = _waiting_git(snapshots.repository.root)
    if not git:
        yield snapshots, request
        return
    with _ending_with(git.process):
        if git.is_committing:
            settings = snapshots.settings
            request = request._replace(in_commit=True, amends=git.amends)
            if settings.record_on_commit and request.staged and not request.head and not request.save:
                request = request._replace(save=True, stages=True)
            if settings.max_time is None and _is_unattended(git.process):
                snapshots = snapshots._replace(settings=settings._replace(max_time=UNATTENDED_SECONDS))
        yield snapshots, request


def _waiting_git(root: str) -> Git | None:
    """The nearest git above this process, if it pushes or is about to commit in this repository."""
    own = psutil.Process()
    links = list(pairwise([own, *own.parents()]))
    for child, parent in links:
        if PurePath(parent.name()).stem != "git":
            continue
        words = parent.cmdline()[1:]
        while words and words[0].startswith("-"):
            words = words[2:] if words[0] in _WITH_A_VALUE else words[1:]
        command, *options = words or [""]
        if command == "push":
            return Git(parent, is_committing=False)
        is_commit = command == "commit" or (command == "merge" and _has_option(options, "--continue"))
        if not is_commit or _has_word(child, _LATER_IN_THE_COMMIT):
            return None
        if "GIT_INDEX_FILE" not in os.environ or not os.path.samefile(parent.cwd(), root):
            return None
        return Git(parent, is_committing=True, amends=_has_option(options, "--amend"))

    # A hook manager outlives a git that was killed while an earlier hook ran, and the system adopts it.
    for child, parent in links:
        if (parent.pid == 1 or parent.name() == "systemd") and _has_word(child, _BEFORE_THE_COMMIT):
            raise SkillgateError("the git that started this hook has ended, so nothing was measured.")
    return None


def _has_option(words: Sequence[str], option: str) -> bool:
    # Git takes the start of an option for all of it.
    return any(len(word) > len("--a") and option.startswith(word) for word in words)


def _has_word(process: psutil.Process, pattern: str) -> bool:
    return any(re.search(pattern, word) for word in process.cmdline())


def _is_unattended(git: psutil.Process) -> bool:
    """Whether the commit is likely to be an agent's."""
    if any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _CI_VARIABLES):
        return False
    if sys.platform == "win32":
        return not sys.stderr.isatty()
    # Git's own, as lefthook gives each hook a terminal.
    with contextlib.suppress(psutil.Error):
        return not git.terminal()
    return False


@contextlib.contextmanager
def _ending_with(git: psutil.Process) -> Iterator[None]:
    """Interrupt this process if git ends meanwhile.

    A git that is killed tells its hook nothing, and with a hook manager between them it is not even the parent.
    """
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
            if _has_ended(git):
                # The one signal that `main` never leaves ignored.
                signal.raise_signal(signal.SIGINT)
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
