"""Several runners in one call, and each agent's own listing. The two SDKs stand for runners that answer."""

import json
from xml.etree import ElementTree

import pytest

from fixtures.scripted_api import Reply, word_overlap
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import take
from skillgate.gate.listings import Listings
from skillgate.repo.git import Repository
from skillgate.settings import Settings
from tests import drafts
from tests.repo import DAMAGED, GOOD, HARMLESS, RECORDING, SIGN

BOTH = 'runner = ["anthropic", "openai"]\nmodel = {anthropic = "first", openai = "second"}'


@pytest.fixture
def both(repo, api):
    return repo.connect(api).configure(BOTH).skill().commit()


def verdicts(done):
    return done.code, {skill["runner"]: skill["verdict"] for skill in done.json["skills"]}


def second_misses_the_new_text(request):
    is_lost = request.body["model"] == "second" and request.query == SIGN and request.listing["pdf"] == HARMLESS
    return Reply("Done.") if is_lost else word_overlap(request)


def test_each_has_its_own_model_verdict_and_track(both, api):
    done = both.describe(HARMLESS).record()
    assert verdicts(done) == (0, {"anthropic": "pass", "openai": "pass"})
    assert [skill["model"] for skill in done.json["skills"]] == ["first", "second"]
    assert done.runs == len(api.openings)
    assert list(json.loads(both.read(RECORDING))["runners"]) == ["anthropic", "openai"]
    assert verdicts(both.offline.check("--mode", "replay")) == verdicts(done)
    listed = both.run("list", "--format", "json").json["skills"]
    assert [(skill["runner"], skill["recording"]) for skill in listed] == [
        ("anthropic", "current"),
        ("openai", "current"),
    ]


def test_any_regression_fails_and_can_be_accepted(both, api):
    api.model = second_misses_the_new_text
    done = both.describe(HARMLESS).check()
    assert verdicts(done) == (1, {"anthropic": "pass", "openai": "regression"})
    accepted = both.record("skills/pdf", "--accept", "meant")
    assert verdicts(accepted) == (0, {"anthropic": "pass", "openai": "accepted"})
    assert "Nothing was accepted" not in accepted.out
    assert verdicts(both.offline.check()) == verdicts(accepted)


def test_every_report_names_the_runner(both, api):
    api.model = second_misses_the_new_text
    for form in ("text", "markdown", "html", "sarif", "github"):
        assert "(openai" in both.describe(HARMLESS).run("check", "--format", form).out, form


def test_junit_has_a_test_for_each(both):
    report = ElementTree.fromstring(both.describe(HARMLESS).run("check", "--format", "junit").out)
    assert [case.get("name") for case in report.iter("testcase")] == ["skills/pdf (anthropic)", "skills/pdf (openai)"]


@pytest.mark.parametrize(("text", "code", "verdict"), [(HARMLESS, 3, "pass"), (DAMAGED, 1, "regression")])
def test_a_missing_agent_stops_no_other(both, text, code, verdict):
    done = both.describe(text).record("--runner", "codex", "--runner", "openai")
    assert verdicts(done) == (code, {"codex": "unmeasured", "openai": verdict})
    assert "no codex on PATH" in done.json["skills"][0]["reason"]
    assert "--runner codex --runner openai" in done.json["skills"][0]["notes"][-1]["command"]
    assert list(json.loads(both.read(RECORDING))["runners"]) == ["openai"]


def test_recording_for_one_keeps_the_others_track(both):
    both.describe(HARMLESS).record("--runner", "openai")
    assert verdicts(both.offline.check()) == (3, {"anthropic": "unmeasured", "openai": "pass"})
    both.record("--runner", "anthropic")
    assert verdicts(both.offline.check()) == (0, {"anthropic": "pass", "openai": "pass"})


def test_the_estimate_and_the_limits_are_the_whole_calls(both, api):
    both.describe(HARMLESS)
    alone = both.check("--dry-run", "--runner", "openai").json["estimate"]
    assert both.check("--dry-run").json["estimate"]["least_runs"] == 2 * alone["least_runs"]
    refused = both.check("--max-runs", "2")
    assert (verdicts(refused), api.requests) == ((3, {"anthropic": "unmeasured", "openai": "unmeasured"}), [])
    assert f"at least {2 * alone['least_runs']} runs" in refused.json["skills"][1]["reason"]
    limit = alone["expected_runs"] + 2
    done = both.check("--max-runs", limit)
    assert verdicts(done) == (3, {"anthropic": "pass", "openai": "unmeasured"})
    assert done.runs <= limit
    assert both.follow(done.json["notes"][-1]["command"]).code == 0


def test_an_estimate_names_the_model_that_has_no_price(both):
    both.write("skillgate.toml", BOTH.replace("first", drafts.PRICED))
    assert "no price is known for second." in both.describe(HARMLESS).check("--dry-run").notes


def test_one_draft_serves_them_all(bare, api):
    api.model = drafts.model()
    bare.connect(api).configure(f'{BOTH}\non-no-evals = "draft"').describe("Handles forms.").commit()
    done = bare.describe("Handles forms. Works offline.").record()
    assert verdicts(done) == (0, {"anthropic": "pass", "openai": "pass"})
    assert sum(not request.listing for request in api.requests) == 1
    assert verdicts(bare.offline.check("--mode", "replay")) == verdicts(done)


def test_a_lint_error_is_shown_once(both):
    printed = both.describe("Cut #here").run("check").out
    assert (printed.count("a new lint error"), "anthropic" in printed) == (1, False)


def test_doctor_examines_each(both):
    done = both.run("doctor", "--runner", "gemini", "--runner", "openai")
    assert done.code == 3
    assert "Install Gemini CLI, or point SKILLGATE_GEMINI at it." in done.out
    assert "openai: the agent loaded the control skill" in done.out


def test_eval_asks_the_first(both, api):
    assert both.run("eval", "--skill-path", "skills/pdf").code == 0
    assert {request.body["model"] for request in api.requests} == {"first"}


def test_dropping_a_runner_loosens_the_gate_and_adding_one_does_not(both):
    assert both.write("skillgate.toml", BOTH.replace('"openai"]', '"openai", "codex"]')).check().rules == []
    assert ("settings-loosened", "warning") in both.write(
        "skillgate.toml", BOTH.replace(', "openai"]', "]")
    ).check().rules


@pytest.mark.parametrize(
    "line", ["runner = []", 'runner = ["codex", "cursor"]', 'model = {cursor = "x"}', "model.codex = 1"]
)
def test_bad_settings(repo, line):
    done = repo.configure(line).skill().run("check")
    assert done.code == 2
    assert "must be" in done.err


def test_defaults_follow_the_runners():
    several = Settings().with_flags(runner=("claude", "opencode", "triggers"))
    assert [settings.workers for settings in several.with_flags(workers=6).by_runner()] == [6, 6, 6]
    assert [several.run_limit(expected) for expected in (0, 500, 5000)] == [600, 1000, 2000]
    assert several.with_flags(max_runs=300).run_limit(500) == 300


@pytest.fixture
def five(repo):
    """No agent is installed, so `unmeasured` means that a runner wanted runs."""
    return repo.configure('runner = ["claude", "codex", "gemini", "copilot", "opencode"]').skill().commit()


def all_but(**others):
    return dict.fromkeys(("claude", "codex", "gemini", "copilot", "opencode"), "unchanged") | others


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("when_to_use: Always.\n", all_but(claude="unmeasured")),
        ("paths: '*.pdf'\n", all_but(claude="regression")),
        ("disable-model-invocation: true\n", all_but(claude="regression", copilot="regression")),
    ],
)
def test_a_field_counts_only_for_the_agents_that_read_it(five, extra, expected):
    assert verdicts(five.describe(GOOD, extra=extra).check())[1] == expected


def test_the_policy_of_codex_counts_for_codex_alone(five):
    done = five.write("skills/pdf/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n").check()
    assert (verdicts(done), done.rules) == ((1, all_but(codex="regression")), [])
    assert verdicts(five.record("--accept", "meant", "--runner", "codex")) == (0, {"codex": "accepted"})
    assert verdicts(five.commit().describe(HARMLESS).check("--runner", "codex")) == (0, {"codex": "unchanged"})
    five.describe(GOOD).git("rm", "skills/pdf/agents/openai.yaml")
    assert verdicts(five.check()) == (3, {"codex": "unmeasured"})


def test_a_plugin_counts_for_claude_code_alone(five):
    five.write(".claude-plugin/plugin.json", '{"name": "office"}').commit()
    done = five.write(".claude-plugin/plugin.json", '{"name": "office", "skills": "no-dot"}').check()
    assert verdicts(done) == (1, all_but(claude="regression"))


def test_an_edit_of_a_file_that_the_agent_leaves_out_does_not_pass(five):
    hint = "argument-hint: [file]\n"
    done = five.describe(GOOD, extra=hint).commit().describe(HARMLESS, extra=hint).check("--runner", "copilot")
    assert done.verdict == (3, "unmeasured")
    assert done.skill["reason"] == "Copilot does not list this file: YAML does not read argument-hint as text"


def test_each_lists_as_many_siblings_as_its_budget_allows(five, monkeypatch):
    for number in range(90):
        five.describe("x" * 300, f"skills/s{number:02}")
    monkeypatch.chdir(five.commit().path)
    counts = {}
    with Repository() as repository:
        snapshots = take(repository, base=None, head=None, staged=False, flags={})
        for settings in snapshots.settings.by_runner():
            group = Changes(snapshots._replace(settings=settings)).group("skills")
            counts[settings.runner] = len(Listings(group, most_probes=0).siblings(group.member("pdf").new, ()))
    assert counts == {"claude": 25, "copilot": 37, "codex": 62, "gemini": 90, "opencode": 90}
