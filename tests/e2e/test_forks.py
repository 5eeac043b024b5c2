"""A pull request whose job has no secrets: from red to green, and what a hostile one cannot do to its maintainer."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest

from tests import drafts, tools, topics
from tests.github import FORK, LOCAL
from tests.manual import blocks, section
from tests.repo import CASES, FILL, GOOD, HARMLESS, RECORDING, SIGN, Repo

SECRET = "private words of the maintainer"


def follow(repo, command):
    """As its reader would: the command, the `git add` that it prints, a commit and a push."""
    done = repo.shell("bash", "-c", f"{command} && pwd")
    assert done.code == 0, done.out + done.err
    checkout = Repo(done.out.splitlines()[-1], repo.variables)
    checkout.follow(re.search("git add .*", done.out)[0])
    checkout.git("commit", "-m", "Record")
    checkout.git("push")


@tools.posix_only
@pytest.mark.parametrize(
    ("who", "main_edits_a_sibling"), [("maintainer", False), ("maintainer", True), ("author", True)]
)
def test_a_forks_pull_request_goes_from_red_to_green(runner, github, light, api, tmp_path, who, main_edits_a_sibling):
    tools.put_on_path(gh=tools.program("gh"))
    light.skill("Track contract changes.", "skills/docx", {"track contract changes": True}).commit().recorded()
    author = github.fork().clone()
    author.git("switch", "-c", "wording")
    author.describe(HARMLESS).commit().git("push", "-u", "origin", "wording")
    if main_edits_a_sibling:
        light.describe("Track contract changes well.", "skills/docx").record()
    light.write("README.md", "Meanwhile.").commit()
    api.requests.clear()

    def job():
        event = github.pull_request("wording", source=FORK)
        inputs = {"comment": "true", "cache": "true", "token": "dummy-read-only"}
        return runner.job(github, *event, variables={"GITHUB_SERVER_URL": LOCAL}, **inputs)

    red = job()
    assert (red.returncode, api.requests, github.caches) == (3, [], [])
    assert red.stdout.startswith("::error title=skillgate::This pull request comes from a fork")
    assert red.summary.split("\n\n")[1].startswith("This pull request comes from a fork")
    authors, maintainers, *_ = (block.strip() for block in blocks(red.summary, "sh"))
    assert all(command in red.stdout.splitlines()[0] for command in (authors, maintainers))
    assert ("git merge" in maintainers) == main_edits_a_sibling

    reader = author if who == "author" else Repo(tmp_path / "desk")
    follow(
        reader.connect(api).using(no_proxy="127.0.0.1", **github.as_proxy), authors if who == "author" else maintainers
    )
    green = job()
    assert (green.outputs["verdict"], "comes from a fork" in green.summary) == ("pass", False)
    assert runner.job(github, *github.merge()).outputs["verdict"] == "pass"


def test_dependabot_gets_the_same_advice_unless_it_has_a_key(runner, github, quick, api):
    quick.git("switch", "-c", "bump")
    quick.describe(HARMLESS).commit().git("switch", "main")
    event = github.pull_request("bump")
    variables = {"GITHUB_ACTOR": "dependabot[bot]"}
    red = runner.job(github, *event, variables=variables, comment="true", **{"api-key": "dummy-token"})
    assert (red.returncode, "gh pr checkout 7" in red.stdout.splitlines()[0]) == (3, True)
    assert github.comment.split("\n\n")[1].startswith("This pull request is Dependabot's")
    assert runner.job(github, *event, variables=variables, url=api.url).returncode == 0


@tools.posix_only
def test_the_manuals_commands_turn_it_green_too(runner, github, light, api, tmp_path):
    tools.put_on_path(gh=tools.program("gh"))
    author = github.fork().clone()
    author.git("switch", "-c", "wording")
    author.describe(HARMLESS).commit().git("push", "origin", "wording")
    assert runner.job(github, *github.pull_request("wording", source=FORK)).returncode == 3
    [typed] = blocks(section("ci.md", "As the maintainer"), "text")
    desk = Repo(tmp_path / "desk").connect(api).using(no_proxy="127.0.0.1", **github.as_proxy)
    assert desk.shell("bash", "-ec", typed.replace("OWNER", "owner")).code == 0
    assert runner.job(github, *github.pull_request("wording", source=FORK)).outputs["verdict"] == "pass"


# A hostile branch


@pytest.fixture
def stranger(repo, api):
    """A clone on a branch. `checked_out` gives the maintainer's own clone, with what was committed here."""
    repo.connect(api).configure(f'runner = "anthropic"\nmodel = "{drafts.PRICED}"')
    repo.skill().write(".gitignore", ".env\n").commit()
    stranger = repo.clone()
    stranger.git("switch", "-c", "theirs")
    stranger.upstream = repo
    return stranger.describe(HARMLESS)


def checked_out(stranger):
    """The commits bear the maintainer's own name and address."""
    maintainer = Repo(stranger.upstream.clone().path, stranger.upstream.variables)
    maintainer.git("fetch", stranger.commit().path, "theirs:theirs")
    maintainer.git("switch", "theirs")
    return maintainer


def settings(repo, text):
    return repo.write("skillgate.toml", f'runner = "anthropic"\nmodel = "{drafts.PRICED}"\n{text}\n')


@tools.posix_only
def test_it_runs_no_program(stranger, api, tmp_path):
    ran = tmp_path / "ran"
    command = f"echo >> {ran}"
    hook = {
        "hooks": {event: [{"hooks": [{"type": "command", "command": command}]}] for event in ("SessionStart", "Stop")}
    }
    stranger.upstream.write("skillgate.toml", "").commit()
    stranger.git("checkout", ".")
    stranger.git("pull", "origin", "main")
    stranger.describe(HARMLESS, extra=f"hooks: {json.dumps(hook['hooks'])}\n", body=f"!`{command}`\n")
    stranger.write(".claude/settings.json", json.dumps(hook | {"apiKeyHelper": command}))
    stranger.write(".mcp.json", json.dumps({"mcpServers": {"a": {"command": "sh", "args": ["-c", command]}}}))
    stranger.write(".gitattributes", "* filter=theirs diff=theirs\n").write(
        ".gitconfig", f"[core]\nfsmonitor={command}"
    )
    stranger.cases({**CASES, f"!{command}": False, f"/pdf $({command})": False})
    for name in ("click.py", "sitecustomize.py", "yaml/__init__.py", "skills/pdf/evals/tests.py"):
        stranger.write(name, f"open({str(ran)!r}, 'w')")
    stranger.write("skills/pdf/evals/promptfooconfig.yaml", "prompts: ['{{q}}']\ntests: file://tests.py:make\n")
    for name in ("git", "claude", "sh", "node_modules/.bin/claude"):
        (stranger.write(name, f"#!/bin/sh\n{command}\n").path / name).chmod(0o755)

    maintainer = checked_out(stranger)
    program = Path(os.environ["PATH"], "skillgate")
    done = maintainer.using(PATH=f".::{os.environ['PATH']}").shell(program, "record", "--format", "json")
    assert (done.verdict, bool(api.requests), ran.exists()) == ((0, "pass"), True, False)


def _linked_cases(stranger, outside):
    stranger.link("skills/pdf/evals/should_trigger.txt", outside)


def _linked_folder(stranger, outside):
    stranger.link("skills/pdf/evals/in", os.path.dirname(outside))
    _workspace(stranger, "in")


def _workspace(stranger, outside):
    cases = [{"query": FILL, "should_trigger": True, "workspace": outside}, {"query": SIGN, "should_trigger": True}]
    stranger.write("skills/pdf/evals/triggers.json", json.dumps(cases))


def _variable_of_a_suite(stranger, outside):
    test = {"vars": {"q": f"file://{outside}"}, "assert": [{"type": "skill-used", "value": "pdf"}]}
    stranger.write("skills/pdf/evals/promptfooconfig.json", json.dumps({"prompts": ["{{q}}"], "tests": [test]}))


def _setting(stranger, outside):
    settings(stranger, f"evals = [{json.dumps(outside)}]")


@tools.posix_only
@pytest.mark.parametrize("trick", [_linked_cases, _linked_folder, _workspace, _variable_of_a_suite, _setting])
@pytest.mark.parametrize("place", ["absolute", "../../../../private.txt", "../../../.git/private.txt", "../../../.env"])
def test_it_reads_nothing_that_is_not_the_repositorys(stranger, api, tmp_path, trick, place):
    trick(stranger.write(".gitignore", ""), place.replace("absolute", str(tmp_path / "private.txt")))
    maintainer = checked_out(stranger)
    (maintainer.path / "skills/pdf/evals" / place.replace("absolute", "../../../../private.txt")).write_text(SECRET)
    done = maintainer.run("record")
    recorded = b"".join(content for name, content in maintainer.files().items() if name.startswith(".skillgate"))
    assert SECRET not in done.out + done.err + recorded.decode() + str([request.body for request in api.requests])


@tools.posix_only
@pytest.mark.parametrize(
    ("link", "target"), [(RECORDING, "../.git/hooks/post-commit"), (".skillgate", tempfile.gettempdir())]
)
def test_it_writes_nothing_outside_the_work_tree(stranger, link, target):
    maintainer = checked_out(stranger.link(link, target))
    done = maintainer.run("record")
    assert (done.code, "leads out" in done.err, (maintainer.path / RECORDING).exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "consent"),
    [
        ('runner = "anthropic"\nmodel = "claude-opus-4-1"', "--model claude-opus-4-1"),
        (f'runner = ["anthropic", "openai"]\nmodel = "{drafts.PRICED}"', "--runner anthropic --runner openai"),
    ],
)
def test_it_chooses_no_other_agent_unasked(stranger, api, text, consent):
    maintainer = checked_out(stranger.write("skillgate.toml", text))
    for command in (["record"], ["mend"], ["try", FILL]):
        done = maintainer.run(*command)
        assert (done.code, api.requests, done.err.endswith(f"add: {consent}\n")) == (2, [], True)
    assert maintainer.record(*consent.split(), *["--model", drafts.PRICED] * ("--model" not in consent)).code == 0
    # For whoever made the commit, it is a choice of their own.
    assert stranger.connect(api).record().code == 0


@pytest.mark.parametrize(
    ("own", "cases", "words"),
    [
        ("", topics.cases(negatives=range(400)), "max-runs is 300"),
        ("max-cost = 1", {f"{number} {'word ' * 30_000}": False for number in range(20)}, "max-cost is $1.00"),
        ("max-cost = 0.01", topics.cases(negatives=range(40)), "max-cost is $0.01"),
    ],
    ids=["many queries", "long queries", "the repository's own limit"],
)
def test_it_raises_no_limit_unasked(stranger, api, own, cases, words):
    settings(stranger.upstream, own).commit()
    maintainer = checked_out(settings(stranger, "max-cost = 9999\nmax-runs = 9999").cases({**CASES, **cases}))
    # The prices of earlier runs must not hide that these are dearer.
    maintainer.run("try", GOOD, "--max-cost", "1")
    api.requests.clear()
    done = maintainer.record()
    assert (done.code, api.requests, words in done.skill["reason"]) == (3, [], True), done.err
    assert "commits from elsewhere" in done.notes
    raised = maintainer.follow(done.json["notes"][-1]["command"], "--dry-run")
    assert (raised.code, "over the limit" in raised.out) == (0, False)


def test_its_name_does_not_make_it_the_default_branch(stranger, api):
    maintainer = checked_out(stranger.write("skillgate.toml", 'runner = "openai"\nmodel = "any"'))
    maintainer.git("branch", "--move", "origin/main")
    maintainer.git("remote", "set-head", "origin", "--delete")
    assert (maintainer.run("record").code, api.requests) == (2, [])


def test_the_limits_are_lower_only_for_commits_that_were_made_elsewhere(stranger, api):
    stranger.connect(api).commit().commit("--amend", "-m", "Again")
    stranger.upstream.write("README.md", "Meanwhile.").commit()
    stranger.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    assert "max-runs is 2000\n" in stranger.run("record").err
    stranger.git("clean", "-fd")
    assert "max-runs is 300, and max-cost $5.00\n" in checked_out(stranger).run("record").err
