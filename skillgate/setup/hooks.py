"""The hook that git itself runs: whether it leads to skillgate, and the plain one that `init --git-hook` writes."""

import os
import re
import shlex
import subprocess
import sys
from itertools import product
from typing import NamedTuple

import skillgate
from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo import files, programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Snapshot, holds, read_disk
from skillgate.setup import frameworks
from skillgate.setup.configs import without_comments
from skillgate.setup.frameworks import FrameworkFile

_LEFTHOOK_FILES = [
    f"{place}lefthook{kind}.{suffix}"
    for place, kind, suffix in product(("", ".", ".config/"), ("", "-local"), ("yml", "yaml", "toml", "json", "jsonc"))
]

_SHELL = "#!/bin/sh\n"
# The plain hook names a Python, as an editor may not have skillgate on its PATH.
# -P keeps the repository's own files from being imported. The two tests spare each commit a second start of Python.
_PLAIN_LINES = """\
[ -x {python} ] && [ -e {module} ] || {python} -P -c 'import skillgate' 2>/dev/null || {{
    printf 'skillgate: no commit can be checked, as %s has gone or has no skillgate.\\n' {python} >&2
    printf 'To mend the hook, install skillgate and run: skillgate init --git-hook\\n' >&2
    printf 'To do without it, run skillgate init --remove, or delete %s\\n' "$0" >&2
    exit 2
}}
exec {python} -P -m skillgate check --staged
"""
_PLAIN_LINES_FOUND = re.compile(
    r"^(?P<guard>\[ -x .*'import skillgate'.*\{\r?\n(?: .*\n)+\}\r?\n)?"
    r"exec (?P<python>'.*'|[^\s'\"$]+) -P -m skillgate check --staged\r?(\n|\Z)",
    re.MULTILINE,
)


def is_installed(repository: Repository, snapshot: Snapshot) -> bool:
    """Whether a commit runs skillgate: by a line of the hook, or through pre-commit, prek, lefthook or husky."""
    path = _hook_path(repository)
    script = _script(path)
    if not script:
        return False
    if runs_a_framework(repository):
        config = _config_named_in(script, snapshot) or frameworks.found_in(snapshot)
        # pre-commit and prek move the hook that they replace aside, and go on running it.
        return frameworks.has_hook(config, snapshot) or "skillgate" in _script(f"{path}.legacy")
    if "call_lefthook" in script:
        return any("skillgate" in without_comments(snapshot.text(name)) for name in _LEFTHOOK_FILES)
    if "skillgate" in script:
        return True
    return ".husky" in path.split(os.sep) and "skillgate" in without_comments(snapshot.text(".husky/pre-commit"))


def runs_a_framework(repository: Repository) -> bool:
    """Whether the hook is pre-commit's or prek's."""
    return "hook-impl" in _script(_hook_path(repository))


def config_in_force(repository: Repository, snapshot: Snapshot) -> FrameworkFile:
    """The file that the installed framework reads, or else the one that it would."""
    named = _config_named_in(_script(_hook_path(repository)), snapshot)
    if named and snapshot.read(named.path) is not None:
        return named
    return frameworks.found_in(snapshot)


def how_to_install(config: FrameworkFile, snapshot: Snapshot) -> str:
    """A command that works on this machine as it is."""
    framework = frameworks.program_for(config)
    if not programs.find(framework):
        return "skillgate init --git-hook"
    if frameworks.has_hook(config, snapshot):
        return f"{framework} install"
    return "skillgate init"


def _hook_path(repository: Repository) -> str:
    return os.path.normpath(repository.git_path("hooks/pre-commit"))


def _script(path: str) -> str:
    """A hook's text without its comments. Empty unless git would run it."""
    if not os.path.isfile(path) or not os.access(path, os.X_OK):
        return ""
    return without_comments(decode(read_disk(path, None), lossy=True))


def _config_named_in(script: str, snapshot: Snapshot) -> FrameworkFile | None:
    named = re.search(r"""hook-impl .*--config=["']?([^\s"')]+)""", script)
    return frameworks.at(named[1].removeprefix("./"), snapshot) if named else None


class PlainHook(NamedTuple):
    path: str
    # skillgate's lines, in the whole script.
    lines: re.Match[str]

    @property
    def python(self) -> str:
        return "".join(shlex.split(self.lines["python"]))

    def works(self) -> bool:
        try:
            done = subprocess.run([self.python, "-P", "-c", "import skillgate"], capture_output=True)
        except OSError:
            return False
        return done.returncode == 0

    def mend(self) -> bool:
        """Makes it run this skillgate, if it is broken, and says whether it was.

        One with no guard counts as broken: it would fail with a bare error on the day that its Python goes.
        """
        if self.lines["guard"] and self.works():
            return False
        files.write(self.path, os.fsencode(self._with(_plain_lines())))
        return True

    def remove(self) -> bool:
        """Takes skillgate's lines out, and says whether the whole file went, as the user had added nothing."""
        rest = self._with("")
        if rest.strip() == _SHELL.strip():
            return files.remove(self.path)
        files.write(self.path, os.fsencode(rest))
        return False

    def _with(self, lines: str) -> str:
        script = self.lines.string
        return script[: self.lines.start()] + lines + script[self.lines.end() :]


def find_plain(repository: Repository) -> PlainHook | None:
    """In the hook's place, or where a framework has moved it aside."""
    path = _hook_path(repository)
    for place in filter(os.path.isfile, (path, f"{path}.legacy")):
        if lines := _PLAIN_LINES_FOUND.search(os.fsdecode(read_disk(place, None))):
            return PlainHook(place, lines)
    return None


def write_plain(repository: Repository) -> str:
    """Writes the plain hook, and gives its path."""
    path = _hook_path(repository)
    by_hand = "Have it run: skillgate check --staged"
    if os.path.lexists(path):
        raise SkillgateError(f"{path} is there already, and was left as it is. {by_hand}")
    if not holds(os.path.realpath(repository.common_dir), os.path.realpath(path)):
        raise SkillgateError(f"core.hooksPath makes {path} the hook, which others may share. {by_hand}")
    files.write(path, os.fsencode(_SHELL + _plain_lines()))
    os.chmod(path, 0o755)
    return path


def _plain_lines() -> str:
    return _PLAIN_LINES.format(python=shlex.quote(sys.executable), module=shlex.quote(skillgate.__file__))
