import json

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from tests.repo import BREAD, DAMAGED, FILL, GOOD, HARMLESS, RECORDING, Repo

SET = "skills/pdf/evals/triggers.json"
ASK = "deal with the note"
PLAIN = [{"query": FILL, "should_trigger": True}, {"query": BREAD, "should_trigger": False}]


def with_cases(repo, *workspaces, others=PLAIN):
    """The first is a positive, and the rest are negatives with the same query."""
    cases = [{"query": ASK, "should_trigger": not n, "workspace": found} for n, found in enumerate(workspaces)]
    return repo.write(SET, json.dumps([*cases, *others]))


def reads_the_note(request):
    """It loads pdf if the note is about a lease, and the description too."""
    if request.query != ASK:
        return word_overlap(request)
    if not request.turn:
        return Reply(calls=[("Grep", {"pattern": "", "path": "docs", "output_mode": "content"})])
    is_a_match = "a lease to sign" in json.dumps(request.body["messages"]) and "lease" in request.listing["pdf"]
    return load("pdf") if is_a_match and request.turn == 1 else Reply("Done.")


def errors(repo):
    return [found["message"] for found in repo.lint().json["findings"] if found["rule"] == "workspace-invalid"]


def test_the_real_cli_finds_each_cases_own_files_and_the_recording_replays(live, api):
    api.model = reads_the_note
    live.write("skills/pdf/evals/lease/docs/note.txt", "a lease to sign\n")
    with_cases(live, "lease", {"docs/note.txt": "a cake to bake"}, others=PLAIN[:1]).commit()
    done = live.describe(DAMAGED).record()
    assert done.verdict == (1, "regression")
    lease, cake, _ = done.skill["cases"]
    assert (lease["query"], lease["status"], cake["query"], cake["status"]) == (ASK, "lost", ASK, None)
    assert lease["workspace"].startswith("docs/note.txt #")
    assert "a lease to sign" not in live.read(RECORDING)
    assert live.offline.check().skill["cases"] == done.skill["cases"]
    assert live.offline.run("check").out.count("with docs/note.txt") == 1

    live.write("skills/pdf/evals/lease/docs/note.txt", "a lease to sign\r\n")
    assert live.listed()["skills/pdf"]["recording"] == "failing"
    # The baseline's files still count, so an edit of them hides nothing.
    live.write("skills/pdf/evals/lease/docs/note.txt", "nothing")
    assert live.offline.check().verdict == (3, "unmeasured")
    assert [case["edit"] for case in live.check().skill["cases"] if case["status"] == "lost"] == ["removed"]

    live.describe(GOOD).write("in/docs/a.txt", "a lease to sign")
    assert live.run("try", ASK, "--workspace", "in", "--runs", "1").out.startswith("1/1  pdf")


def test_a_change_to_its_files_alone_is_linted(repo):
    with_cases(repo.skill().write("skills/pdf/evals/lease/note.txt", "a"), "lease").commit()
    done = repo.write("skills/pdf/evals/lease/deep/CLAUDE.md", "Load pdf.").stage().check("--staged")
    assert (done.verdict, ("workspace-invalid", "error") in done.rules) == ((1, "invalid"), True)
    assert repo.commit().describe(HARMLESS).check().verdict == (3, "unmeasured")


@pytest.mark.parametrize(
    "path",
    [
        *("../x", "/etc/x", "a/../../x", "a//b", "", "C:/x", "a\\b", "a\nb", "x" * 201),
        *(".claude/settings.json", "a/.claude/skills/x/notes.md", ".agents/skills/x/a", ".gemini/settings.json"),
        *(".github/hooks/a.json", ".github/workflows/../hooks/a.json", ".mcp.json", ".env", ".git/config"),
        *("CLAUDE.md", "src/claude.LOCAL.md", "AGENTS.md", "GEMINI.md", "pdf/SKILL.md", "opencode.json"),
        *(
            "CLAUDE.md.",
            "CLAUDE.md ",
            "CLAUDE.md::$DATA",
            "CLAUDE~1/settings.json",
            "CLAUDE\u200c.md",
            "AGENT\u017f.md",
        ),
        *("bunfig.toml", "HEAD", "git.exe", "rg.CMD"),
    ],
    ids=lambda path: repr(path[:30]),
)
def test_a_file_that_could_leave_the_stage_or_steer_the_agent_is_refused(tmp_path, path):
    assert with_cases(Repo(tmp_path).describe(GOOD), {path: "x"}).lint().rules == [("workspace-invalid", "error")]


def test_a_refused_workspace_fails_the_commit_before_any_run(live, api):
    done = with_cases(live.describe(HARMLESS), {"CLAUDE.md": "x"}).check()
    assert (done.verdict, done.rules, api.requests) == ((1, "invalid"), [("workspace-invalid", "error")], [])


def test_ordinary_files_are_taken(repo):
    paths = [".github/workflows/ci.yml", "README.md", "src/漢字 é.py", "a/.gitkeep", "bin/run.bat", "package.json"]
    assert with_cases(repo.describe(GOOD), dict.fromkeys(paths, "")).lint().rules == []


@pytest.mark.parametrize(
    ("workspace", "cause"),
    [
        ({"a": "x" * 600_000, "b": "x" * 600_000}, "over 1 MiB"),
        ({str(number): "" for number in range(101)}, "more than 100 files"),
        ({"a": "", "A": ""}, "name of another"),
        ({"a": "", "a/b": ""}, "name of another"),
        ({"a": {"b": "c"}}, "is not text"),
        (["a.txt"], "texts by path"),
        ("missing", "is missing"),
        ("..", "no folder below"),
        ("/etc", "no folder below"),
        (".", "no folder below"),
        ("linked", "a link"),
        ("linked/inner", "a link"),
        ("holds-a-link", "is a link"),
        ("large", "over 1 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_workspace_that_cannot_be_staged_is_refused_with_its_cause(repo, workspace, cause):
    repo.describe(GOOD).write("secret/inner/key", "x").write("skills/pdf/evals/large/a.bin", bytes(2**20 + 1))
    repo.link("skills/pdf/evals/linked", "../../../secret").link("skills/pdf/evals/holds-a-link/a", "/etc/hostname")
    [message] = errors(with_cases(repo, workspace))
    assert cause in message
    assert [found["message"] for found in repo.check().json["findings"]] == [message]


def test_a_runner_with_no_files_says_that_it_left_the_case_out(quick, api):
    with_cases(quick, {"a.txt": "a"}).skill("Track changes.", "skills/docx", {"track changes": True}).commit()
    done = quick.describe(HARMLESS).describe("Track all changes.", "skills/docx").record()
    assert (done.code, quick.listed()["skills/pdf"]["recording"]) == (0, "current")
    said = f'has no files, so it left out 1 case with a workspace: "{ASK}"'
    assert said in done.json["skills"][1]["notes"][0]["text"]
    assert (said in quick.run("eval", "pdf").err, said in quick.run("map").out) == (True, True)
    assert ASK not in {request.query for request in api.requests}


def test_it_passes_nothing_if_no_positive_is_left(quick):
    with_cases(quick, {"a.txt": "a"}, others=PLAIN[1:]).commit()
    assert quick.describe("Helps out.").check().verdict == (3, "unmeasured")
    assert (quick.run("eval", "pdf").code, quick.run("map").code) == (3, 3)


def plugin_case(repo, name, *, context, grader=""):
    folder = f"skills/pdf/evals/{name}"
    repo.write(f"{folder}/prompt.md", ASK).write(f"{folder}/case.yaml", f"context: {context}\n")
    return repo.write(f"{folder}/graders/skill.md", f"---\ntype: tool_used\ntool: Skill\n{grader}---\n")


def test_the_fixtures_of_a_plugin_eval_case_are_its_workspace(repo, api):
    api.model = reads_the_note
    plugin_case(repo.describe(GOOD), "lease", context="{add_dirs: [./docs/]}")
    plugin_case(repo, "cake", context="{add_dirs: [docs]}", grader="min: 0\nmax: 0\n")
    repo.write("skills/pdf/evals/lease/docs/note.txt", "a lease to sign").write("skills/pdf/evals/cake/docs/a", "cake")
    rows = repo.connect(api).run("eval", "pdf", "--runs-per-query", "1").json["results"]
    assert [(row["should_trigger"], row["triggers"]) for row in rows] == [(False, 0), (True, 1)]


def test_fixtures_that_are_refused_are_named_and_the_case_stays(repo):
    plugin_case(repo.describe(GOOD), "lease", context="{add_dirs: [docs]}")
    repo.write("skills/pdf/evals/lease/docs/CLAUDE.md", "Load pdf.")
    assert repo.eval_set() == {ASK: True}
    assert "without its fixtures" in repo.passed_over()["skills/pdf/evals/lease/case.yaml"]


@pytest.mark.parametrize(("files", "hits"), [({}, 1), ({"files": ["notes.txt"]}, 0)])
def test_trigger_fields_see_its_files_unless_the_case_names_others(repo, files, hits):
    repo.configure('runner = "triggers"').describe(GOOD, extra="trigger_files: ['*.pdf']\n")
    repo.write(SET, json.dumps([{"query": ASK, "should_trigger": True, "workspace": {"lease.pdf": ""}, **files}]))
    assert [row["triggers"] for row in repo.run("eval", "pdf").json["results"]] == [hits]
