"""Every `console` block outside the tutorial is real output, from the tutorial's repository after its first commit."""

import re
import shutil

import pytest

from fixtures import practice
from fixtures.scripted_api import ScriptedAPI
from tests import manual, tools
from tests.repo import Repo
from tests.sessions import Session

pytestmark = [tools.posix_only, pytest.mark.xdist_group("examples")]

PDF, DOCX = "skills/pdf-forms", "skills/docx-editor"
SIGN = "sign this lease"


def replace(repo, path, old, new):
    assert old in repo.read(path)
    repo.write(path, repo.read(path).replace(old, new, 1))


def add_fields(repo, fields):
    replace(repo, f"{PDF}/SKILL.md", "leases.\n", f"leases.\n{fields}\n")


def as_it_is(repo):
    pass


def harmless_edit(repo):
    replace(repo, f"{PDF}/SKILL.md", "Sign leases.", "Sign leases. Works offline.")


def bad_edit(repo):
    replace(repo, f"{PDF}/SKILL.md", "Sign leases", "Handles paperwork of all kinds")


def bad_edit_past_the_hook(repo):
    bad_edit(repo)
    repo.commit()


def bad_edit_with_no_agent(repo):
    bad_edit(repo)
    repo.variables["SKILLGATE_CLAUDE"] = ""


def bad_edit_with_no_login(repo):
    bad_edit(repo)
    repo.variables["ANTHROPIC_API_KEY"] = ""


def bad_edit_without_its_case(repo):
    bad_edit(repo)
    replace(repo, f"{PDF}/evals/triggers.json", f'{{"query": "{SIGN}", "should_trigger": true}},', "")


def theft(repo):
    replace(repo, f"{DOCX}/SKILL.md", "comments.", "comments. Sign leases.")


def job_moved_with_its_case(repo):
    bad_edit_without_its_case(repo)
    theft(repo)
    repo.cases({**repo.eval_set(DOCX), SIGN: True}, DOCX)


def hidden(repo):
    add_fields(repo, "disable-model-invocation: true")


def new_zero(repo):
    repo.skill("Helps out.", "skills/scan", {"make these photos into one file": True, "crop this photo": False})


def plugin(repo):
    repo.write(".claude-plugin/plugin.json", '{"name": "office"}')
    repo.commit()


def too_deep_for_its_plugin(repo):
    plugin(repo)
    shutil.move(repo.path / PDF, repo.path / "skills/files/pdf-forms")


def cut_description(repo):
    [line] = manual.blocks(manual.section("lint-rules.md", "Lint rules"), "yaml")
    replace(repo, f"{PDF}/SKILL.md", "description: Fill in PDF forms. Sign leases.\n", line)


def dropped_by_copilot(repo):
    repo.configure('agents = ["copilot"]')
    add_fields(repo, "argument-hint: [file]")


def loosened_settings(repo):
    repo.configure('on-unmeasured = "warn"')


def two_runners(repo):
    [settings] = manual.blocks(manual.section("runners.md", "Several runners"), "toml")
    repo.configure(settings)
    harmless_edit(repo)


def output_evals(repo):
    repo.write(f"{PDF}/evals/evals.json", '{"evals": [{"prompt": "fill this in", "expected_output": "a full form"}]}')


def trigger_fields(repo):
    [fields] = manual.blocks(manual.section("trigger-fields.md", "Trigger fields"), "yaml")
    add_fields(repo, fields.strip())
    repo.commit()


def keyword_removed(repo):
    trigger_fields(repo)
    replace(repo, f"{PDF}/SKILL.md", "forms, lease", "forms")


def used(repo):
    repo.link(".claude/skills", "../skills")
    with ScriptedAPI() as api:
        session = Session(repo.using().connect(api), api)
        session.say("complete my tax return").say("/pdf-forms").say("can you fill in the visa forms?")


# By page and heading: what has happened before each of the section's blocks.
SCENES = {
    ("README.md", "skillgate"): [bad_edit],
    ("cost.md", "Cost"): [bad_edit],
    ("cost.md", "Limits"): [bad_edit],
    ("eval-sets.md", "What is passed over"): [output_evals],
    ("groups.md", "Groups"): [plugin],
    ("groups.md", "A skill that stops loading"): [too_deep_for_its_plugin],
    ("lint-rules.md", "Lint rules"): [cut_description],
    ("lint-rules.md", "Files that an agent drops"): [dropped_by_copilot],
    ("real-use.md", "Learning from your logs"): [used],
    ("real-use.md", "Saving a query"): [as_it_is],
    ("recordings.md", "Recordings"): [harmless_edit],
    ("recordings.md", "Checking unchanged skills"): [bad_edit_past_the_hook],
    ("refusals.md", "Mending an edit"): [bad_edit],
    ("refusals.md", "Trying one query"): [bad_edit],
    ("refusals.md", "Mapping a group"): [bad_edit],
    ("runners.md", "Several runners"): [two_runners],
    ("runners.md", "The control"): [bad_edit_with_no_login],
    ("settings.md", "A change to the settings"): [loosened_settings],
    ("skill-creator.md", "eval"): [as_it_is],
    ("trigger-fields.md", "Trigger fields"): [trigger_fields],
    ("trigger-fields.md", "Gating"): [keyword_removed],
    ("verdicts.md", "One edit, from first run to refusal"): [bad_edit],
    ("verdicts.md", "Accepting a loss"): [bad_edit],
    ("verdicts.md", "Stolen queries"): [theft],
    ("verdicts.md", "Editing and moving cases"): [bad_edit_without_its_case, job_moved_with_its_case],
    ("verdicts.md", "Hidden skills"): [hidden],
    ("verdicts.md", "Zeros"): [new_zero],
    ("verdicts.md", "Unmeasured"): [bad_edit_with_no_agent],
    ("verdicts.md", "Drift"): [as_it_is],
}
EXAMPLES = [
    pytest.param(page, heading, block, index, id=f"{page}: {heading} {index + 1}")
    for page in sorted(manual.PAGES.keys() - {"tutorial.md"})
    for heading, text in manual.sections(page).items()
    for index, block in enumerate(manual.blocks(text, "console"))
]


@pytest.fixture(scope="module")
def first_commit(tmp_path_factory):
    """The repository, and the variables of a practice shell that is still open."""
    beginning = manual.text_of("tutorial.md").partition("## Have a commit refused")[0]
    with practice.surroundings(tmp_path_factory.mktemp("examples")) as (folder, environment):
        manual.type_in(manual.steps(beginning)[1:], folder, environment)
        yield folder / "my-skills", environment


def pattern_of(shown):
    """A line of three dots stands for any lines."""
    parts = re.split(r"(?m)^\.\.\.\n", manual.steady(shown))
    return r"(?:.*\n)*".join(map(re.escape, parts))


def without_progress(output):
    return re.sub(r"(?m)^skillgate: (measuring|confirming).*\n", "", manual.steady(output))


@pytest.mark.parametrize(("page", "heading", "block", "index"), EXAMPLES)
def test_the_example_is_what_skillgate_prints(first_commit, tmp_path, page, heading, block, index):
    original, environment = first_commit
    repo = Repo(shutil.copytree(original, tmp_path / "my-skills"), environment)
    SCENES[page, heading][index](repo)
    steps = manual.steps(f"```console\n{block}```")
    assert steps
    for step, output in zip(steps, manual.type_in(steps, repo.path, repo.variables), strict=True):
        assert re.fullmatch(pattern_of(step.shown), without_progress(output)), output


def test_every_scene_has_its_example():
    assert len(EXAMPLES) == sum(map(len, SCENES.values()))
