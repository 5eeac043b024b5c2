"""Every `console` block outside the tutorial is real output, from the tutorial's repository after its first commit."""

import shutil

import pytest

from fixtures.scripted_api import MODEL, Reply, ScriptedAPI, word_overlap
from tests import manual, tools
from tests.repo import Repo
from tests.sessions import Session

# The tutorial's tests are in that group, and it is followed once for both.
pytestmark = [tools.posix_only, pytest.mark.xdist_group("manual")]

PDF, DOCX = "skills/pdf-forms", "skills/docx-editor"
SIGN = "sign this lease"


def replace(repo, path, old, new):
    assert old in repo.read(path)
    repo.write(path, repo.read(path).replace(old, new, 1))


def add_fields(repo, fields):
    replace(repo, f"{PDF}/SKILL.md", "leases.\n", f"leases.\n{fields}\n")


def through_the_sdk(repo):
    """For a scene with many new runs. The reports are the same, and Claude Code would start once for each run."""
    shutil.rmtree(repo.path / ".skillgate")
    repo.configure(f'runner = "anthropic"\nmodel = "{MODEL}"').recorded()


def no_cache(repo):
    shutil.rmtree(repo.path / ".git/skillgate")


def harmless_edit(repo):
    replace(repo, f"{PDF}/SKILL.md", "Sign leases.", "Sign leases. Works offline.")


def bad_edit(repo):
    replace(repo, f"{PDF}/SKILL.md", "Sign leases", "Handles paperwork of all kinds")


def mended(repo):
    replace(repo, f"{PDF}/SKILL.md", "forms. Handles", "forms. Sign leases. Handles")


def past_the_hook(repo):
    repo.commit()


def no_agent(repo):
    repo.variables["SKILLGATE_CLAUDE"] = ""


def no_login(repo):
    repo.variables["ANTHROPIC_API_KEY"] = ""


def no_time(repo):
    repo.configure("max-time = 0")


def on_a_branch(repo):
    repo.git("switch", "-c", "reword")


def on_main(repo):
    repo.git("switch", "main")


def recorded(repo):
    assert repo.record().code == 0
    repo.commit()


def second_edit(repo):
    replace(repo, f"{PDF}/SKILL.md", "offline.", "offline and fast.")


def sibling_edited_on_main(repo):
    on_main(repo)
    replace(repo, f"{DOCX}/SKILL.md", "comments.", "comments. Works offline.")
    recorded(repo)
    repo.git("switch", "reword")


def case_removed(repo):
    replace(repo, f"{PDF}/evals/triggers.json", f'{{"query": "{SIGN}", "should_trigger": true}},', "")


def theft(repo):
    replace(repo, f"{DOCX}/SKILL.md", "comments.", "comments. Sign leases.")


def case_given_to_the_sibling(repo):
    repo.cases({**repo.eval_set(DOCX), SIGN: True}, DOCX)


def hidden(repo):
    add_fields(repo, "disable-model-invocation: true")


def new_zero(repo):
    repo.skill("Helps out.", "skills/scan", {"make these photos into one file": True, "crop this photo": False})


def plugin(repo):
    repo.write(".claude-plugin/plugin.json", '{"name": "office"}')
    repo.commit()


def moved_down(repo):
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


def output_evals(repo):
    repo.write(f"{PDF}/evals/evals.json", '{"evals": [{"prompt": "fill this in", "expected_output": "a full form"}]}')


def trigger_fields(repo):
    [fields] = manual.blocks(manual.section("trigger-fields.md", "Trigger fields"), "yaml")
    add_fields(repo, fields.strip())
    repo.commit()


def keyword_removed(repo):
    replace(repo, f"{PDF}/SKILL.md", "forms, lease", "forms")


def used(repo):
    repo.link(".claude/skills", "../skills")
    with ScriptedAPI() as api:
        session = Session(repo.using().connect(api), api)
        session.say("complete my tax return").say("/pdf-forms").say("can you fill in the visa forms?")


RECORDED_BRANCH = [through_the_sdk, on_a_branch, harmless_edit, recorded]
# By page and heading, for each of the section's blocks: what has happened before it.
SCENES = {
    ("README.md", "skillgate"): [[bad_edit]],
    ("setup.md", "Setup"): [[]],
    ("setup.md", "How do I take skillgate out again?"): [[]],
    ("daily-work.md", "Daily work"): [[through_the_sdk, harmless_edit]],
    ("daily-work.md", "When a commit is refused"): [[bad_edit]],
    ("daily-work.md", "My agent makes the commits. What happens, and what should it do when refused?"): [
        [no_time, harmless_edit]
    ],
    ("daily-work.md", "A new model is out. What do I run?"): [[through_the_sdk]],
    ("ci.md", "As its author"): [[through_the_sdk, on_a_branch, harmless_edit, past_the_hook]],
    ("ci.md", "We squash or rebase. Do recordings survive?"): [
        [*RECORDED_BRANCH, second_edit, recorded, on_main],
        [*RECORDED_BRANCH, sibling_edited_on_main],
    ],
    ("cost.md", "Cost"): [[no_cache, bad_edit]],
    ("cost.md", "Limits"): [[no_cache, bad_edit]],
    ("eval-files.md", "What is passed over"): [[output_evals]],
    ("eval-sets.md", "Learning from your logs"): [[used]],
    ("eval-sets.md", "Saving a query"): [[through_the_sdk]],
    ("groups.md", "Groups"): [[plugin]],
    ("groups.md", "A skill that stops loading"): [[plugin, moved_down]],
    ("lint-rules.md", "Lint rules"): [[cut_description]],
    ("lint-rules.md", "Files that an agent drops"): [[dropped_by_copilot]],
    ("recordings.md", "Checking unchanged skills"): [[bad_edit, past_the_hook]],
    ("refusals.md", "Mending an edit"): [[bad_edit]],
    ("refusals.md", "Trying one query"): [[through_the_sdk, bad_edit]],
    ("refusals.md", "Mapping a group"): [[through_the_sdk, bad_edit]],
    ("runners.md", "Several runners"): [[two_runners, bad_edit, mended]],
    ("runners.md", "The control"): [[no_cache, bad_edit, no_login]],
    ("settings.md", "A change to the settings"): [[loosened_settings]],
    ("skill-creator.md", "eval"): [[through_the_sdk]],
    ("trigger-fields.md", "Trigger fields"): [[trigger_fields]],
    ("trigger-fields.md", "Gating"): [[trigger_fields, keyword_removed]],
    ("verdicts.md", "Stolen queries"): [[through_the_sdk, theft]],
    ("verdicts.md", "Editing and moving cases"): [
        [bad_edit, case_removed],
        [through_the_sdk, bad_edit, case_removed, theft, case_given_to_the_sibling],
    ],
    ("verdicts.md", "Hidden skills"): [[hidden]],
    ("verdicts.md", "Zeros"): [[through_the_sdk, new_zero]],
    ("verdicts.md", "Unmeasured"): [[no_cache, bad_edit, no_agent]],
}
EXAMPLES = [
    pytest.param(page, heading, block, index, id=f"{page}: {heading} {index + 1}")
    for page in sorted(manual.PAGES.keys() - {"tutorial.md"})
    for heading, text in manual.sections(page).items()
    for index, block in enumerate(manual.blocks(text, "console"))
]


def with_a_worse_successor(request):
    if request.body["model"] == "scripted-next" and request.query == SIGN:
        return Reply("Done.")
    return word_overlap(request)


@pytest.fixture
def first_commit(tmp_path_factory, tmp_path, api):
    """Its cache has the runs of the whole tutorial, so the bad edit and its repair start no agent."""
    api.model = with_a_worse_successor
    followed, _ = manual.tutorial(tmp_path_factory.getbasetemp())
    repo = Repo(shutil.copytree(followed, tmp_path / "my-skills"), {"ANTHROPIC_MODEL": MODEL}).connect(api)
    repo.git("switch", "main")
    repo.git("branch", "-D", "reword")
    return repo


@pytest.mark.parametrize(("page", "heading", "block", "index"), EXAMPLES)
def test_the_example_is_what_skillgate_prints(first_commit, page, heading, block, index):
    for happen in SCENES[page, heading][index]:
        happen(first_commit)
    steps = manual.steps(f"```console\n{block}```")
    assert steps
    for step in steps:
        done = first_commit.follow(step.command)
        assert manual.shows(step, done.out + done.err), done.out + done.err


def test_every_scene_has_its_example():
    assert len(EXAMPLES) == sum(map(len, SCENES.values()))
