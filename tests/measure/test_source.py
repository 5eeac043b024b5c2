"""The controls and the cache."""

from dataclasses import replace

from fixtures.scripted_api import Reply, word_overlap
from tests import topics
from tests.repo import BREAD, FILL, HARMLESS, SIGN
from tests.topics import add, description, query


def test_hits_are_kept_when_the_second_control_fails(quick, api):
    def breaks_at_the_negative(request):
        is_broken = any(earlier.query == BREAD for earlier in api.requests)
        return Reply("Done.") if is_broken else word_overlap(request)

    quick.skill(folder="new/one")
    api.model = breaks_at_the_negative
    assert quick.check("--workers", "1").verdict == (3, "unmeasured")

    api.model = word_overlap
    api.requests.clear()
    assert quick.check().verdict == (0, "pass")
    assert {request.query for request in api.requests if not request.is_control} == {BREAD}


def test_an_agent_without_tools_is_found_out_long_before_max_runs(quick, api):
    quick.cases({f"{FILL} {number}": True for number in range(100)}).commit()
    api.model = lambda request: word_overlap(request) if len(api.requests) == 1 else Reply("Done.")
    done = quick.describe(HARMLESS).check("--max-runs", "400")
    assert done.verdict == (3, "unmeasured")
    assert "harness" in done.skill["reason"]
    assert done.runs < 50


def test_a_run_that_another_model_answered_is_never_scored(quick, api):
    api.model = lambda request: Reply("Done.", model="cheaper") if request.query == SIGN else word_overlap(request)
    done = quick.describe(HARMLESS).check()
    assert done.verdict == (3, "unmeasured")
    assert "cheaper, not scripted" in done.skill["reason"]


def test_one_models_cached_runs_never_stand_in_for_anothers(quick, api):
    quick.describe(HARMLESS).check()
    quick.cases({FILL: True, SIGN: True, BREAD: False, "one more": False})
    api.model = lambda request: replace(word_overlap(request), model="scripted-2")
    api.requests.clear()

    assert quick.check().skill["model"] == "scripted-2"
    assert {FILL, SIGN, BREAD} < {request.query for request in api.requests}


def test_the_cache_does_not_answer_for_a_runner_that_has_no_key(quick):
    quick.describe(HARMLESS).check()
    done = quick.using(ANTHROPIC_API_KEY="").check()
    assert done.verdict == (3, "unmeasured")
    assert "ANTHROPIC_API_KEY is not set" in done.skill["reason"]


def test_a_variable_that_cannot_be_used_is_named_as_soon_as_one_run_is_not_cached(quick):
    quick.describe(HARMLESS).check()
    quick.cases({FILL: True, SIGN: True, BREAD: False, "one more": False})
    done = quick.using(SSL_CERT_FILE="/no/such/bundle.pem").check()
    assert (done.verdict, done.runs, done.skill["model"]) == ((3, "unmeasured"), 0, None)
    assert "SSL_CERT_FILE" in done.skill["reason"]
    assert "measuring" not in done.err


def test_asking_again_gives_a_refused_edit_no_second_chance(repo, api):
    repo.connect(api).configure('runner = "anthropic"\nmodel = "scripted"\nworkers = 1')
    add(repo, "skills/pdf", "forms", "signing")
    repo.commit()
    repo.describe(description("forms", "signing", "vague"))
    api.model = topics.noisy(lambda r: 0.3 if r.query == query("forms") and "vague" in r.listing["pdf"] else 1, seed=3)
    first = repo.check()
    assert first.verdict == (1, "regression")

    api.model = topics.model()
    for again in (repo.check(), repo.record()):
        assert (again.verdict, again.runs) == (first.verdict, 0)
        assert again.skill["cases"] == first.skill["cases"]
