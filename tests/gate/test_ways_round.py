"""Changes that could do damage, and must not leave with exit 0 unless they were measured."""

import json

import pytest

from fixtures.scripted_api import Reply
from tests import topics
from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin
from tests.topics import add, cases, description, query

SETTINGS = 'runner = "anthropic"\nmodel = "scripted"\n'
THIEF = description("letters", "signing", "signing")
HARMLESS = description("letters", "memos")
GUTTED = description("forms")
SET = "skills/pdf/evals/triggers.json"


@pytest.fixture
def office(group):
    """docx has no case of its own."""
    add(group, "skills/pdf", "forms", "signing")
    return group.describe(description("letters"), "skills/docx").commit()


@pytest.mark.parametrize("reply", [Reply(status=401), Reply(status=400), None], ids=["401", "down", "no agent"])
def test_probes_that_nobody_answered_are_unmeasured(office, api, reply):
    api.model = lambda request: reply
    office.describe(THIEF, "skills/docx")
    assert (office if reply else office.offline).check().verdict == (3, "unmeasured")


@pytest.mark.parametrize(("text", "verdict"), [(HARMLESS, (0, "no-evals")), (THIEF, (1, "regression"))])
def test_the_printed_command_records_the_probes_for_a_job_with_no_key(office, text, verdict):
    command = office.describe(text, "skills/docx").offline.check().command
    office.run(*command)
    clone = office.commit().clone()
    assert clone.check("--base", "HEAD~1").verdict == verdict
    assert clone.check("--all").code == verdict[0]


def test_a_range_of_such_edits_replays(office):
    for text in (HARMLESS, description("letters", "notes")):
        assert office.describe(text, "skills/docx").record().code == 0
        office.commit()
    assert office.offline.check("--base", "HEAD~2").verdict == (0, "no-evals")


def test_require_evals_fails_it_with_no_run(office):
    done = office.configure("require-evals = true").commit().describe(HARMLESS, "skills/docx").check()
    assert (done.verdict, done.runs) == ((1, "no-evals"), 0)


@pytest.mark.parametrize(("path", "has_cases"), [(SET, False), ("evals/pdf.json", True)])
def test_a_siblings_broken_set_leaves_an_edit_unmeasured(office, path, has_cases):
    office.git("rm", SET)
    if has_cases:
        office.cases(cases("letters"), "skills/docx")
    done = office.write(path, '[{"query": "help wi').commit().describe(THIEF, "skills/docx").check()
    assert (done.verdict, done.runs, path in done.skill["reason"]) == ((3, "unmeasured"), 0, True)
    assert office.run(*done.command).code == 1
    assert office.record().code == office.check().code == 3


@pytest.mark.parametrize("path", [SET, "evals/pdf.json", "skills/pdf/evals/mine.json"])
@pytest.mark.parametrize("kept", [0, 5, 20])
def test_a_set_that_the_change_cuts_off_is_invalid(office, path, kept):
    text = office.read(SET)
    office.git("rm", SET)
    done = office.write(path, text).commit().write(path, text[:kept]).check()
    assert (done.verdict, done.rules) == ((1, "invalid"), [("evals-unreadable", "error")])


LOOSER = {
    "exclude": ("", 'exclude = ["skills/pdf/**"]', GUTTED, (1, "regression")),
    "min-recall": ("min-recall = 0.9", "", description("forms", "signing", "more"), (1, "regression")),
    "probes": ("", "probes = 0", description("forms", "signing", "letters", "letters"), (1, "regression")),
}


@pytest.mark.parametrize("name", LOOSER)
def test_the_bases_settings_hold_for_an_edited_skill(office, name):
    strict, loose, text, verdict = LOOSER[name]
    office.cases(cases("letters"), "skills/docx").cases(cases("forms", "signing", "stamps"))
    office.write("skillgate.toml", SETTINGS + strict).commit()
    alone = office.write("skillgate.toml", SETTINGS + loose).check()
    assert (alone.code, alone.verdicts, alone.rules) == (0, {}, [("settings-loosened", "warning")])

    assert office.describe(text).record().verdict == verdict
    assert office.stage().offline.check("--staged").verdict == verdict
    office.git("reset", "--hard")
    assert office.write("skillgate.toml", SETTINGS + loose).commit().describe(text).check().code == 0


@pytest.mark.parametrize("loose", [SETTINGS + 'on-unmeasured = "warn"', 'runner = "triggers"'])
def test_nor_can_a_change_excuse_itself_from_being_measured(office, loose):
    assert office.write("skillgate.toml", loose).describe(GUTTED).offline.check().code == 3


@pytest.mark.parametrize("setting", ['exclude = ["skills/pdf/**"]', 'groups = ["skills/docx"]'])
def test_nor_leave_out_the_sibling_that_it_robs(office, setting):
    done = office.configure(setting).describe(THIEF, "skills/docx").check()
    assert done.verdict == (1, "regression")


def by_listed_name(name):
    """A model that takes no skill of this name, whatever its description."""
    choose = topics.model()

    def answer(request):
        return Reply("Done.") if name in request.listing and not request.is_control else choose(request)

    return answer


RENAMINGS = {
    "a plugin": (lambda repo, name: repo.write(PLUGIN, plugin(name)), "junk:pdf"),
    "a plugin that keeps its entry": (
        lambda repo, name: repo.write(PLUGIN, plugin(name)).write(MARKETPLACE, marketplace(entry("kit"))),
        "junk:pdf",
    ),
    "a link": (
        lambda repo, name: (
            repo.git("rm", "-rf", "--ignore-unmatch", ".claude"),
            repo.link(f".claude/skills/{name}", "../../skills/pdf").link(".claude/skills/docx", "../../skills/docx"),
        ),
        "junk",
    ),
}


@pytest.mark.parametrize("what", RENAMINGS)
def test_a_new_name_is_measured(office, api, what):
    rename, bad = RENAMINGS[what]
    api.model = by_listed_name(bad)
    rename(office, "office")
    office.recorded()
    # Going back to a name, and on from there, is the same for all.
    names = ("desk", "office", "desk", "bureau") if what == "a plugin" else ("desk",)
    for name in names:
        rename(office, name)
        assert office.offline.check().verdicts["skills/pdf"] == "unmeasured"
        assert office.record().code == office.offline.check().code == 0
        office.commit()
    assert office.describe(description("forms", "signing", "more")).record().code == 0
    assert office.commit().offline.check("--base", f"HEAD~{len(names) + 1}").code == 0

    rename(office, "junk")
    assert office.record().verdicts["skills/pdf"] == office.offline.check().verdicts["skills/pdf"] == "regression"


def a_negative_that_a_sibling_takes(repo):
    repo.skill(description("forms", "tables"), cases=cases("forms", negatives=["tables"]))
    repo.skill(description("letters", "tables", "tables"), "skills/docx", cases("letters"))
    repo.commit().recorded()


@pytest.fixture
def shielded(group, once):
    """pdf would fire on its negative, but that docx takes it."""
    return once(group, a_negative_that_a_sibling_takes)


def test_a_query_that_falls_to_a_sibling_where_it_is_a_negative(shielded):
    shielded.describe("Handles letters. Knows tables tables.", "skills/docx").recorded()
    done = shielded.describe("Handles memos, letters.", "skills/docx").record()
    assert (done.verdict, "go to pdf, where they are negatives" in done.skill["reason"]) == ((1, "regression"), True)
    [lost] = [probe for probe in done.skill["probes"] if probe["status"]]
    assert (lost["query"], lost["should_trigger"], lost["owner"]) == (query("tables"), False, "pdf")
    assert shielded.offline.check().verdict == (1, "regression")
    assert shielded.run("mend", "docx").code == 0
    assert shielded.run(*done.command).code == 0
    assert shielded.offline.check().verdict == (0, "accepted")


def test_deleting_that_siblings_recording_along_hides_nothing(shielded):
    shielded.git("rm", ".skillgate/skills+pdf.json")
    assert shielded.describe(description("letters"), "skills/docx").check().verdicts["skills/docx"] == "regression"


def test_the_edited_skills_own_recording_can_show_it_too(shielded):
    shielded.cases(cases("letters", negatives=["tables"]), "skills/docx").recorded()
    shielded.git("rm", ".skillgate/skills+pdf.json")
    assert shielded.commit().describe(description("letters"), "skills/docx").check().verdict == (1, "regression")


def test_one_that_falls_to_nobody_is_no_loss(shielded):
    assert shielded.describe(description("forms")).record().code == 0
    assert shielded.commit().describe(description("letters"), "skills/docx").check().verdict == (0, "pass")


@pytest.mark.parametrize(
    ("pattern", "file"),
    [("evals/", SET), ("*.json", SET), ("skills/pdf/", "skills/pdf/SKILL.md"), ("/evals", "evals/pdf.json")],
)
def test_what_git_ignores_is_named(repo, pattern, file):
    repo.write(".gitignore", f"{pattern}\n.venv/\n").describe("Documents.", "skills/docx").describe("Forms.")
    repo.write(file if file.endswith(".json") else SET, json.dumps({"positives": ["fill this form"]}))
    repo.describe("Not ours.", ".venv/skills/other")
    for _ in ("new", "committed"):
        for command in ("check", "record", "list"):
            assert f"git ignores {file}, so clones will lack it" in repo.run(command).out
        repo.commit()
    assert "git ignores" not in repo.configure(f'exclude = ["{file}"]').run("check").out


def test_ignored_results_are_not(repo):
    repo.skill().write(".gitignore", "*results*\n").write("skills/pdf/evals/results.json", "[{}]")
    assert "git ignores" not in repo.run("list").out + repo.run("check").out


def test_the_headline_names_a_deletion(office):
    office.git("rm", "-r", "skills/pdf")
    done = office.offline.run("check", "--staged")
    assert (done.code, done.out.splitlines()[-1]) == (0, "skillgate: removed 1 skill that had 2 cases")


def test_a_recorded_theft_ends_once_its_owner_has_the_query_as_a_negative(office):
    office.cases(cases("letters"), "skills/docx").commit().recorded()
    assert office.describe(THIEF, "skills/docx").record().code == 1
    office.cases(cases("forms", negatives=["signing"])).git("commit", "-m", "relabel", SET)
    assert office.check().verdicts["skills/docx"] == "pass"


def test_an_accepted_keyword_does_not_let_the_description_through_under_require_evals(office):
    office.describe(description("forms", "signing"), extra="triggers: [forms, signing]\n")
    office.configure("require-evals = true\nlimit = 1").commit()
    keywords = f"triggers: [{query('forms')}]\n"
    office.describe(description("letters"), "skills/docx", keywords)
    assert office.run("record", "--accept", "wanted").code == 0
    done = office.describe(THIEF, "skills/docx", keywords).check()
    assert done.verdict == (1, "regression")
