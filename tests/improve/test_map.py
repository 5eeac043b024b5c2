import json
import re

import pytest

from fixtures import sandbox
from fixtures.scripted_api import Reply
from tests import browser, topics
from tests.repo import RECORDING, SIGN, Repo
from tests.topics import cases, description, query

MATRIX = {"docx": {"docx": 3}, "pdf": {"pdf": 3, "docx": 9, "": 9}, "scan": {"": 9}}


@pytest.fixture
def office(group):
    """docx takes one of the three queries of pdf, and nobody gets another. Nothing reaches scan or notes."""
    group.skill(description("forms", "leases"), cases=cases("forms", "leases", "stamps", negatives=["bread"]))
    group.skill(description("memos", "leases"), "skills/docx", cases("memos"))
    group.skill("Helps out.", "skills/scan", cases("photos"))
    return group.describe("Keeps notes.", "skills/notes").commit()


def map_(repo, *args):
    return repo.run("map", "--format", "json", *args)


def matrix(done):
    [group] = done.json["groups"]
    return group["matrix"]


def test_a_mix_up_has_its_share_and_its_queries(quick):
    done = map_(quick.describe("Sign this lease. Sign lease papers.", "skills/lease"), "--runs", "2")
    assert (done.code, matrix(done)) == (0, {"pdf": {"pdf": 2, "lease": 2}})
    assert done.json["groups"][0]["pairs"] == [{"owner": "pdf", "chosen": "lease", "share": 0.5, "queries": [SIGN]}]


def test_it_shows_the_worst_pairs_first_and_the_skills_that_nothing_reaches(office):
    assert office.run("map").out.splitlines()[:-1] == [
        "skills: 4 skills",
        "",
        "  100% of the queries of scan go to no skill",
        f'    3/3   "{query("photos")}"',
        "  33% of the queries of pdf go to docx",
        f'    3/3   "{query("leases")}"',
        "  33% of the queries of pdf go to no skill",
        f'    3/3   "{query("stamps")}"',
        "",
        "  Nothing reaches these, not even their own queries: scan",
        "  Nothing reaches these, which have no positive case to ask: notes",
        "",
        "     queries of, to  1     2    3  none",
        "  1  docx            100%  .    .  .",
        "  2  pdf             33%   33%  .  33%",
        "  3  scan            .     .    .  100%",
        "",
    ]
    [group] = map_(office).json["groups"]
    assert (group["skills"], group["unreached"]) == (["docx", "notes", "pdf", "scan"], ["notes", "scan"])


def test_recordings_answer_with_no_agent_and_give_the_same_shares(office):
    office.record("--all")
    done = map_(office.offline)
    assert (done.code, done.runs, matrix(done)) == (0, 0, MATRIX)
    assert done.json["groups"][0]["pairs"] == map_(office, "--mode", "live").json["groups"][0]["pairs"]
    assert "recordings of scripted" in done.notes


def test_it_shares_the_gates_cache(office):
    assert map_(office).runs > 0
    assert map_(office).runs == 0
    assert office.configure("probes = 0").record("docx").runs == 0


def test_a_recording_among_other_siblings_is_measured_again_or_named(office):
    office.record("--all")
    office.describe(description("memos"), "skills/docx").record("docx")
    stale = map_(office.offline)
    assert (stale.code, stale.json["outdated"], matrix(stale)["pdf"]) == (
        0,
        ["skills/pdf", "skills/scan"],
        MATRIX["pdf"],
    )
    assert "has changed since" in stale.notes
    fresh = map_(office)
    assert (fresh.json["outdated"], matrix(fresh)["pdf"]) == ([], {"pdf": 6, "": 3})


def test_only_what_a_recording_does_not_say_is_run(office, api):
    office.record("--all")
    office.write(RECORDING, re.sub(r', "went_to": \{.*?\}', "", office.read(RECORDING)))
    assert map_(office.offline).json["unmeasured"] == ["skills/pdf"]
    api.requests.clear()
    assert matrix(map_(office.commit().clone().connect(api)))["pdf"] == {"pdf": 3, "docx": 3, "": 9}
    assert {request.query for request in api.requests if not request.is_control} == {query("leases")}


def test_a_recording_of_format_1_answers(repo):
    recording = json.loads((sandbox.FIXTURES / "format-1/recording.json").read_bytes())
    runner, track = next((name, track) for name, track in recording["runners"].items() if "current" in track)
    current = track["current"]
    own = [case for case in current["cases"] if case["should_trigger"] and "owner" not in case]
    extra = f"when_to_use: {current['entry']['when_to_use']}\n"
    repo.skill(current["entry"]["description"], cases={case["query"]: True for case in own}, extra=extra)
    repo.write(RECORDING, json.dumps(recording))
    runs = matrix(map_(repo, "--runner", runner, "--mode", "replay"))["pdf"]
    assert (runs["pdf"], sum(runs.values())) == (sum(case["hits"] for case in own), sum(case["runs"] for case in own))


def test_what_was_not_measured_is_not_called_unreached(office, api):
    model = api.model
    api.model = lambda request: Reply(status=400) if request.query == query("photos") else model(request)
    done = map_(office.write("skills/docx/evals/triggers.json", "["))
    assert (done.code, done.json["unmeasured"]) == (3, ["skills/docx", "skills/scan"])
    assert (list(matrix(done)), done.json["groups"][0]["unreached"]) == (["pdf"], ["notes"])


def test_a_query_that_two_skills_share_has_not_gone_astray(office):
    pairs = map_(office.cases(cases("memos", "leases"), "skills/docx"), "pdf").json["groups"][0]["pairs"]
    assert [(pair["owner"], pair["chosen"]) for pair in pairs] == [("pdf", "")]


def test_shards_and_paths_split_the_rows_and_each_group_has_its_own(office):
    whole = matrix(map_(office))
    shards = [group["matrix"] for n in (1, 2) for group in map_(office, "--shard", f"{n}/2").json["groups"]]
    assert (len(shards), shards[0] | shards[1], sum(map(len, shards))) == (2, whole, len(whole))
    assert matrix(map_(office, "pdf")) == {"pdf": whole["pdf"]}
    topics.add(office, "kitchen/oven", "leases")
    assert [list(group["matrix"]) for group in map_(office).json["groups"]] == [["oven"], list(whole)]


def test_the_limits(office, api):
    assert map_(office, "--dry-run").json["estimate"]["least_runs"] == 16
    done = map_(office, "--max-runs", "15")
    assert (done.code, "--max-runs" in done.notes, api.requests) == (3, True, [])
    assert map_(office, "--model", "claude-sonnet-4-6", "--max-cost", "0.001").code == 3


def test_the_page_of_200_skills_in_a_browser(group, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    for number in range(200):
        # Every tenth loses its query to the one before it.
        said = [f"t{number}"] + [f"t{number + 1}"] * 2 * (number % 10 == 0)
        group.skill(description(*said), f"skills/s{number:03}", {f"{hostile} {query(f't{number}')}": True})
    assert group.run("map", "--runs", "1", "--report", "html:map.html").code == 0
    page = group.read("map.html")
    assert (len(page) < 200_000, "<img" in page) == (True, False)
    # Where each filled cell lies once the large table is scrolled, and under which names.
    script = """
        const pane = [...document.querySelectorAll(".pane")].at(-1), box = node => node.getBoundingClientRect();
        pane.scrollTo(9999, 9999);
        const heads = [...pane.querySelectorAll("thead th")], names = [...pane.querySelectorAll("th.name")];
        const cells = [...pane.querySelectorAll("td[title]")].map(cell => [
            cell.title,
            cell.parentNode.firstChild.textContent,
            heads.findLast(head => Math.abs(box(head).left - box(cell).left) < 1).textContent,
        ]);
        return {
            cells,
            names_in_view: box(names.at(-1)).left >= box(pane).left && box(heads.at(-1)).top >= box(pane).top,
            narrowest: Math.min(...heads.map(head => box(head).width)),
            page_scrolls_sideways: document.documentElement.scrollWidth > innerWidth,
        };
    """
    seen = browser.evaluate(page, script, tmp_path)
    assert [title for title, row, column in seen["cells"] if title != f"{row} to {column}: 100%"] == []
    assert (len(seen["cells"]), seen["cells"][0][1:]) == (200, ["s001", "s000"])
    assert (seen["names_in_view"], seen["narrowest"] > 20, seen["page_scrolls_sideways"]) == (True, True, False)


def test_it_needs_no_repository(tmp_path, api):
    folder = Repo(tmp_path / "skills").connect(api).skill(folder="pdf")
    assert matrix(map_(folder, "--runner", "anthropic", "--model", "scripted")) == {"pdf": {"pdf": 6}}
