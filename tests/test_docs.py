"""The manual says what the code does: its reference lacks nothing and invents nothing."""

import json
import re
import shlex
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from skillgate import settings
from skillgate.agents.causes import Cause
from skillgate.agents.claude import FLAGS, NO_MCP_SERVERS, TOOLS
from skillgate.cli.main import COMMANDS, cli
from skillgate.evals.keys import SPELLINGS
from skillgate.judge.result import Verdict
from skillgate.lint.rules import RULES
from skillgate.runners import LOADERS, RUNNERS
from tests.manual import PAGES, blocks, quoted, rows, section, sections, tables, text_of
from tests.repo import DAMAGED, SIGN
from tests.tools import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
FLAG = r"--[a-z][a-z-]+"


def by_name(page, heading):
    """The other cells of a table's rows, under each name that the first cell has in backticks."""
    return {name: cells for first, *cells in rows(page, heading) for name in quoted(first)}


# Links and commands


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.is_file()
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in sections(target.name)
            ]


def test_the_architecture_names_files_that_exist():
    paths = [name for name in quoted(text_of("architecture.md")) if re.fullmatch(r"[\w./-]+(\.py|/)", name)]
    assert paths
    for path in paths:
        assert any((ROOT / folder / path).exists() for folder in ("", "skillgate", "fixtures")), path


def test_the_readme_or_the_architecture_links_every_page():
    linked = re.findall(r"\]\((?:docs/)?([\w-]+\.md)", text_of("README.md") + text_of("architecture.md"))
    assert PAGES.keys() - {"README.md", *linked} == set()


def options(command):
    return {option.opts[0]: option for option in cli.get_command(None, command).params if option.opts[0][0] == "-"}


@pytest.mark.parametrize("page", PAGES)
def test_commands_exist_and_have_the_options_that_they_are_given(page):
    calls = re.findall(r"(?:^ *|`|^\$ )skillgate ([a-z]+)([^`#\n]*)", "\n".join(code_of(page)), re.MULTILINE)
    for command, rest in calls:
        assert command in COMMANDS
        assert set(re.findall(FLAG, rest)) <= {*options(command), "--help"}


def code_of(page):
    text = text_of(page)
    return [*blocks(text, "sh"), *blocks(text, "console"), *quoted(text)]


def blocks_of_every_page(language):
    return [block for page in PAGES for block in blocks(text_of(page), language)]


def test_the_commands_to_type_parse(repo, monkeypatch):
    monkeypatch.chdir(repo.skill(folder="skills/pdf-forms").path)
    for line in re.findall(r"^skillgate .*", "".join(blocks_of_every_page("sh")), re.MULTILINE):
        _, command, *arguments = shlex.split(line, comments=True)
        if arguments != ["--help"]:
            cli.get_command(None, command).make_context(command, arguments)


def test_examples_of_settings_are_valid(repo):
    repo.skill()
    for example in blocks_of_every_page("toml"):
        if "[features]" not in example:  # That one is Codex's.
            repo.write("skillgate.toml", example)
            assert repo.lint().code != 2, example


# Options


LIMITS = ("--max-runs", "--max-cost", "--max-time")
# What the page says above the options for measuring: the commands that take them, each with those that it lacks.
MEASURING = {
    **dict.fromkeys(("check", "record", "mend", "try", "map", "draft"), ()),
    **dict.fromkeys(("eval", "tune"), ("--workers",)),
    "doctor": ("--workers", *LIMITS),
}


def documented_options(command):
    """By flag, the default and the meaning. A command's own table wins over the shared ones."""
    found = []
    if command in MEASURING:
        found += [
            row for row in rows("commands.md", "Options for measuring") if quoted(row[0])[0] not in MEASURING[command]
        ]
    found += [row for *row, commands in rows("commands.md", "Other shared options") if command in quoted(commands)]
    for heading in ("eval", "tune") if command == "tune" else (command,):
        found += [row for table in tables(section("commands.md", heading)) for row in table]
    return {re.search(FLAG, first)[0]: cells for first, *cells in found}


def defaults_in_help(command):
    printed = CliRunner().invoke(cli, [command, "--help"], terminal_width=1000, max_content_width=1000).output
    items = re.split(r"\n  (?=-)", printed.partition("\nOptions:")[2])[1:]
    defaults = {}
    for item in items:
        default = re.search(r"\[default: (?:the setting, else )?([^;\]]*)", item)
        defaults[re.search(FLAG, item)[0]] = default[1] if default else ""
    del defaults["--help"]
    return defaults


def test_every_command_has_its_section():
    assert {heading for heading in sections("commands.md") if heading.islower()} == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_options_and_their_defaults(command):
    documented = {flag: default.replace("`", "") for flag, (default, _) in documented_options(command).items()}
    assert documented.keys() == options(command).keys()
    assert documented == defaults_in_help(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_choices_of_options(command):
    elsewhere = {
        "runners.md": set(by_name("runners.md", "Runners")),
        "reports.md": set(by_name("reports.md", "Reports")),
    }
    for flag, (_, meaning) in documented_options(command).items():
        if choices := getattr(options(command)[flag].type, "choices", None):
            link = re.search(r"\]\((.*?)\)", meaning)
            named = elsewhere[link[1]] if link else set(quoted(meaning)) - {"check"}
            assert named == set(choices), flag


# Settings


def test_settings_and_their_defaults():
    documented = by_name("settings.md", "Every setting")
    assert documented.keys() == settings.KEYS.keys()
    for key, (default, _, _) in documented.items():
        value = tomllib.loads(f"x = {default.strip('`')}")["x"] if default[0] == "`" else None
        expected = tuple(value) if isinstance(value, list) else value
        assert getattr(settings.Settings(), key.replace("-", "_")) == expected


def test_the_allowed_values_are_those_that_a_wrong_one_is_told(repo):
    repo.skill()
    for key, (_, allowed, _) in by_name("settings.md", "Every setting").items():
        assert f"{key} must be {allowed}, not " in repo.write("skillgate.toml", f"{key} = [[]]").lint().err


# Tables of names


@pytest.mark.parametrize(("heading", "severity"), [("Errors", "error"), ("Warnings", "warning")])
def test_lint_rules(heading, severity):
    documented = {rule: text for rule, [text] in by_name("lint-rules.md", heading).items()}
    assert documented == {rule: text for rule, (level, text) in RULES.items() if level == severity}


def test_verdicts_and_runners():
    assert by_name("verdicts.md", "All the verdicts").keys() == set(Verdict)
    assert by_name("runners.md", "Runners").keys() == set(RUNNERS)


def test_the_causes_of_inconclusive_runs_and_which_are_tried_again():
    documented = {cause: again == "yes" for cause, (_, again) in by_name("runners.md", "Inconclusive runs").items()}
    assert documented == {str(cause): cause.worth_retrying for cause in Cause}


def test_the_actions_inputs_with_their_defaults_and_its_outputs():
    documented = {name: default.strip("`") for name, (default, _) in by_name("action.md", "Inputs").items()}
    assert documented == {name: declared["default"] for name, declared in ACTION["inputs"].items()}
    assert by_name("action.md", "Outputs").keys() == ACTION["outputs"].keys()


def test_the_hook_ids():
    [example] = blocks(section("setup.md", "pre-commit"), "yaml")
    [repository] = yaml.safe_load(example)["repos"]
    declared = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
    assert [hook["id"] for hook in repository["hooks"]] == [hook["id"] for hook in declared]


def test_the_mcp_tools():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "skillgate/mcp").glob("*.py"))
    documented = {call.partition("(")[0] for call in by_name("trigger-fields.md", "The MCP server")}
    assert documented == set(re.findall(r"async def (skill_\w+)", source))


# Agents


def test_the_tested_agents_and_their_versions():
    documented = {name: cells[0].strip("`") for name, cells in by_name("agents.md", "What was tested").items()}
    installed_by_the_action = re.search(r"Claude Code [\d.]+\d", (ROOT / "hooks/action-install").read_text())[0]
    assert documented == {name: RUNNERS[name].package or installed_by_the_action for name in LOADERS}


def test_what_each_agent_lists():
    _, obeyed, sizes = rows("agents.md", "What each lists")
    assert [tuple(quoted(cell)) for cell in obeyed[1:]] == [loader.obeys for loader in LOADERS.values()]
    assert sizes[1:] == [f"{loader.budget:,}" for loader in LOADERS.values()]


def test_the_variables_of_each_agent():
    programs = {name for name in quoted(section("agents.md", "Agents")) if name.startswith("SKILLGATE_")}
    assert programs == {f"SKILLGATE_{name.upper()}" for name in LOADERS}
    keys = by_name("action.md", "Other agents")
    assert keys.keys() == {name for name, runner in RUNNERS.items() if runner.package}
    for name, [variable] in keys.items():
        assert not RUNNERS[name].key or variable == f"`{RUNNERS[name].key}`"


def test_the_arguments_of_claude_code():
    [command] = blocks(section("isolation.md", "How each is confined"), "text")
    assert set(command.split()) == {"claude", *FLAGS, NO_MCP_SERVERS, "--tools", TOOLS}


# Eval files

ROLES = {
    "The query": ["query", "loose query"],
    "The label": ["label", "loose label"],
    "A list of positives": ["positives"],
    "A list of negatives": ["negatives"],
    "The skill that a case or file is for": ["skill"],
    "Skills that should be chosen": ["expect"],
    "Skills that may be chosen instead": ["allow"],
    "Skills that must not be chosen": ["forbid"],
    "Several queries with one label": ["queries"],
    "The rest of a case": ["required", "workspace", "history", "files"],
}


def test_the_keys_of_eval_files():
    documented = {purpose: set(quoted(keys)) for _, purpose, keys in rows("eval-files.md", "Keys")}
    assert tuple(by_name("eval-files.md", "Keys")) == settings.EVAL_ROLES
    assert documented == {
        purpose: {key for role in roles for key in SPELLINGS[role].split()} for purpose, roles in ROLES.items()
    }
    # A list may stand under any key, and a file of results is no eval set.
    assert SPELLINGS.keys() - {role for roles in ROLES.values() for role in roles} == {"wrapper", "outcome", "kind"}


@pytest.mark.parametrize("example", [example.strip("`") for _, example in rows("eval-files.md", "Shapes")])
def test_each_shape_gives_its_case(repo, example):
    repo.describe("Signs.").write("skills/pdf/evals/triggers.json", example)
    assert repo.eval_set()["sign this"] is True


# Trigger fields


def is_detected(repo, *arguments):
    return bool(repo.run("detect", *arguments, "--format", "json").json["matches"])


GLOBS, KEYWORDS = tables(section("trigger-fields.md", "Matching"))


@pytest.mark.parametrize(("glob", "matching", "other"), GLOBS)
def test_the_examples_of_globs(repo, glob, matching, other):
    repo.describe("Tests.", extra=f"trigger_files: {json.dumps(quoted(glob))}\n")
    assert all(is_detected(repo, "--file", path) for path in quoted(matching))
    assert not any(is_detected(repo, "--file", path) for path in quoted(other))


@pytest.mark.parametrize(("keyword", "matching", "other"), KEYWORDS)
def test_the_examples_of_keywords(repo, keyword, matching, other):
    repo.describe("Tests.", extra=f"trigger_keywords: {json.dumps(quoted(keyword))}\n")
    assert is_detected(repo, "--text", matching.strip('"'))
    assert not is_detected(repo, "--text", other.strip('"'))


# JSON


def test_the_json_example(quick):
    def keys(report):
        skill = report["skills"][-1]
        return [set(part) for part in (report, report["findings"][0], skill, skill["cases"][0], skill["notes"][0])]

    [example] = blocks(section("reports.md", "JSON"), "json")
    assert keys(json.loads(example)) == keys(quick.describe(DAMAGED, extra="effort: huge\n").check().json)


@pytest.mark.parametrize(
    "command",
    [
        "list --format json",
        "mend --format json",
        f"try '{SIGN}' --base HEAD --format json",
        "map --format json",
        "eval pdf",
    ],
)
def test_every_json_key_of_the_other_commands_is_named(quick, command):
    name, *arguments = shlex.split(command)
    items, each, beside = map(quoted, by_name("reports.md", "JSON of the other commands")[name])
    report = quick.describe(f"{DAMAGED} Works offline.").run(name, *arguments).json
    assert report.keys() <= {*items, *beside, "version", "exit_code", "agent_runs", "cost"}
    assert report[items[0]][0].keys() <= set(each)


# Words


def test_the_help_and_the_action_use_no_word_that_only_the_code_explains():
    words = r"harness\w*|tracks?|cleared|snapshots?|mirrors?|stubs?|findings?"
    texts = [CliRunner().invoke(cli, [command, "--help"], terminal_width=1000).output for command in COMMANDS]
    texts += [given["description"] for given in ACTION["inputs"].values()]
    assert not re.findall(rf"(?i)\b({words})\b", "\n".join(texts))
