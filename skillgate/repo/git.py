"""Every git call. The number of calls never depends on the number of files."""

import os
import subprocess
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any, Self

from skillgate.errors import SkillgateError
from skillgate.redaction import redact
from skillgate.repo import programs
from skillgate.repo.snapshot import parent, read_disk
from skillgate.repo.tree import Files, Tree

_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")
_BATCH = 60
_INSTALL = "Install git 2.31 or newer."
# In a partial clone, git would fetch each missing file by itself. The second stops a git that is too old for the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_ALTERNATES = "GIT_ALTERNATE_OBJECT_DIRECTORIES"


class Repository:
    def __init__(self, folder: str = ".") -> None:
        self.root = folder
        self._git = _find_git()
        self._environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        self._running: list[subprocess.Popen[bytes]] = []
        self._objects: subprocess.Popen[bytes] | None = None
        # Those that were read ahead, until they are asked for.
        self._blobs: dict[str, bytes] = {}
        # Each gives blobs that are likely to be read. A partial clone fetches them along with the first that it lacks.
        self.expected: list[Callable[[], Iterable[str]]] = []
        found = self._start(
            *("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"),
            *("--verify", "--quiet", "HEAD"),
        )
        lines = os.fsdecode(found.stdout).splitlines()
        if len(lines) < 3:
            cause = os.fsdecode(found.stderr).strip().removeprefix("fatal: ")
            raise SkillgateError(f"no git repository at {os.path.abspath(folder)}: {cause}")
        self.root, self._git_dir, self.common_dir = map(os.path.normpath, lines[:3])
        self.head = lines[3] if len(lines) > 3 else None
        # A hook's variables may be relative to the folder that it started in.
        if "GIT_DIR" in os.environ:
            self._environment |= {"GIT_DIR": self._git_dir, "GIT_WORK_TREE": self.root}

    @classmethod
    def around(cls, folder: str) -> Self | None:
        """The repository that holds `folder`, for commands that also work without one."""
        try:
            return cls(folder)
        except SkillgateError:
            return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._running:
            if process.returncode is None:
                process.kill()
                process.communicate()
        self._running, self._objects = [], None

    def _start(
        self, *args: str, extra: Mapping[str, str] = {}, lines: Iterable[str] = ()
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                [self._git, *args],
                cwd=self.root,
                env={**self._environment, **extra},
                input="".join(f"{line}\n" for line in lines).encode(),
                capture_output=True,
            )
        except OSError as error:
            raise SkillgateError(f"cannot start git: {error.strerror}. {_INSTALL}") from error

    def _output(self, *args: str) -> str:
        done = self._start(*args)
        if done.returncode:
            raise SkillgateError(f"git {args[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return os.fsdecode(done.stdout)

    def _fields(self, command: str, *args: str) -> list[str]:
        return self._output(command, "-z", *args).split("\0")[:-1]

    def _answer(self, *args: str) -> str | None:
        done = self._start(*args)
        return None if done.returncode else os.fsdecode(done.stdout).strip()

    def version(self) -> str:
        return self._output("--version").strip()

    def git_path(self, name: str) -> str:
        return os.path.join(self.root, self._output("rev-parse", "--git-path", name).strip())

    def find(self, ref: str) -> str | None:
        return self._answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if found := self.find(ref):
            return found
        import shlex

        name = ref.removeprefix("origin/")
        if any(mark in ref for mark in "~^"):
            wanted = "--deepen=50 origin"
        elif len(ref) >= 7 and not ref.strip("0123456789abcdef"):
            wanted = f"origin {ref}"
        else:
            wanted = "origin " + shlex.quote(f"{name}:{'refs/remotes/' if name != ref else ''}{ref}")
        raise SkillgateError(f"git does not know the commit {ref}. Check its spelling, or: git fetch {wanted}")

    def merge_base(self, one: str, *others: str) -> str | None:
        """Of `one` and a merge of the others."""
        return self._answer("merge-base", one, *others)

    def parents(self, commit: str) -> list[str]:
        """Read from the object itself, which names them in a shallow clone too."""
        header = self._output("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]

    def merge_heads(self) -> list[str]:
        path = os.path.join(self._git_dir, "MERGE_HEAD")
        return read_disk(path, None).decode().split() if os.path.exists(path) else []

    def default_branches(self) -> dict[str, str]:
        """The default branch's tips by name: the remote's and the local one may differ."""
        remote = self._answer("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        for name in [remote.removeprefix("origin/")] if remote else ["main", "master"]:
            if tips := {ref: tip for ref in (f"origin/{name}", name) if (tip := self.find(ref))}:
                return tips
        return {}

    def origin_address(self) -> str | None:
        return self._answer("config", "--get", "remote.origin.url")

    def is_on_origin(self, ref: str) -> bool:
        return bool(self._answer("for-each-ref", "--count=1", f"--contains={ref}", "refs/remotes/origin"))

    def fetch(self, *args: str, environment: Mapping[str, str] = {}) -> bool:
        extra = {"GIT_TERMINAL_PROMPT": "0", **environment}
        return self._start("fetch", "--quiet", "--no-tags", *args, extra=extra).returncode == 0

    def is_shallow(self) -> bool:
        return self._answer("rev-parse", "--is-shallow-repository") == "true"

    def is_ignored(self, path: str) -> bool:
        return self._answer("check-ignore", "--", path) is not None

    def tree(self, commit: str | None) -> Tree:
        return Tree(self, _listed(self._fields("ls-tree", "-r", commit) if commit else ()), commit)

    def submodule_files(self, path: str, commit: str) -> Files | None:
        """None if the commit is not at hand. Otherwise its blobs can be read from now on."""
        for git_dir in (os.path.join(self.root, path, ".git"), os.path.join(self.common_dir, "modules", path)):
            objects = self._answer("--git-dir", git_dir, "rev-parse", "--path-format=absolute", "--git-path", "objects")
            listing = objects and self._answer("--git-dir", git_dir, "ls-tree", "-rz", "--full-tree", commit)
            if objects and listing is not None:
                self._borrow(objects)
                return _listed(listing.split("\0")[:-1])
        return None

    def _borrow(self, objects: str) -> None:
        quoted = '"' + objects.replace("\\", "\\\\").replace('"', '\\"') + '"'
        known = self._environment.get(_ALTERNATES, "")
        if quoted not in known:
            self._environment[_ALTERNATES] = f"{quoted}{os.pathsep}{known}"
            # The running reader does not know of it.
            self._objects = None

    def head_and_index(self) -> tuple[Tree, Tree]:
        """HEAD is derived from the index and its difference, which is far quicker than listing it."""
        index = self._index()
        if not self.head:
            return Tree(self, {}, None), Tree(self, index, "--cached")
        head = dict(index)
        fields = self._fields("diff-index", "--cached", "--raw", "--no-renames", self.head)
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            mode, _, object_id, _, status = details[1:].split()
            if status == "U":
                raise SkillgateError(f"{path} still has a merge conflict. Resolve it, then: git add")
            if status == "A":
                del head[path]
            else:
                head[path] = f"{mode} {object_id}"
        empty = [path for path in fields[1::2] if path not in head and index[path][7:].startswith(_EMPTY_BLOBS)]
        if empty:
            # `git add -N` leaves an empty file in the index that the commit will not hold.
            real = self._fields("diff-index", "--cached", "--name-only", "--ita-invisible-in-index", self.head)
            index = {path: file for path, file in index.items() if path not in empty or path in real}
        return Tree(self, head, self.head), Tree(self, index, "--cached")

    def work_tree(self) -> Tree:
        files = self._index()
        for path in self._fields("ls-files", "--modified", "--others", "--exclude-standard"):
            place, folder = os.path.join(self.root, path), os.path.join(self.root, parent(path))
            was = files.pop(path, "")
            if os.path.realpath(folder) != os.path.normpath(folder):
                continue
            if os.path.islink(place):
                files[path] = "120000"
            elif os.path.isfile(place):
                files[path] = "100644"
            elif was.startswith("160") and (head := self._answer("--git-dir", f"{place}/.git", "rev-parse", "HEAD")):
                files[path] = f"160000 {head}"
        return Tree(self, files, "--untracked")

    def _index(self) -> Files:
        lines = (line.partition("\t") for line in self._fields("ls-files", "--stage"))
        return {path: details[:-2] for details, _, path in lines}

    def grep(self, where: str, options: Iterable[str], pathspec: str) -> Callable[[], set[str] | None]:
        """Git searches in the background. The function that is returned waits for the files, or None if git failed."""
        # One thread, which leaves the other cores to the caller.
        flags = ("-zlF", "--no-color", "--no-recurse-submodules", "--threads=1")
        search = self._open("grep", *flags, *options, where, "--", pathspec)

        def found() -> set[str] | None:
            paths = os.fsdecode(search.communicate()[0]).split("\0")[:-1]
            return {path.removeprefix(f"{where}:") for path in paths} if search.returncode in (0, 1) else None

        return found

    def _open(self, *args: str) -> subprocess.Popen[bytes]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        environment = self._environment | _NO_FETCHING
        self._running.append(subprocess.Popen([self._git, *args], cwd=self.root, env=environment, **pipes))
        return self._running[-1]

    def read_ahead(self, object_ids: Iterable[str]) -> None:
        """Ask for many blobs at once. Waiting for each in turn takes several times as long."""
        wanted = [object_id for object_id in dict.fromkeys(object_ids) if object_id not in self._blobs]
        questions, answers = self._pipes()
        # Each batch fits the pipe, so git is never left waiting to write while this waits to write too.
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            questions.write("".join(f"{object_id}\n" for object_id in batch).encode())
            questions.flush()
            for object_id in batch:
                header = answers.readline().split()
                if not header:
                    # It ends at a blob that a partial clone lacks.
                    self._objects = None
                    return
                if len(header) == 3:
                    self._blobs[object_id] = answers.read(int(header[2]) + 1)[:-1]

    def blob(self, object_id: str) -> bytes:
        if object_id not in self._blobs:
            self.read_ahead([object_id])
        if object_id not in self._blobs and (remotes := self._promisors()):
            self._fetch_missing(object_id, remotes)
            self.read_ahead([object_id])
        if object_id not in self._blobs:
            raise SkillgateError(f"git cannot read the object {object_id}. Try: git fsck")
        return self._blobs.pop(object_id)

    def _promisors(self) -> list[str]:
        """The remotes that hold what a partial clone left out."""
        settings = self._answer("config", "--bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
        keys = (line.removesuffix(".promisor true") for line in settings.splitlines() if line.endswith(" true"))
        return [key.removeprefix("remote.") for key in keys]

    def _fetch_missing(self, object_id: str, remotes: Iterable[str]) -> None:
        wanted = {object_id}.union(*(expected() for expected in self.expected))
        present = self._start(
            "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin", lines=wanted
        )
        missing = wanted.difference(os.fsdecode(present.stdout).split())
        # As git itself asks for them.
        fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
        options = ("--recurse-submodules=no", "--filter=blob:none", "--stdin", "--")
        for remote in remotes:
            done = self._start(*fetch, *options, remote, lines=sorted(missing))
            if not done.returncode:
                return
        cause = redact(os.fsdecode(done.stderr)).strip().partition("\n")[0].removeprefix("fatal: ")
        raise SkillgateError(
            f"this is a partial clone, and the files that it lacks could not be fetched from {remote} ({cause}). "
            f"Try again when {remote} can be reached, or clone without --filter."
        )

    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        if not self._objects:
            self._objects = self._open("cat-file", "--batch")
        assert self._objects.stdin and self._objects.stdout
        return self._objects.stdin, self._objects.stdout


def _find_git() -> str:
    if program := programs.find("git"):
        return program
    raise SkillgateError(f"cannot start git: it is not on PATH. {_INSTALL}")


def _listed(lines: Iterable[str]) -> Files:
    files: Files = {}
    for line in lines:
        details, _, path = line.partition("\t")
        mode, _, object_id = details.split()
        files[path] = f"{mode} {object_id}"
    return files


def ignored(root: str) -> set[str]:
    """The files and folders that git ignores there. None, where git cannot say."""
    try:
        paths = Repository(root)._fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    except SkillgateError:
        return set()
    return {path.rstrip("/") for path in paths}
