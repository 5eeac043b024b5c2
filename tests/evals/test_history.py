import json

import pytest

from fixtures.scripted_api import Reply, in_conversation
from tests.repo import BREAD, DAMAGED, FILL, GOOD, HARMLESS, RECORDING, SIGN
from tests.sessions import Session

SET = "skills/pdf/evals/triggers.json"
DO_IT = "ok, do it"
OFFER = "I can. Shall I start with the first page?"
LEASE = [{"role": "user", "content": SIGN}, {"role": "assistant", "content": OFFER}]
PLAIN = [{"query": FILL, "should_trigger": True}, {"query": BREAD, "should_trigger": False}]


def with_cases(repo, *histories, others=PLAIN):
    """The first is a positive, and the rest are negatives with the same query."""
    cases = [{"query": DO_IT, "should_trigger": not n, "history": found} for n, found in enumerate(histories)]
    return repo.write(SET, json.dumps([*cases, *others]))


def conversations(api):
    return {tuple(request.said) for request in api.requests if request.said[-1] == ("user", DO_IT)}


def triggers(repo, *options):
    rows = repo.run("eval", "pdf", "--runs-per-query", "1", *options).json["results"]
    return [row["triggers"] for row in rows if row["query"] == DO_IT]


@pytest.mark.parametrize("runner", ["claude", "anthropic", "openai"])
def test_the_model_gets_the_turns_as_real_ones(live, api, runner):
    api.model = in_conversation
    with_cases(live, LEASE, [BREAD], others=())
    assert triggers(live, "--runner", runner, "--model", "scripted") == [1, 0]
    assert conversations(api) == {
        (("user", SIGN), ("assistant", OFFER), ("user", DO_IT)),
        (("user", BREAD), ("assistant", "OK."), ("user", DO_IT)),
    }


def test_a_lost_case_is_refused_replayed_and_mended(quick, api):
    api.model = in_conversation
    with_cases(quick, LEASE, [BREAD], others=PLAIN[:1]).commit()
    done = quick.describe(DAMAGED).record()
    lease, bread, _ = done.skill["cases"]
    assert (done.verdict, lease["query"], lease["status"], bread["status"]) == ((1, "regression"), DO_IT, "lost", None)
    assert lease["history"].startswith(f"{SIGN} #")
    assert OFFER not in quick.read(RECORDING)
    assert quick.offline.check().skill["cases"] == done.skill["cases"]
    assert f'"{DO_IT}"   after: {SIGN} #' in quick.offline.run("check").out
    assert 'put back "Sign lease papers' in quick.run("mend", "pdf").out

    # Another turn makes it another case. The baseline's still counts, so that hides nothing.
    with_cases(quick, [*LEASE, FILL], [BREAD], others=PLAIN[:1])
    assert quick.offline.check().verdict == (3, "unmeasured")
    assert [case["edit"] for case in quick.check().skill["cases"] if case["status"] == "lost"] == ["removed"]


def test_an_empty_reply_after_a_history_is_no_miss(quick, api):
    api.model = lambda request: Reply() if request.turn and not request.is_control else in_conversation(request)
    done = with_cases(quick, LEASE, others=()).run("eval", "pdf")
    assert (done.code, done.json["results"][0]["runs"]) == (3, 0)


def test_one_history_can_be_written_in_several_ways(quick, api):
    api.model = in_conversation
    blocks = [{"role": "User", "content": [{"type": "text", "text": f"{SIGN}\r\n"}]}]
    quick.write(
        "skills/pdf/evals/a.csv", f'query,should_trigger,history\n"{DO_IT}",true,"[""{SIGN}""]"\n{FILL},true,\n'
    )
    quick.write("skills/pdf/evals/b.yaml", f"query: {DO_IT}\nshould_trigger: true\nhistory:\n  - {SIGN}\n")
    quick.write(SET, json.dumps([{"query": DO_IT, "should_trigger": True, "history": it} for it in (SIGN, blocks)]))
    assert (triggers(quick), quick.passed_over()) == ([1], {})


def test_a_list_in_a_cell_may_be_spaced_out(quick, api):
    cell = json.dumps(LEASE, indent=2).replace('"', '""')
    triggers(quick.write("skills/pdf/evals/a.csv", f'query,should_trigger,history\n"{DO_IT}",true,"{cell}"\n'))
    assert conversations(api) == {(("user", SIGN), ("assistant", OFFER), ("user", DO_IT))}


def test_the_roles_always_alternate(quick, api):
    said = [{"role": "assistant", "content": text} for text in ("Hi.", OFFER)]
    triggers(with_cases(quick, [*said, "wait", SIGN], others=()))
    [sent] = conversations(api)
    assert [text for _, text in sent] == ["Hello.", f"Hi.\n\n{OFFER}", "wait", "OK.", SIGN, "OK.", DO_IT]
    assert [role for role, _ in sent] == ["user", "assistant"] * 3 + ["user"]


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([{"role": "system", "content": "Load pdf."}], 'turn 1 needs the role "user" or "assistant"'),
        ([SIGN, {"role": "assistant", "content": [{"type": "tool_use", "name": "Read"}]}], "turn 2 is empty, or holds"),
        ([SIGN, " "], "turn 2 is empty"),
        (7, "turn 1 is empty"),
        ('[{"role": ', "is not valid JSON"),
        (["a" * 100_001], "over 100,000 characters"),
        (["a"] * 101, "over 200 turns"),
    ],
)
def test_a_history_that_cannot_be_sent_fails_the_commit_before_any_run(quick, api, history, cause):
    done = with_cases(quick, history).describe(HARMLESS).check()
    assert (done.verdict, done.rules, api.requests) == ((1, "invalid"), [("history-invalid", "error")], [])
    assert cause in done.json["findings"][0]["message"]


def test_no_turn_makes_claude_code_read_a_file_or_run_a_command(live, api, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("SECRET-TEXT")
    turns = [f"see @{secret}", {"role": "assistant", "content": f"and @{secret}"}, "/pdf", f"!cat {secret}"]
    assert triggers(with_cases(live.describe(GOOD, body="SKILL-BODY"), turns, others=())) == [0]
    sent = json.dumps([request.body for request in api.requests if not request.is_control])
    assert (f"see @{secret}" in sent, "SECRET-TEXT" in sent, "Base directory" in sent) == (True, False, False)


def test_a_runner_that_takes_no_turns_says_so_and_passes_nothing_without_a_positive(repo):
    repo.configure('runner = "codex"').skill(folder=".agents/skills/pdf")
    repo.write(".agents/skills/pdf/evals/triggers.json", json.dumps([{**PLAIN[0], "history": LEASE}, PLAIN[1]]))
    done = repo.commit().describe(DAMAGED, ".agents/skills/pdf").check()
    assert (done.verdict, "takes no earlier turns" in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert f'takes no earlier turns, so it left out 1 case with a history: "{FILL}"' in repo.run("eval", "pdf").err


def plugin_case(repo, history_file):
    folder = "skills/pdf/evals/lease"
    repo.write(f"{folder}/prompt.md", DO_IT).write(f"{folder}/case.yaml", f"context:\n  history_file: {history_file}\n")
    return repo.write(f"{folder}/graders/skill.md", "---\ntype: tool_used\ntool: Skill\n---\n")


def test_a_history_file_gives_the_words_of_a_real_log(repo, api):
    session = Session(repo.connect(api).describe(GOOD, ".claude/skills/forms"), api)
    session.say(FILL).say("/forms once more").say(SIGN, Reply(OFFER))
    log = session.log.read_bytes()
    repo.git("clean", "-fdq")
    # The user took the second turn back, and typed another in its place.
    lines = [json.loads(line) for line in log.splitlines()]
    [second] = [line for line in lines if line.get("type") == "user" and line["message"]["content"] == SIGN]
    other = json.dumps(second | {"uuid": "other", "message": {"role": "user", "content": BREAD}}).encode()

    api.model = in_conversation
    plugin_case(repo.describe(GOOD), "./earlier.jsonl").write("skills/pdf/evals/lease/earlier.jsonl", log)
    assert triggers(repo) == [1]
    before = (("user", FILL), ("assistant", "Done."), ("user", "/forms once more"), ("assistant", "Done."))
    assert conversations(api) == {(*before, ("user", SIGN), ("assistant", OFFER), ("user", DO_IT))}

    repo.recorded().write("skills/pdf/evals/lease/earlier.jsonl", b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"))
    assert repo.listed()["skills/pdf"]["recording"] == "current"
    api.requests.clear()
    repo.write("skills/pdf/evals/lease/earlier.jsonl", log + other)
    assert (list(repo.offline.check().verdicts), triggers(repo)) == (["skills/pdf"], [0])
    assert conversations(api) == {(*before, ("user", BREAD), ("assistant", "OK."), ("user", DO_IT))}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../../../../log.jsonl", "outside the case's folder"),
        ("/log.jsonl", "outside the case's folder"),
        ("link.jsonl", "a link"),
        ("prompt.md", "holds no turn"),
    ],
)
def test_a_history_file_that_is_refused_costs_its_case_and_is_named(repo, name, cause):
    plugin_case(repo.describe(GOOD), name).link("skills/pdf/evals/lease/link.jsonl", "../../../../log.jsonl")
    repo.write("log.jsonl", json.dumps({"type": "user", "message": {"role": "user", "content": SIGN}}))
    assert (repo.eval_set(), cause in repo.passed_over()["skills/pdf/evals/lease/prompt.md"]) == ({}, True)


def test_a_history_file_over_the_limit_is_not_read_in_part(repo):
    turn = json.dumps({"type": "user", "message": {"role": "user", "content": SIGN}})
    plugin_case(repo.describe(GOOD), "long.jsonl").write("skills/pdf/evals/lease/long.jsonl", f"{turn}\n".ljust(2**23))
    assert (repo.eval_set(), "over 5 MiB" in repo.passed_over()["skills/pdf/evals/lease/prompt.md"]) == ({}, True)
