"""The manual says what the code does."""

import json
import re
import tomllib

import pytest
import yaml

from skillgate import reports, settings
from skillgate.agents.causes import Cause
from skillgate.agents.claude import FLAGS, NO_MCP_SERVERS, TOOLS
from skillgate.cli.main import COMMANDS, cli
from skillgate.judge.result import Verdict
from skillgate.lint.findings import RULES
from skillgate.runners import LOADERS, RUNNERS
from tests.repo import DAMAGED
from tests.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def section(page, heading):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", text, re.MULTILINE | re.DOTALL)[1]


def first_column(text):
    cells = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


def flags(name):
    return {flag for option in cli.get_command(None, name).params for flag in option.opts if flag.startswith("--")}


@pytest.mark.parametrize("name", COMMANDS)
def test_flags(name):
    assert set(re.findall(r"--[a-z][a-z-]+", section("commands.md", name))) == flags(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links(page):
    text = page.read_text(encoding="utf-8")
    for name, rest in re.findall(r"(?:^ *|`)skillgate ([a-z]+)( --[^`#\n]*| [A-Z\[][^`#\n]*|`)", text, re.MULTILINE):
        assert set(re.findall(r"--[a-z][a-z-]+", rest)) <= flags(name)
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / path if path else page).read_text(encoding="utf-8"), re.MULTILINE
        )
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/(.*?)\)", PAGES[0].read_text())) == {page.name for page in PAGES[1:]}


def test_settings_and_their_defaults():
    rows = dict(re.findall(r"^\| `([a-z-]+)` \| (.*?) \|", section("settings.md", "Settings"), re.MULTILINE))
    assert rows.keys() == settings.KEYS.keys()
    for key, default in rows.items():
        value = tomllib.loads(f"x = {default.strip('`')}")["x"] if default[0] == "`" else None
        assert getattr(settings.Settings(), key.replace("-", "_")) == (
            tuple(value) if isinstance(value, list) else value
        )


@pytest.mark.parametrize(("heading", "severity"), [("Errors", "error"), ("Warnings", "warning")])
def test_rules(heading, severity):
    rows = dict(re.findall(r"^\| `(.*?)` \| (.*) \|", section("lint-rules.md", heading), re.MULTILINE))
    assert rows == {rule: text for rule, (level, text) in RULES.items() if level == severity}


def test_tables_of_names():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    assert first_column(section("ci.md", "Inputs")) == set(action["inputs"])
    assert first_column(section("ci.md", "Outputs")) == set(action["outputs"])
    assert first_column(section("verdicts.md", "How verdicts are reached")) == set(Verdict)
    assert first_column(section("runners.md", "Runners")) - {"runner"} == set(RUNNERS)
    assert first_column(section("runners.md", "Inconclusive runs")) == set(map(str, Cause)) - {"no_agent", "no_sdk"}
    assert first_column(section("commands.md", "Reports")) >= set(reports.FORMATS)
    assert {*FLAGS, NO_MCP_SERVERS, TOOLS} <= set(section("agents.md", "claude").split())


def test_the_tables_of_agents():
    tested, listed = section("agents.md", "What was tested"), section("agents.md", "What each lists")
    assert first_column(tested) - {"runner"} == set(LOADERS)
    assert all(f"| `{name}` | `{runner.package}` |" in tested for name, runner in RUNNERS.items() if runner.package)
    assert " | ".join(f"{loader.budget:,}" for loader in LOADERS.values()) in listed


def test_the_json_example(quick):
    def keys(report):
        skill = report["skills"][-1]
        return [set(part) for part in (report, report["findings"][0], skill, skill["cases"][0], skill["notes"][0])]

    example = json.loads(re.search("```json(.*?)```", section("commands.md", "Reports"), re.DOTALL)[1])
    assert keys(example) == keys(quick.describe(DAMAGED, extra="effort: huge\n").check().json)
