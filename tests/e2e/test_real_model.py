"""`make test-model`, with the scripted model in the place of a real one."""

import sys

import pytest

from fixtures import sandbox
from fixtures.real_model import SKILL
from fixtures.scripted_api import MODEL, Reply, load, word_overlap
from tests.repo import Repo
from tests.tools import ROOT

NAMED = ("--runner", "openai", "--model", MODEL)


def run(variables, *options):
    return Repo(ROOT, variables).shell(sys.executable, "-m", "fixtures.real_model", *options)


def test_it_succeeds_with_a_model_that_reads_descriptions(api):
    done = run(sandbox.agent(api.url) | {"OPENAI_ORG_ID": "of-the-user"}, *NAMED)
    assert done.code == 0
    assert done.out.index("As expected: pass") < done.out.index("As expected: regression")
    assert {request.body["model"] for request in api.requests} == {MODEL}
    assert not any("of-the-user" in request.headers.values() for request in api.requests)


def test_it_fails_if_the_gutted_description_passes(api):
    def ignores_descriptions(request):
        return word_overlap(request) if request.is_control or request.turn else load(SKILL)

    api.model = ignores_descriptions
    done = run(sandbox.agent(api.url), *NAMED)
    assert done.code == 1
    assert "A gutted description should get regression, and got pass" in done.err


def test_it_fails_with_the_cause_if_nothing_was_measured(api):
    api.model = lambda request: Reply("This key is revoked.", status=401)
    done = run(sandbox.agent(api.url), *NAMED)
    last = done.err.splitlines()[-1]
    assert (done.code, "got unmeasured" in last, "This key is revoked." in last) == (1, True, True)


@pytest.mark.parametrize(
    ("options", "unset", "said"),
    [
        ((), (), "required: --runner, --model"),
        (("--runner", "codex", "--model", MODEL), (), "invalid choice"),
        (("--runner", "claude", "--model", MODEL), ("ANTHROPIC_API_KEY",), "set ANTHROPIC_API_KEY"),
        # With no key either, so that a broken guard would still send nothing.
        (NAMED, ("OPENAI_BASE_URL", "OPENAI_API_KEY"), "set OPENAI_BASE_URL and OPENAI_API_KEY"),
    ],
)
def test_it_asks_no_model_until_all_is_named(api, options, unset, said):
    variables = {name: value for name, value in sandbox.agent(api.url).items() if name not in unset}
    done = run(variables, *options)
    assert (done.code, said in done.err, api.requests) == (2, True, [])
