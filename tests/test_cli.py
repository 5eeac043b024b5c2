"""What every command shares: its help, and how a skill is named."""

import json
import os
import re
import subprocess
from pathlib import Path

import click
import pytest

from fixtures import sandbox
from skillgate.cli.main import COMMANDS, cli
from tests.repo import DAMAGED, HARMLESS, SIGN, arguments


def test_the_help_says_where_to_start_and_groups_the_commands(repo):
    text = repo.run("--help").out
    assert "skillgate init" in text.partition("Options:")[0]
    assert re.findall(r"^  (\w+)  +[A-Z]", text, re.MULTILINE) == list(COMMANDS)
    assert re.search(r"Every day:\n  check .*\n  record .*\n  mend .*\n  try .*\n\nSet a repository up:", text)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(repo, name):
    examples = repo.run(name, "--help").out.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        program, command, *args = arguments(example)
        assert (program, command) == ("skillgate", name)
        _, unknown, _ = (
            cli.get_command(None, name).make_parser(click.Context(cli.get_command(None, name))).parse_args(args)
        )
        assert unknown == []


def test_the_help_gives_defaults(repo):
    check, mend = (" ".join(repo.run(name, "--help").out.split()) for name in ("check", "mend"))
    for default in ("auto", "text", "the setting, else 240", "the setting, else 300 to 2000"):
        assert f"[default: {default}]" in check
    assert "[default: 2000]" in mend


@pytest.mark.parametrize(("typed", "meant"), [("chek", "check"), ("Record", "record"), ("mned", "mend")])
def test_a_misspelt_command_gets_a_suggestion(repo, typed, meant):
    done = repo.run(typed)
    assert (done.code, f"Did you mean '{meant}'?" in done.err) == (2, True)


CALLS = ["check", "record", "lint", "mend", "map", "eval", "tune", "eval --skill-path", f"try '{SIGN}'"]


@pytest.mark.parametrize("call", CALLS)
def test_a_skill_goes_by_its_name_or_its_path_from_any_folder(quick, call):
    quick.describe("Cut #here", "other/broken").write("docs/a.md", "").commit().describe(HARMLESS)
    for given, folder in (("pdf", "."), ("skills/pdf", "."), ("pdf", "docs"), ("skills/pdf/SKILL.md", "docs")):
        done = quick.run(*arguments(call), given, cwd=folder)
        assert (done.code, "broken" in done.out) == (0, False)
        assert {"lint": "1 skill,", "tune": HARMLESS}.get(call, "pdf") in done.out
    done = quick.run(*arguments(call), "pdff")
    assert (done.code, 'Did you mean "pdf"?' in done.err) == (2, True)


def test_draft_and_transcript_take_either(bare):
    assert bare.run("draft", "pdf", "--dry-run").code == 0
    stream = next(
        path
        for path in sorted((sandbox.FIXTURES / "streams").glob("*.jsonl"))
        if re.search(rb'"name": ?"Skill"', path.read_bytes())
    )
    name = re.search(r'"skill": ?"([\w-]+)"', stream.read_text())[1]
    bare.describe("Any.", f"skills/{name}")
    assert bare.run("transcript", stream, "--skill", f"skills/{name}") == bare.run(
        "transcript", stream, "--skill", name
    )


def test_a_name_that_several_skills_have(quick):
    quick.skill(folder="office/skills/pdf").write("office/.claude-plugin/plugin.json", json.dumps({"name": "office"}))
    assert list(quick.commit().check("pdf").verdicts) == ["office/skills/pdf", "skills/pdf"]
    assert list(quick.check("office:pdf").verdicts) == ["office/skills/pdf"]
    done = quick.run("eval", "pdf")
    assert (done.code, "office/skills/pdf, skills/pdf" in done.err) == (2, True)


def test_a_folder_with_a_skills_name_and_no_skill_does_not_hide_it(quick):
    quick.write("pdf/manual.txt", "")
    assert [quick.run(command, "pdf").code for command in ("check", "lint", "eval", "map")] == [0] * 4


@pytest.mark.parametrize("reason", ["REASON", "reason", '"REASON"', " "])
def test_the_placeholder_is_no_reason(quick, api, reason):
    before = quick.describe(DAMAGED).files()
    assert (quick.record("pdf", "--accept", reason).code, quick.files(), api.requests) == (2, before, [])


@pytest.fixture
def crash(repo, tmp_path):
    """A check in which a library fails as nobody foresaw."""
    (tmp_path / "yaml.py").write_text("import os\nraise RuntimeError('unforeseen ' + os.environ['THEIR_KEY'])")
    environment = repo.skill().using(PYTHONPATH=str(tmp_path), THEIR_KEY="hidden-word").environment
    return lambda **options: subprocess.run(
        [sandbox.installed("skillgate"), "check"],
        cwd=repo.path,
        env=environment,
        capture_output=True,
        text=True,
        **options,
    )


def test_a_crash_is_no_regression(crash):
    done = crash()
    assert (done.returncode, "skillgate's own fault" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    [file] = Path(os.environ["TMPDIR"]).iterdir()
    assert str(file) in done.stderr
    assert "Traceback" in file.read_text()
    assert "unforeseen [hidden]" in file.read_text()
    assert "hidden-word" not in done.stderr


def test_a_trace_that_cannot_be_saved_is_printed(crash):
    resource = pytest.importorskip("resource")
    done = crash(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert (done.returncode, "Traceback" in done.stderr) == (2, True)


def libraries_of_a_staged_check(repo):
    """Those that a hook's call imports, which every commit waits for."""
    done = repo.using(PYTHONPROFILEIMPORTTIME="1").shell("skillgate", "check", "--staged")
    assert done.code == 0
    return {line.split()[-1] for line in done.err.splitlines()}


def test_a_commit_waits_only_for_the_libraries_that_it_needs(quick):
    for_runs = {"anthropic", "asyncio", "genai_prices", "rich"}
    for_skills = {"msgspec", "xml", "yaml"}
    quick.write("README.md", "Skills.").stage()
    assert not libraries_of_a_staged_check(quick) & (for_skills | for_runs)

    quick.describe(HARMLESS).record()
    assert libraries_of_a_staged_check(quick.stage()) & (for_skills | for_runs) == for_skills
