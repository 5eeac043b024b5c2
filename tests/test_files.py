"""A write changes a file's content, and nothing else about it."""

import codecs
import errno
import os
import sys

import pytest

from skillgate.errors import SkillgateError
from skillgate.repo import files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs owners, modes and limits")
FILE = "skills/pdf/SKILL.md"


def identity(path):
    found = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)} if sys.platform == "linux" else {}
    return found.st_uid, found.st_gid, found.st_mode, found.st_nlink, attributes


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_fix_keeps_owner_mode_attributes_and_hard_links(repo, is_linked):
    path = repo.describe("Cut #here").path / FILE
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o640)
    if sys.platform == "linux":
        try:
            os.setxattr(path, "user.note", b"kept")
        except OSError:
            pytest.skip("this disk has no extended attributes")
    if is_linked:
        os.link(path, repo.path / "twin")
    before = identity(path)
    names = set(repo.files())

    assert repo.lint("--fix").code == 0
    assert (identity(path), set(repo.files())) == (before, names)
    assert all('"Cut #here"' in repo.read(name) for name in names)


@pytest.fixture
def linked(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"the old content")
    os.link(path, tmp_path / "twin")
    return path


def test_a_shorter_text_leaves_no_rest(linked):
    files.write(str(linked), b"new")
    assert [path.read_bytes() for path in linked.parent.iterdir()] == [b"new", b"new"]


@pytest.mark.parametrize("failing", range(3))
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()], ids=["full", "interrupt"])
def test_a_fault_at_any_step_leaves_the_old_content(linked, monkeypatch, failing, fault):
    steps = iter(range(9))

    def sync(descriptor):
        if next(steps) == failing:
            raise fault

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(SkillgateError if isinstance(fault, OSError) else KeyboardInterrupt):
        files.write(str(linked), b"a new and longer content")
    assert [path.read_bytes() for path in linked.parent.iterdir()] == [b"the old content"] * 2


def test_a_kill_in_the_middle_leaves_the_old_content_beside_it(linked, repo):
    script = (
        "import os, sys; from skillgate.repo import files\n"
        "os.fsync = lambda descriptor: open(sys.argv[1]).read() == 'new' and os._exit(9)\n"
        "files.write(sys.argv[1], b'new')"
    )
    assert repo.shell(sys.executable, "-c", script, linked).code == 9
    assert [path.read_bytes() for path in linked.parent.glob("file.*")] == [b"the old content"]


@pytest.mark.parametrize(("mark", "ending"), [(b"", b"\n"), (b"", b"\r\n"), (codecs.BOM_UTF8, b"\r\n")])
def test_generated_text_takes_the_old_line_endings_and_mark(tmp_path, mark, ending):
    path = tmp_path / "file"
    path.write_bytes(mark + b"[" + ending + b"]")
    files.write_generated(str(path), b"{\n}\n")
    assert path.read_bytes() == mark + b"{" + ending + b"}" + ending
