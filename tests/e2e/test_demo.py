import sys

from fixtures import sandbox
from fixtures.scripted_api import MODEL
from tests.repo import Repo
from tests.tools import ROOT


def test_the_demo_shows_each_verdict():
    done = Repo(ROOT).shell(sys.executable, "-m", "fixtures.demo")
    assert done.code == 0
    assert [line[-1] for line in done.out.splitlines() if line.startswith("exit ")] == list("013011")


def test_the_example_is_clean_and_its_recordings_say_that_they_are_scripted(repo):
    example = Repo(sandbox.example(repo.path.with_name("example"), repo.environment))
    assert example.lint().rules == []
    skills = example.check("--all").json["skills"]
    assert [(skill["verdict"], skill["model"]) for skill in skills] == [("pass", MODEL)] * 4
