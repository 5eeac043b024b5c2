"""The command of the example job, with the commits and variables that GitLab's manual describes."""

import pytest
import yaml

from tests.repo import GOOD
from tests.tools import ROOT

JOB = yaml.safe_load((ROOT / "docs/examples/gitlab-ci.yml").read_bytes())["skillgate"]


def with_keywords(repo, folder, keywords):
    return repo.skill(GOOD, folder, extra=f"triggers: [{keywords}]\n").commit().git("rev-parse", "HEAD")


@pytest.mark.parametrize("is_merged", [False, True], ids=["detached", "merged results"])
@pytest.mark.parametrize(("keywords", "code"), [("forms, lease, stamp", 0), ("forms", 1)], ids=["harmless", "damaging"])
def test_a_merge_request_answers_for_its_own_edits_alone(repo, is_merged, keywords, code):
    with_keywords(repo.configure('runner = "triggers"'), "theirs/docx", "forms, lease")
    fork = with_keywords(repo, "ours/pdf", "forms, lease")
    target = with_keywords(repo, "theirs/docx", "forms")
    repo.git("switch", "--detach", fork)
    source = with_keywords(repo, "ours/pdf", keywords)
    if is_merged:
        repo.git("switch", "--detach", target)
        repo.git("merge", "--no-ff", source)
    job = repo.using(
        CI_MERGE_REQUEST_DIFF_BASE_SHA=fork,
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA=target if is_merged else "",
        CI_NODE_INDEX="1",
        CI_NODE_TOTAL="1",
    )
    done = job.shell("sh", "-ec", JOB["script"][-1])
    assert (done.code, "ours/pdf" in done.out, "theirs/docx" in done.out) == (code, True, False)
