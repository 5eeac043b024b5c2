"""A finding that repeats is given once, with a count."""

import json
import random

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from skillgate.reports.formats import FORMATS
from tests import topics
from tests.caps import capped
from tests.repo import GOOD, arguments

NAMES = [f"{one}-{other}" for one in ("red", "blue", "old", "new", "big") for other in ("ink", "map", "pen", "box")]
TO_READ = ("text", "markdown", "html")


def every_report(repo, *command):
    out = repo.path.with_name("out")
    repo.run(*command, *(f"--report={name}:{out / name}" for name in FORMATS))
    return {name: (out / name).read_text(encoding="utf-8") for name in FORMATS}


@pytest.fixture
def many(repo):
    for number, name in enumerate(NAMES):
        cases = {f"{name} {case}": case > 0 for case in range(2 + number % 3)}
        repo.skill(f"Handles {name}.", f"src/{name}", cases)
    return repo.commit()


def test_a_move_that_breaks_many_links(many):
    for name in NAMES:
        many.link(f".claude/skills/{name}/SKILL.md", f"../../../src/{name}/SKILL.md")
    many.commit().git("mv", "src", "lib")
    written = every_report(many, "check")

    assert len(written["text"].splitlines()) < 15
    assert written["text"].count("And 19 more like it") == 2
    assert written["github"].count("::error") == 2
    for name in TO_READ:
        assert (written[name].count("Mend or remove it"), written[name].count("no longer leads to it")) == (1, 1), name
        assert "20 regression, 20 errors" in written[name]
    for name in ("markdown", "html"):
        assert all(f".claude/skills/{skill}/SKILL.md" in written[name] for skill in NAMES), name

    data = json.loads(written["json"])
    assert (len(data["findings"]), len(data["skills"])) == (20, 20)
    assert len(json.loads(written["sarif"])["runs"][0]["results"]) == 40
    assert JUnitXml.fromstring(written["junit"].encode()).failures == 40


def test_one_command_covers_all_the_skills_that_one_verdict_stands_for(many):
    for name in NAMES:
        many.describe(f"Handles {name} well.", f"src/{name}")
    [command] = [line for line in many.run("check").out.splitlines() if "skillgate record" in line]
    assert arguments(command)[:-1] == ["skillgate", "record", *(f"src/{name}" for name in sorted(NAMES)), "--base"]


def test_each_skill_with_measured_cases_to_show_keeps_its_own_lines(group):
    names = NAMES[:4]
    for number, name in enumerate(names):
        topics.add(group, f"skills/{name}", f"kept{number}", f"lost{number}")
    group.commit()
    for number, name in enumerate(names):
        group.describe(topics.description(f"kept{number}"), f"skills/{name}")
    out = group.run("check").out
    assert [out.count(topics.query(f"lost{number}")) for number in range(4)] == [1] * 4


def test_another_fault_of_the_same_rule_is_not_hidden_and_few_are_not_folded(many):
    for name in NAMES:
        many.describe(f'Handles "{name}" #well', f"src/{name}")
    for name in NAMES[:3]:
        many.describe("Handles a --- b", f"src/{name}")
    out = many.run("lint").out
    assert (out.count("description-cut"), out.count("And 16 more like it")) == (4, 1)
    [fixed] = [line for line in many.run("lint", "--fix").out.splitlines() if "Fixed" in line]
    assert all(name in fixed for name in NAMES)


def test_one_fault_many_times_in_one_eval_file(repo):
    queries = [f'say "{name}" now' for name in NAMES]
    repo.skill(cases=dict.fromkeys(queries, True)).commit().cases(dict.fromkeys(queries, "maybe"))
    written = every_report(repo, "check")
    for name in TO_READ:
        assert (written[name].count("has the label"), written[name].count("removed the case")) == (1, 1), name
    assert written["junit"].count("removed the case") == 20


def test_removed_skills_are_counted(repo):
    for name in NAMES:
        repo.describe(f"Handles {name}.", name)
    repo.commit().git("rm", "-r", *NAMES)
    assert repo.run("check").out.splitlines()[:2] == [
        "big-box was removed.",
        "  And 19 more like it: big-ink, big-map, big-pen, ... (--format json has them all)",
    ]


def test_the_folded_paths_stay_text(repo):
    for name in NAMES:
        repo.describe("Cut #here", f"[a](b) **c** &amp; {name}/pdf")
    written = every_report(repo, "lint")
    page = MarkdownIt("commonmark").enable("table").render(written["markdown"])
    for shown in (page, written["html"]):
        assert shown.count("[a](b) **c** &amp;amp;") >= len(NAMES)


def test_a_very_long_rewording_is_reported_quickly_in_every_format(repo):
    def hint(seed):
        return " ".join(random.Random(seed).choices(["the", "of", "and", "to", "use", "when", "it"], k=15_500))

    repo.skill(extra=f"when_to_use: {hint(1)}\n").commit().describe(GOOD, extra=f"when_to_use: {hint(2)}\n")
    with capped(5, 300):
        written = every_report(repo, "check")
    assert "{+" in written["text"]
