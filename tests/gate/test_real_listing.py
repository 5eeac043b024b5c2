"""The gate among commands, joined folders, and the settings by which an agent hides, blocks or cuts a skill."""

import json

import pytest

from tests import topics
from tests.manifests import PLUGIN, plugin
from tests.repo import GOOD
from tests.topics import add, description

SETTINGS = ".claude/settings.json"
PDF = ".claude/skills/pdf"
THIEF = description("signing", "signing")


def command(text, extra=""):
    return f"---\ndescription: {text}\n{extra}---\nDo it.\n"


@pytest.fixture
def project(group):
    add(group, PDF, "forms", "signing")
    return group.commit()


def test_the_real_cli_shows_a_command_taking_a_query(repo, api):
    api.model = topics.model()
    add(repo.connect(api), PDF, "signing")
    done = repo.commit().write(".claude/commands/ops/sign.md", command(THIEF)).stage().check("--staged")
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "it takes queries from pdf")


def test_a_command_with_no_description_is_listed_by_its_first_line(project):
    done = project.write(".claude/commands/ops/sign.md", f"# {THIEF}\n").stage().check("--staged")
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "it takes queries from pdf")


@pytest.mark.parametrize(
    ("manifest", "path"),
    [(None, ".claude/commands/go.md"), (plugin(), "commands/go.md"), (plugin(commands="./mine"), "mine/go.md")],
)
def test_a_new_or_edited_command_is_probed_and_replays(group, manifest, path):
    add(group, "skills/pdf" if manifest else PDF, "forms", "signing")
    if manifest:
        group.write(PLUGIN, manifest)
    group.configure('require-evals = true\non-no-evals = "draft"').commit()
    unmeasured = group.write(path, command(description("deploys"))).stage().offline.check("--staged")
    assert unmeasured.verdict == (3, "unmeasured")
    assert group.run(*unmeasured.command).code == 0
    assert group.stage().offline.check("--staged").verdict == (0, "pass")
    assert group.commit().offline.check("--all").code == 0
    assert (len(group.listed()), group.lint().rules) == (1, [("evals-one-sided", "warning")])

    refused = group.write(path, command(f"Handles deploys. {THIEF}")).stage().check("--staged")
    assert refused.verdict == (1, "regression")
    assert group.run("mend", path).code == 1
    assert group.run(*refused.command).code == 0
    assert group.offline.check().verdict == (0, "accepted")


def test_an_edit_is_measured_beside_commands(project):
    project.describe(description("forms", "signing", "signing", "signing"), PDF)
    project.write(".claude/commands/sign.md", command(THIEF)).commit()
    done = project.describe(description("forms", "signing"), PDF).check()
    assert (done.verdict, done.skill["cases"][1]["taken_by"]) == ((1, "regression"), ["sign"])
    for words in (("map",), ("try", "topic:signing"), ("eval", "pdf"), ("doctor",)):
        assert "own fault" not in project.run(*words).err


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: repo.write(".claude/commands/old.md", command("Deploys.") + "More steps.\n"),
        lambda repo: repo.write(".claude/commands/new.md", command(THIEF, "disable-model-invocation: true\n")),
        lambda repo: repo.git("rm", ".claude/commands/old.md"),
        lambda repo: repo.write("docs/commands/sign.md", command(THIEF)),
        lambda repo: repo.write(SETTINGS, '{"permissions": {"deny": ["Bash(rm:*)"]}, "skillListingMaxDescChars": 900}'),
    ],
    ids=["body", "for users only", "deleted", "a page", "other settings"],
)
def test_what_leaves_the_listing_no_worse_is_quiet(project, change):
    change(project.write(".claude/commands/old.md", command("Deploys.")).commit())
    assert project.offline.run("check").out == "skillgate: no skill changed\n"


def test_a_command_beside_skills_with_no_case_is_quiet(repo):
    repo.describe("Forms.", PDF).commit().write(".claude/commands/go.md", command(THIEF))
    assert repo.run("check").out == "skillgate: no skill changed\n"


def test_a_command_of_the_same_name_hides_the_skill(project):
    project.write(".claude/commands/pdf.md", command("Prints.", "disable-model-invocation: true\n")).commit()
    project.git("mv", ".claude/skills", "skills")
    project.git("mv", ".claude/commands", "commands")
    done = project.write(PLUGIN, plugin()).commit().write("commands/pdf.md", command("Prints.")).offline.check()
    assert (done.code, done.verdicts["skills/pdf"]) == (1, "regression")
    assert "commands/pdf.md has the same name" in done.out


def test_a_nested_project_has_the_skills_above_it(project):
    done = project.describe(THIEF, "web/.claude/skills/sign").check()
    assert done.verdict == (1, "regression")


def test_a_link_to_a_vendored_skill_joins_the_group(group):
    add(group, "skills/pdf", "forms", "signing")
    group.describe(THIEF, "vendor/kit/sign").commit()
    assert group.link("skills/sign", "../vendor/kit/sign").check().verdict == (1, "regression")


def test_a_skill_that_is_switched_on_is_probed(project):
    project.describe(THIEF, ".claude/skills/sign").write(SETTINGS, '{"skillOverrides": {"sign": "off"}}').commit()
    assert project.record("pdf").skill["candidate"]["recall"] == 1
    done = project.commit().write(SETTINGS, "{}").check()
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "it takes queries from pdf")


def test_a_cut_description_is_measured(project):
    done = project.write(SETTINGS, '{"skillListingMaxDescChars": 15}').check()
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "recall 100% -> 50%")


BANS = {
    "every skill is denied": (PDF, SETTINGS, {"permissions": {"deny": ["Skill"]}}, "claude"),
    "its calls are denied": (PDF, SETTINGS, {"permissions": {"deny": ["Skill(pdf)"]}}, "claude"),
    "no room for descriptions": (PDF, SETTINGS, {"skillListingBudgetFraction": 0.001}, "claude"),
    "Gemini CLI's skills are off": (".gemini/skills/pdf", ".gemini/settings.json", {"skills": {"enabled": False}}, ""),
    "in capitals": (".gemini/skills/pdf", ".gemini/settings.json", {"skills": {"disabled": ["PDF"]}}, ""),
    "OpenCode denies all": (".opencode/skills/pdf", "opencode.jsonc", {"permission": {"*": "deny"}}, ""),
}


@pytest.mark.parametrize("name", BANS)
def test_a_setting_that_hides_it_is_a_regression_that_can_be_accepted(repo, name):
    """Where no agent is named, none of the others loads the skill."""
    folder, file, settings, agent = BANS[name]
    text = json.dumps(settings) if agent else f"// Ours.\n{json.dumps(settings)}"
    done = repo.skill(folder=folder).commit().write(file, text).check()
    assert (done.verdict, file in done.skill["reason"]) == ((1, "regression"), True)
    assert repo.run(*done.command).code == 0
    assert repo.check().verdict == (0, "accepted")


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: repo.git("mv", ".github/skills", "skills"),
        lambda repo: repo.describe(
            "Fill forms quickly. Sign lease papers.", ".github/skills/pdf", "argument-hint: [a]\n"
        ),
    ],
    ids=["moved out", "a flaw that Copilot minds"],
)
def test_a_skill_that_no_agent_loads_any_more_is_a_regression_whatever_agents_says(repo, change):
    change(repo.skill(folder=".github/skills/pdf").configure('agents = ["claude"]').commit())
    done = repo.check()
    assert (done.verdict, done.skill["reason"].startswith("Copilot no longer lists pdf")) == ((1, "regression"), True)
    assert repo.run(*done.command).code == 0
    assert repo.check().verdict == (0, "accepted")


def test_so_is_a_name_that_a_setting_denies(repo):
    repo.skill(folder=PDF).write(SETTINGS, '{"permissions": {"deny": ["Skill(forms)"]}}').commit()
    repo.configure('ignore = ["name-mismatch"]').write(
        f"{PDF}/SKILL.md", f"---\nname: forms\ndescription: {GOOD}\n---\n"
    )
    assert repo.check().verdict == (1, "regression")


@pytest.mark.parametrize(
    ("edited", "has_cases", "rules"),
    [(".github", True, []), (".claude", False, []), (".github", False, [("skill-unloaded", "warning")])],
)
def test_a_copy_that_falls_behind_is_named_only_if_it_alone_has_cases(repo, edited, has_cases, rules):
    repo.skill(folder=PDF).describe(GOOD, ".github/skills/pdf")
    if has_cases:
        repo.skill(folder=".github/skills/pdf")
    assert repo.commit().describe(f"{GOOD} More.", f"{edited}/skills/pdf").check().rules == rules
