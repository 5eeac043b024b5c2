"""The examples of docs/architecture.md, each put into a copy of the source as the page says."""

import re
import shutil
import sys

import pytest

from tests.manual import blocks, section
from tests.tools import ROOT


def follow(heading, source):
    """Adds the example at the end of its file or, where it shows a table's first row, to that table."""
    text = section("architecture.md", heading)
    file = source / re.search(r"In `(.+?)`", text)[1]
    [example] = blocks(text, "python")
    code = file.read_text(encoding="utf-8")
    added, has_a_table, _ = example.partition("    # The other rows\n")
    if has_a_table:
        opening = added.splitlines()[-2]
        assert code.count(opening) == 1
        code = code.replace(opening, added)
    else:
        code += added
    file.write_text(code, encoding="utf-8")


@pytest.fixture
def extended(repo, tmp_path):
    source = shutil.copytree(ROOT / "skillgate", tmp_path / "source/skillgate")
    for heading in ("A lint rule", "An eval format", "Another tool's suite", "A report format"):
        follow(heading, source)
    return lambda *args: repo.using(PYTHONPATH=str(source.parent)).shell(sys.executable, "-m", "skillgate", *args)


def test_a_rule_two_kinds_of_eval_file_and_a_report_each_take_one_edit(repo, extended):
    repo.describe("Fill forms.").write("skills/pdf/evals/triggers.cases", "+ fill this in\n- bake bread\n")
    repo.write("qa/routebench.routes", "sign this -> pdf\n")

    assert extended("lint", "--format", "json").rules == [("description-short", "warning")]
    listed = extended("list", "--format", "json").skill
    assert (listed["positives"], listed["negatives"]) == (2, 1)
    assert extended("check", "--format", "verdicts").out == "unmeasured skills/pdf\n"
