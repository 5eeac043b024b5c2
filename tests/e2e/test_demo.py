import sys

import pytest

from fixtures import sandbox
from fixtures.scripted_api import MODEL
from tests.repo import Repo
from tests.tools import ROOT

REFUSAL = """\
  lost     3/3 -> 0/5   "sign this lease form and send the document back with my changes"   taken by docx-editor
  lost     3/3 -> 0/5   "make the fields read-only before I mail it"
  lost     3/3 -> 0/5   "can you flatten this form so nobody edits it later"
  lost     3/3 -> 0/5   "my landlord wants a signature on page 3 of the lease"

  To find the wording that mends it:
    skillgate mend skills/pdf-forms --base """
EDIT = (
    "  Fill[-, flatten and sign-] PDF forms. Use[- when the user has-]{+ for+} a form or application with fields to "
    "complete[-, a lease that needs a signature, or fields to lock as read-only-]."
)
MEND = """\
  put back "flatten"
    brings back "can you flatten this form so nobody edits it later"
"""


@pytest.mark.programs
def test_the_demo_shows_each_verdict_and_a_mend():
    done = Repo(ROOT).shell(sys.executable, "-m", "fixtures.demo")
    assert done.code == 0
    assert [line[-1] for line in done.out.splitlines() if line.startswith("exit ")] == list("01003011")
    verdict = f"skills/pdf-forms/SKILL.md:3  regression  recall 100% -> 33%  (replay, {MODEL})"
    assert f"{verdict}\n\n{EDIT}\n\n{REFUSAL}" in done.out
    assert "  If the change is meant:\n    skillgate record skills/pdf-forms --base " in done.out
    assert MEND in done.out


def test_the_example_is_clean_and_its_recordings_say_that_they_are_scripted(repo):
    example = Repo(sandbox.example(repo.path.with_name("example"), repo.environment))
    assert example.lint().rules == []
    skills = example.check("--all").json["skills"]
    assert [(skill["verdict"], skill["model"]) for skill in skills] == [("pass", MODEL)] * 4
