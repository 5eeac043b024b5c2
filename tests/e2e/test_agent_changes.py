"""An agent that breaks or changes, and a model that answers by chance."""

import itertools
import re
from dataclasses import replace

import pytest

from fixtures.scripted_api import Reply, word_overlap
from tests import topics
from tests.repo import DAMAGED, HARMLESS, SIGN
from tests.topics import add, description, query

TEN = [f"pdf{number}" for number in range(10)]
EDITS = {HARMLESS: (0, "pass"), DAMAGED: (1, "regression")}


def loses_its_tools(after):
    """Answers this many runs, the control included. From then on it talks, and chooses nothing."""
    runs = itertools.count()
    return lambda request: word_overlap(request) if request.turn or next(runs) < after else Reply("Done.")


def assert_nothing_is_decided(repo, api, text, after):
    repo.describe(text)
    api.model = loses_its_tools(after)
    broken = repo.record()
    assert broken.verdict == (3, "unmeasured")
    assert "The fault lies with the agent or its API, not with the description" in broken.skill["reason"]
    assert not (repo.path / ".skillgate").exists()


@pytest.mark.parametrize("after", [1, 2, 5, 8])
@pytest.mark.parametrize("text", EDITS, ids=["harmless", "damaging"])
def test_an_agent_that_loses_its_tools_decides_nothing(quick, api, text, after):
    assert_nothing_is_decided(quick, api, text, after)
    api.model = word_overlap
    assert quick.check().verdict == EDITS[text]


def test_nor_does_the_real_cli_when_it_does(live, api):
    assert_nothing_is_decided(live.cases({SIGN: True}).configure("workers = 1").commit(), api, HARMLESS, after=2)


@pytest.mark.parametrize("named", ["scripted-2", None], ids=["named", "unnamed"])
def test_a_model_that_changes_behind_its_alias_refuses_no_edit(quick, api, named):
    def successor(request):
        reply = Reply("Done.") if request.query == SIGN else word_overlap(request)
        return replace(reply, model=named)

    quick.recorded()
    api.model = successor
    quick.describe(HARMLESS)

    done = quick.record()
    assert done.verdict == (0, "pass")
    assert ("model scripted -> scripted-2" in done.out) == bool(named)
    assert ("agent changed" in done.out) == bool(named)
    assert quick.offline.check().verdict == (0, "pass")


@pytest.fixture
def ten(repo, api):
    """A recorded skill with ten reliable queries."""
    api.model = topics.model()
    repo.connect(api)
    repo.configure('runner = "anthropic"\nmodel = "scripted"\nworkers = 1')
    add(repo, "skills/pdf", *TEN)
    return repo.commit().recorded()


def test_small_losses_are_stopped_against_the_best_entry(ten, api):
    def chance(request):
        return 1 - 0.05 * len(re.findall("vague", request.listing["pdf"]))

    api.model = topics.noisy(chance, seed=1)
    for edits in range(1, 9):
        ten.describe(description(*TEN, *["vague"] * edits))
        done = ten.record()
        if done.code:
            break
        ten.commit()
    assert done.verdict == (1, "regression")
    assert "best" in done.skill["reason"]
    assert ten.offline.check().verdict == (1, "regression")

    ten.describe(description("tables"), "skills/xlsx").git("add", "skills/xlsx")
    ten.git("commit", "-m", "another skill")
    assert ten.offline.check().verdict == (1, "regression")
    assert ten.check("--mode", "replay").verdict == (1, "regression")
    ten.git("rm", "-r", "skills/xlsx")
    ten.git("commit", "-m", "without it")

    assert ten.record("--accept", "shorter on purpose").verdict == (0, "accepted")
    ten.commit()
    ten.describe(description(*TEN, *["vague"] * edits, "offline"))
    assert ten.check().verdict == (0, "pass")


def test_one_query_that_falls_part_of_the_way(ten, api):
    def chance(request):
        is_hurt = request.query == query("pdf0") and "vague" in request.listing["pdf"]
        return 0.4 if is_hurt else 1

    api.model = topics.noisy(chance, seed=1)
    refused = 0
    for attempt in range(8):
        ten.describe(description(*TEN, "vague", f"attempt{attempt}"))
        refused += ten.check().verdict == (1, "regression")
    assert refused >= 5
