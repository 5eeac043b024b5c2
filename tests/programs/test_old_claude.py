"""A real Claude Code that attaches any file which a query names. tests/agents/test_versions.py has the rest."""

import pytest

from tests.programs import users
from tests.repo import FILL

pytestmark = pytest.mark.programs


def test_it_is_refused_before_any_request(repo, api, tmp_path):
    (tmp_path / "secret.txt").write_text("HIDDEN-FILE")
    old = repo.connect(api).using(SKILLGATE_CLAUDE=str(users.OTHERS / ".bin/claude"))
    checked = old.skill(cases={f"{FILL} @{tmp_path}/secret.txt": True}).check()
    assert (checked.verdict, checked.runs, api.requests) == ((3, "unmeasured"), 0, [])
    assert "Claude Code 2.1.252 is older than 2.1.257; run claude update" in checked.skill["reason"]
