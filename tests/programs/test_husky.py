import shutil

import pytest

from tests import managers, tools
from tests.programs import users

pytestmark = pytest.mark.programs


def test_the_plain_hooks_work_under_husky(repo):
    managers.gated_by_keywords(repo)
    assert repo.shell(tools.program("node"), users.OTHERS / "husky/bin.js").code == 0
    assert "no commit here is checked" in repo.run("doctor").out
    for name in ("pre-commit", "pre-push"):
        shutil.copy(tools.ROOT / "hooks" / name, repo.path / ".husky")
    managers.assert_commits_are_judged(repo.commit())
    managers.assert_pushes_are_judged(repo)


def test_a_commit_carries_its_recording_under_husky(quick):
    quick.shell(tools.program("node"), users.OTHERS / "husky/bin.js")
    shutil.copy(tools.ROOT / "hooks/pre-commit", quick.path / ".husky")
    managers.assert_commits_are_recorded(quick.configure("record-on-commit = true").commit())
