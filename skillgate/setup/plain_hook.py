"""The git hook that `init --git-hook` writes. It names a Python, as an editor may not have skillgate on its PATH."""

import os
import re
import shlex
import subprocess
import sys
from typing import NamedTuple

import skillgate
from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import holds, read_disk

_SHELL = "#!/bin/sh\n"
# -P keeps the repository's own files from being imported. The two tests spare each commit a second start of Python.
_LINES = """\
[ -x {python} ] && [ -e {module} ] || {python} -P -c 'import skillgate' 2>/dev/null || {{
    printf 'skillgate: no commit can be checked, as %s has gone or has no skillgate.\\n' {python} >&2
    printf 'To mend the hook, install skillgate and run: skillgate init --git-hook\\n' >&2
    printf 'To do without it, run skillgate init --remove, or delete %s\\n' "$0" >&2
    exit 2
}}
exec {python} -P -m skillgate check --staged
"""
_FOUND = re.compile(
    r"^(?P<guard>\[ -x .*'import skillgate'.*\{\r?\n(?: .*\n)+\}\r?\n)?"
    r"exec (?P<python>'.*'|[^\s'\"$]+) -P -m skillgate check --staged\r?(\n|\Z)",
    re.MULTILINE,
)


class PlainHook(NamedTuple):
    path: str
    # skillgate's lines, in the whole script.
    lines: re.Match[str]

    @property
    def python(self) -> str:
        return "".join(shlex.split(self.lines["python"]))

    @property
    def works(self) -> bool:
        try:
            done = subprocess.run([self.python, "-P", "-c", "import skillgate"], capture_output=True)
        except OSError:
            return False
        return done.returncode == 0

    def mend(self) -> bool:
        """Whether it needed that. One with no guard would fail with a bare error on the day that its Python goes."""
        if self.lines["guard"] and self.works:
            return False
        files.write(self.path, os.fsencode(self._with(_own_lines())))
        return True

    def remove(self) -> bool:
        """Whether the whole file went, as the user had added nothing."""
        rest = self._with("")
        if rest.strip() == _SHELL.strip():
            return files.remove(self.path)
        files.write(self.path, os.fsencode(rest))
        return False

    def _with(self, lines: str) -> str:
        script = self.lines.string
        return script[: self.lines.start()] + lines + script[self.lines.end() :]


def hook_path(repository: Repository) -> str:
    return os.path.normpath(repository.git_path("hooks/pre-commit"))


def find(repository: Repository) -> PlainHook | None:
    """pre-commit and prek move the hook that they replace aside, and go on running it."""
    path = hook_path(repository)
    for place in filter(os.path.isfile, (path, f"{path}.legacy")):
        if lines := _FOUND.search(os.fsdecode(read_disk(place, None))):
            return PlainHook(place, lines)
    return None


def write(repository: Repository) -> str:
    """Its path."""
    path = hook_path(repository)
    by_hand = "Have it run: skillgate check --staged"
    if os.path.lexists(path):
        raise SkillgateError(f"{path} is there already, and was left as it is. {by_hand}")
    if not holds(os.path.realpath(repository.common_dir), os.path.realpath(path)):
        raise SkillgateError(f"core.hooksPath makes {path} the hook, which others may share. {by_hand}")
    files.write(path, os.fsencode(_SHELL + _own_lines()))
    os.chmod(path, 0o755)
    return path


def _own_lines() -> str:
    return _LINES.format(python=shlex.quote(sys.executable), module=shlex.quote(skillgate.__file__))
