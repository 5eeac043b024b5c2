"""The controls and the cache."""

import json
import os
import time
from dataclasses import replace

from fixtures.scripted_api import Reply, word_overlap
from tests import topics
from tests.repo import BREAD, DAMAGED, FILL, GOOD, HARMLESS, SIGN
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
    assert "The fault lies with the agent or its API, not with the description" in done.skill["reason"]
    assert done.runs < 100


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


def test_a_control_that_another_model_answered_confirms_no_miss(quick, api):
    def model(request):
        is_second_control = request.is_control and len(api.requests) > 1
        return replace(word_overlap(request), model="cheaper" if is_second_control else None)

    api.model = model
    quick.skill(folder="new/one")
    done = quick.check("--workers", "1")
    assert done.verdict == (3, "unmeasured")
    assert "cheaper, not scripted" in done.skill["reason"]


def test_neither_side_of_a_pair_always_starts_first(quick, api):
    quick.describe(DAMAGED)
    assert quick.check("--workers", "1").verdict == (1, "regression")
    sides = [request.listing["pdf"] for request in api.requests if request.query == SIGN]
    last_pairs = {tuple(sides[start : start + 2]) for start in range(len(sides) - 12, len(sides), 2)}
    assert last_pairs == {(GOOD, DAMAGED), (DAMAGED, GOOD)}


def cache_files(repo):
    return list((repo.path / ".git/skillgate/cache").iterdir())


def test_a_cached_line_with_the_wrong_number_of_runs_is_not_used(quick):
    first = quick.describe(HARMLESS).check("--workers", "1")
    for file in cache_files(quick):
        if file.stem in ("models", "rates"):
            continue
        lines = map(json.loads, file.read_text().strip().splitlines())
        file.write_text("\n".join(json.dumps([slot, runs * 2]) for slot, runs in lines))
    again = quick.check("--workers", "1")
    assert (again.verdict, again.runs) == ((0, "pass"), first.runs)


def test_a_call_that_spends_drops_what_was_cached_over_thirty_days_ago(quick):
    for days in (29, 31):
        file = quick.write(f".git/skillgate/cache/{days}.jsonl", "").path / f".git/skillgate/cache/{days}.jsonl"
        written = time.time() - days * 24 * 3600
        os.utime(file, (written, written))
    quick.describe(HARMLESS).check()
    assert {file.stem for file in cache_files(quick)} & {"29", "31"} == {"29"}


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
