"""From `init` to a refused commit and a keyless replay, by the commands that are printed."""

import re
from pathlib import Path

import pytest

from fixtures import sandbox
from tests import drafts, tools
from tests.repo import FILL, GOOD, Repo
from tests.topics import description

FLAGS = ("--repo", "https://github.com/owner/skillgate", "--rev", "1234567")


def printed(done):
    """The commands in an output. Each stands indented on a line of its own."""
    return re.findall(r"^ +((?:skillgate|git|pre-commit) .*)$", done.out + done.err, re.MULTILINE)


def commit(repo):
    done = repo.shell("git", "commit", "-am", "edit")
    done.out, done.err = done.out + done.err, ""
    return done


def without_pre_commit(repo):
    tools.take_off_path("pre-commit")


def test_200_skills_with_no_eval_set(repo, api):
    api.model = drafts.model()
    without_pre_commit(repo.connect(api).configure('runner = "openai"\nmodel = "gpt-5"'))
    for number in range(200):
        repo.describe(description(f"a{number}", f"b{number}") + " And much besides." * 5, f"skills/s{number}")
    steps = printed(repo.commit().run("init", *FLAGS))
    assert steps[1] == "skillgate init --git-hook"
    assert [repo.follow(steps[1], *FLAGS).code, repo.follow(steps[2]).code, commit(repo).code] == [0, 0, 0]
    start = repo.git("rev-parse", "HEAD")
    assert api.requests == []

    refused = commit(repo.describe(description("a7"), "skills/s7"))
    assert (refused.code, "regression" in refused.out, "drafted" in refused.out) == (1, True, True)
    assert re.search(rf"measuring: .*\$.*\n(.*\n)*skillgate: 1 regression, {len(api.openings)} runs, \$", refused.out)
    repo.git("switch", "-c", "damaging")
    recorded = repo.follow(printed(refused)[0])
    assert (recorded.code, repo.follow(printed(recorded)[-1]).code) == (1, 0)
    repo.git("commit", "--no-verify", "-am", "damage")

    repo.git("switch", "main")
    api.requests.clear()
    measured = repo.describe(description("a8", "b8", "offline"), "skills/s8").check().json
    assert (measured["cost"]["input_tokens"], measured["cost"]["output_tokens"]) == api.tokens
    passed = commit(repo)
    assert (passed.code, "1 pass" in passed.out) == (0, True)
    assert (printed(passed), repo.git("status", "--porcelain")) == ([], "")
    assert len(api.openings) == measured["agent_runs"]

    clone = repo.clone()
    for branch, verdict in (("main", (0, "pass")), ("damaging", (1, "regression"))):
        done = clone.check("--base", start, "--head", f"origin/{branch}")
        assert (done.verdict, done.skill["source"]) == (verdict, "replay")


def set_up(repo):
    repo.run("init", *FLAGS, "--git-hook")
    return repo


def with_a_set(repo):
    return repo.skill().commit()


def with_none(repo):
    return repo.describe(description("forms")).describe(description("letters"), "skills/docx").commit()


STATES = {
    "no skill": lambda repo: repo.commit(),
    "no eval set": with_none,
    "no eval set, after init": lambda repo: set_up(with_none(repo)).commit(),
    "an edit, before init's files are staged": lambda repo: set_up(with_none(repo).describe("Other.").stage()),
    "an empty eval set": lambda repo: repo.skill(cases={}).commit(),
    "an old YAML error": lambda repo: repo.skill('"Unclosed').commit(),
    "an old YAML error and no eval set": lambda repo: repo.describe('"Unclosed').commit(),
    "a new YAML error": lambda repo: with_a_set(repo).describe('"Unclosed'),
    "a broken eval set": lambda repo: repo.skill().write("skills/pdf/evals/triggers.json", "[{").commit(),
    "a hidden skill": lambda repo: repo.skill(extra="disable-model-invocation: true\n").commit(),
    "a set that is not recorded": with_a_set,
    "all recorded": lambda repo: with_a_set(repo).recorded(),
}
CALLS = [("init", *FLAGS), ("record",), ("record", "--all"), ("check", "--staged"), ("draft", "--all"), ("doctor",)]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: " ".join(call[:2]))
@pytest.mark.parametrize("state", STATES)
def test_every_printed_next_step_does_something(repo, api, state, call):
    drafter, overlap = drafts.model(drafts.cases("forms", "letters")), api.model
    api.model = lambda request: overlap(request) if GOOD in request.listing.values() else drafter(request)
    without_pre_commit(repo.connect(api).configure('runner = "anthropic"\nmodel = "scripted"'))
    STATES[state](repo)

    def everything():
        hook = repo.path / ".git/hooks/pre-commit"
        return repo.files(), repo.git("status", "--porcelain"), hook.exists(), len(api.requests)

    for step in printed(repo.run(*call)):
        if step.startswith("skillgate record"):
            # Advice must outlast the commit of what it is about.
            repo.commit()
        before = everything()
        done = repo.follow(step, *(FLAGS if step.startswith("skillgate init") else ()))
        is_informative = "dry run: at least" in done.out or (step == "skillgate lint" and done.code == 1)
        assert done.code != 2, (step, done.err)
        assert everything() != before or is_informative, (step, done.out)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """skillgate's own repository, as cloned from GitHub."""
    folder = tmp_path_factory.mktemp("clone")
    environment = sandbox.bare(folder / "env")
    tools.copy_source(folder / "skillgate")
    address = "https://name:secret@github.com/owner/skillgate.git"
    for command in (["init"], ["add", "."], ["commit", "-m", "source"], ["remote", "add", "origin", address]):
        sandbox.git(folder / "skillgate", environment, *command)
    return Repo(folder / "skillgate")


INSTALLS = {"pipx": "pipx install --backend uv {}", "uv": "uv tool install {}"}


@tools.posix_only
@pytest.mark.programs
@pytest.mark.parametrize("tool", INSTALLS)
def test_installed_as_a_tool_from_a_clone(repo, api, clone, tool):
    home = Path(repo.environment["HOME"])
    tools.put_on_path(pipx=sandbox.installed("pipx"), uv=sandbox.installed("uv"))
    repo = repo.connect(api).using(**tools.UV_OFFLINE).skill(cases={FILL: True})
    assert repo.shell("sh", "-c", INSTALLS[tool].format(clone.path)).code == 0
    skillgate, doctor = home / ".local/bin/skillgate", ("doctor", "--runner", "openai", "--model", "scripted")

    advice = re.search(rf"needs its SDK: ({tool} .*)", repo.shell(skillgate, *doctor).out)[1]
    assert repo.shell("sh", "-c", advice).code == 0
    assert repo.shell(skillgate, *doctor).code == 0

    done = repo.shell(skillgate, "init")
    written = repo.read(".github/workflows/skillgate.yml") + repo.read(".pre-commit-config.yaml")
    assert f"uses: owner/skillgate@{clone.git('rev-parse', 'HEAD')}" in written
    assert "repo: https://github.com/owner/skillgate.git" in written
    assert (str(clone.path) in written, "secret@" in written + done.out, "Push it" in done.out) == (False, False, True)
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert "Push it" not in repo.shell(skillgate, "init").out
    clone.git("update-ref", "-d", "refs/remotes/origin/main")
