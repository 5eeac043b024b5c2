"""Lint with a baseline."""

import pytest

from tests.repo import DAMAGED, GOOD, HARMLESS


def test_a_new_error_costs_no_run(quick, api):
    done = quick.describe("Fill forms #fast").check()
    assert (done.verdict, done.rules, api.requests) == ((1, "invalid"), [("description-cut", "error")], [])


def test_an_old_error_is_a_warning_and_the_edit_is_still_measured(quick):
    def misnamed(description):
        return quick.write("skills/pdf/SKILL.md", f"---\nname: PDF Forms\ndescription: {description}\n---\n")

    misnamed(GOOD).commit()
    done = misnamed(DAMAGED).check()
    assert (done.verdict, done.rules) == ((1, "regression"), [("name-invalid", "warning")])


def test_unreadable_frontmatter_may_stay_but_not_change(quick):
    quick.describe("Use when: x").commit()
    assert quick.describe("Use when: x", body="New body.").check().verdict == (0, "unchanged")
    assert quick.describe("Use when: y").check().verdict == (1, "invalid")
    repaired = quick.describe(GOOD).check()
    assert (repaired.verdict, repaired.skill["baseline"]) == ((0, "pass"), None)


def test_what_an_old_cut_leaves_is_what_is_measured(quick):
    quick.describe(f"{GOOD} --- More.").commit()
    assert quick.describe("Fill forms quickly. --- Sign lease papers.").check().verdict == (1, "regression")


def test_an_ignored_rule_does_not_let_a_lost_description_pass(quick):
    quick.configure('ignore = ["description-missing"]').commit()
    assert quick.describe("").check().verdict == (3, "unmeasured")


def test_an_eval_set_that_was_already_broken_cannot_pass_an_edit(quick):
    done = quick.write("skills/pdf/evals/triggers.json", "[").check()
    assert (done.verdict, done.rules) == ((1, "invalid"), [("evals-unreadable", "error")])
    done = quick.commit().describe(HARMLESS).check()
    assert (done.verdict, done.rules) == ((3, "unmeasured"), [("evals-unreadable", "warning")])


def test_rules_about_siblings_follow_the_change(repo):
    for number in range(8):
        repo.describe(f"{number} {'a' * 980}", f"skills/s{number}")
    repo.commit().describe(f'"0\n  {"a" * 980}"', "skills/twin")
    assert repo.check().rules == [("description-shared", "warning"), ("listing-too-long", "warning")]
    assert repo.commit().describe("Short.", "skills/last").check().rules == []


def test_one_edit_is_searched_for_once_and_an_edit_of_a_body_not_at_all(repo, tmp_path):
    def check(name):
        trace = tmp_path / name
        done = repo.stage().using(GIT_TRACE=str(trace)).check("--staged")
        return done.rules, trace.read_text().count("built-in: git grep")

    repo.describe("Bake sourdough loaves.", "skills/bread").describe("Prune trees.", "skills/garden").commit()
    repo.write("skills/garden/SKILL.md", repo.read("skills/garden/SKILL.md") + "Start with the dead wood.\n")
    assert check("body") == ([], 0)
    repo.describe("Bake sourdough loaves.", "skills/garden")
    assert check("description") == ([("description-shared", "warning")], 1)


def test_each_of_several_edits_is_searched_for_a_twin(repo):
    repo.describe("Bake sourdough loaves.", "skills/bread")
    repo.describe("Prune orchard trees.", "skills/garden")
    repo.commit()
    repo.describe("Bake sourdough loaves.", "skills/bakery")
    repo.describe("Prune orchard trees.", "skills/orchard")
    found = {(item["path"], item["rule"]) for item in repo.check().json["findings"]}
    assert found == {(f"skills/{name}/SKILL.md", "description-shared") for name in ("bakery", "orchard")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("min-recall = 0.8", ""),
        ("require-evals = true", "require-evals = false"),
        ("", 'on-unmeasured = "warn"'),
        ("", 'exclude = ["skills/**"]'),
        ("", 'ignore = ["settings-loosened"]'),
        ("", 'runner = "triggers"'),
        ('evals = ["qa/{name}.json"]', ""),
        ("", "probes = 5"),
        ('on-no-evals = "draft"', ""),
        ('groups = ["skills/*"]', ""),
        ('agents = ["claude", "codex"]', 'agents = ["claude"]'),
        ('model = "pinned"', ""),
    ],
)
def test_loosened_settings_are_pointed_out(repo, old, new):
    repo.skill().write("skillgate.toml", old).commit().write("skillgate.toml", new).stage()
    assert repo.check("--staged").rules == [("settings-loosened", "warning")]


def test_tightened_settings_are_not(repo):
    assert repo.skill().commit().configure("min-recall = 0.5\nworkers = 1").check().rules == []


def test_dropping_an_evals_line_does_not_drop_the_cases(quick):
    plain = quick.read("skillgate.toml")
    quick.git("mv", "skills/pdf/evals/triggers.json", "pdf.json")
    quick.configure('evals = ["{name}.json"]').commit().write("skillgate.toml", plain)
    assert quick.describe(DAMAGED).check().verdict == (1, "regression")
