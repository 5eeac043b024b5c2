import contextlib
import json
import re
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner
from hypothesis import example, given, strategies
from junitparser import Error, Failure, JUnitXml
from sarif import loader

from skillgate.cli.main import cli
from skillgate.reports import markdown
from skillgate.reports.formats import FORMATS
from skillgate.reports.plain import inert
from skillgate.reports.result import Note, Result
from tests import browser, topics
from tests.github import Rendered
from tests.repo import BREAD, DAMAGED, FILL, GOOD, SIGN, arguments

WORDED = ("text", "github", "markdown", "sarif", "junit", "html")
SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
MARKUP = "[a](https://a.example) https://b.example **b** `c` ``` | ]]> @someone"
HOSTILE = f"sign this lease {SCRIPT} {MARKUP}\n::error::forged\r##[group]x \x1b[2J\x07\x9b 100%0A \u202e"


@pytest.fixture
def written(quick):
    """Every report of one run, in which a query, a description and a path are all hostile."""
    quick.cases({FILL: True, HOSTILE: True, BREAD: False}).commit()
    quick.describe(json.dumps("Fill forms quickly. ``` </p><b>\x1b[31m\n::stop-commands::x"))
    quick.describe("Cut #here", "::warning ::a,b\n/cut")
    done = quick.run("check", *(f"--report={name}:out/{name}" for name in FORMATS))
    assert (done.code, done.out) == (1, quick.read("out/text"))
    return quick.path / "out"


def test_nothing_in_any_format_acts_on_a_terminal_or_a_runner(written):
    for name in FORMATS:
        text = (written / name).read_bytes().decode()
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|##\\[", text), name
        commands = re.findall(r"^\s*::(\S+)", text, re.MULTILINE)
        assert commands == (["error", "error"] if name == "github" else []), name
    assert HOSTILE in [
        case["query"] for skill in json.loads((written / "json").read_bytes())["skills"] for case in skill["cases"]
    ]


def test_annotations_are_encoded(written):
    regression, finding = (written / "github").read_text().splitlines()[:2]
    assert regression.startswith("::error file=skills/pdf/SKILL.md,line=3,col=14,")
    assert "100%250A" in regression
    assert finding.startswith("::error file=%3A %3Awarning %3A%3Aa%2Cb /cut/SKILL.md,line=3,col=18,")


def test_markdown_renders_users_text_as_text(written):
    page = Rendered((written / "markdown").read_text())
    assert not page.live
    assert f"{SCRIPT} {MARKUP}" in page.text


PIECES = [
    *"`|\\*_~[]()<>!#@:$&;.-+=/'\"1a é",
    "www.",
    "http://",
    "GH-",
    "a.example",
    "<!--",
    "-->",
    "&amp;",
    "    ",
    "1.",
]


@given(strategies.lists(strategies.sampled_from(PIECES), max_size=12).map("".join))
@example("see #12, GH-12, a/b#12, 0123abcd, JIRA-12, :smile:, $x$, @someone and me@a.example")
def test_any_text_is_shown_as_it_is_in_a_paragraph_and_in_a_table(value):
    words = inert(value).split()
    for page, heading in ((markdown.text(value), []), (markdown.table(["h", "i"], [[value, "j"]]), ["h", "i"])):
        shown = Rendered(page)
        assert (shown.live, shown.text.split()) == ([], heading + words + ["j"] * bool(heading))


def test_sarif_is_read_by_another_library(written):
    records = loader.load_sarif_file(str(written / "sarif")).get_records()
    assert [(r["Code"], r["Severity"], r["Line"]) for r in records] == [
        ("regression", "error", 3),
        ("description-cut", "error", 3),
    ]
    assert records[0]["Location"] == "skills/pdf/SKILL.md"
    [run] = json.loads((written / "sarif").read_bytes())["runs"]
    assert [bool(rule["help"]["text"]) for rule in run["tool"]["driver"]["rules"]] == [True, True]


def test_sarif_doubles_braces(quick):
    done = quick.describe(f"{DAMAGED} Gives {{0}}.").run("check", "--format", "sarif")
    text = done.json["runs"][0]["results"][0]["message"]["text"]
    assert "Gives {{0}}" in text
    assert "Gives {0}" in text.format()


def test_junit_is_read_by_another_library(written):
    [suite] = JUnitXml.fromfile(str(written / "junit"))
    assert (suite.tests, suite.failures, suite.errors) == (3, 3, 0)
    [failure] = next(case for case in suite if case.name == "skills/pdf").result
    assert isinstance(failure, Failure)
    assert SCRIPT in failure.text


def test_junit_tells_an_error_from_a_failure(repo):
    [suite] = JUnitXml.fromstring(repo.skill().run("check", "--format", "junit").out.encode())
    assert [type(result) for case in suite for result in case.result] == [Error]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_script_in_a_query_stays_text_in_a_browser(written, tmp_path):
    shown = Page(browser.shown((written / "html").read_text(), tmp_path))
    assert not shown.tags & {"script", "img", "b", "a", "link"}
    assert {"del", "ins"} <= shown.tags
    assert "ran" not in shown.texts
    queries = [text for text in shown.texts if text in (FILL, BREAD) or SCRIPT in text]
    assert (len(queries), SCRIPT in queries[0]) == (3, True)  # worst first


def test_lint_gives_its_findings_in_each_format(repo):
    repo.describe("Cut #here")
    for name in ("json", *WORDED):
        done = repo.run("lint", "--format", name)
        assert (done.code, "description-cut" in done.out) == (1, True), name


def test_documents_are_utf8_whatever_the_consoles_encoding(repo):
    repo.describe("Cut #here", "skills/café")
    for name in ("markdown", "junit", "html"):
        with contextlib.chdir(repo.path):
            done = CliRunner(charset="cp1252").invoke(cli, ["lint", "--format", name])
        assert "café".encode() in done.stdout_bytes, name


def test_a_pass_is_short_and_an_empty_check_still_writes_its_reports(quick):
    assert quick.run("check", "--report", "sarif:a.sarif").out == "skillgate: no skill changed\n"
    assert json.loads(quick.read("a.sarif"))["runs"][0]["results"] == []
    assert len(quick.recorded().run("check", "--all").out.splitlines()) == 2
    assert quick.run("check", "--report", "pdf:a.pdf").code == 2


def test_every_format_marks_the_one_word_that_went_and_json_has_both_texts(quick):
    old = f"{'Is good. ' * 45}{GOOD} {'Is fast. ' * 45}".strip()
    new = old.replace("lease ", "")
    quick.describe(old).commit().describe(new)
    done = quick.check(*(f"--report={name}:out/{name}" for name in FORMATS))
    assert done.skill["wording"] == {"baseline": old, "candidate": new}
    marks = {"html": "Sign<del> lease</del> papers", "sarif": r"Sign\\[- lease-\\] papers"}
    for name in WORDED:
        text = quick.read(f"out/{name}")
        assert marks.get(name, "Sign[- lease-] papers") in text, name
        assert text.count("Is good") <= 4, name
        assert text.index("skillgate mend skills/pdf") < text.index("--accept"), name


def test_list_and_doctor_show_a_recording_that_fails_and_then_its_accepted_loss(quick):
    quick.recorded().describe(DAMAGED).record()
    assert quick.commit().check("--all").code == 1
    item = quick.offline.listed()["skills/pdf"]
    assert (item["recording"], item["failure"]) == ("failing", "regression, recall 100% -> 50%")
    assert "skills/pdf fails: regression" in quick.run("list").out
    assert [line[:4] for line in quick.run("doctor").out.splitlines() if "recordings" in line] == ["warn", "warn"]

    quick.record("pdf", "--accept", "signing\nmoved")
    item = quick.commit().listed()["skills/pdf"]
    assert (quick.check("--all").code, item["recording"], item["failure"]) == (0, "current", None)
    assert [(given["reason"], given["queries"]) for given in item["accepted"]] == [("signing\nmoved", [SIGN])]
    for command in ("list", "doctor"):
        assert 'skills/pdf accepted the loss of 1 case: "signing moved"' in quick.run(command).out


def test_list_shows_a_recording_under_a_floor_that_came_later(quick):
    quick.describe(DAMAGED).commit().recorded()
    assert quick.configure("min-recall = 0.9").listed()["skills/pdf"]["failure"].endswith("under min-recall 90%")


@pytest.mark.parametrize(("flags", "failures"), [([], 0), (["--strict"], 1)])
def test_junit_fails_a_warning_only_under_strict(repo, flags, failures):
    repo.skill(extra="when-to-use: For forms.\n")
    done = repo.run("lint", "pdf", "--format", "junit", *flags)
    assert {severity for _, severity in repo.lint("pdf").rules} == {"warning"}
    [suite] = JUnitXml.fromstring(done.out.encode())
    assert (done.code, suite.failures) == (failures, failures * suite.tests)


def test_an_accepted_regression_is_annotated_as_a_notice(quick):
    quick.describe(DAMAGED).record("pdf", "--accept", "signing moved")
    assert quick.run("check", "--format", "github").out.startswith("::notice file=skills/pdf/SKILL.md,")
    [result] = quick.run("check", "--format", "sarif").json["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("accepted", "note")


def test_the_worst_skill_comes_last_in_a_terminal_and_first_on_a_page(group):
    for name in "abc":
        topics.add(group, f"skills/{name}", f"{name}1", f"{name}2")
    group.commit()
    for name, kept in (("a", ["a2", "a1"]), ("b", ["b1"]), ("c", ["c2", "c1"])):
        group.describe(topics.description(*kept), f"skills/{name}")

    text = group.run("check", "--report", "markdown:page.md").out
    assert re.findall(r"^skills/(\w)/SKILL.md:3  (?:pass|regression)", text, re.MULTILINE) == ["a", "c", "b"]
    assert re.findall(r"^### `skills/(\w)", group.read("page.md"), re.MULTILINE) == ["b", "a", "c"]


def test_markdown_is_cut_to_what_a_step_summary_holds():
    notes = [Note("word " * 2000, f"command {number}") for number in range(200)]
    page = markdown.render(Result(exit_code=0, skills=(), notes=notes))
    assert 500_000 < len(page.encode()) < 2**20
    assert page.endswith("The JSON and HTML reports hold everything.\n")


def test_in_html_a_run_is_green_if_it_agrees_with_the_label(quick):
    rows = quick.describe(DAMAGED).run("check", "--format", "html").out.splitlines()

    def dots_after_the_change(query):
        [row] = [row for row in rows if f">{query}<" in row]
        return set(re.findall(r'<i class="run ([\w ]+)">', row.split("<td")[-1]))

    assert dots_after_the_change(FILL) == {"hit good"}
    assert dots_after_the_change(SIGN) == {"bad"}
    assert dots_after_the_change(BREAD) == {"good"}


def test_the_command_that_raises_a_limit_keeps_the_flags_of_the_call(quick):
    flags = ["--base", "HEAD", "--mode", "live", "--shard", "1/1", "--record-to", "out"]
    done = quick.describe(DAMAGED).check("pdf", *flags, "--max-runs", "1")
    *same_call, limit = arguments(done.json["notes"][0]["command"])
    assert same_call == ["skillgate", "check", "pdf", *flags, "--max-runs"]
    assert int(limit) > 1
