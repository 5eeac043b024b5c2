"""A pull request's jobs against a stand-in for GitHub: the comment, the cache, and a private checkout."""

import base64
import re
import sys
import threading

import pytest
import yaml

from fixtures import sandbox
from fixtures.scripted_api import Reply, load, word_overlap
from skillgate.measure.cache import Cache
from tests import topics
from tests.action import TOKEN, Runner, expand
from tests.drafts import PRICED
from tests.manual import blocks, section
from tests.repo import DAMAGED, FILL, HARMLESS, RECORDING, SIGN, Repo

FLAGS = ("--repo", "https://github.com/owner/skillgate", "--rev", "main")
CACHED = {"cache": "true"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A machine on which the Action's first step has run. Its tests are in one group, so that they share it."""
    runner = Runner(tmp_path_factory.mktemp("installed"))
    # A pull request could bring modules of these names.
    workspace = Repo(runner.folder / "workspace", runner.environment).write("venv.py", "1/0").write("pip.py", "1/0")
    workspace.git("init")
    # A login in the job's variables has to bring the agents, as a key does.
    inputs = {"runner": "claude, openai", "model": "any", "comment": "true", "python": sys.executable}
    done = runner.install(workspace.path, inputs, {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN}, {"pull_request": {"number": 7}})
    assert done.returncode == 0, done.stderr
    return runner


def on_a_branch(repo, description):
    repo.git("switch", "-C", "edit", "main")
    repo.describe(description).commit().git("switch", "main")
    return "edit"


def steady(comment):
    """Without its commits and its counts."""
    return re.sub(r"[0-9a-f]{7,12}|\d+/\d+|\d+ runs(, .*)?", "", comment).strip()


@pytest.mark.programs
@pytest.mark.xdist_group("action")
def test_the_installed_action_measures_with_its_own_claude_code(installed, github, repo, api):
    event = github.pull_request(on_a_branch(repo.skill(cases={FILL: True}).commit(), HARMLESS))
    done = installed.job(github, *event, url=api.url, comment="true", **CACHED)
    assert (done.outputs["verdict"], len(github.caches)) == ("pass", 1)
    assert github.comment.startswith("## skillgate: 1 pass\n")
    assert all("claude-cli" in request.headers["user-agent"] for request in api.requests)


def test_a_pull_request_from_its_refusal_to_its_merge(runner, github, repo, api):
    repo.connect(api).skill().configure(f'runner = "anthropic"\nmodel = "{PRICED}"').run("init", *FLAGS)
    workflow = yaml.safe_load(repo.commit().read(".github/workflows/skillgate.yml"))
    secrets = {"secrets": {"ANTHROPIC_API_KEY": sandbox.DUMMY_KEY}}
    inputs = {name: expand(value, secrets) for name, value in workflow["jobs"]["skillgate"]["steps"][1]["with"].items()}
    assert workflow["jobs"]["skillgate"]["permissions"]["pull-requests"] == "write"
    author = repo.clone().connect(api)
    author.git("switch", "-c", "edit")

    def job(event):
        api.requests.clear()
        done = runner.job(github, *event, url=api.url, **inputs)
        done.runs = [request.query for request in api.openings if not request.is_control]
        return done

    def pushed():
        author.git("push", "origin", "edit")
        return job(github.pull_request("edit"))

    author.describe(f"{DAMAGED} Works offline.").commit()
    refused = pushed()
    assert (refused.returncode, bool(refused.runs)) == (1, True)

    quoted = "".join(re.findall(r"^> ?(.*\n)", section("ci.md", "The comment"), re.MULTILINE))
    assert steady(github.comment) == steady(quoted)

    author.write("README.md", "Typo.").commit()
    assert (pushed().returncode, api.requests) == (1, [])

    assert author.follow(blocks(github.comment + "\n", "sh")[0], "--write").code == 0
    assert author.record().code == 0
    author.commit()
    mended = pushed()
    # Live mode takes nothing from the recording that the author has just committed.
    assert (mended.returncode, set(mended.runs) >= {FILL, SIGN}) == (0, True)
    assert re.match(r"## skillgate: 1 pass\n\n<details>", github.comment)

    author.write("README.md", "Mended.").commit()
    assert (pushed().returncode, api.requests) == (0, [])
    assert github.comment.endswith(": 0 runs.")

    merged = job(github.merge())
    assert (merged.outputs["verdict"], api.requests) == ("pass", [])
    assert (github.writes, len(github.caches)) == (["POST", "PATCH", "PATCH", "PATCH"], 2)
    # A run that was paid for twice would be kept once.
    *_, folder = github.caches[-1]
    keys = {file.stem for file in folder.iterdir()} - {"models", "rates"}
    kept = [run for key in keys for runs in Cache(folder, print).read(key).values() for run in runs]
    assert len(kept) == len(refused.runs) + len(mended.runs)


def test_the_workflow_cancels_only_a_pull_requests_older_job(repo):
    repo.run("init", *FLAGS)
    concurrency = yaml.safe_load(repo.read(".github/workflows/skillgate.yml"))["concurrency"]
    events = [{"pull_request": {"number": 7}}] * 2 + [{"pull_request": {"number": 8}}, {}, {}]
    groups = [expand(concurrency["group"], {"github": {"event": e, "run_id": 100 + n}}) for n, e in enumerate(events)]
    assert (concurrency["cancel-in-progress"], groups[0] == groups[1], len(set(groups))) == (True, True, 4)


@pytest.mark.programs
@pytest.mark.xdist_group("action")
def test_a_cancelled_job_keeps_its_runs_for_its_next_attempt(installed, github, group, api):
    about = [f"t{number}" for number in range(8)]
    topics.add(group.configure("workers = 1"), "skills/pdf", *about)
    event = github.pull_request(on_a_branch(group.commit(), topics.description(*about, "too")))
    model, is_halfway = api.model, threading.Event()

    def stalling(request):
        if len(api.requests) > 6:
            is_halfway.set()
        return Reply(delay=60) if is_halfway.is_set() else model(request)

    api.model = stalling
    attempt = {"GITHUB_RUN_ID": "1", "OPENAI_BASE_URL": f"{api.url}/v1"}
    inputs = {"url": api.url, "runner": "openai", **CACHED}
    done = installed.job(github, *event, variables=attempt, cancel_when=is_halfway, **inputs)
    answered = [request.query for request in api.requests[:6] if not request.is_control]
    assert (done.returncode, len(answered)) == (130, 5)

    api.model = model
    api.requests.clear()
    done = installed.job(github, *event, variables=attempt | {"GITHUB_RUN_ATTEMPT": "2"}, **inputs)
    asked = answered + [request.query for request in api.requests if not request.is_control]
    assert (done.returncode, len(github.caches)) == (0, 2)
    assert {asked.count(topics.query(topic)) for topic in about} == {asked.count(topics.query("t7"))}


def test_the_cache_serves_one_pull_request_and_no_other_job(runner, github, quick, api):
    branch = on_a_branch(quick.recorded(), HARMLESS)
    for name, event in {
        "first": github.pull_request(branch),
        "another pull request": github.pull_request(branch, number=8),
        "nightly": ("schedule", {"ref": "refs/heads/main"}, quick.git("rev-parse", "main")),
        "a merge with no recording": github.merge(),
    }.items():
        api.requests.clear()
        assert (runner.job(github, *event, url=api.url, **CACHED).returncode, bool(api.requests)) == (0, True), name
    assert [ref for ref, *_ in github.caches] == ["refs/pull/7/merge", "refs/pull/8/merge"]


def test_with_the_cache_a_forged_recording_is_still_refused(runner, github, quick, api):
    quick.git("switch", "-c", "edit")
    api.model = lambda request: load("pdf") if request.query == SIGN else word_overlap(request)
    assert quick.describe(DAMAGED).record().verdict == (0, "pass")
    quick.commit().git("switch", "main")
    api.model = word_overlap
    assert runner.job(github, *github.pull_request("edit"), url=api.url, **CACHED).outputs["verdict"] == "regression"
    assert RECORDING in quick.git("ls-tree", "-r", "--name-only", "edit")
    assert runner.job(github, *github.merge(), url=api.url, mode="live", **CACHED).outputs["verdict"] == "regression"


def test_shards_and_runners_share_the_comment_and_have_caches_of_their_own(runner, github, group, api):
    for name in ("a", "d"):
        topics.add(group, f"skills/{name}", f"{name}1", f"{name}2")
    group.commit().git("switch", "-c", "edit")
    group.describe(topics.description("a1"), "skills/a").describe(topics.description("d2", "d1"), "skills/d")
    group.commit().git("switch", "main")
    event = github.pull_request("edit")
    for inputs in ({"shard": "1/2"}, {"shard": "2/2"}, {"shard": "2/2", "model": "other"}):
        runner.job(github, *event, url=api.url, variables={"GITHUB_RUN_ID": "1"}, comment="true", **CACHED, **inputs)
    headline, *refusals, passed = re.findall("^##+ (.*)", github.comment, re.MULTILINE)
    assert (headline, passed) == ("skillgate: 2 regression, 1 pass", "`skills/d`: pass")
    assert sorted(refusals) == ["`skills/a`: regression", "`skills/a`: regression (other)"]
    assert len(github.caches) == 3


def test_an_accepted_loss_leads_and_a_matrixs_jobs_each_have_their_say(runner, github, quick, api):
    quick.git("switch", "-c", "edit")
    quick.describe(DAMAGED).record("pdf", "--accept", "signing has moved")
    quick.commit().git("switch", "main")
    event = github.pull_request("edit")
    runner.job(github, *event, url=api.url, comment="true", matrix={"login": "key"})
    runner.job(github, *event, comment="true", matrix={"login": "none"})
    assert github.comment.startswith("## skillgate: 2 accepted\n\n### `skills/pdf`: accepted")
    assert github.comment.partition("<details>")[0].count("accepted: signing has moved") == 2


def test_a_read_only_token_is_named_once_and_the_verdict_stands(runner, github, quick, api):
    for description, code in ((DAMAGED, 1), (HARMLESS, 0)):
        event = github.pull_request(on_a_branch(quick, description))
        done = runner.job(github, *event, url=api.url, comment="true", token="dummy-read-only")
        assert (done.returncode, (done.stdout + done.stderr).count("pull-requests: write")) == (code, 1)
    assert (github.writes, github.comments) == (["POST", "POST"], [])


def test_a_pull_request_that_touches_no_skill_gets_no_comment(runner, github, quick):
    quick.recorded().git("switch", "-c", "edit")
    quick.write("README.md", "Words.").commit().git("switch", "main")
    for inputs in ({}, {"all": "true"}):
        assert runner.job(github, *github.pull_request("edit"), comment="true", **inputs).returncode == 0
    assert github.writes == []


def test_an_error_takes_the_place_of_the_last_verdict(runner, github, quick):
    runner.job(github, *github.pull_request(on_a_branch(quick, HARMLESS)), comment="true")
    quick.git("switch", "edit")
    quick.configure("worker = 2").commit().git("switch", "main")
    assert runner.job(github, *github.pull_request("edit"), comment="true").returncode == 2
    assert ("unmeasured" in github.comment, 'unknown setting "worker"' in github.comment) == (False, True)


@pytest.mark.parametrize(
    ("depth", "keeps_credentials"), [(["--depth=1"], False), ([], False), (["--depth=1"], True)], ids=str
)
def test_a_private_partial_clone(runner, github, quick, depth, keeps_credentials):
    quick.git("switch", "-c", "edit")
    quick.describe(HARMLESS).record()
    quick.commit().git("switch", "main")
    github.is_private = True
    header = f"AUTHORIZATION: basic {base64.b64encode(b'x-access-token:dummy-personal').decode()}"

    def checkout(clone, commit):
        clone.git("config", f"http.{github.url}/.extraheader", header)
        clone.git("fetch", "--filter=blob:none", *depth, "origin", commit)
        clone.git("checkout", "--detach", "FETCH_HEAD")
        if not keeps_credentials:
            clone.git("config", "--unset", f"http.{github.url}/.extraheader")

    done = runner.job(github, *github.pull_request("edit"), checkout=checkout)
    assert (done.returncode, done.outputs["verdict"]) == (0, "pass"), done.stderr
