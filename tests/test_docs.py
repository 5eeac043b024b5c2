"""The manual says what the code does: its reference lacks nothing and invents nothing, and its words are plain."""

import json
import re
import shlex
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from skillgate import reports, settings
from skillgate.agents.causes import Cause
from skillgate.agents.claude import FLAGS, NO_MCP_SERVERS, TOOLS
from skillgate.cli.main import COMMANDS, cli
from skillgate.evals.keys import SPELLINGS
from skillgate.judge.result import Verdict
from skillgate.lint.findings import RULES
from skillgate.runners import LOADERS, RUNNERS
from tests.manual import PAGES, blocks, quoted, rows, section, sections, steps, tables, text_of, without_blocks
from tests.repo import DAMAGED, SIGN
from tests.tools import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
FLAG = r"--[a-z][a-z-]+"
# The other two are for those who change skillgate, and use the words of its code.
FOR_USERS = sorted(PAGES.keys() - {"architecture.md", "figures.md"})


def by_name(page, heading):
    """The other cells of a table's rows, under each name that the first cell has in backticks."""
    return {name: cells for first, *cells in rows(page, heading) for name in quoted(first)}


def prose(text):
    """Without code, and without the targets of links."""
    return re.sub(r"`[^`]*`|(?<=\])\([^)]*\)", "", without_blocks(text))


# Links and commands


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.is_file()
        if anchor:
            assert anchor in [heading.lower().replace(" ", "-") for heading in sections(target.name)]


def test_the_architecture_names_files_that_exist():
    paths = [name for name in quoted(text_of("architecture.md")) if re.fullmatch(r"[\w./-]+(\.py|/)", name)]
    assert paths
    for path in paths:
        assert any((ROOT / folder / path).exists() for folder in ("", "skillgate", "fixtures")), path


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(.*?)\)", section("README.md", "Manual"))
    assert sorted(listed) == sorted(PAGES.keys() - {"README.md"})


def test_the_readmes_first_screen_has_a_refusal_the_set_up_and_the_tutorial():
    screen = "\n".join(text_of("README.md").splitlines()[:40])
    for part in ("regression", "skillgate init", "make demo", "make test", "(docs/tutorial.md)"):
        assert part in screen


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


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_to_type_parse(page, repo, monkeypatch):
    monkeypatch.chdir(repo.skill(folder="skills/pdf-forms").path)
    for line in re.findall(r"^skillgate .*", "".join(blocks(text_of(page), "sh")), re.MULTILINE):
        _, command, *arguments = shlex.split(line, comments=True)
        if arguments != ["--help"]:
            cli.get_command(None, command).make_context(command, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_examples_of_settings_are_valid(page, repo):
    repo.skill()
    for example in blocks(text_of(page), "toml"):
        if "[features]" not in example:  # That one is Codex's.
            repo.write("skillgate.toml", example)
            assert repo.lint().code != 2


# Options


def documented_options(heading):
    """By flag, the default and the meaning. A section may take over the options of another, which it links to."""
    text = section("commands.md", heading)
    found = {}
    if taken_over := re.search(r"\[options (?:of )?(for measuring|eval)\]\(.*?\)([^.:]*)", text):
        other = "eval" if taken_over[1] == "eval" else "Options for measuring"
        exceptions = quoted(taken_over[2])
        found = {flag: cells for flag, cells in documented_options(other).items() if flag not in exceptions}
    for table in tables(text):
        found |= {re.search(FLAG, first)[0]: cells for first, *cells in table}
    return found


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
        "#reports": set(by_name("commands.md", "Reports")),
    }
    for flag, (_, meaning) in documented_options(command).items():
        if meaning == "As for `check`":
            meaning = documented_options("check")[flag][1]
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


@pytest.mark.parametrize("key", by_name("settings.md", "Every setting"))
def test_the_allowed_values_are_those_that_a_wrong_one_is_told(repo, key):
    allowed = by_name("settings.md", "Every setting")[key][1]
    repo.skill().configure(f"{key} = [[]]")
    assert f"{key} must be {allowed}, not " in repo.lint().err


# Tables of names


@pytest.mark.parametrize(("heading", "severity"), [("Errors", "error"), ("Warnings", "warning")])
def test_lint_rules(heading, severity):
    documented = {rule: text for rule, [text] in by_name("lint-rules.md", heading).items()}
    assert documented == {rule: text for rule, (level, text) in RULES.items() if level == severity}


def test_verdicts_runners_and_formats():
    assert by_name("verdicts.md", "All the verdicts").keys() == set(Verdict)
    assert by_name("runners.md", "Runners").keys() == set(RUNNERS)
    assert by_name("commands.md", "Reports").keys() == set(reports.FORMATS)


def test_the_causes_of_inconclusive_runs_and_which_are_tried_again():
    documented = {cause: again == "yes" for cause, (_, again) in by_name("runners.md", "Inconclusive runs").items()}
    assert documented == {str(cause): cause.worth_retrying for cause in Cause}


def test_the_actions_inputs_with_their_defaults_and_its_outputs():
    documented = {name: default.strip("`") for name, (default, _) in by_name("ci.md", "Inputs").items()}
    assert documented == {name: declared["default"] for name, declared in ACTION["inputs"].items()}
    assert by_name("ci.md", "Outputs").keys() == ACTION["outputs"].keys()


def test_the_hook_ids():
    [example] = blocks(section("ci.md", "pre-commit"), "yaml")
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
    keys = by_name("ci.md", "Other agents")
    assert keys.keys() == {name for name, runner in RUNNERS.items() if runner.package}
    for name, [variable] in keys.items():
        assert not RUNNERS[name].key or variable == f"`{RUNNERS[name].key}`"


def test_the_arguments_of_claude_code():
    [command] = blocks(section("agents.md", "claude"), "text")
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
    documented = {purpose: set(quoted(keys)) for _, purpose, keys in rows("eval-sets.md", "Keys")}
    assert tuple(by_name("eval-sets.md", "Keys")) == settings.EVAL_ROLES
    assert documented == {
        purpose: {key for role in roles for key in SPELLINGS[role].split()} for purpose, roles in ROLES.items()
    }
    # A list may stand under any key, and a file of results is no eval set.
    assert SPELLINGS.keys() - {role for roles in ROLES.values() for role in roles} == {"wrapper", "outcome", "kind"}


@pytest.mark.parametrize("example", [example.strip("`") for _, example in rows("eval-sets.md", "Shapes")])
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

    [example] = blocks(section("commands.md", "JSON"), "json")
    assert keys(json.loads(example)) == keys(quick.describe(DAMAGED, extra="effort: huge\n").check().json)


@pytest.mark.parametrize(
    ("command", "items", "page", "heading"),
    [
        (["list", "--format", "json"], "skills", "commands.md", "list"),
        (["mend", "--format", "json"], "skills", "refusals.md", "Mending an edit"),
        (["try", SIGN, "--base", "HEAD", "--format", "json"], "runs", "refusals.md", "Trying one query"),
        (["map", "--format", "json"], "groups", "refusals.md", "Mapping a group"),
        (["eval", "pdf"], "results", "skill-creator.md", "eval"),
    ],
    ids=["list", "mend", "try", "map", "eval"],
)
def test_every_json_key_of_the_other_commands_is_named(quick, command, items, page, heading):
    report = quick.describe(f"{DAMAGED} Works offline.").run(*command).json
    keys = {*report, *report[items][0]} - {"version", "exit_code"}
    assert keys <= set(quoted(section(page, heading)))


# Words

BANNED = (
    r"harness\w*|holding|held|hold\w* .{0,30}to (?:its|their) recordings?|stored pairs?|convict\w*|tracks?|standing"
    r"|cleared|snapshots?|mirrors?|stubs?|screening|hand-overs?|findings?"
)
# The glossary's other words mean what a reader would guess.
UNGUESSABLE = ["baseline", "candidate", "drift", "entry", "listing", "matcher", "probe", "sibling", "survey"]
# What stands in capitals in code, and is not for the reader to fill in.
NO_PLACEHOLDERS = {"HEAD", "END", "PDF", "YAML", "SKILL", "CLAUDE", "AGENTS", "AGENT", "GEMINI", "CONTEXT"}


@pytest.mark.parametrize("page", FOR_USERS)
def test_no_banned_word(page):
    for heading, text in sections(page).items():
        assert not re.findall(rf"(?i)\b({BANNED})\b", prose(f"{heading}\n{text}")), heading


def test_no_banned_word_in_the_help_or_the_action():
    texts = [CliRunner().invoke(cli, [command, "--help"], terminal_width=1000).output for command in COMMANDS]
    texts += [given["description"] for given in ACTION["inputs"].values()]
    assert not re.findall(rf"(?i)\b({BANNED})\b", "\n".join(texts))


def test_the_glossary_is_short_and_has_the_words_that_need_it():
    table = rows("glossary.md", "Glossary")
    assert len(table) <= 20
    defined = {word.removesuffix("s") for row in table for word in re.findall(r"\*\*(.*?)\*\*", "".join(row))}
    assert set(UNGUESSABLE) <= defined


@pytest.mark.parametrize("page", FOR_USERS)
def test_a_page_links_to_the_glossary_and_explains_a_rare_word_at_first_use(page):
    assert page == "glossary.md" or "glossary.md)" in text_of(page)
    text = re.sub(r"(?m)^#.*", "", prose(text_of(page)))
    for word in UNGUESSABLE:
        if first := re.search(rf"(?i)(\*\*|\[[^\]]*)?\b{word}", text):
            assert first[1], f"{word} is neither defined in bold nor linked"


@pytest.mark.parametrize("page", FOR_USERS)
def test_each_placeholder_is_explained(page):
    text = text_of(page)
    code = "\n".join([*(step.command for step in steps(text)), *blocks(text, "yaml"), *quoted(text)])
    placeholders = set(re.findall(r"(?<![\w$])[A-Z]{3,}(?:-[A-Z]+)*(?!\w)", code)) - NO_PLACEHOLDERS
    for word in placeholders:
        assert re.search(rf"`{word}`,? (is|which is|and `\w+` are)|(place of|and) `{word}`", text), word
