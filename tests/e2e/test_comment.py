"""The comment's words, and keeping it on a stand-in for GitHub. The Action's own steps are in test_pull_requests.py."""

import json
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from fixtures.scripted_api import Reply, word_overlap
from skillgate.action import comment as keeping
from skillgate.action.job import GitHubJob
from skillgate.cli.check import gate
from skillgate.gate.request import Request
from skillgate.reports.comment import MARK, Sender, share_of, share_of_error, updated
from tests import topics
from tests.github import BOT, MOST_CHARACTERS, NAME, Rendered, primary_limit, secondary_limit
from tests.manual import blocks
from tests.repo import DAMAGED, FILL, HARMLESS, SIGN

SENDER = Sender("job", "cell", (1, 1), "", "c" * 40)
HOSTILE = "@someone #1 GH-2 <img src=x> ![a](https://a.example) www.b.example :smile: </details> ``` | <!-- skillgate "


@pytest.fixture
def checked(monkeypatch):
    def result(repo, **request):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", repo.environment)
            patch.chdir(repo.path)
            return gate(Request(**request))

    return result


def shown(body):
    return body.partition("\n\n")[2] + "\n"


def comment_on(result):
    return shown(updated("", SENDER, share_of(result, SENDER)))


def test_refusals_lead_then_accepted_losses_then_passes_fold_and_the_cost_is_last(group, checked):
    for name in "abcd":
        topics.add(group, f"skills/{name}", f"{name}1", f"{name}2")
    group.commit().describe(f"{topics.description('b1')} Is quick.", "skills/b").record("b", "--accept", "it moved")
    for name, kept in (("a", ["a2", "a1"]), ("c", ["c1"]), ("d", ["d1"])):
        group.describe(topics.description(*kept), f"skills/{name}")
    text = comment_on(checked(group))

    assert re.findall(r"^(?:##|<details><summary>P|Cost).{0,26}", text, re.MULTILINE)[1:-1] == [
        "### `skills/c`: regression",
        "### `skills/d`: regression",
        "### `skills/b`: accepted",
        "<details><summary>Passes and notes</summary>",
        "### `skills/a`: pass",
    ]
    assert text.startswith("## skillgate: 2 regression, 1 accepted, 1 pass\n")
    assert re.search(r"</details>\n\nCost of checking ccccccc: \d+ runs, [\d,]+ tokens.\n\Z", text)
    for name, part in zip("cdb", text.split("### ")[1:], strict=False):
        assert all(words in part for words in (f"[- {name}2-]", f"topic:{name}2", f"skillgate mend skills/{name} "))

    [way_back] = [command for command in blocks(text, "sh") if "git restore" in command]
    assert "it moved" in text
    assert group.commit().shell("bash", "-c", f"{way_back.strip()} --write").code == 0
    assert "b2" in group.read("skills/b/SKILL.md")


def test_taking_an_acceptance_back_keeps_a_renamed_skills_earlier_ones(group, checked):
    topics.add(group, "skills/a", "a1", "a2", "a3")
    group.commit().describe(topics.description("a1", "a2"), "skills/a").record("a", "--accept", "the first")
    group.commit().git("mv", "skills/a", "skills/b")
    group.describe(topics.description("a1"), "skills/b").record("b", "--accept", "the second")
    [way_back] = blocks(comment_on(checked(group)), "sh")
    assert group.commit().follow(way_back.partition("&&")[0]).code == 0
    recordings = b"".join(content for name, content in group.files().items() if name.startswith(".skillgate"))
    assert (b"the first" in recordings, b"the second" in recordings) == (True, False)


def test_a_loss_that_was_accepted_earlier_does_not_lead(quick, checked):
    quick.describe(DAMAGED).record("pdf", "--accept", "it moved")
    quick.commit().skill("Track contract changes.", "other/docx", {"track contract changes": True})
    text = comment_on(checked(quick, all=True))
    assert text.index("<details>") < text.index("it moved")


def test_a_lint_error_and_a_loosened_gate_are_not_folded(quick, checked):
    text = comment_on(checked(quick.configure("probes = 1").describe("Cut #here", "skills/cut")))
    assert all(rule in text.partition("<details>")[0] for rule in ("description-cut", "settings-loosened"))


def test_a_change_that_only_takes_a_case_out_is_told(quick, checked):
    text = comment_on(checked(quick.cases({FILL: True, SIGN: True})))
    assert (text.startswith("## skillgate: 1 unchanged\n"), "removed the case" in text) == (True, True)


def test_users_text_stays_text(quick, api, checked):
    api.model = lambda request: (
        Reply("No.") if SIGN in request.query and "@" in str(request.listing) else word_overlap(request)
    )
    for folder in ("skills/pdf", "@someone/pdf"):
        quick.skill(folder=folder, cases={FILL: True, f"{SIGN} {HOSTILE}": True})
    quick.commit()
    for folder in ("skills/pdf", "@someone/pdf"):
        quick.describe(json.dumps(f"{DAMAGED} {HOSTILE}"), folder)
    quick.record("skills/pdf", "--accept", f"why\n\n{HOSTILE}")
    page = Rendered(comment_on(checked(quick)))
    # The one reference is skillgate's own, to the commit.
    assert page.live == ["ccccccc"]
    assert f"accepted: why {HOSTILE.strip()}" in page.text
    assert f"{SIGN} {HOSTILE.strip()}" in page.text


def test_it_fits_whatever_the_jobs_found_and_refusals_get_the_room(quick, checked):
    passed = checked(quick.describe(HARMLESS))
    refused = checked(quick.describe(DAMAGED))
    generator = random.Random(0)

    def noise(length):
        return "".join(chr(generator.randrange(0x4E00, 0x9FFF)) for _ in range(length))

    def many(result, number):
        [skill] = result.skills
        cases = [skill.measured.cases[1]._replace(prompt=noise(400)) for _ in range(number)]
        one = skill._replace(measured=skill.measured._replace(cases=cases))
        skills = [one._replace(path=f"s{n}", wording=(noise(900), noise(900))) for n in range(number)]
        return result._replace(skills=skills)

    body = ""
    for shard in range(1, 33):
        sender = SENDER._replace(shard=(shard, 32))
        body = updated(body, sender, share_of(many(refused, 15) if shard == 32 else many(passed, 2), sender))
        assert len(body.encode()) < MOST_CHARACTERS
    text = shown(body)
    assert text.startswith("## skillgate: 15 regression, 62 pass\n\n### `s0`: regression")
    assert "skillgate mend" in text
    assert int(re.search(r"no room here for (\d+) more", text)[1]) + text.count("### ") == 77


def share(shard, **sender):
    sender = SENDER._replace(shard=shard, **sender)
    return sender, share_of_error(f"word of shard {shard[0]}", sender)


def test_a_share_stays_until_its_own_job_reports_again():
    body = updated(updated("", *share((1, 2))), *share((2, 2)))
    later = SENDER._replace(shard=(1, 2), commit="d" * 40)
    body = updated(body, later, None)
    assert re.findall(r"shard \d|earlier commit \w+", body) == ["shard 2", "earlier commit ccccccc"]
    # The workflow no longer has shards.
    assert "nothing that affects triggering" in updated(body, later._replace(shard=(1, 1)), None)


# Keeping it


@pytest.fixture
def keep(github, tmp_path, monkeypatch):
    """Publishes a share, and gives the waits. They pass ten times as fast."""
    github.remote.commit().git("branch", "edit")
    _, payload, _ = github.pull_request("edit")
    (tmp_path / "event").write_text(json.dumps(payload))
    os.environ.update(GITHUB_EVENT_NAME="pull_request", GITHUB_EVENT_PATH=str(tmp_path / "event"), RUNNER_TEMP=".")
    os.environ.update(GITHUB_REPOSITORY=NAME, GITHUB_API_URL=f"{github.url}/api")
    waits = []

    def sleep(seconds):
        waits.append(seconds)
        time.sleep(min(seconds, 1.5) / 10)

    monkeypatch.setattr(keeping, "time", SimpleNamespace(sleep=sleep, time=time.time, monotonic=time.monotonic))

    def publish(shard=(1, 1), token="dummy-token", commit=payload["pull_request"]["head"]["sha"]):
        job = GitHubJob()
        job.token = token
        keeping.publish(job, *share(shard, commit=commit))
        return waits

    return publish


@pytest.mark.parametrize("token", ["dummy-token", "dummy-personal"])
def test_it_is_found_on_a_later_page_and_a_strangers_copy_is_left_alone(github, keep, token):
    copy = updated("", *share((3, 3)))
    github.add_comment(copy, {"login": "stranger", "type": "User"})
    for number in range(230):
        github.add_comment(f"Quoting: {MARK}{number}", BOT)
    keep((1, 3), token)
    keep((2, 3), token)
    assert (github.writes, github.comments[0]["body"]) == (["POST", "PATCH"], copy)
    assert re.findall(r"shard \d", github.comments[-1]["body"]) == ["shard 1", "shard 2"]


@pytest.mark.parametrize("has_one", [False, True], ids=["none yet", "one there"])
def test_jobs_that_write_at_the_same_moment_lose_nothing(github, keep, monkeypatch, has_one):
    if has_one:
        keep((4, 4))
    monkeypatch.setattr(keeping, "time", time)
    together = threading.Barrier(3)

    def holding(method, path):
        """Each has read before any writes."""
        if method != "GET" and not together.broken:
            with pytest.raises(threading.BrokenBarrierError):
                together.wait(30)
                together.abort()
                together.wait()

    github.intercept = holding
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(keep, [(1, 4), (2, 4), (3, 4)]))
    assert re.findall(r"shard (\d)", github.comment) == list("1234"[: 3 + has_one])


def test_the_job_of_an_earlier_push_writes_nothing(github, keep):
    keep(commit="0" * 40)
    assert (bool(github.requests), github.writes) == (True, [])


def test_a_comment_whose_first_line_was_edited_is_written_anew(github, keep):
    github.add_comment(f"{MARK}oops -->\r\n\r\nWords.", BOT)
    keep()
    assert ("shard 1" in github.comment, "Words." in github.comment) == (True, False)


@pytest.mark.parametrize(
    ("refusal", "wait"),
    [
        (lambda: secondary_limit(403, 7), 7),
        (lambda: secondary_limit(429, 7), 7),
        (lambda: secondary_limit(403, 7)[:2], 60),
        (lambda: primary_limit(30), 30),
        (lambda: (502, {"message": "Bad gateway"}), 1),
    ],
    ids=["secondary", "429", "with no time named", "primary", "an outage"],
)
def test_it_waits_as_github_asks_and_then_reads_again(github, keep, capsys, refusal, wait):
    def once(method, path):
        if method == "POST":
            github.intercept = lambda method, path: None
            github.add_comment(updated("", *share((2, 2))), BOT)
            return refusal()
        return None

    github.intercept = once
    assert wait <= keep((1, 2))[0] + 0.9 <= wait + 2
    assert (re.findall(r"shard \d", github.comment), capsys.readouterr().err) == (["shard 1", "shard 2"], "")


@pytest.mark.parametrize(
    ("refusal", "requests", "words"),
    [(primary_limit(3000), 1, "rate limit"), ((500, {"message": "Down"}), 3, "Down"), ((200, b"<p>"), 3, "stands")],
    ids=["a long limit", "a lasting outage", "a proxy's page"],
)
def test_it_gives_up_with_one_warning(github, keep, capsys, refusal, requests, words):
    github.intercept = lambda method, path: refusal
    keep()
    [line] = capsys.readouterr().err.splitlines()
    assert (line.startswith("::warning"), words in line, len(github.requests)) == (True, True, requests)
