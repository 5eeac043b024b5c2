"""Small files whose reading could multiply."""

import json

import pytest

from tests.caps import capped
from tests.manifests import PLUGIN
from tests.skills import fuzz

ALIASES = "x0: &x0 [a]\n" + "".join(f"x{n + 1}: &x{n + 1} [*x{n}, *x{n}]\n" for n in range(30))
INIT = ("init", "--repo", "https://example.com/skillgate", "--rev", "v1")


@pytest.mark.parametrize(("command", "is_written"), [("skillgate check", False), ("make", True)])
def test_a_workflow_whose_aliases_multiply(repo, command, is_written):
    steps = f"jobs:\n  a:\n    steps:\n    - uses: *x30\n    - run: {command}\n"
    repo.write(".github/workflows/ci.yml", ALIASES + steps)
    with capped():
        assert repo.run(*INIT).code == 0
    assert (repo.path / ".github/workflows/skillgate.yml").exists() == is_written


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        (".pre-commit-config.yaml", ALIASES + "repos: []\n", "aliases"),
        ("prek.toml", "a." * 90_000 + "a = 1\n", "20 parts"),
        ("prek.toml", "a = " + "[" * 90_000, "nested"),
    ],
    ids=["aliases", "key", "depth"],
)
def test_a_hooks_configuration_that_multiplies_is_refused_by_name(repo, path, text, reason):
    with capped():
        done = repo.write(path, text).run(*INIT)
    assert (done.code, path in done.err, reason in done.err, repo.read(path)) == (2, True, True, text)


def test_a_large_manifest_that_many_plugins_share_is_refused_by_name(repo):
    entries = [{"name": f"p{number}", "source": "./"} for number in range(2000)]
    repo.write(".claude-plugin/marketplace.json", json.dumps({"name": "m", "owner": {"name": "o"}, "plugins": entries}))
    repo.skill().write(PLUGIN, json.dumps({"name": "p", "keywords": ["word"] * 10_000}))
    with capped():
        done = repo.run("lint")
    assert (done.code, PLUGIN in done.err) == (2, True)


def test_many_globs_by_many_files_are_refused_by_name(repo):
    cases = [{"query": f"q {number}", "files": [f"src/{number}"], "should_trigger": True} for number in range(2000)]
    repo.configure('runner = "triggers"').write("skills/pdf/evals/triggers.json", json.dumps(cases))
    repo.describe("Forms.", extra=f"trigger_files: {json.dumps([f'*s*[{number}]' for number in range(400)])}\n")
    with capped():
        done = repo.run("check")
    assert (done.code, "skills/pdf/SKILL.md" in done.err) == (2, True)


def test_damaged_files_end_quickly():
    for seed in range(4 * len(fuzz.TARGETS)):
        fuzz.attempt(seed, seconds=3)
