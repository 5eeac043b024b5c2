import json
import os
import re
import subprocess
from html.parser import HTMLParser

import pytest
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt
from sarif import loader

from skillgate import reports
from tests import tools
from tests.repo import BREAD, FILL

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
MARKUP = "[a](https://a.example) https://b.example **b** `c` ``` | ]]> @someone"
HOSTILE = f"sign this lease {SCRIPT} {MARKUP}\n::error::forged\r##[group]x \x1b[2J\x07\x9b 100%0A \u202e"


@pytest.fixture
def written(quick):
    """Every report of one run, in which a query, a description and a path are all hostile."""
    quick.cases({FILL: True, HOSTILE: True, BREAD: False}).commit()
    quick.describe(json.dumps("Fill forms quickly. ``` </p><b>\x1b[31m\n::stop-commands::x"))
    quick.describe("Cut #here", "::warning ::a,b\n/cut")
    done = quick.run("check", *(f"--report={name}:out/{name}" for name in reports.FORMATS))
    assert (done.code, done.out) == (1, quick.read("out/text"))
    return quick.path / "out"


def test_nothing_in_any_format_acts_on_a_terminal_or_a_runner(written):
    for name in reports.FORMATS:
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
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse((written / "markdown").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert "html_block" not in {token.type for token in tokens}
    assert any(SCRIPT in child.content and MARKUP in child.content.replace("\u200b", "") for child in inline)


def test_sarif_is_read_by_another_library(written):
    records = loader.load_sarif_file(str(written / "sarif")).get_records()
    assert [(r["Code"], r["Severity"], r["Line"]) for r in records] == [
        ("regression", "error", 3),
        ("description-cut", "error", 3),
    ]
    assert records[0]["Location"] == "skills/pdf/SKILL.md"
    [run] = json.loads((written / "sarif").read_bytes())["runs"]
    assert [bool(rule["help"]["text"]) for rule in run["tool"]["driver"]["rules"]] == [True, True]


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
    # Without the page's policy, so that the escaping is what is tested.
    page = tmp_path / "page.html"
    page.write_text(re.sub("<meta http-equiv.*?>", "", (written / "html").read_text()))
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in off)]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [tools.program("chromium"), *flags, f"--user-data-dir={tmp_path}/profile", "--dump-dom", page.as_uri()]
    environment = {"PATH": tools.PATH, "HOME": os.environ["HOME"]}
    shown = Page(subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120).stdout)
    assert not shown.tags & {"script", "img", "b", "a", "link"}
    assert {"del", "ins"} <= shown.tags
    assert "ran" not in shown.texts
    queries = [text for text in shown.texts if text in (FILL, BREAD) or SCRIPT in text]
    assert (len(queries), SCRIPT in queries[0]) == (3, True)  # worst first


@pytest.mark.parametrize("name", reports.FORMATS)
def test_lint_has_every_format(repo, name):
    done = repo.describe("Cut #here").run("lint", "--format", name)
    assert (done.code, "description-cut" in done.out) == (1, True)


def test_a_pass_is_short_and_an_empty_check_still_writes_its_reports(quick):
    assert quick.run("check", "--report", "sarif:a.sarif").out == "skillgate: no skill changed\n"
    assert json.loads(quick.read("a.sarif"))["runs"][0]["results"] == []
    assert len(quick.recorded().run("check", "--all").out.splitlines()) == 2
    assert quick.run("check", "--report", "pdf:a.pdf").code == 2
