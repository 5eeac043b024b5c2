import re
import sys

from fixtures import sandbox
from fixtures.scripted_api import MODEL
from tests.repo import Repo
from tests.tools import ROOT


def test_the_demo_shows_each_verdict_and_a_mend_as_the_readme_does():
    done = Repo(ROOT).shell(sys.executable, "-m", "fixtures.demo")
    assert done.code == 0
    assert [line[-1] for line in done.out.splitlines() if line.startswith("exit ")] == list("01003011")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    refusal, mend = (text for language, text in blocks if not language)
    for shown in (refusal, mend):
        assert re.sub(r"--base \w+", "", shown) in re.sub(r"--base \w+", "", done.out)


def test_the_example_is_clean_and_its_recordings_say_that_they_are_scripted(repo):
    example = Repo(sandbox.example(repo.path.with_name("example"), repo.environment))
    assert example.lint().rules == []
    skills = example.check("--all").json["skills"]
    assert [(skill["verdict"], skill["model"]) for skill in skills] == [("pass", MODEL)] * 4
