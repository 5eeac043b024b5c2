"""The gate among skills that a plugin, a link or the settings put together."""

import json

import pytest

from tests import topics
from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin
from tests.tools import ROOT
from tests.topics import add, description, query

THIEF = description("letters", "signing", "signing")
HARMLESS = description("letters", "more")


def stolen(done):
    probes = [probe for skill in done.json["skills"] for probe in skill["probes"]]
    return [(probe["query"], probe["owner"], probe["taken_by"]) for probe in probes if probe["status"] == "lost"]


def listings(api):
    return {tuple(request.listing) for request in api.requests if not request.is_control}


def test_a_theft_across_two_folders_of_a_plugin(group, api):
    add(group, "library/files/pdf", "forms", "signing")
    add(group, "library/writing/docx", "letters")
    group.write(PLUGIN, plugin(skills=["./library/files/pdf", "./library/writing"])).commit()
    assert group.describe(HARMLESS, "library/writing/docx").check().verdict == (0, "pass")

    done = group.describe(THIEF, "library/writing/docx").record()
    assert (done.verdict, done.skill["name"]) == ((1, "regression"), "docx")
    assert stolen(done) == [(query("signing"), "pdf", ["docx"])]
    assert listings(api) == {("office:docx", "office:pdf")}
    assert group.offline.check().verdict == (1, "regression")


def test_the_real_cli_lists_two_plugins_and_a_link_as_they_are_named(repo, api):
    api.model = topics.model()
    for name, topic in (("billing", "bills"), ("tax", "taxes")):
        add(repo, f"{name}/skills/review", topic)
        repo.write(f"{name}/{PLUGIN}", plugin(name))
    add(repo, "tax/skills/申报", "filing")
    add(repo, "library/real", "letters")
    repo.link(".claude/skills/mounted", "../../library/real").link("billing/skills/linked", "../../library/real")
    repo.configure('groups = ["{billing,tax}/skills/*"]').connect(api).commit()
    done = repo.describe(description("taxes", "bills", "bills"), "tax/skills/review").check()
    assert stolen(done) == [(query("bills"), "billing:review", ["tax:review"])]
    assert {name for listing in listings(api) for name in listing} == {
        "billing:linked",
        "billing:review",
        "tax:--",
        "tax:review",
    }


def test_the_real_cli_lists_a_link_by_its_own_name(live, api):
    live.link(".claude/skills/paperwork", "../../skills/pdf").commit()
    assert live.record("--all").skill["candidate"]["recall"] == 1
    assert listings(api) == {("paperwork",)}


@pytest.fixture
def office(group):
    add(group, "skills/pdf", "forms", "signing")
    add(group, "skills/docx", "letters")
    return group


def test_skills_of_two_plugins_in_one_folder_are_no_siblings(office, api):
    entries = entry("files", skills="./skills/pdf"), entry("writing", skills="./skills/docx")
    office.write(MARKETPLACE, marketplace(*entries)).commit()
    assert office.describe(THIEF, "skills/docx").check().verdict == (0, "pass")
    assert listings(api) == {("writing:docx",)}
    assert office.configure('groups = ["skills/*"]').check().verdict == (1, "regression")


def test_a_theft_across_categories_with_no_manifest(group):
    add(group, "skills/files/pdf", "signing")
    add(group, "skills/writing/docx", "letters")
    assert group.commit().describe(THIEF, "skills/writing/docx").check().verdict == (1, "regression")


def test_a_move_between_categories_of_one_group_needs_no_run(group):
    add(group, "skills/files/pdf", "signing")
    add(group, "skills/writing/docx", "letters")
    group.commit().git("mv", "skills/files/pdf", "skills/writing/pdf")
    assert group.offline.check().verdict == (0, "unchanged")


def by_link(repo, *folders):
    for folder in folders:
        if not (repo.path / ".claude/skills" / folder.rpartition("/")[2]).exists():
            repo.link(f".claude/skills/{folder.rpartition('/')[2]}", f"../../{folder}")


def by_plugin(repo, *folders):
    repo.write(PLUGIN, plugin(skills=[f"./{folder}" for folder in folders]))


def by_marketplace(repo, *folders):
    repo.write(MARKETPLACE, marketplace(entry(skills=[f"./{folder}" for folder in folders])))


@pytest.mark.parametrize(
    ("load", "words", "verdict"),
    [
        (by_link, THIEF, (1, "regression")),
        (by_plugin, THIEF, (1, "regression")),
        (by_marketplace, HARMLESS, (0, "pass")),
    ],
)
def test_a_skill_that_enters_a_group_is_judged_there(group, load, words, verdict):
    add(group, "files/pdf", "forms", "signing")
    group.skill(words, "writing/docx", topics.cases("letters"))
    load(group, "files/pdf")
    group.commit().recorded()
    load(group, "files/pdf", "writing/docx")
    assert group.offline.stage().check("--staged").verdict == (3, "unmeasured")
    assert group.record().verdict == verdict
    assert group.offline.stage().check("--staged").verdict == verdict
    assert group.commit().offline.check("--all").code == verdict[0]


def docx_in_two_plugins(repo):
    add(repo, "skills/notes", "notes")
    first = entry("desk", skills=["./skills/docx", "./skills/notes"])
    second = entry("files", skills=["./skills/docx", "./skills/pdf"])
    repo.write(MARKETPLACE, marketplace(first, second)).commit().recorded()


@pytest.fixture
def twice(office, once):
    """docx loads with notes in one plugin, and with pdf in another."""
    return once(office, docx_in_two_plugins)


def test_an_edit_is_judged_in_each_group_and_replays(twice, api):
    api.requests.clear()
    done = twice.describe(HARMLESS, "skills/docx").record()
    assert (done.verdict, listings(api)) == ((0, "pass"), {("desk:docx", "desk:notes"), ("files:docx", "files:pdf")})
    for options in ((), ("--mode", "replay")):
        again = twice.check(*options)
        assert (again.verdict, again.runs, again.notes) == ((0, "pass"), 0, "")
    assert (twice.record().runs, twice.commit().offline.check("skills/docx").notes) == (0, "")


def test_a_theft_in_the_second_group_stays_refused_until_it_is_accepted(twice):
    done = twice.describe(THIEF, "skills/docx").record()
    assert (done.verdict, done.skill["reason"].startswith("in plugin:files, ")) == ((1, "regression"), True)
    assert twice.check("--mode", "replay").verdict == (1, "regression")
    assert twice.commit().offline.check("--all").verdicts["skills/docx"] == "regression"

    twice.describe(f"{THIEF} Later.", "skills/docx").record()
    assert twice.commit().check("--all").verdicts["skills/docx"] == "regression"
    assert twice.record("skills/docx", "--accept", "it signs now").verdict == (0, "accepted")
    assert twice.commit().offline.check("--all").code == 0


def test_a_path_that_leaves_out_the_taker_in_the_second_group_still_reports_it(twice):
    twice.describe(THIEF, "skills/docx").describe(description("forms", "signing", "more"))
    assert twice.check("skills/pdf").verdicts == {"skills/pdf": "pass", "skills/docx": "regression"}


def test_groups_with_the_same_skills_are_measured_once(office, api):
    office.write(PLUGIN, plugin()).link(".claude/skills", "../skills").link(".agents/skills", "../skills").commit()
    assert office.groups()["skills/pdf"] == ["plugin:office", ".claude/skills", ".agents/skills"]
    assert office.describe(HARMLESS, "skills/docx").check().verdict == (0, "pass")
    assert listings(api) == {("office:docx", "office:pdf")}


def test_the_matcher_ranks_a_skill_in_each_group(twice):
    for name in ("pdf", "docx"):
        twice.describe(
            description(name), f"skills/{name}", f"triggers: [{'signing' if name == 'pdf' else 'letters'}]\n"
        )
    twice.configure("limit = 1").commit()
    done = twice.describe(description("docx"), "skills/docx", "triggers: [letters, signing]\n").offline.check()
    assert (done.verdict, done.skill["triggers"]["probes"][0]["owner"]) == ((1, "regression"), "pdf")


@pytest.mark.parametrize(("words", "verdict"), [(THIEF, (1, "regression")), (HARMLESS, (0, "pass"))])
def test_a_recording_made_under_bare_names_replays_in_a_plugin(office, words, verdict):
    office.commit().recorded().describe(words, "skills/docx").record()
    office.git("stash")
    office.write(PLUGIN, plugin()).commit().git("stash", "pop")
    done = office.check()
    assert (done.verdict, done.runs, done.skill["source"], done.notes) == (verdict, 0, "replay", "")


@pytest.mark.parametrize("name", ["pass", "regression", "probes", "accepted"])
def test_a_released_recording_replays_in_a_plugin(repo, name):
    history = json.loads((ROOT / f"fixtures/format-1/replays/{name}.json").read_bytes())
    repo.write(PLUGIN, plugin())
    for files in history["commits"]:
        for path, text in files.items():
            repo.write(path, text)
        repo.commit()
    for call in (call for call in history["calls"] if call["arguments"][0] == "check"):
        done = repo.run(*call["arguments"], "--format", "json")
        verdicts = {skill["path"]: skill["verdict"] for skill in call["report"]["skills"]}
        assert (done.code, done.verdicts) == (call["exit_code"], verdicts)


def test_a_first_plugin_for_skills_that_nothing_loaded_needs_no_run(office):
    done = office.commit().write(PLUGIN, plugin("office")).offline.check()
    assert (done.code, done.verdicts) == (0, {})
    assert "office:NAME. The new prefix alone was not measured" in done.notes


def test_a_new_skill_that_the_manifest_forgets_is_named(office):
    by_marketplace(office, "skills/pdf", "skills/docx")
    add(office.commit(), "skills/notes", "notes")
    assert "No plugin loads this skill" in office.run("check").out


def test_a_merge_does_not_judge_again_what_the_other_branch_linked(group):
    add(group, "files/pdf", "signing")
    group.skill(THIEF, "writing/docx", topics.cases("letters"))
    by_link(group, "files/pdf")
    group.commit().git("checkout", "-b", "topic")
    by_link(group, "writing/docx")
    group.commit().git("checkout", "main")
    group.write("README.md", "Skills.").commit().git("merge", "--no-commit", "topic")
    assert group.offline.check("--staged").code == 0
