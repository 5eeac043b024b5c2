import json
import os
import subprocess
import threading
import tracemalloc
from pathlib import Path
from unittest import mock

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, ScriptedAPI, in_conversation, load
from skillgate.evals import logs
from skillgate.redaction import may_hold_a_key
from tests.repo import BREAD, CASES, FILL, GOOD, SIGN, Repo
from tests.sessions import Session

PDF = ".claude/skills/pdf"
SET = f"{PDF}/evals/triggers.json"
TAX = "complete my tax return"
PAPERS = "sign the papers\nfor the \x1b[31mflat"
QUICKLY = "the visa forms, quickly"
OFFER = "Shall I start?"


def proposed(done):
    assert done.code == 0, done.err
    return [(found["why"], found["skill"], found["query"]) for found in done.json["proposals"]]


def learn(repo, *args, **options):
    return repo.run("learn", "--format", "json", *args, **options)


def test_a_miss_in_real_use_becomes_a_case_that_one_edit_wins_and_the_next_may_not_lose(repo, api):
    repo.configure('runner = "anthropic"\nmodel = "scripted"')
    repo.connect(api).skill(folder=PDF).recorded()
    Session(repo, api).say(TAX).say("/pdf")
    api.requests.clear()
    files = repo.files()

    [proposal] = learn(repo).json["proposals"]
    assert proposal.items() >= {"query": TAX, "skill": "pdf", "should_trigger": True, "why": "asked-for"}.items()
    assert (repo.files(), api.requests) == (files, [])
    taken = repo.run("learn", "--take", "1")
    assert (repo.eval_set(PDF), proposed(learn(repo))) == ({**CASES, TAX: True}, [])
    assert repo.follow(taken.out.splitlines()[-1]).code == 0

    won = repo.commit().describe(f"{GOOD} Complete a tax return.", PDF).record()
    assert (won.verdict, won.skill["cases"][-1]["candidate"]["hits"] > 0) == ((0, "pass"), True)
    lost = repo.commit().describe(GOOD, PDF).check()
    assert lost.verdict == (1, "regression")
    assert [case["query"] for case in lost.skill["cases"] if case["status"] == "lost"] == [TAX]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Of one long conversation."""
    folder = tmp_path_factory.mktemp("log")
    with ScriptedAPI() as api, mock.patch.dict(os.environ, sandbox.bare(folder), clear=True):
        repo = Repo(folder / "elsewhere").connect(api).describe(GOOD, PDF)
        session = Session(repo.describe("Bake bread.", ".claude/skills/bakery"), api)
        session.say(PAPERS).say(FILL).say("/pdf")
        session.say(TAX).say("/context").say("/pdf for last year")
        session.say("sign the lease with password=hunter22").say("sign the lease " + "word " * 300)
        session.say("renew my passport", Reply("Bad request.", status=400)).say("/pdf")
        session.say("water the plants").say(BREAD).say("/bakery").say("/pdf")
        session.say(QUICKLY, Reply(OFFER)).say("ok, do it")
        return session.log.read_bytes()


FROM_THE_LOG = [("asked-for", "pdf", TAX), ("chosen", "pdf", PAPERS), ("chosen", "pdf", "ok, do it")]


@pytest.fixture
def learner(repo, log):
    return repo.skill(folder=PDF).write("../log.jsonl", log)


@pytest.mark.xdist_group("log")
class TestOneLog:
    def test_misses_come_first_and_what_is_known_secret_or_no_evidence_is_left_out(self, learner):
        done = learn(learner, "../log.jsonl")
        assert (proposed(done), done.json["left_out"]) == (FROM_THE_LOG, {"key": 1, "paste": 1})
        history = [{"role": "user", "content": QUICKLY}, {"role": "assistant", "content": OFFER}]
        assert [found.get("history") for found in done.json["proposals"]] == [None, None, history]

    def test_each_query_is_shown_whole_and_inert_before_it_is_saved(self, learner, api):
        done = learner.run("learn", "../log.jsonl", "--take", "2-3")
        shown = done.out.partition("Saved")[0]
        assert "   | sign the papers\n   | for the \\x1b[31mflat\n" in shown
        assert (QUICKLY in shown, OFFER in shown, TAX in shown, "hunter22" in shown) == (True, True, False, False)
        assert proposed(learn(learner, "../log.jsonl")) == FROM_THE_LOG[:1]

        api.model = in_conversation
        rows = learner.connect(api).run("eval", "pdf", "--runner", "anthropic", "--model", "scripted").json["results"]
        assert [(row["query"], row["pass"]) for row in rows[3:]] == [(PAPERS, True), ("ok, do it", True)]

    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("a.yaml", "- query: a\n  should_trigger: true\n"),
            ("a.toml", '[[cases]]\nquery = "a"\nshould_trigger = true\n'),
            ("a.csv", "query,should_trigger,history\na,true,\n"),
        ],
    )
    def test_a_history_is_saved_in_the_files_own_format(self, repo, log, name, text):
        repo.describe(GOOD).write(f"skills/pdf/evals/{name}", text).write("../log.jsonl", log)
        last = learn(repo, "../log.jsonl", "--take", "4").json["proposals"][-1]
        assert (last["saved"], OFFER in repo.read(last["saved"])) == (f"skills/pdf/evals/{name}", True)

    @pytest.mark.parametrize("numbers", ["0", "1,4", "3-1", "all", ""])
    def test_a_wrong_number_saves_nothing(self, learner, numbers):
        files = learner.files()
        done = learner.run("learn", "../log.jsonl", "--take", numbers)
        assert (done.code, "Nothing was saved" in done.err, learner.files()) == (2, True, files)

    @pytest.mark.skipif(sandbox.IS_WINDOWS, reason="It needs a pseudo-terminal.")
    @pytest.mark.parametrize(("typed", "saved"), [("9\n1\n", {TAX: True}), ("\n", {})])
    def test_at_a_terminal_it_asks(self, learner, typed, saved):
        ours, its = os.openpty()
        os.write(ours, typed.encode())
        command = ["skillgate", "learn", "../log.jsonl"]
        subprocess.run(command, cwd=learner.path, stdin=its, stdout=its, stderr=its, check=True, timeout=60)
        os.close(ours)
        os.close(its)
        assert learner.eval_set(PDF) == CASES | saved

    def test_lines_that_are_unknown_or_cut_off_are_passed_over(self, learner, log):
        junk = [b"", b"[1]", b"null", b"\xff\xfe", b'{"type": "new", "message": 3}', b"[" * 100_000]
        lines = []
        for number, line in enumerate(log.splitlines()):
            lines += [line, line[: len(line) // 2], junk[number % len(junk)]]
        learner.write("../log.jsonl", b"\xef\xbb\xbf" + b"\r\n".join(lines))
        assert proposed(learn(learner, "../log.jsonl")) == FROM_THE_LOG

    def test_what_follows_a_lost_prompt_is_not_put_down_to_the_prompt_before(self, learner, log):
        learner.describe("Bake bread.", ".claude/skills/bakery")
        assert ("chosen", "bakery", BREAD) in proposed(learn(learner, "../log.jsonl"))
        cut = [line.partition(b"some bread")[0] for line in log.splitlines()]
        assert proposed(learn(learner.write("../log.jsonl", b"\n".join(cut)), "../log.jsonl")) == FROM_THE_LOG

    def test_a_large_log_is_read_in_bounded_memory_with_progress(self, learner, log):
        with open(learner.path.parent / "log.jsonl", "r+b") as file:
            # One line of 110 MiB, which takes no room on the disk.
            file.seek(110 * 1024 * 1024)
            file.write(b"\n" + log)
        tracemalloc.start()
        done = learn(learner, "../log.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (proposed(done), "read 100 of 11" in done.err) == (FROM_THE_LOG, True)
        assert peak < 5 * logs.LONGEST_LINE

    def test_a_file_that_is_no_log_is_named(self, learner, log):
        done = learn(learner.write("../wide.jsonl", log.decode().encode("utf-16")), "../wide.jsonl")
        assert (proposed(done), "wide.jsonl holds no conversation" in done.err) == ([], True)


def test_by_default_it_reads_this_repositorys_logs_and_no_others(tmp_path, api):
    repo, namesake, neighbour = (Repo.create(tmp_path / name).connect(api) for name in ("é a", "é.a", "é a-old"))
    assert "no log in" in learn(repo.skill(folder=PDF).write("docs/a", "")).err
    Session(repo, api, folder="docs").say(PAPERS)
    Session(namesake.skill(folder=PDF), api).say(QUICKLY)
    Session(neighbour.skill(folder=PDF), api).say(f"{SIGN} today")
    assert proposed(learn(repo, cwd="docs")) == [("chosen", "pdf", PAPERS)]
    assert len(proposed(learn(repo, Path.home() / ".claude/projects"))) == 3


def test_a_plugins_author_gives_the_logs_of_another_folder(repo, api, tmp_path):
    repo.skill().write(".claude-plugin/plugin.json", '{"name": "office"}')
    rival = Repo(tmp_path / "rival").describe("Water plants.").write(".claude-plugin/plugin.json", '{"name": "rival"}')
    plugins = ["--plugin-dir", repo.path, "--plugin-dir", rival.path]
    session = Session(Repo(tmp_path / "work").connect(api), api, *plugins)
    session.say(TAX).say("/office:pdf").say("water the plants").say("renew my passport")
    session.say("use the pdf skill on those lease papers")
    found = [("asked-for", "pdf", TAX), ("asked-for", "pdf", "renew my passport")]
    assert proposed(learn(repo, session.log)) == found


def test_a_choice_belongs_to_the_prompt_that_was_typed_while_the_agent_worked(repo, api):
    command = [sandbox.pinned_claude(), "-p", "--verbose", "--allowed-tools", "Skill"]
    command += ["--input-format", "stream-json", "--output-format", "stream-json"]
    repo.connect(api).skill(folder=PDF)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "bufsize": 0}
    with subprocess.Popen(command, cwd=repo.path, env=repo.environment, **pipes) as claude:
        has_ended = threading.Event()

        def send(*texts):
            message = {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}
            claude.stdin.write(json.dumps({"type": "user", "message": message}).encode() + b"\n")

        def model(request):
            if not request.turn:
                send("<ide_opened_file>a.txt</ide_opened_file>", QUICKLY)
            if "Base directory" in str(request.body):
                has_ended.set()
                return Reply("Done.")
            if QUICKLY in str(request.body):
                return load("pdf")
            return Reply(calls=[("Read", {"file_path": "a"})], delay=0.1)

        api.model = model
        send(TAX)
        assert has_ended.wait(60)
    assert proposed(learn(repo)) == [("chosen", "pdf", QUICKLY)]


@pytest.mark.parametrize(
    "text",
    [
        "use sk-ant-api03-abcdefghij",
        "the id is AKIA" + "ABCD" * 4,
        "-----BEGIN OPENSSH PRIVATE KEY-----",
        "export DB_PASSWORD=swordfish",
        '{"apiKey": "abcd"}',
        "my password is hunter22",
        "postgres://me:pw@db/app",
        "try " + "3f" * 16,
        "q7Lm/2xPz+9RtK4w",
        "xoxb-" + "1234-" * 4,
    ],
)
def test_what_looks_like_a_key(text):
    assert may_hold_a_key(text)


@pytest.mark.parametrize(
    "text",
    [
        "remove the password from docs/2026/annual_report_v2.pdf",
        "which token counts as a key word?",
        "see https://example.com/forms/w9?page=2 and getUserAccountById",
    ],
)
def test_what_does_not(text):
    assert not may_hold_a_key(text)
