"""The Action's own steps, read from action.yml, on shallow clones. test_pull_requests.py also installs it."""

import os
import re
import shutil
import sys
import textwrap
from pathlib import Path
from unittest import mock

import pytest
import yaml

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from tests import drafts, tools, topics
from tests.action import ACTION, PREPARE, TOKEN
from tests.manual import PAGES, blocks, text_of
from tests.repo import DAMAGED, FILL, GOOD, HARMLESS, SIGN, Repo
from tests.topics import description

OWN_WORKFLOW = tools.ROOT / ".github/workflows/tests.yml"
ZEROS = "0" * 40


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A remote whose branches each hold one recorded edit under later commits, while main has moved on."""
    folder = tmp_path_factory.mktemp("history")
    with mock.patch.dict(os.environ, sandbox.bare(folder / "env"), clear=True), ScriptedAPI() as api:
        remote = Repo.create(folder / "remote").connect(api).configure('runner = "anthropic"\nmodel = "scripted"')
        commits = {"start": remote.skill(cases={FILL: True, SIGN: True}).commit().git("rev-parse", "HEAD")}
        for name, text in (("harmless", HARMLESS), ("damaging", DAMAGED), ("unrecorded", f"{GOOD} New.")):
            remote.git("switch", "-c", name, commits["start"])
            remote.describe(text)
            if name != "unrecorded":
                remote.record()
            commits[name] = remote.commit().commit().commit().git("rev-parse", "HEAD")
        remote.git("switch", "-c", "overwritten", commits["start"])
        commits["overwritten"] = remote.write("old", "x").commit().git("rev-parse", "HEAD")
        remote.git("switch", "main")
        remote.git("branch", "-D", "overwritten")
        # Somebody else's broken skill, which a lagging base would blame on the pull request.
        commits["main"] = remote.describe("Cut #here", "other/theirs").commit().git("rev-parse", "HEAD")
        for name in ("harmless", "damaging", "unrecorded"):
            remote.git("switch", "--detach", "main")
            remote.git("merge", "--no-ff", name)
            remote.git("update-ref", f"refs/pull/{name}/merge", "HEAD")
            commits[f"{name} merge"] = remote.git("rev-parse", "HEAD")
    return remote.offline, commits


def event(kind, name, commits):
    """The event's name, the fields of its payload that matter, and the commit that is checked out."""
    tip, merge = commits[name], commits[f"{name} merge"]
    request = {
        "pull_request": {
            "number": 7,
            "base": {"ref": "main", "sha": commits["start"]},
            "head": {"ref": name, "sha": tip},
        }
    }
    push = {"ref": f"refs/heads/{name}", "after": tip, "created": False, "forced": False}
    return {
        "pull request": ("pull_request", request, merge),
        "pull request's head": ("pull_request", request, tip),
        "push": ("push", {**push, "before": commits["start"]}, tip),
        "new branch": ("push", {**push, "before": ZEROS, "created": True}, tip),
        # The branch now has main's commits too, which are not its own.
        "force push": ("push", {**push, "before": commits["overwritten"], "forced": True}, merge),
        "force push to main": (
            "push",
            {**push, "ref": "refs/heads/main", "before": commits["overwritten"], "forced": True},
            tip,
        ),
        "force push over a lost commit": ("push", {**push, "before": "1" * 40, "forced": True}, tip),
        "merge group": ("merge_group", {"merge_group": {"base_sha": commits["main"], "head_sha": merge}}, merge),
    }[kind]


KEYED = ["pull request", "push", "new branch", "force push", "merge group"]


@pytest.mark.parametrize("kind", [*KEYED, "pull request's head", "force push to main", "force push over a lost commit"])
def test_without_a_key_it_replays(runner, history, kind):
    remote, commits = history
    for name, code, verdict in (
        ("harmless", 0, "pass"),
        ("damaging", 1, "regression"),
        ("unrecorded", 3, "unmeasured"),
    ):
        done = runner.job(remote, *event(kind, name, commits))
        assert (done.returncode, done.outputs["verdict"], done.outputs["recordings"]) == (code, verdict, "")


@pytest.mark.parametrize("kind", KEYED)
def test_with_a_key_it_measures(runner, history, api, kind):
    remote, commits = history
    name, verdict = ("damaging", "regression") if kind in ("push", "merge group") else ("unrecorded", "pass")
    done = runner.job(remote, *event(kind, name, commits), url=api.url)
    assert done.outputs["verdict"] == verdict, done.stdout
    assert {request.key for request in api.requests} == {f"Bearer {sandbox.DUMMY_KEY}"}
    # What it leaves is what a contributor without an agent needs.
    contributor = remote.clone("--branch", name)
    for file in Path(done.outputs["recordings"]).iterdir():
        contributor.write(f".skillgate/{file.name}", file.read_bytes())
    assert contributor.check("--base", commits["start"]).skill["verdict"] == verdict


def test_what_a_reviewer_gets(runner, history):
    done = runner.job(history[0], *event("pull request", "damaging", history[1]))
    assert done.stdout.startswith("::error file=skills/pdf/SKILL.md,line=3,col=14,title=skillgate%3A regression::")
    assert SIGN in done.summary
    assert len(list(Path(done.outputs["reports"]).iterdir())) == 5
    # The last is for the step that saves the cache.
    assert done.written == {*ACTION["outputs"], "runs"}


def test_a_log_that_lacks_a_character_still_gets_its_verdict(repo, tmp_path):
    """As on Windows. The step's own command lets no variable choose the encoding."""
    repo.describe("Cut #here", "技能/pdf").commit()
    (tmp_path / "EVENT_PATH").write_text("{}")
    files = {f"GITHUB_{name}": str(tmp_path / name) for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
    job = repo.using(PYTHONIOENCODING="cp1252", RUNNER_TEMP=str(tmp_path), **files)
    done = job.shell(sys.executable, "-m", "skillgate.action", "check")
    assert "\\u6280\\u80fd/pdf/SKILL.md" in done.out


def test_a_base_that_is_gone_is_never_no_changes(runner, history):
    remote, commits = history
    done = runner.job(remote, "push", {"ref": "refs/heads/main", "before": "1" * 40}, commits["damaging"])
    assert (done.returncode, "cannot be fetched" in done.stderr) == (2, True)
    assert runner.job(remote, "push", {}, commits["damaging"], base="origin/main").returncode == 1


def test_a_first_push_and_a_schedule_check_everything(runner, history):
    remote, commits = history
    assert runner.job(remote, "push", {"ref": "refs/heads/main", "before": ZEROS}, commits["start"]).returncode == 3
    assert runner.job(remote, "schedule", {}, commits["damaging"]).outputs["verdict"] == "regression"


def test_inputs_are_never_shell(runner, history, tmp_path):
    done = runner.job(history[0], *event("push", "harmless", history[1]), model=f'$(echo > {tmp_path}/ran)"; "')
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def logins(url):
    """Each with the Action's inputs, the job's variables, and what its requests' path and key begin with."""
    api = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy-key-for-another-step"}
    bedrock = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": url,
        "AWS_ENDPOINT_URL": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    }
    vertex = {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "ANTHROPIC_VERTEX_BASE_URL": url,
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "dummy",
        "CLOUD_ML_REGION": "global",
    }
    foundry = {
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": f"{url}/foundry",
        "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry",
    }
    return {
        "foundry": ({}, foundry, "/foundry/v1/messages", "dummy-foundry"),
        "token as api-key": ({"api-key": TOKEN}, api, "/v1/messages", f"Bearer {TOKEN}"),
        "token as a variable": ({}, api | {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN}, "/v1/messages", f"Bearer {TOKEN}"),
        "bedrock": ({}, bedrock, "/model/", "AWS4-HMAC-SHA256 Credential=dummy-id/"),
        "vertex": ({}, vertex, "/projects/dummy/", ""),
    }


@pytest.mark.parametrize("name", logins(""))
def test_other_logins_measure(runner, repo, api, name):
    inputs, variables, path, key = logins(api.url)[name]
    head = repo.skill(cases={FILL: True}).commit().git("rev-parse", "HEAD")
    done = runner.job(repo, *push(ZEROS), head, variables=variables, **inputs)
    assert done.outputs["verdict"] == "pass", done.stdout
    assert all(request.path.startswith(path) and (request.key or "").startswith(key) for request in api.requests)
    assert re.search(r"runs, \$", done.summary)
    assert TOKEN not in done.stdout + done.stderr


def test_a_login_that_is_not_used_is_named(runner, history, api):
    name, payload, commit = event("pull request", "harmless", history[1])
    payload["pull_request"]["head"]["repo"] = {"full_name": "fork/skills"}
    for variables in (logins(api.url)["bedrock"][1], logins(api.url)["token as api-key"][1]):
        done = runner.job(history[0], name, payload, commit, variables=variables)
        assert (done.returncode, done.stderr.startswith("::warning"), api.requests) == (0, True, [])


def test_a_token_never_goes_to_an_api_runner(runner, history, api):
    inputs = {"api-key": TOKEN, "runner": "anthropic", "model": "scripted"}
    done = runner.job(history[0], *event("push", "harmless", history[1]), url=api.url, **inputs)
    assert (done.returncode, "OAuth token" in done.stderr, api.requests) == (2, True, [])


@pytest.mark.parametrize(
    ("inputs", "variable"),
    [
        ({"runner": "gemini"}, "GEMINI_API_KEY"),
        ({"runner": "copilot, codex"}, "COPILOT_GITHUB_TOKEN"),
        ({"runner": "opencode", "model": "their-own/model"}, "THEIR_OWN_API_KEY"),
    ],
)
@tools.posix_only
def test_the_key_goes_to_the_first_runner_of_the_input(runner, history, tmp_path, inputs, variable):
    """The program only shows its environment. tests/programs has the Action with a real one."""
    program = Repo(tmp_path).write("agent", f"#!/bin/sh\nenv > {tmp_path}/seen\nexit 1\n").path / "agent"
    program.chmod(0o755)
    variables = {f"SKILLGATE_{inputs['runner'].split(',')[0].upper()}": str(program)}
    done = runner.job(history[0], *event("push", "harmless", history[1]), url="unused", variables=variables, **inputs)
    holders = re.findall(f"^(\\w+)={sandbox.DUMMY_KEY}$", (tmp_path / "seen").read_text(), re.MULTILINE)
    assert (done.returncode, holders) == (3, [variable])
    assert "dummy-token" not in (tmp_path / "seen").read_text()


@pytest.mark.parametrize("name", ["pull_request", "pull_request_review", "workflow_run"])
def test_no_key_serves_a_fork_even_where_its_job_is_given_one(runner, history, api, name):
    _, payload, commit = event("pull request", "unrecorded", history[1])
    payload["pull_request"]["head"]["repo"] = fork = {"full_name": "fork/skills"}
    if name == "workflow_run":
        payload = {name: {"head_repository": fork, "repository": {"full_name": "owner/skills"}}}
    done = runner.job(history[0], name, payload, commit, url=api.url, base=history[1]["main"])
    assert (done.returncode, "no login serves a fork" in done.stderr, api.requests) == (3, True, [])


def test_pull_request_target_is_refused(runner, history, api):
    _, payload, commit = event("pull request", "harmless", history[1])
    done = runner.job(history[0], "pull_request_target", payload, commit, url=api.url)
    assert (done.returncode, "Use pull_request." in done.stderr, api.requests) == (2, True, [])


def test_a_checkout_in_another_folder(runner, history):
    inputs = {"working-directory": "in here/too"}
    done = runner.job(history[0], *event("pull request", "damaging", history[1]), **inputs)
    # GitHub looks an annotation's file up in the repository, not in the workspace.
    assert (done.returncode, done.stdout.startswith("::error file=skills/pdf/SKILL.md,")) == (1, True)


@pytest.mark.parametrize(("inputs", "words"), [({"mode": "fast"}, "the input 'mode'"), ({"shard": "5/4"}, "I/N")])
def test_a_wrong_input_is_named(runner, history, api, inputs, words):
    done = runner.job(history[0], *event("push", "harmless", history[1]), url=api.url, **inputs)
    assert (done.returncode, words in done.stderr, api.requests) == (2, True, [])


def test_a_pull_requests_settings_install_no_agent(runner, repo):
    repo.configure('runner = "codex"')
    for inputs, needs in (({}, []), ({"runner": "codex"}, ["npm"])):
        done = runner.first_step(PREPARE, repo.path, {"api-key": sandbox.DUMMY_KEY, **inputs})
        assert (done.stdout.split(), (runner.folder / "skillgate-agents").exists()) == (needs, bool(needs))


def catalog(repo, number, *, edited=0):
    """Skills of 20 cases. Of those that are edited, every second one loses a query."""
    for index in range(number):
        about = [f"t{index}x{case}" for case in range(10)]
        text = description(*about[index % 2 :], "quickly") if index < edited else description(*about)
        repo.skill(text, f"skills/s{index}", topics.cases(*about, negatives=[f"n{topic}" for topic in about]))
    return repo.commit().git("rev-parse", "HEAD")


def push(before):
    return "push", {"ref": "refs/heads/main", "before": before}


@pytest.fixture
def remote(repo, api):
    api.model = drafts.model()
    return repo.configure(f'runner = "anthropic"\nmodel = "{drafts.PRICED}"')


def test_with_the_defaults_ten_edited_skills_get_a_verdict_at_a_stated_cost(runner, remote, api):
    before = catalog(remote, 14)
    done = runner.job(remote, *push(before), catalog(remote, 14, edited=10), url=api.url)
    assert re.search(r"5 regression, 5 pass, [\d,]+ runs, \$", done.summary)
    assert re.search(r"measuring: .* for \$.*; max-runs is 2000, and max-cost \$100", done.stderr)


@pytest.mark.parametrize(("mode", "advice"), [("live", "count with mode: auto"), ("auto", "commit the recordings:")])
def test_a_first_push_of_200_skills_stops_before_it_spends(runner, remote, api, mode, advice):
    done = runner.job(remote, *push(ZEROS), catalog(remote, 200), url=api.url, mode=mode)
    assert (done.returncode, api.requests, advice in done.stdout) == (3, [], True)
    assert re.search(r"set max-runs: \d+ and max-cost: \d+ in the step's inputs", done.stdout)
    assert len([line for line in done.stdout.splitlines() if "warning" not in line]) <= 6


@pytest.mark.parametrize(
    ("setting", "inputs", "words"),
    [
        ("max-runs = 20", {}, "max-runs is 20"),
        ("max-runs = 2000", {"max-runs": "21"}, "max-runs is 21"),
        ("max-cost = 0.01", {"mode": "auto"}, "max-cost is $0.01"),
        ("max-cost = 50", {"max-cost": "0.02"}, "max-cost is $0.02"),
    ],
)
def test_an_input_wins_over_a_setting_and_a_setting_over_the_default(runner, remote, api, setting, inputs, words):
    before = catalog(remote.configure(setting), 1)
    done = runner.job(remote, *push(before), catalog(remote, 1, edited=1), url=api.url, **inputs)
    assert (done.returncode, words in done.stdout, api.requests) == (3, True, [])


def test_an_error_that_is_no_skills_own_makes_the_verdict_invalid(runner, remote):
    before = catalog(remote, 1)
    remote.configure('evals = ["qa/missing.json"]')
    after = remote.commit().git("rev-parse", "HEAD")
    done = runner.job(remote, *push(before), after)
    assert (done.returncode, done.outputs["verdict"]) == (1, "invalid")


def test_drafted_sets_are_handed_on(runner, remote, api):
    before = remote.configure('on-no-evals = "draft"').describe(description("a", "b")).commit().git("rev-parse", "HEAD")
    after = remote.describe(description("a")).commit().git("rev-parse", "HEAD")
    done = runner.job(remote, *push(before), after, url=api.url)
    shutil.copytree(done.outputs["drafts"], remote.path, dirs_exist_ok=True)
    assert (done.returncode, remote.check("--base", before).verdict) == (1, (1, "regression"))


def test_the_recording_workflows_patches_add_up(group, api, tmp_path):
    [job] = yaml.safe_load((tools.ROOT / "docs/examples/github-record.yml").read_bytes())["jobs"].values()
    remote = group.write("skillgate.toml", 'runner = "openai"\nmodel = "scripted"')
    for number in range(5):
        topics.add(remote, f"skills/s{number}", f"t{number}")
    remote.commit()
    for shard in job["strategy"]["matrix"]["shard"]:
        checkout = remote.clone().connect(api).using(SHARD=f"{shard}/4", PATCH=str(tmp_path / f"{shard}.patch"))
        assert [checkout.shell("bash", "-ec", step["run"]).code for step in job["steps"][2:4]] == [0, 0]
    remote.git("apply", "--allow-empty", *tmp_path.glob("*.patch"))
    assert {skill["recording"] for skill in remote.listed().values()} == {"current"}


@pytest.fixture
def workflows(repo):
    """Both kinds that `init` writes, those in the docs, one around each step that they show, and the project's own."""
    for name, address in (("github", "https://github.com/owner/skillgate"), ("other", "https://git.example/s.git")):
        other = Repo.create(repo.path.with_name(name))
        other.run("init", "--repo", address, "--rev", "a1" * 20)
        repo.write(f".github/workflows/{name}.yml", other.read(".github/workflows/skillgate.yml"))
    [start] = re.findall(r"(?s).*persist-credentials: false\n", repo.read(".github/workflows/github.yml"))
    steps = [block for page in PAGES for block in blocks(text_of(page), "yaml") if block.startswith("- uses:")]
    for number, text in enumerate(steps):
        text = textwrap.indent(text.replace("@COMMIT", "@" + "a1" * 20), " " * 6)
        repo.write(f".github/workflows/shown-{number}.yml", start + text)
    for file in (tools.ROOT / "docs/examples").glob("github-*.yml"):
        repo.write(f".github/workflows/{file.name}", file.read_text().replace("@COMMIT", "@" + "a1" * 20))
    repo.write(".github/workflows/tests.yml", OWN_WORKFLOW.read_bytes())
    assert steps and len(repo.files()) == 6 + len(steps)
    return repo


def test_actionlint_passes(workflows):
    done = workflows.shell(tools.program("actionlint"))
    assert (done.code, done.out) == (0, "")


def test_zizmor_passes(workflows):
    done = workflows.shell(sandbox.installed("zizmor"), "--offline", ".", tools.ROOT / "action.yml")
    assert done.code == 0, done.out
