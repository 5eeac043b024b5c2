"""Every git call, but the two of `links.py`. The number of calls never depends on the number of files."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.redaction import redact
from skillgate.repo import links, programs
from skillgate.repo.snapshot import parent, read_disk
from skillgate.repo.tree import FILE_MODE, LINK_MODE, SUBMODULE_MODE, Files, Tree, object_id

# How the id of an empty file starts, with SHA-1 and with SHA-256.
_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b", "473a0f4c3be8a93681a2")
_INSTALL = "Install git 2.31 or newer."
# In a partial clone, git would fetch each missing file by itself. The second stops a git that is too old for the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
_ALTERNATES = "GIT_ALTERNATE_OBJECT_DIRECTORIES"


class Repository:
    def __init__(self, folder: str = ".") -> None:
        self.root = folder
        git = programs.find("git")
        if not git:
            raise SkillgateError(f"cannot start git: it is not on PATH. {_INSTALL}")
        self._git = git
        self._environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
        # `git cat-file --batch`, from the first blob that is read until the `with` ends.
        self._blob_reader: subprocess.Popen[bytes] | None = None
        # Each gives blobs that are likely to be read. A partial clone fetches them along with the first that it lacks.
        self.expected: list[Callable[[], Iterable[str]]] = []
        found = self._run(
            *("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"),
            *("--verify", "--quiet", "HEAD"),
        )
        lines = os.fsdecode(found.stdout).splitlines()
        if len(lines) < 3:
            cause = _complaint(found.stderr).removeprefix("fatal: ")
            raise SkillgateError(f"no git repository at {os.path.abspath(folder)}: {cause}")
        self.root, self.git_dir, self.common_dir = map(os.path.normpath, lines[:3])
        self.head = lines[3] if len(lines) > 3 else None
        # A hook's variables may be relative to the folder that it started in.
        if "GIT_DIR" in os.environ:
            self._environment |= {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.root}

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
        self._end_blob_reader()

    # Running git

    def _run(self, *args: str, extra: Mapping[str, str] = {}, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                [self._git, *args],
                cwd=self.root,
                env={**self._environment, **extra},
                input=given,
                capture_output=True,
            )
        except OSError as error:
            raise SkillgateError(f"cannot start git: {error.strerror}. {_INSTALL}") from error

    def _output(self, *args: str, extra: Mapping[str, str] = {}, given: bytes = b"") -> str:
        """A failure is an error."""
        done = self._run(*args, extra=extra, given=given)
        if done.returncode:
            raise SkillgateError(f"git {args[0]} failed: {_complaint(done.stderr)}")
        return os.fsdecode(done.stdout)

    def _fields(self, command: str, *args: str) -> list[str]:
        return _split(self._output(command, "-z", *args))

    def _answer(self, *args: str) -> str | None:
        """None for a failure, which is git's way to say no."""
        done = self._run(*args)
        if done.returncode:
            return None
        return os.fsdecode(done.stdout).strip()

    def version(self) -> str:
        return self._output("--version").strip()

    def git_path(self, name: str) -> str:
        return os.path.join(self.root, self._output("rev-parse", "--git-path", name).strip())

    # Commits, branches and remotes

    def find(self, ref: str) -> str | None:
        return self._answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if found := self.find(ref):
            return found
        if "~" in ref or "^" in ref:
            wanted = "--deepen=50 origin"
        elif len(ref) >= 7 and not ref.strip("0123456789abcdef"):
            wanted = f"origin {ref}"
        elif ref.startswith("origin/"):
            wanted = "origin " + shlex.quote(f"{ref.removeprefix('origin/')}:refs/remotes/{ref}")
        else:
            wanted = "origin " + shlex.quote(f"{ref}:{ref}")
        raise SkillgateError(f"git does not know the commit {ref}. Check its spelling, or: git fetch {wanted}")

    def merge_base(self, one: str, *others: str) -> str | None:
        """Of `one` and a merge of the others."""
        return self._answer("merge-base", one, *others)

    def parents(self, commit: str) -> list[str]:
        """Read from the object itself, which names them in a shallow clone too."""
        header = self._output("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]

    def merge_heads(self) -> list[str]:
        path = os.path.join(self.git_dir, "MERGE_HEAD")
        if not os.path.exists(path):
            return []
        return decode(read_disk(path)).split()

    def picked(self) -> str | None:
        """The commit that a rebase or a cherry-pick has stopped at."""
        is_rebasing = any(os.path.isdir(os.path.join(self.git_dir, name)) for name in ("rebase-merge", "rebase-apply"))
        # Git may leave REBASE_HEAD behind once the rebase is over.
        return self.find("REBASE_HEAD" if is_rebasing else "CHERRY_PICK_HEAD")

    def unmerged(self, path: str) -> list[bytes]:
        """Our version of a file that has a conflict in the index, and theirs. Empty if it has none."""
        stages = [
            line.partition("\t")[0].split()
            for line in self._fields("ls-files", "--unmerged", "--", f":(literal){path}")
        ]
        return [self.blob(blob_id) for _, blob_id, stage in stages if stage != "1"]

    def last_merge(self) -> str | None:
        return self._answer("rev-list", "--merges", "--max-count=1", "HEAD")

    def default_branches(self) -> dict[str, str]:
        """The default branch's tips by name: the remote's and the local one may differ."""
        remote = self._answer("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
        if remote:
            return self._tips(remote.removeprefix("refs/remotes/origin/"))
        return self._tips("main") or self._tips("master")

    def _tips(self, branch: str) -> dict[str, str]:
        tips = {}
        for kind, name in (("remotes", f"origin/{branch}"), ("heads", branch)):
            # In full, as a pull request's branch can be called origin/main.
            if tip := self.find(f"refs/{kind}/{name}"):
                tips[name] = tip
        return tips

    def has_commits_from_elsewhere(self, base: str) -> bool:
        """Since `base`, and not made in this clone. Anyone can give a commit any author, but not a line in this log."""
        commits = set((self._answer("rev-list", "HEAD", f"^{base}") or "").split())
        if not commits:
            return False
        made = ("--grep-reflog=^commit", "--grep-reflog=^(merge|pull)[^:]*: Merge made")
        own = self._answer("log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H", "-E", *made)
        return not commits.issubset((own or "").split())

    def origin_address(self) -> str | None:
        return self._answer("config", "--get", "remote.origin.url")

    def is_on_origin(self, ref: str) -> bool:
        return bool(self._answer("for-each-ref", "--count=1", f"--contains={ref}", "refs/remotes/origin"))

    def reaches_origin(self) -> bool:
        return self._run("ls-remote", "origin", "HEAD", extra=_NO_PROMPT).returncode == 0

    def fetch(self, *args: str) -> bool:
        return self._run("fetch", "--quiet", "--no-tags", *args, extra=_NO_PROMPT).returncode == 0

    def is_shallow(self) -> bool:
        return self._answer("rev-parse", "--is-shallow-repository") == "true"

    # What git ignores

    def is_ignored(self, path: str) -> bool:
        return self._answer("check-ignore", "--", path) is not None

    def ignored_among(self, paths: Iterable[str], *, work_tree: str = "") -> set[str]:
        """With `work_tree`, by the .gitignore files of that folder."""
        elsewhere = ("-C", work_tree, "--git-dir", self.git_dir, "--work-tree", ".") if work_tree else ()
        done = self._run(*elsewhere, "check-ignore", "-z", "--stdin", given=_lines(paths, "\0"))
        return set(_split(os.fsdecode(done.stdout)))

    def untracked(self) -> list[str]:
        return self._fields("ls-files", "--others", "--exclude-standard")

    def ignored_paths(self) -> set[str]:
        """Of a folder that is ignored as a whole, only the folder."""
        paths = self._fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        return {path.rstrip("/") for path in paths}

    # Snapshots

    def tree(self, commit: str | None) -> Tree:
        if not commit:
            return Tree(self, {}, None)
        return Tree(self, _listed(self._fields("ls-tree", "-r", commit)), commit)

    def head_and_index(self) -> tuple[Tree, Tree]:
        """HEAD is derived from the index and its difference, which is far quicker than listing it."""
        if not self.head:
            return self.tree(None), Tree(self, self._index(), "--cached")
        index = self._index()
        head = dict(index)
        added_empty = set()
        fields = self._fields("diff-index", "--cached", "--raw", "--no-renames", self.head)
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, _, old_id, _, status = details.removeprefix(":").split()
            if status == "U":
                raise SkillgateError(f"{path} still has a merge conflict. Resolve it, then: git add")
            if status != "A":
                head[path] = f"{old_mode} {old_id}"
            elif object_id(head.pop(path)).startswith(_EMPTY_BLOBS):
                added_empty.add(path)
        if added_empty:
            # `git add -N` leaves an empty file in the index that the commit will not hold.
            committed = self._fields("diff-index", "--cached", "--name-only", "--ita-invisible-in-index", self.head)
            for path in added_empty.difference(committed):
                del index[path]
        return Tree(self, head, self.head), Tree(self, index, "--cached")

    def work_tree(self) -> Tree:
        files = self._index()
        for path in self._fields("ls-files", "--modified", "--others", "--exclude-standard"):
            if file := self._on_disk(path, staged=files.pop(path, "")):
                files[path] = file
        return Tree(self, files, "--untracked")

    def _on_disk(self, path: str, *, staged: str) -> str | None:
        """As `Files` holds it. None if it is gone, or lies behind a link."""
        folder = os.path.join(self.root, parent(path))
        if os.path.realpath(folder) != os.path.normpath(folder):
            return None
        place = os.path.join(self.root, path)
        if os.path.islink(place):
            return LINK_MODE
        if os.path.isfile(place):
            return LINK_MODE if staged.startswith(LINK_MODE) and path in links.as_text(self.root) else FILE_MODE
        if not staged.startswith(SUBMODULE_MODE):
            return None
        if commit := self._answer("--git-dir", f"{place}/.git", "rev-parse", "HEAD"):
            return f"{SUBMODULE_MODE} {commit}"
        return None

    def _index(self, index: str = "") -> Files:
        listing = self._output("ls-files", "-z", "--stage", extra=_with_index(index))
        lines = (line.partition("\t") for line in _split(listing))
        # The last two characters are a space and the stage of a merge.
        return {path: details[:-2] for details, _, path in lines}

    def submodule_files(self, path: str, commit: str) -> Files | None:
        """None if the commit is not at hand. Otherwise its blobs can be read from here on."""
        for git_dir in (os.path.join(self.root, path, ".git"), os.path.join(self.common_dir, "modules", path)):
            objects = self._answer("--git-dir", git_dir, "rev-parse", "--path-format=absolute", "--git-path", "objects")
            if not objects:
                continue
            listing = self._answer("--git-dir", git_dir, "ls-tree", "-rz", "--full-tree", commit)
            if listing is None:
                continue
            known = self._environment.get(_ALTERNATES, "")
            if _quoted(objects) not in known:
                self._environment[_ALTERNATES] = f"{_quoted(objects)}{os.pathsep}{known}"
                # One that is running does not know of them.
                self._end_blob_reader()
            return _listed(_split(listing))
        return None

    # The content of files

    def grep(self, where: str, words: Iterable[str], pathspec: str, *, every: bool) -> set[str] | None:
        """The files with any or every word, or None if git failed."""
        options = ["-zlF", "--no-color", "--no-recurse-submodules"]
        for word in words:
            options += ["-e", os.fsdecode(word.encode())]
        if every:
            options.append("--all-match")
        done = self._run("grep", *options, where, "--", pathspec, extra=_NO_FETCHING)
        # Finding nothing is 1.
        if done.returncode not in (0, 1):
            return None
        return {path.removeprefix(f"{where}:") for path in _split(os.fsdecode(done.stdout))}

    def blob(self, blob_id: str) -> bytes:
        content = self._read_blob(blob_id)
        if content is None:
            self._fetch_missing(blob_id)
            content = self._read_blob(blob_id)
        if content is None:
            raise SkillgateError(f"git cannot read the object {blob_id}. Try: git fsck")
        return content

    def _read_blob(self, blob_id: str) -> bytes | None:
        if not self._blob_reader:
            self._blob_reader = subprocess.Popen(
                [self._git, "cat-file", "--batch"],
                cwd=self.root,
                env=self._environment | _NO_FETCHING,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        questions, answers = self._blob_reader.stdin, self._blob_reader.stdout
        assert questions and answers
        questions.write(f"{blob_id}\n".encode())
        questions.flush()
        match answers.readline().split():
            case [_, _, size]:
                # A line break follows the content.
                return answers.read(int(size) + 1)[:-1]
            case []:
                # Git has ended, as it may at a blob that a partial clone lacks.
                self._end_blob_reader()
        return None

    def _end_blob_reader(self) -> None:
        if self._blob_reader:
            self._blob_reader.kill()
            self._blob_reader.communicate()
            self._blob_reader = None

    def _fetch_missing(self, blob_id: str) -> None:
        """In a partial clone, fetches that blob and all that are `expected` in one go."""
        promisors = self._answer("config", "--bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
        remotes = re.findall(r"(?m)^remote\.(.*)\.promisor true$", promisors)
        if not remotes:
            return
        wanted = {blob_id}.union(*(expected() for expected in self.expected))
        present = self._run(
            "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin", given=_lines(wanted)
        )
        missing = wanted.difference(decode(present.stdout, lossy=True).split())
        # As git itself asks for them.
        fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
        options = ("--recurse-submodules=no", "--filter=blob:none", "--stdin", "--")
        for remote in remotes:
            done = self._run(*fetch, *options, remote, given=_lines(sorted(missing)))
            if not done.returncode:
                return
        cause = redact(_complaint(done.stderr)).partition("\n")[0].removeprefix("fatal: ")
        raise SkillgateError(
            f"this is a partial clone, and the files that it lacks could not be fetched from {remote} ({cause}). "
            f"Try again when {remote} can be reached, or clone without --filter."
        )

    # Staging

    def staged_ids(self, index: str = "") -> dict[str, str]:
        """By path. `index` is the file of another one than this call's."""
        return {path: object_id(file) for path, file in self._index(index).items()}

    def file_ids(self, paths: Sequence[str], *, store: bool = False) -> dict[str, str]:
        """The ids that these files of the work tree would be staged with."""
        options = ["-w"] if store else []
        found = self._output("hash-object", *options, "--stdin-paths", given=_lines(map(_quoted, paths)))
        return dict(zip(paths, found.split(), strict=True))

    def store(self, path: str, content: bytes) -> str:
        """The id of a new blob, made as for a file at that path."""
        return self._output("hash-object", "-w", "--stdin", f"--path={path}", given=content).strip()

    def stage(self, blob_ids: Mapping[str, str | None], index: str = "") -> None:
        """By path. None removes a file."""
        extra = _with_index(index)
        entries = [f"{FILE_MODE} {blob_id}\t{path}" for path, blob_id in blob_ids.items() if blob_id]
        self._output("update-index", "-z", "--index-info", extra=extra, given=_lines(entries, "\0"))
        if gone := [path for path, blob_id in blob_ids.items() if not blob_id]:
            self._output("update-index", "-z", "--force-remove", "--stdin", extra=extra, given=_lines(gone, "\0"))
        # Until git has looked at the files, its plumbing takes them for changed.
        self._run("update-index", "-q", "--ignore-submodules", "--refresh", extra=extra)

    def hide_from_diff(self, paths: Iterable[str]) -> None:
        self._output("update-index", "-z", "--skip-worktree", "--stdin", given=_lines(paths, "\0"))

    def paths_in_patch(self, patch: str) -> list[str]:
        listing = self._answer("apply", "-z", "--numstat", "--", patch) or ""
        return [line.split("\t", 2)[-1] for line in _split(listing)]


def ignored(root: str) -> set[str]:
    """The files and folders that git ignores there. Empty where git cannot say."""
    try:
        return Repository(root).ignored_paths()
    except SkillgateError:
        return set()


def _split(output: str) -> list[str]:
    """Of a command that was given -z."""
    return output.split("\0")[:-1]


def _lines(items: Iterable[str], end: str = "\n") -> bytes:
    return os.fsencode("".join(item + end for item in items))


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _with_index(index: str) -> dict[str, str]:
    return {"GIT_INDEX_FILE": index} if index else {}


def _complaint(stderr: bytes) -> str:
    return decode(stderr, lossy=True).strip()


def _listed(lines: Iterable[str]) -> Files:
    files: Files = {}
    for line in lines:
        details, _, path = line.partition("\t")
        mode, _, file_id = details.split()
        files[path] = f"{mode} {file_id}"
    return files
