"""The Action's own steps, read from action.yml and run as GitHub's runner would, on shallow clones."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fixtures import sandbox
from fixtures.scripted_api import ScriptedAPI
from tests import tools
from tests.repo import DAMAGED, FILL, GOOD, HARMLESS, SIGN, Repo

pytestmark = pytest.mark.xdist_group("action")

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_bytes())
INSTALL, CHECK = ACTION["runs"]["steps"]
ZEROS = "0" * 40


class Runner:
    def __init__(self, folder):
        self.folder = folder
        tools.copy_source(folder / "action")
        self.environment = {
            **sandbox.bare(folder / "env"),
            **tools.PIP_OFFLINE,
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(folder / "action"),
        }

    def step(self, step, workspace, inputs, variables=()):
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": "dummy-token"} | inputs

        def expand(expression):
            name, is_test = re.fullmatch(r"\$\{\{ inputs\.([\w-]+)( != '')? \}\}", expression).groups()
            return str(inputs[name] != "").lower() if is_test else inputs[name]

        assert "${{" not in step["run"]
        environment = {**self.environment, **dict(variables), **{name: expand(e) for name, e in step["env"].items()}}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True)

    def job(self, remote, event, payload, commit, *, url=None, **inputs):
        """A checkout as actions/checkout makes it by default, then the check step."""
        scratch = next(path for n in range(99) if not (path := remote.path.with_name(f"job{n}")).exists())
        workspace = Repo.create(scratch / "workspace")
        workspace.git("remote", "add", "origin", remote.path.as_uri())
        workspace.git("fetch", "--depth=1", "origin", commit)
        workspace.git("checkout", "--detach", "FETCH_HEAD")
        (scratch / "event").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        (scratch / "summary").touch()
        variables = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(scratch / "event"),
            "GITHUB_OUTPUT": str(scratch / "output"),
            "GITHUB_STEP_SUMMARY": str(scratch / "summary"),
            **({"ANTHROPIC_BASE_URL": url} if url else {}),
        }
        done = self.step(CHECK, workspace.path, {"api-key": sandbox.DUMMY_KEY if url else "", **inputs}, variables)
        assert "Traceback" not in done.stderr
        assert workspace.git("status", "--porcelain") == ""
        done.outputs = dict(line.split("=", 1) for line in (scratch / "output").read_text().splitlines())
        done.summary = (scratch / "summary").read_text()
        assert done.outputs["exit-code"] == str(done.returncode)
        return done


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = Runner(tmp_path_factory.mktemp("runner"))
    # A pull request could bring modules of these names.
    workspace = Repo(runner.folder / "workspace").write("venv.py", "1/0").write("pip.py", "1/0")
    done = runner.step(INSTALL, workspace.path, {"api-key": sandbox.DUMMY_KEY, "python": sys.executable})
    assert done.returncode == 0, done.stderr
    return runner


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A remote whose branches each hold one recorded edit under later commits, while main has moved on."""
    folder = tmp_path_factory.mktemp("history")
    with pytest.MonkeyPatch.context() as patch, ScriptedAPI() as api:
        patch.setattr("os.environ", sandbox.bare(folder / "env"))
        remote = Repo.create(folder / "remote").connect(api)
        commits = {"start": remote.skill(cases={FILL: True, SIGN: True}).commit().git("rev-parse", "HEAD")}
        for name, text in (("harmless", HARMLESS), ("damaging", DAMAGED), ("unrecorded", f"{GOOD} New.")):
            remote.git("switch", "-c", name, commits["start"])
            remote.describe(text)
            if name != "unrecorded":
                remote.shell("skillgate", "record")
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
    request = {"pull_request": {"base": {"ref": "main", "sha": commits["start"]}, "head": {"ref": name, "sha": tip}}}
    push = {"ref": f"refs/heads/{name}", "after": tip, "created": False, "forced": False}
    return {
        "pull request": ("pull_request", request, merge),
        "pull request's head": ("pull_request", request, tip),
        "push": ("push", {**push, "before": commits["start"]}, tip),
        "new branch": ("push", {**push, "before": ZEROS, "created": True}, tip),
        "force push": ("push", {**push, "before": commits["overwritten"], "forced": True}, tip),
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
    assert {request.key for request in api.requests} == {sandbox.DUMMY_KEY}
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
    assert done.outputs.keys() == ACTION["outputs"].keys()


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


@pytest.fixture
def workflows(repo):
    """Both kinds that `init` writes, and those in the docs."""
    for name, address in (("github", "https://github.com/owner/skillgate"), ("other", "https://git.example/s.git")):
        other = Repo.create(repo.path.with_name(name))
        other.run("init", "--repo", address, "--rev", "a1" * 20)
        repo.write(f".github/workflows/{name}.yml", other.read(".github/workflows/skillgate.yml"))
    for file in (tools.ROOT / "docs/examples").glob("github-*.yml"):
        repo.write(f".github/workflows/{file.name}", file.read_text().replace("@COMMIT", "@" + "a1" * 20))
    assert len(repo.files()) == 4
    return repo


def test_actionlint_passes(workflows):
    done = workflows.shell(tools.program("actionlint"))
    assert (done.code, done.out) == (0, "")


def test_zizmor_passes(workflows):
    done = workflows.shell(Path(sys.executable).with_name("zizmor"), "--offline", ".", tools.ROOT / "action.yml")
    assert done.code == 0, done.out
