"""Counting tokens, pricing them, and saying beforehand what a call will cost."""

import json
import os
import random
import re
import statistics
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from fixtures.scripted_api import Reply, load, word_overlap
from skillgate.agents.run import Tokens
from skillgate.gate import collect
from skillgate.judge.question import Purpose
from skillgate.measure.prices import cost_of
from tests import drafts, topics
from tests.benchmarks import noise
from tests.drafts import PRICED
from tests.repo import BREAD, DAMAGED, FILL, HARMLESS, SIGN, Repo

# Anthropic's list prices for that model, in dollars a million tokens.
PRICES = {"input_tokens": 3, "output_tokens": 15, "cache_read_input_tokens": 0.3, "cache_creation_input_tokens": 3.75}


@pytest.fixture
def priced(quick):
    return quick.write("skillgate.toml", f'runner = "anthropic"\nmodel = "{PRICED}"\n').commit()


def billed(api):
    return sum(PRICES[kind] * count for request in api.requests for kind, count in request.usage.items()) / 1e6


def counted(done):
    return done.json["cost"]["input_tokens"], done.json["cost"]["output_tokens"]


@pytest.mark.parametrize("runner", ["claude", "anthropic", "openai"])
def test_the_count_is_what_the_api_reported_also_for_runs_that_fail_or_end_early(priced, api, runner):
    refusals = iter([Reply("No.", stop="refusal")])

    def model(request):
        if request.query == SIGN and not request.turn:
            return Reply("Let me look.", calls=[("Glob", {"pattern": "*"})])
        if request.query == SIGN and request.turn == 1:
            return load("pdf")
        if request.query == BREAD:
            return next(refusals, Reply("Knead it, and wait."))
        # A hosted model takes longer to answer than a run takes to be ended.
        return Reply("Too late.", delay=60) if request.turn else word_overlap(request)

    api.model = model
    done = priced.describe(HARMLESS).check("--runner", runner)
    assert done.verdict == (0, "pass")
    assert counted(done) == api.tokens
    assert done.json["cost"]["usd"] == pytest.approx(billed(api))


def test_the_anthropic_runner_pays_for_each_listing_once(priced, api):
    priced.describe(HARMLESS).check()
    kinds = [kind for request in api.requests for kind in request.usage]
    # The old listing, the new one, and the control's.
    assert kinds.count("cache_creation_input_tokens") == 3
    assert kinds.count("cache_read_input_tokens") == len(api.requests) - 3


def test_an_unknown_model_is_counted_in_tokens_and_never_priced(quick, api):
    done = quick.describe(HARMLESS).check()
    assert (counted(done), done.json["cost"]["usd"]) == (api.tokens, None)
    text = quick.run("check", "--mode", "live", "--max-cost", "1")
    assert ("$" in text.out, "tokens" in text.out, "max-cost did not apply" in text.out) == (False, True, True)
    assert "max-cost cannot apply" in text.err


@pytest.mark.parametrize(
    ("tokens", "usd"),
    [
        (Tokens(f"{PRICED}[1m]", 1000, 100), 0.0045),
        (Tokens(PRICED, 1000, cache_write=1000, cache_write_1h=1000), 0.006),
        (Tokens("gpt-5.6", 1000, cache_read=400, cache_write=900), 0.00395),
        (Tokens(f"global.anthropic.{PRICED}", 1000), 0.003),
        (Tokens("claude-sonnet-99", 1000), None),
        (Tokens("", 1000), None),
        (Tokens(PRICED), None),
    ],
)
def test_prices(tokens, usd):
    assert cost_of(tokens).usd == pytest.approx(usd)


def test_every_report_gives_the_dollars(priced, api, tmp_path):
    forms = ("json", "github", "markdown", "sarif", "junit", "html")
    done = priced.describe(DAMAGED).run("check", *(f"--report={form}:{tmp_path / form}" for form in forms))
    reports = {form: (tmp_path / form).read_text() for form in forms}
    dollars = f"${billed(api):.4f}"
    for text in (done.out, reports["github"], reports["markdown"], reports["html"]):
        assert f"{len(api.requests)} runs, {dollars}" in text
    cost = json.loads(reports["json"])["cost"]
    assert json.loads(reports["sarif"])["runs"][0]["properties"]["cost"] == cost
    assert float(ElementTree.fromstring(reports["junit"]).find(".//property[@name='usd']").get("value")) == cost["usd"]
    assert "$" in done.err


def test_a_call_with_no_run_costs_nothing_and_does_not_load_the_prices(priced):
    priced.describe(HARMLESS).record()
    done = priced.using(PYTHONPROFILEIMPORTTIME="1").shell("skillgate", "check", "--format", "json")
    assert done.json["cost"] == {"input_tokens": 0, "output_tokens": 0, "usd": 0}
    assert ("skillgate.gate" in done.err, "genai_prices" in done.err) == (True, False)


SPENDERS = {
    "check": ("check", "--format", "json"),
    "live": ("check", "--all", "--mode", "live", "--format", "json"),
    "record": ("record", "--all", "--format", "json"),
    "eval": ("eval", "--skill-path", "skills/pdf"),
    "tune": ("tune", "--skill-path", "skills/pdf", "--max-iterations", "1"),
    "draft": ("draft", "--all", "--format", "json"),
    "mend": ("mend", "--format", "json"),
    "try": ("try", FILL, "--base", "HEAD", "--format", "json"),
    "map": ("map", "--format", "json"),
}


@pytest.mark.parametrize("name", SPENDERS)
def test_a_dry_run_asks_no_model_and_foretells_the_call(priced, api, name):
    drafter = drafts.model(drafts.cases("x"))
    api.model = lambda request: drafter(request) if drafts.is_draft(request) else word_overlap(request)
    priced.skill("Draw bar charts.", "skills/charts", {"draw some charts": True, FILL: False})
    priced.describe("Other.", "other/bare").commit()
    before = priced.describe(HARMLESS).files()
    dry = priced.run(*SPENDERS[name], "--dry-run")
    assert (dry.code, dry.runs, api.requests, priced.files()) == (0, 0, [], before)

    real, estimate = priced.run(*SPENDERS[name]), dry.json["estimate"]
    # A measurement may end with a second control, and `tune` makes two: its own and the gate's.
    closing_controls = 2 if name == "tune" else 1
    assert estimate["least_runs"] <= real.runs <= estimate["least_runs"] + closing_controls
    assert real.runs <= estimate["expected_runs"]
    assert estimate["usd"] > 0
    assert counted(real) == api.tokens


def test_a_dry_run_leaves_out_what_is_paid_for_and_learns_the_price_of_a_run(priced):
    paid = priced.describe(HARMLESS).check()
    assert priced.check("--dry-run").json["estimate"]["expected_runs"] == 0
    estimate = priced.describe(f"{HARMLESS} Again.").check("--dry-run").json["estimate"]
    real = priced.check()
    assert estimate["least_runs"] == real.runs <= paid.runs
    assert estimate["usd"] / estimate["expected_runs"] == pytest.approx(real.json["cost"]["usd"] / real.runs, rel=0.3)


def test_a_dry_run_needs_no_agent_and_gives_no_verdict(live, api):
    live.describe(DAMAGED)
    with_agent = live.check("--dry-run").json
    assert (api.requests, with_agent["skills"], with_agent["estimate"]["usd"] > 0) == ([], [], True)
    without = live.offline.check("--dry-run")
    assert (without.code, "no agent" in without.notes, without.json["estimate"]["usd"]) == (0, True, None)
    assert without.json["estimate"]["least_runs"] == with_agent["estimate"]["least_runs"]
    assert live.offline.check("--dry-run", "--model", PRICED).json["estimate"]["usd"] > 0


def test_doctor_gives_the_price_and_its_dry_run_spends_nothing(priced, api):
    assert ("runs, for $" in priced.run("doctor", "--dry-run").out, api.requests) == (True, [])
    assert "(1 run, $0.00" in priced.run("doctor").out


@pytest.mark.parametrize(
    ("purpose", "factor"),
    [(Purpose.EDIT, collect.NOISE_WITH_THE_OLD_SIDE_UNKNOWN), (Purpose.SURVEY, collect.NOISE_OF_A_SURVEY)],
)
def test_the_expected_runs_are_those_of_the_simulation(purpose, factor):
    generator = random.Random(noise.SEED)

    def runs(chances):
        question = noise.question_of(chances, "old", "new", purpose=purpose)
        return noise.measure(generator, [question], {"old": chances, "new": chances})[1]

    mean = statistics.mean(runs(profile.skill(generator)) for profile in noise.PROFILES for _ in range(200))
    assert runs(noise.flawless(generator)) * factor == pytest.approx(mean, rel=0.05)
    assert purpose is Purpose.SURVEY or pytest.approx(mean + 2, rel=0.05) == collect.RUNS_OF_AN_EDIT


def test_the_total_that_progress_shows_does_not_creep(group, monkeypatch):
    monkeypatch.setattr("skillgate.cli.spending._SECONDS_BETWEEN_LINES", 0)
    about = [f"t{number}" for number in range(10)]
    topics.add(group, "skills/pdf", *about, negatives=[f"n{topic}" for topic in about])
    done = group.commit().describe(topics.description(*about[1:])).check("--workers", "1")
    totals = [int(total) for total in re.findall(r"/(\d+) runs, .* left, pdf", done.err)]
    assert (done.code, len(totals) >= done.runs - 2) == (1, True)
    once_the_loss_shows = totals[35:]
    # The total allows for the noise of a real model, and this one has none.
    assert 0.8 * done.runs < min(once_the_loss_shows) <= max(totals) < 1.3 * done.runs


def test_writes_to_openais_cache_have_their_own_price(priced, api):
    api.model = lambda request: replace(word_overlap(request), cache={"cached_tokens": 10, "cache_write_tokens": 20})
    done = priced.describe(HARMLESS).check("--runner", "openai")
    moved = 10 * (0.3 - 3) + 20 * (3.75 - 3)
    assert done.json["cost"]["usd"] == pytest.approx(billed(api) + len(api.requests) * moved / 1e6)


@pytest.mark.parametrize("runner", ["anthropic", "openai"])
@pytest.mark.parametrize("model", ["deepseek-r1:8b", "deepseek-r1-distill-qwen-7b"])
def test_a_local_model_has_no_price_and_no_cost_stops_it(quick, api, runner, model):
    flags = ("--runner", runner, "--model", model, "--mode", "live", "--max-cost", "0.00001")
    assert quick.describe(HARMLESS).check(*flags, "--dry-run").json["estimate"]["usd"] is None
    done = quick.check(*flags)
    assert (done.verdict, counted(done), done.json["cost"]["usd"]) == ((0, "pass"), api.tokens, None)


@pytest.mark.parametrize("model", [PRICED, "gpt-5.6", "deepseek-chat"])
def test_a_gateway_on_loopback_is_stopped_at_max_cost(quick, model):
    done = quick.describe(HARMLESS).check("--runner", "openai", "--model", model, "--max-cost", "0.00001")
    assert (done.verdict, "max-cost" in done.skill["reason"]) == ((3, "unmeasured"), True)


@pytest.mark.parametrize(
    ("model", "address", "has_a_price"),
    [
        ("ollama/deepseek-r1:latest", "", False),
        ("DeepSeek-R1-0528-Q4_K_M.gguf", "https://llama.example.com", False),
        ("deepseek-r1", "http://localhost:11434/v1", False),
        ("openai/gpt-oss-20b", "http://192.168.1.7:8000/v1", False),
        ("gpt-oss-20b", "http://[::1]:8000", False),
        ("gpt-oss-20b", "http://host.docker.internal:8000", False),
        ("gpt-oss-20b", "https://api.example.com/v1", True),
        ("gpt-oss-20b", "", True),
        ("gpt-oss-20b", "http://localhost:port", True),
        ("deepseek-r1", "http://localhost:4000", True),
        ("groq/openai/gpt-oss-20b", "http://localhost:4000", True),
        ("ministral-8b-latest", "http://localhost:4000", True),
        ("openai.gpt-oss-20b-1:0", "http://localhost:4000", True),
        (PRICED, "http://localhost:1234", True),
    ],
)
def test_the_name_and_the_address_together_tell_a_local_model(model, address, has_a_price):
    assert (cost_of(Tokens(model, 1000), address).usd is not None) == has_a_price


URL = "http://localhost:11434"


@pytest.mark.parametrize(
    ("runner", "file", "content"),
    [
        ("claude", ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": URL}}),
        ("codex", ".codex/config.toml", 'model_provider = "ollama"'),
        ("codex", ".codex/config.toml", f'model_provider = "own"\nmodel_providers.own.base_url = "{URL}"'),
        ("copilot", ".copilot/providers.json", {"providers": [{"name": "own", "baseUrl": URL}]}),
        ("opencode", ".config/opencode/opencode.json", {"provider": {"own": {"options": {"baseURL": URL}}}}),
    ],
)
def test_each_agents_own_settings_give_the_address(quick, runner, file, content):
    def estimate():
        return quick.offline.check("--dry-run", "--runner", runner, "--model", "own/deepseek-r1").json["estimate"]

    quick.describe(HARMLESS)
    assert estimate()["usd"] > 0
    Repo(os.environ["HOME"]).write(file, content if isinstance(content, str) else json.dumps(content))
    assert estimate()["usd"] is None
