"""A spending cap or a subscription's limit stops the runner, and a rate limit does not."""

import pytest

from fixtures.scripted_api import Reply, word_overlap
from skillgate.agents.causes import Cause
from skillgate.agents.signs import failure_in
from tests.agents import caps
from tests.repo import BREAD, FILL, HARMLESS, SIGN

SUBSCRIBER = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-of-a-subscription"}


@pytest.fixture
def edited(repo, api, runner):
    repo.connect(api).configure(f'runner = "{runner}"\nmodel = "claude-sonnet-4-6"\nworkers = 1')
    return repo.skill().commit().describe(HARMLESS)


def reason_of_the_stop(edited, api, cap):
    api.model = lambda request: word_overlap(request) if request.is_control else cap
    done = edited.check()
    # The control, and the one run that met the cap.
    assert (done.verdict, done.runs) == ((3, "unmeasured"), 2)
    assert "billing:" in done.skill["reason"]
    return done.skill["reason"]


@pytest.mark.parametrize("runner", ["claude", "anthropic", "openai"])
@pytest.mark.parametrize("cap", [caps.TIER, caps.OWN], ids=["429", "400"])
def test_a_spending_cap_stops_the_runner_and_says_when_it_ends(edited, api, runner, cap):
    assert caps.REGAIN in reason_of_the_stop(edited, api, cap)
    # Claude Code makes tries of its own before it says what the server said.
    assert runner == "claude" or len(api.requests) == 2


@pytest.mark.parametrize(
    ("runner", "cap", "words"),
    [
        ("claude", caps.subscription("five_hour"), "5-hour limit · resets Jan 1, 2100"),
        ("claude", caps.subscription("seven_day"), "weekly limit · resets Jan 1, 2100"),
        ("anthropic", caps.subscription("seven_day"), "resets 2100-01-01 at 00:00 UTC"),
        ("openai", caps.CHATGPT, "resets 2100-01-01 at 00:00 UTC"),
        ("openai", caps.PROJECT, "(Request denied.)"),
        ("openai", caps.GOOGLE, "monthly spending cap"),
    ],
)
def test_so_do_the_limits_of_subscriptions_and_of_other_services(edited, api, runner, cap, words):
    if runner == "claude":
        edited = edited.using(TZ="UTC", **SUBSCRIBER)
    assert words in reason_of_the_stop(edited, api, cap)
    assert len(api.openings) == 2


@pytest.mark.parametrize("runner", ["claude"])
def test_where_claude_code_denies_a_usage_limit_the_servers_words_decide(edited, api):
    edited = edited.using(**SUBSCRIBER)
    reason = reason_of_the_stop(edited, api, caps.TIER)
    assert (caps.REGAIN in reason, "not your usage limit" in reason) == (True, False)
    api.model = lambda request: caps.error(429, "Slow down.", {"x-should-retry": "false"})
    reason = edited.check().skill["reason"]
    assert ("rate_limit:" in reason, "not your usage limit" in reason) == (True, True)


@pytest.mark.parametrize("runner", ["anthropic"])
def test_no_control_is_sent_after_a_cap_to_confirm_the_misses_before_it(edited, api):
    edited.cases({BREAD: False, "roast some beans": False, FILL: True, SIGN: True})
    answers = iter([Reply("No skill.")] * 2)
    api.model = lambda request: word_overlap(request) if request.is_control else next(answers, caps.TIER)
    done = edited.check()
    assert (done.verdict, "billing:" in done.skill["reason"]) == ((3, "unmeasured"), True)
    assert sum(request.is_control for request in api.requests) == 1


@pytest.mark.parametrize(
    "said",
    [
        "You've hit your session limit · resets 3pm (Europe/Paris)",
        "5-hour limit reached ∙ resets 5am",
        "Claude AI usage limit reached|4102444800",
        "Sorry, you've exceeded your weekly rate limit.",
        "You have exhausted your daily quota on this model.",
        "You have exhausted your capacity on this model. Your quota will reset after 17h31m2s.",
    ],
)
def test_other_wordings_of_a_lasting_limit(said):
    assert failure_in(said, {}, 429).cause is Cause.BILLING


@pytest.mark.parametrize(
    "said",
    [
        "Number of request tokens has exceeded your per-minute rate limit; see the headers for current usage.",
        "Rate limit reached for gpt-5 on tokens per min (TPM): Limit 30000. Please try again in 1.2s.",
        "Usage limit of 60 requests per minute exceeded.",
        "You've hit your rate limit. Please wait for your limit to reset in 1 minute.",
        "You have exhausted your capacity on this model. Your quota will reset after 3s.",
    ],
)
def test_one_that_passes_in_a_minute_is_a_rate_limit(said):
    assert failure_in(said, {}, 429).cause is Cause.RATE_LIMIT


def test_a_long_message_keeps_its_end():
    said = f"You have reached your API usage limits. {'Ask your administrator. ' * 20}{caps.REGAIN}"
    assert failure_in(said, {}, 429).evidence.endswith("regain access on 2100-01-01 at 00:00 UTC")


@pytest.mark.parametrize("runner", ["claude"])
def test_a_subscriber_does_not_pay_to_keep_each_query_cached_for_an_hour(edited, api):
    assert edited.using(**SUBSCRIBER).run("doctor").code == 0
    sent = str([request.body for request in api.requests])
    assert ("cache_control" in sent, "'ttl': '1h'" in sent) == (True, False)
