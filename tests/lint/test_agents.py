"""`agent-drops-skill`, against what the real agents listed."""

import json

import pytest

from tests.repo import GOOD
from tests.tools import ROOT

RULE = "agent-drops-skill"
CASES = json.loads((ROOT / "fixtures/loader-cases.json").read_bytes())["cases"]
FOLDERS = {"codex": ".agents", "gemini": ".gemini", "copilot": ".github", "opencode": ".opencode"}
# docs/lint-rules.md names these.
DIFFERENT = {"codex": {"space-before-fence"}, "gemini": set(), "copilot": {"dmi-true"}, "opencode": set()}


def lay_out(repo, top):
    for case in CASES:
        content, place = case["content"].encode(case.get("encoding", "utf-8")), f"{top}/{case['path']}"
        if case.get("link") == "folder":
            repo.write(f"elsewhere/{case['path']}", content).link(
                f"{top}/{case['id']}", f"../../elsewhere/{case['id']}"
            )
        elif case.get("link"):
            repo.write(f"elsewhere/{case['path']}", content).link(place, f"../../../elsewhere/{case['path']}")
        else:
            repo.write(place, content)


def dropped(repo):
    paths = [found["path"] for found in repo.lint().json["findings"] if found["rule"] == RULE]
    return {case["id"] for case in CASES if any(path.endswith(f"/{case['path']}") for path in paths)}


def messages(done):
    return [found["message"] for found in done.json["findings"] if found["rule"] == RULE]


@pytest.mark.parametrize("agent", FOLDERS)
def test_lint_agrees_with_the_real_loader(repo, agent):
    observed = json.loads((ROOT / "fixtures/agents" / agent / "loader-cases.json").read_bytes())["cases"]
    lay_out(repo.configure(f'agents = ["{agent}"]'), f"{FOLDERS[agent]}/skills")
    assert dropped(repo) ^ {name for name, case in observed.items() if not case["listed"]} == DIFFERENT[agent]
    manual = (ROOT / "docs/lint-rules.md").read_text()
    assert all(f"`{name}`" in manual for name in DIFFERENT[agent])


@pytest.mark.parametrize("agent", FOLDERS)
def test_it_agrees_on_further_fields(repo, agent):
    cases = list(map(json.loads, (ROOT / "fixtures/agents/more-cases.jsonl").read_bytes().splitlines()))
    for case in cases:
        repo.write(f"skills/{case['id']}/SKILL.md", case["content"])
    findings = repo.configure(f'agents = ["{agent}"]').lint().json["findings"]
    flagged = {found["path"].split("/")[1] for found in findings if found["rule"] == RULE}
    different = flagged ^ {case["id"] for case in cases if agent in case["dropped_by"]}
    assert different == ({"surrogate-pair"} if agent == "opencode" else set())


@pytest.mark.parametrize("settings", ["", 'runner = "claude"', 'runner = "openai"', 'runner = "codex"\nagents = []'])
def test_with_no_such_agent_named_there_is_no_finding(repo, settings):
    lay_out(repo.configure(settings), ".agents/skills")
    assert dropped(repo) == set()


def test_the_fix_that_a_finding_offers_removes_it_and_no_fix_is_kept_quiet(repo):
    lay_out(repo.configure(f"agents = {json.dumps(list(FOLDERS))}"), ".agents/skills")

    def findings():
        return {(found["path"], found["message"]) for found in repo.lint().json["findings"] if found["rule"] == RULE}

    before = findings()
    repo.lint("--fix")
    files = repo.files()
    assert before - findings() == {found for found in before if found[1].endswith("skillgate lint --fix")}
    repo.lint("--fix")
    assert repo.files() == files


def test_a_finding_says_who_why_and_the_mend(repo):
    repo.configure('agents = ["codex", "copilot", "opencode"]').describe("Use when: forms")
    repo.describe(GOOD, "skills/docx", extra="argument-hint: [a] [b]\n")
    assert messages(repo.lint()) == [
        "Copilot and OpenCode would not list this file: argument-hint starts with a mark of YAML, and has no quotes. "
        "Put the value in quotes: skillgate lint --fix",
        "Copilot would not list this file: description holds a colon, and has no quotes. "
        "Put the value in quotes: skillgate lint --fix",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name: pdf\ndescription: A.\nargument-hint: [file]", 'name: pdf\ndescription: A.\nargument-hint: "[file]"'),
        ("name: pdf\ndescription: 1.10", 'name: pdf\ndescription: "1.10"'),
        ("description: A.", "name: pdf\ndescription: A."),
        (
            "name: pdf\ndescription: A.\ndisable-model-invocation: 'no' # why",
            "name: pdf\ndescription: A.\ndisable-model-invocation: false # why",
        ),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_fixes_are_made_only_for_a_named_agent(repo, before, after, ending):
    old, new = (f"---\n{fields}\n---\nBody.\n".replace("\n", ending) for fields in (before, after))
    repo.write("skills/pdf/SKILL.md", old).lint("--fix")
    assert repo.read("skills/pdf/SKILL.md") == old
    assert repo.configure('runner = ["gemini", "copilot"]').lint("--fix").code == 0
    assert repo.read("skills/pdf/SKILL.md") == new


@pytest.mark.parametrize(("text", "count"), [("😀" * 512, 0), ("😀" * 513, 1)], ids=["1024", "1026"])
def test_copilot_counts_an_emoji_twice(repo, text, count):
    assert len(messages(repo.configure('agents = ["copilot"]').describe(text).lint())) == count


def test_one_good_way_to_a_skill_is_enough(repo):
    repo.configure('agents = ["codex"]').describe(GOOD).link(
        ".codex/skills/pdf/SKILL.md", "../../../skills/pdf/SKILL.md"
    )
    assert messages(repo.lint()) == [
        "Codex would not list this file: .codex/skills/pdf/SKILL.md is a link. Link the folder instead."
    ]
    assert messages(repo.link(".agents/skills/pdf", "../../skills/pdf").lint()) == []


def test_a_check_refuses_only_a_new_drop_and_needs_no_agent(repo):
    repo.configure('agents = ["copilot"]').skill().commit()
    done = repo.describe(GOOD, extra="argument-hint: [file]\n").check()
    assert (done.verdict, done.rules.count((RULE, "error"))) == ((1, "invalid"), 1)
    done = repo.commit().describe(GOOD, extra="argument-hint: [file]\n", body="Other.\n").check()
    assert (done.verdict, done.rules.count((RULE, "warning"))) == ((0, "unchanged"), 1)
