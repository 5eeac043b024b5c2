"""Signals, bad disks, bad agents, and things that point outside."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply, word_overlap
from skillgate.reports.formats import FORMATS
from tests.repo import BREAD, DAMAGED, FILL, GOOD, HARMLESS, RECORDING, Done, Repo

# Windows has neither, nor these signals.
pty = pytest.importorskip("pty")
resource = pytest.importorskip("resource")

STOPPED = "skillgate: stopped. Finished runs are kept for the next call."


def start(repo, *args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(["skillgate", *args], cwd=repo.path, env=repo.environment, **pipes | options)


def noise(errors):
    """What was printed beside the estimate and the progress."""
    return [line for line in errors.splitlines() if not re.match(r"skillgate: (measuring|\d+/\d+ runs)", line)]


def survivors():
    """Processes that this test's agents started, known by the home that they inherited."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            variables = process.environ()
            if variables.get("HOME") == os.environ["HOME"] and "CLAUDE_CODE_MAX_RETRIES" in variables:
                found.append(process)
    return psutil.wait_procs(found, timeout=1)[1]


@pytest.mark.parametrize(
    ("runner", "number"),
    [("claude", signal.SIGINT), ("claude", signal.SIGKILL), ("anthropic", signal.SIGHUP), ("openai", signal.SIGTERM)],
)
def test_a_signal_in_mid_measurement(repo, api, runner, number):
    repo.configure(f'runner = "{runner}"\nmodel = "scripted"')
    stuck = threading.Event()

    def model(request):
        if request.query != BREAD:
            return word_overlap(request)
        stuck.set()
        return Reply("Late.", delay=600)

    api.model = model
    before = repo.connect(api).skill(cases={FILL: True, BREAD: False}).files()
    # The tests themselves may be run under `nohup`.
    process = start(repo, "record", "--workers", "1", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    assert stuck.wait(120)
    process.send_signal(number)
    _, said = process.communicate(timeout=60)
    assert "Traceback" not in said
    assert "own fault" not in said
    assert repo.files() == before
    if number == signal.SIGKILL:
        assert survivors() == []
    else:
        assert (process.returncode, survivors(), os.listdir(os.environ["TMPDIR"])) == (128 + number, [], [])
        assert noise(said) == [STOPPED]
    api.model = word_overlap
    resumed = repo.record()
    assert (resumed.verdict, resumed.runs) == ((0, "pass"), 2 + 2)  # two controls, and the negative's runs


def test_under_nohup_a_closed_terminal_stops_nothing(light, api):
    asked, hung_up = threading.Event(), threading.Event()

    def model(request):
        asked.set()
        hung_up.wait(60)
        return word_overlap(request)

    api.model = model
    light.describe(HARMLESS)
    process = start(light, "check", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert asked.wait(120)
    process.send_signal(signal.SIGHUP)
    hung_up.set()
    printed, _ = process.communicate(timeout=60)
    assert (process.returncode, "1 pass" in printed) == (0, True)


def test_two_checks_at_once(light, api):
    light.describe(DAMAGED)
    api.hold_until_in_flight(2)
    both = [start(light, "record", "--format", "json", "--workers", "1") for _ in range(2)]
    for process in both:
        out, err = process.communicate(timeout=120)
        assert Done(process.returncode, out, err).verdict == (1, "regression")
        assert "Traceback" not in err
    assert api.most_in_flight == 2
    assert light.offline.check().verdict == (1, "regression")
    light.git("clean", "-fd")
    assert light.check().runs == 0


def test_a_torn_cache_costs_only_the_torn_runs(quick):
    first = quick.describe(HARMLESS).check()
    for file in (quick.path / ".git/skillgate/cache").iterdir():
        file.write_bytes(b"\0\xff\n[1, 2, 3]\n{}\n" + file.read_bytes()[:-5])
    done = quick.check()
    assert done.verdict == (0, "pass")
    assert 0 < done.runs < first.runs / 2
    assert quick.check().runs == 0


def test_a_full_disk_keeps_the_old_recording(light):
    before = light.recorded().describe(HARMLESS).files()
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    checked = light.using(PYTHONDONTWRITEBYTECODE="1").shell("skillgate", "check", **full)
    assert checked.code == 0
    assert "will not be reused" in checked.err
    recorded = light.using(PYTHONDONTWRITEBYTECODE="1").shell("skillgate", "record", **full)
    assert recorded.code == 2
    assert f"cannot write {light.path / RECORDING}" in recorded.err
    assert light.files() == before


def test_a_disk_that_takes_no_folder(quick):
    # Permissions do not bind root, but nobody can make a folder under a file.
    quick.write(".git/skillgate", "").write(".skillgate", "").commit().describe(HARMLESS)
    assert quick.check().verdict == (0, "pass")
    done = quick.record()
    assert done.code == 2
    assert "cannot write" in done.err


def test_no_room_for_the_throwaway_folder(live, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(live.path / "skills/pdf/SKILL.md"))
    done = live.describe(HARMLESS).check()
    assert done.verdict == (3, "unmeasured")
    assert "could not be started" in done.skill["reason"]


AGENTS = {
    "hangs": ("time.sleep(600)", "timeout"),
    "floods": ("while True: print('x' * 9999)", "flooded"),
    "floods one line": ("while True: sys.stdout.write('x' * 9999)", "flooded"),
    "floods its errors": ("while True: sys.stderr.write('x' * 9999)", "timeout"),
    "prints junk": ("sys.stdout.buffer.write(b'\\xff\\0{\\n[]\\n'); sys.exit('no such flag')", "no such flag"),
    "leaves a grandchild": ("subprocess.Popen(['sleep', '600'])", "without a result"),
    "hangs with a runaway child": ("subprocess.Popen(['sleep', '600'], start_new_session=True).wait()", "timeout"),
}


STARTS = """
import json, os, signal, subprocess, sys, time
if "--version" in sys.argv:
    sys.exit(print("9.0.0 (Claude Code)"))
"""


def with_agent(repo, folder, code):
    """A Python script stands in for Claude Code."""
    agent = folder / "claude"
    agent.write_text(f"#!{sys.executable} -ISWignore\n{STARTS}\n{code}\n")
    agent.chmod(0o755)
    return repo.using(SKILLGATE_CLAUDE=str(agent))


def strict_check(repo, *args, **options):
    """As a process of its own, which prints a warning for each pipe, task or coroutine that it leaves."""
    strict = repo.using(PYTHONWARNINGS="default")
    return strict.shell("skillgate", "check", "--format", "json", *args, timeout=120, **options)


@pytest.mark.parametrize("behaviour", AGENTS)
def test_a_bad_agent(repo, tmp_path, behaviour):
    code, cause = AGENTS[behaviour]
    done = strict_check(with_agent(repo.skill(), tmp_path, code), "--timeout", "1" if cause == "timeout" else "60")
    assert done.verdict == (3, "unmeasured")
    assert cause in done.skill["reason"]
    assert (done.err, survivors(), os.listdir(os.environ["TMPDIR"])) == ("", [], [])


# It answers the preflight, and chooses the control or the skill. It reads a few bytes of its query, and no more.
CHOOSES = """
start = os.read(0, 7)
skill = "skillgate-control" if start == b"Use the" else "pdf"
def say(**event):
    print(json.dumps(event), flush=True)
def choose(text="", version="9.0.0"):
    call = {"type": "tool_use", "name": "Skill", "input": {"skill": skill}}
    say(type="system", subtype="init", model="m", claude_code_version=version, skills=[skill], tools=["Skill"])
    if start == b"/contex":
        shown = [{"name": name, "source": "projectSettings", "tokens": 99} for name in os.listdir(".claude/skills")]
        say(type="assistant", context_usage={"skills": shown})
    say(type="assistant", message={"model": "m", "content": [{"type": "text", "text": text}, call]})
    say(type="result")
"""
AWKWARD = {
    "prints a very long line": "choose('x' * 5_000_000)",
    "prints many errors first": "sys.stderr.write('x' * 5_000_000); choose()",
    "stays after its choice": "choose(); time.sleep(600)",
    "leaves its choice to a child": "os.fork() and sys.exit(); choose()",
}


@pytest.mark.parametrize("behaviour", AWKWARD)
def test_an_awkward_agent_is_still_read(repo, tmp_path, behaviour):
    repo.skill(cases={FILL: True})
    done = strict_check(with_agent(repo, tmp_path, CHOOSES + AWKWARD[behaviour]), "--timeout", "600")
    assert (done.verdict, done.runs) == ((0, "pass"), 4)
    assert (noise(done.err), survivors()) == ([], [])


def test_a_grandchild_out_of_reach_may_keep_the_pipes_with_the_query_unread(repo, tmp_path):
    """Its 36 runs would use up the file descriptors, if each left one open."""
    repo.skill(cases={f"{FILL} {number} {'x' * 100_000}": True for number in range(12)})
    few_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))}
    code = f"""{CHOOSES}
if not os.fork():
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    os._exit(0)
os.wait()
choose()
"""
    try:
        done = strict_check(with_agent(repo, tmp_path, code), "--timeout", "600", "--workers", "2", **few_files)
    finally:
        escaped = survivors()
        for process in escaped:
            process.kill()
    assert escaped
    assert (done.verdict, done.runs) == ((0, "pass"), 36 + 1)
    assert noise(done.err) == []


def test_a_signal_ends_every_agent_while_their_output_keeps_skillgate_busy(repo, tmp_path):
    """The signal then comes in the middle of a callback, where asyncio would swallow an exception."""
    code = f"""{CHOOSES}
if start == b"fill th":
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    print("{{}}\\n" * 50_000, flush=True)
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(600)
choose()
"""
    done = strict_check(with_agent(repo.skill(cases={FILL: True}), tmp_path, code), "--timeout", "600")
    assert (done.code, noise(done.err)) == (128 + signal.SIGTERM, [STOPPED])
    assert (survivors(), os.listdir(os.environ["TMPDIR"])) == ([], [])


def test_an_agent_that_is_updated_in_mid_measurement_gives_no_verdict(repo, tmp_path):
    code = CHOOSES + "choose(version='9.0.1' if start == b'fill th' else '9.0.0')"
    done = with_agent(repo.skill(cases={FILL: True}), tmp_path, code).check()
    assert done.verdict == (3, "unmeasured")
    assert "context_changed:" in done.skill["reason"]


def test_an_agent_gets_none_of_gits_variables_and_no_colours(repo, tmp_path):
    """In a hook, they would point the agent's own git at the user's repository."""
    seen = tmp_path / "seen"
    code = f"{CHOOSES}open({str(seen)!r}, 'w').write(' '.join(os.environ)); choose()"
    hooked = repo.skill(cases={FILL: True}).using(GIT_DIR=str(repo.path / ".git"), FORCE_COLOR="1")
    assert with_agent(hooked, tmp_path, code).check("--workers", "1").verdict == (0, "pass")
    names = seen.read_text().split()
    assert "HOME" in names
    assert [name for name in names if name.startswith(("GIT_", "FORCE_COLOR"))] == []


def test_a_runs_private_folder_is_gone_before_the_next_run(repo, tmp_path):
    code = f"""{CHOOSES}
import glob
assert not glob.glob(os.environ["TMPDIR"] + "/../../*/tmp/left")
open(os.environ["TMPDIR"] + "/left", "w").close()
choose()
"""
    done = with_agent(repo.skill(cases={FILL: True}), tmp_path, code).check("--workers", "1")
    assert (done.verdict, done.runs) == ((0, "pass"), 4)


@pytest.fixture
def outside(tmp_path):
    return Repo(tmp_path / "outside").skill("Use when: OUTSIDE-TEXT", "pdf", {"OUTSIDE-TEXT": True})


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("skills/other", "../../outside/pdf"),
        ("skills/other/SKILL.md", "../../../outside/pdf/SKILL.md"),
        ("skills/other/SKILL.md", "{outside}/pdf/SKILL.md"),
        ("skills/pdf/evals/trigger-eval.json", "{outside}/pdf/evals/triggers.json"),
    ],
)
def test_a_link_out_of_the_repository_is_not_followed(quick, api, outside, link, target):
    before = outside.files()
    quick.link(link, target.format(outside=outside.path)).link("qa", outside.path / "pdf/evals")
    quick.configure('evals = ["qa/*.json", "qa/triggers.json"]').describe(HARMLESS)
    for done in (quick.check(), quick.stage().check("--staged"), quick.lint("--fix")):
        assert ("broken-link", "error") in done.rules
        assert "OUTSIDE-TEXT" not in done.out
    assert "OUTSIDE-TEXT" not in json.dumps([request.body for request in api.requests])
    assert outside.files() == before


@pytest.mark.parametrize(("link", "command"), [(".skillgate", "record --all"), ("new/one/evals", "draft new/one")])
def test_nothing_is_written_through_a_link(quick, outside, link, command):
    before = outside.files()
    done = quick.describe(GOOD, "new/one").link(link, outside.path).run(*command.split())
    assert (done.code, outside.files()) == (2, before)
    assert "out of the repository" in done.err


def test_a_name_cannot_leave_the_throwaway_folder(repo, api, tmp_path):
    repo.connect(api).configure('ignore = ["name-invalid"]').cases({FILL: True}, ".")
    repo.write("SKILL.md", f"---\nname: {'../' * 12}{tmp_path}/escaped\ndescription: {GOOD}\n---\n")
    assert repo.check().verdict == (0, "pass")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("runner", ["claude", "anthropic", "openai"])
def test_the_key_appears_nowhere(live, api, runner):
    command_lines = []

    def leaky(request):
        with contextlib.suppress(psutil.Error):
            command_lines.extend(" ".join(child.cmdline()) for child in psutil.Process().children())
        return word_overlap(request) if request.is_control else Reply(f"bad key {sandbox.DUMMY_KEY}", status=400)

    api.model = leaky
    every_report = [f"--report={name}:out/{name}" for name in FORMATS]
    done = live.skill(HARMLESS, cases={FILL: True}).run(
        "record", "--runner", runner, "--model", "m", "--workers", "1", *every_report
    )
    assert "bad key [hidden]" in done.out
    written = [path.read_text(errors="replace") for path in live.path.rglob("*") if path.is_file()]
    assert sandbox.DUMMY_KEY not in "".join([done.out, done.err, *written, *command_lines])


def test_a_console_that_cannot_print_the_text(repo):
    repo.describe("表单 #1").variables.update(
        PYTHONIOENCODING="ascii", LANG="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0"
    )
    assert "\\u8868\\u5355" in repo.shell("skillgate", "check").out
    assert "表单" in repo.shell("skillgate", "check", "--format", "json").json["findings"][0]["message"]
    assert "表单" in repo.shell("skillgate", "check", "--format", "junit").out


def test_a_closed_pipe_keeps_the_exit_code(repo):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(repo.skill(), "check", stdout=writer)
    os.close(writer)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 3)


def test_progress_reaches_the_terminal_while_a_hook_is_captured(light):
    screen, terminal = pty.openpty()
    name = os.ttyname(terminal)
    process = start(
        light.describe(HARMLESS).using(PRE_COMMIT="1", TERM="xterm"),
        "check",
        start_new_session=True,
        preexec_fn=lambda: Path(name).open().close(),  # the first terminal that a session opens becomes its own
    )
    chunks = []

    def watch():
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                chunks.append(chunk)

    watcher = threading.Thread(target=watch)
    watcher.start()
    out, _ = process.communicate(timeout=120)
    os.close(terminal)
    watcher.join()
    os.close(screen)
    shown = b"".join(chunks).decode()
    assert re.search(r"10/1\d runs, [\d,]+ tokens of [\d,]+ tokens, \d:\d\d left, pdf", shown)
    assert "\x1b" not in out
