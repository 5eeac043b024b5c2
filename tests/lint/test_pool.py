"""A catalog that is large enough for a second process."""

import concurrent.futures
import os
import sys

import pytest

from skillgate.errors import SkillgateError
from skillgate.lint import rules

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there does lint use several cores")

SKILLS = 421
# Some for each process. They all have one description.
CUT = [f"skills/s{number:03}" for number in (0, 210, 211, 420)]


@pytest.fixture
def large(repo, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    for number in range(SKILLS):
        folder = f"skills/s{number:03}"
        repo.describe("Cut #here" if folder in CUT else f"Skill {number}.", folder)
    return repo


def before_each_skill(monkeypatch, step):
    """A forked worker inherits this."""
    of_skill = rules.of_skill

    def watched(catalog, folder, **options):
        step(folder)
        return of_skill(catalog, folder, **options)

    monkeypatch.setattr(rules, "of_skill", watched)


def folders_with(rule, done):
    return [found["path"].removesuffix("/SKILL.md") for found in done.json["findings"] if found["rule"] == rule]


def test_two_processes_lint_each_skill_once_and_find_what_one_finds(large, monkeypatch, tmp_path):
    log = tmp_path / "by-process"
    log.mkdir()

    def note(folder):
        with open(log / str(os.getpid()), "a") as file:
            print(folder, file=file)

    before_each_skill(monkeypatch, note)
    done = large.lint()
    assert sorted(len(file.read_text().split()) for file in log.iterdir()) == [210, 211]
    assert folders_with("description-cut", done) == CUT
    assert folders_with("description-shared", done) == CUT[1:]

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert large.lint() == done


def test_a_worker_applies_the_strict_rules(large):
    large.describe("Uses <b> tags.", "skills/s400")
    assert folders_with("upload-tag", large.lint("--strict")) == ["skills/s400"]


def test_the_skills_of_a_worker_that_dies_are_still_linted(large, monkeypatch):
    main_process = os.getpid()

    def die(_):
        if os.getpid() != main_process:
            os._exit(1)

    before_each_skill(monkeypatch, die)
    assert folders_with("description-cut", large.lint()) == CUT


def test_lint_works_where_no_pool_can_start(large, monkeypatch):
    def refuse(*_):
        raise PermissionError("no semaphores")

    monkeypatch.setattr(concurrent.futures, "ProcessPoolExecutor", refuse)
    assert folders_with("description-cut", large.lint()) == CUT


def test_an_error_in_a_worker_is_reported_as_any_other(large, monkeypatch):
    def fail(folder):
        if folder == CUT[-1]:
            raise SkillgateError(f"cannot read {folder}")

    before_each_skill(monkeypatch, fail)
    done = large.lint()
    assert (done.code, done.err) == (2, "skillgate: cannot read skills/s420\n")
