import itertools
import json
import re

import pytest
import yaml

from skillgate.catalog.project import whole_project
from skillgate.evals.filenames import DATA_SUFFIXES
from skillgate.evals.tools import TOOLS
from tests.manifests import PLUGIN, plugin
from tests.repo import Repo
from tests.tools import ROOT

LOADER_CASES = json.loads((ROOT / "fixtures/loader-cases.json").read_bytes())["cases"]
# Claude Code reads these as their author wrote them, and they keep the spec.
PLAIN = """
    plain colon-nospace hash-nospace squote-ok dquote-ok bom crlf crlf-literal fence-trailing-space no-body
    tab-after-key tab-in-value folded folded-strip literal literal-fake-entry multiline-plain multiline-next-line
    multiline-dquote argument-hint-one unknown-keys angle-brackets unicode padded when-to-use when-to-use-list
    dmi-true dmi-quoted dmi-yes dmi-one dmi-false user-invocable-false paths symlink-folder symlink-file
    inner-newline-runs when-to-use-literal
"""


@pytest.mark.parametrize("case", LOADER_CASES, ids=lambda case: case["id"])
def test_loader_cases(tmp_path, case):
    repo, path = Repo(tmp_path), f".claude/skills/{case['path']}"
    content = case["content"].encode(case.get("encoding", "utf-8"))
    if case.get("link") == "folder":
        repo.write("store/symlink-folder/SKILL.md", content).link(
            path.removesuffix("/SKILL.md"), "../../store/symlink-folder"
        )
    elif case.get("link"):
        repo.write("store/text.md", content).link(path, "../../../store/text.md")
    else:
        repo.write(path, content)
    assert repo.lint().code == (0 if case["id"] in PLAIN.split() else 1)
    if case["id"] in PLAIN.split():
        [skill] = whole_project(str(tmp_path)).skills()
        seen = case["observed"]["description"]
        listed = skill.listed and not skill.paths and skill.listed.text.replace("<", "&lt;").replace(">", "&gt;")
        assert (listed or None) == (seen and " ".join(seen.split()))


@pytest.mark.parametrize(
    ("fields", "rule", "severity", "line", "words"),
    [
        ("description: Fix issue #12 fast", "description-cut", "error", 3, 'see only "Fix issue"'),
        ("description: Post to\n  #general now", "description-cut", "error", 4, 'see only "Post to"'),
        ("description: Before --- after", "description-cut", "error", 3, 'see only "Before"'),
        ("description: x\nwhen_to_use: On issue #1", "description-cut", "error", 4, "when_to_use"),
        ("description: x\n# --- more ---\npaths: a", "frontmatter-cut", "error", 4, "loses paths"),
        ("description: Use when: x", "frontmatter-invalid", "error", 3, "lint --fix"),
        ("description: a\0b", "frontmatter-invalid", "error", 3, "control character"),
        ("description: x\nmetadata:\n  a: 1\n  a: 2", "duplicate-key", "error", 6, "a stands twice"),
        (f"description: {'字' * 1025}", "description-too-long", "error", 3, "Cut 1."),
        ("description: x\ntrigger_files: {a: b}", "trigger-type", "error", 4, "a map"),
        ("description: x\ntriggers: [[a]]", "trigger-type", "error", 4, "a list"),
        ("description: x\ntriggers: true", "trigger-type", "error", 4, "a boolean"),
        ('description: x\ntrigger_keywords: [one, ""]', "trigger-empty", "error", 4, "empty"),
        ("description: x\ntriggers: one,, two", "trigger-empty", "error", 4, "empty"),
        ("description: x\ntrigger_files: [/src/a]", "trigger-glob-invalid", "error", 4, "absolute"),
        ("description: x\ntrigger_files: [../a]", "trigger-glob-invalid", "error", 4, ".."),
        ("description: x\ntrigger_files: ['*.{a,b']", "trigger-glob-invalid", "error", 4, "unbalanced"),
        ("description: x\ntrigger_files: ['[ab']", "trigger-glob-invalid", "error", 4, "unbalanced"),
        ("description: x\ntrigger_files: ['%s']" % ("{a," * 21), "trigger-glob-invalid", "error", 4, "20 deep"),
        ("description: x\ntrigger_files: ['**/*']", "trigger-glob-everything", "warning", 4, "every file"),
        ("description: x\ntriggers: [Jest, jest]", "trigger-repeated", "warning", 4, "repeated"),
        ("description: x\ntrigger_keywords: [a1]\ntriggers: [a1]", "trigger-repeated", "warning", 5, "repeated"),
        ("description: x\ntriggers: [the]", "trigger-keyword-unmatchable", "warning", 4, "never matches"),
        ("description: x\nwhen-to-use: y", "near-miss-key", "warning", 4, "Write: when_to_use"),
        ("description: x\nallowed_tools: y", "near-miss-key", "warning", 4, "Write: allowed-tools"),
        ("description: x\neffort: huge", "field-value", "warning", 4, "low or medium"),
        ("description: x\nargument-hint: [a]", "field-value", "warning", 4, "a list"),
        ("description: x\ndisable-model-invocation: maybe", "field-value", "warning", 4, "true or false"),
        (f"description: {'a' * 1000}\nwhen_to_use: {'b' * 600}", "entry-truncated", "warning", 3, "1,536"),
        (f"description: {'<' * 385}", "entry-truncated", "warning", 3, "1,540 characters"),
        (f"description: {'😀' * 769}", "entry-truncated", "warning", 3, "1,538 characters"),
        (f"description: x\nnotes: {'a' * 66000}", "frontmatter-too-large", "error", 1, "64 KiB"),
        (f"description: x\nnotes: {'[' * 60000}", "frontmatter-too-large", "error", 4, "nested"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_finding_has_its_place_and_its_cause(repo, fields, rule, severity, line, words):
    done = repo.write("pdf/SKILL.md", f"---\nname: pdf\n{fields}\n---\n").lint()
    [found] = done.json["findings"]
    assert (found["path"], found["rule"], found["severity"], found["line"]) == ("pdf/SKILL.md", rule, severity, line)
    assert words in found["message"]
    assert done.code == (severity == "error")


def test_columns_count_characters(repo):
    assert repo.describe("漢字😀 #1").lint().json["findings"][0]["column"] == 18


@pytest.mark.parametrize(
    "fields",
    [
        f"description: {'字' * 1024}",
        f"description: >\n  {'a' * 1024}",
        'description: "x" # a remark\nversion: 2\ntags: [a, b]',
        "description: x\n# a remark\nsource: a --- b",
        "description: &text x\nmetadata:\n  again: *text",
        "description: x\ntriggers: [go, c++, 数据库]",
        "description: x\ntrigger_files: [Makefile]\ntrigger_keywords: [makefile]",
    ],
)
def test_what_is_fine(repo, fields):
    assert repo.write("pdf/SKILL.md", f"---\nname: pdf\n{fields}\n---\n{'long body ' * 500_000}").lint().rules == []


def test_names(repo):
    repo.describe("a", "技能").write("SKILL.md", "---\nname: any-name\ndescription: b\n---\n")
    repo.write("old/SKILL.md", "---\nskill_name: old\ndescription: c\n---\n")
    assert repo.lint().rules == [("near-miss-key", "warning")]
    assert repo.describe("d", "a--b").lint("a--b").rules == [("name-invalid", "error")]


def test_siblings(repo):
    repo.describe("Same.", "skills/a").describe("Same.", "skills/b").describe("Same.", "other/c")
    assert repo.lint().rules == [("description-shared", "warning")]
    for number in range(9):
        repo.describe(f"{number} {'a' * 990}", f"big/s{number}")
    assert repo.lint("big").rules == [("listing-too-long", "warning")]


@pytest.mark.parametrize(("words", "rules"), [(7, []), (8, [("query-in-description", "warning")])])
def test_a_quoted_query_counts_from_eight_words(repo, words, rules):
    query = " ".join(["sign"] * words)
    repo.skill(f"Use for {query}.", cases={query: True, "no": False})
    assert repo.lint().rules == rules


def fill_the_listing(repo, *, over):
    """Eight entries, each "- sN: ", its description and a line break."""
    for number in range(8):
        length = 1000 - len("- sN: \n")
        if number == 7:
            length += over
        repo.describe(str(number).ljust(length, "a"), f"skills/s{number}")


@pytest.mark.parametrize(("over", "rules"), [(0, []), (1, [("listing-too-long", "warning")])])
def test_a_listing_may_have_8000_characters(repo, over, rules):
    fill_the_listing(repo, over=over)
    assert repo.lint().rules == rules


@pytest.mark.parametrize("field", ["paths: src/*", "disable-model-invocation: true"])
def test_a_skill_that_is_not_listed_takes_no_room(repo, field):
    fill_the_listing(repo, over=0)
    repo.describe("One more.", "skills/more", f"{field}\n")
    assert repo.lint().rules == []


def places(done):
    return [(found["rule"], found["line"], found["column"]) for found in done.json["findings"]]


def test_a_bad_byte_in_the_body_hides_no_fault_of_the_frontmatter(repo):
    repo.write("pdf/SKILL.md", b"\xef\xbb\xbf---\nname: other\ndescription: x\n---\ncaf\xe9\n")
    assert places(repo.lint()) == [("byte-order-mark", 1, 1), ("name-mismatch", 2, 7), ("not-utf8", 5, 4)]


def test_a_bad_byte_in_the_frontmatter_is_its_only_finding(repo):
    repo.write("pdf/SKILL.md", b"\xef\xbb\xbf---\nname: other\ndescription: caf\xe9\n---\n")
    assert places(repo.lint()) == [("not-utf8", 3, 17)]


def test_a_plugin_in_claudes_folder_may_hold_its_skills_deeper(repo):
    repo.describe("Forms.", ".claude/skills/office/skills/pdf")
    assert repo.lint().rules == [("skill-misplaced", "error")]
    repo.write(f".claude/skills/office/{PLUGIN}", plugin())
    assert repo.lint().rules == []


def test_strict_adds_the_upload_rules_and_fails_on_warnings(repo):
    repo.describe("Uses <b> tags.", "claude-helper", "version: 1\n").describe("a -> b", "fine", "license: [a]\n")
    assert repo.lint().code == 0
    assert {rule for rule, _ in repo.lint("--strict", "claude-helper").rules} == {
        "upload-key",
        "upload-name",
        "upload-tag",
    }
    strict = repo.lint("--strict", "fine")
    assert (strict.code, strict.rules) == (1, [("field-value", "warning")])


def test_one_broken_file_hides_no_other_and_rules_can_be_ignored(repo):
    repo.write("a/SKILL.md", b"\xff").describe("x #y", "b").link(".claude/skills", "../nowhere")
    assert [rule for rule, _ in repo.lint().rules] == ["broken-link", "not-utf8", "description-cut"]
    assert repo.configure('ignore = ["not-utf8", "description-cut", "broken-link"]').lint().code == 0


@pytest.mark.parametrize("path", ["docs", "docs/a.md", "missing", "tests"])
def test_no_skill_where_the_user_pointed(repo, path):
    done = repo.skill().write("docs/a.md", "x").describe("x", "tests/fixtures/sample").lint("skills", path)
    assert done.code == 2
    assert path in done.err


def test_excluded_and_ignored_skills_count_only_when_named(repo):
    repo.skill().describe("x #y", "fixtures/bad").describe("x #y", "build/bad").write(".gitignore", "build\n")
    assert (repo.lint().code, repo.lint("fixtures/bad").code, repo.lint("build").code) == (0, 1, 1)
    assert repo.using(PRE_COMMIT="1").lint("fixtures/bad/SKILL.md").code == 0


def test_lint_needs_no_git(tmp_path):
    folder = Repo(tmp_path, {"PATH": ""}).write("pdf/SKILL.md", "---\nname: other\ndescription: x\n---\n")
    for args, cwd in (((), "."), ((), "pdf"), (("pdf/SKILL.md",), "."), ((tmp_path / "pdf",), "/")):
        assert folder.lint(*args, cwd=cwd).rules == [("name-mismatch", "error")]


def test_an_eval_file_can_be_named(repo):
    repo.write("cases.yaml", "positive: [a]\nnegative: [a]\n")
    assert repo.lint("cases.yaml").rules == [("query-conflict", "error")]


def test_the_hooks_match_the_files_that_they_should():
    gate, lint = (re.compile(hook["files"]) for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()))
    skills = ["SKILL.md", "a/b/SKILL.md", ".claude/skills/x/skill.md"]
    sets = ["a/evals/triggers.json", "evals/a/cases.yaml", "a/eval_queries.json", "a/trigger-eval.json"]
    sets += ["a/evals/cases.toml", "a/evals/should-trigger.txt", "evals/a/b/prompt.md", "evals/a/graders/fired.md"]
    sets += ["qa/promptfooconfig.yaml", ".claude-plugin/plugin.json", "a/.claude-plugin/marketplace.json"]
    everything = [*skills, *sets, "MYSKILL.md", "README.md", "package.json", "docs/prompt.md", "requirements.txt"]
    assert list(filter(gate.search, everything)) == skills
    assert list(filter(lint.search, everything)) == skills + sets


def test_the_lint_hook_matches_every_eval_file_that_is_read(repo):
    stems = ["triggers", "train_queries", "My-Evals", "pdf", "cases", "should-trigger", "should_not_fire", "negatives"]
    stems += ["promptfooconfig", "skills.promptfoo"]
    suffixes = [*DATA_SUFFIXES, ".txt", ".JSON", ".md"]
    folders = ["skills/pdf", "skills/pdf/evals", "skills/pdf/evals/more", "evals", "evals/pdf", "tests"]
    paths = [f"{folder}/{stem}{suffix}" for folder, stem, suffix in itertools.product(folders, stems, suffixes)]
    paths += [f"qa/{tool.word}{suffix}" for tool in TOOLS for suffix in tool.suffixes]
    repo.describe("Forms.")
    for path in paths:
        repo.write(path, "[")
    catalog = whole_project(str(repo.path))
    read = {place.path for place in catalog.finder.places("skills/pdf", ["pdf"])} | set(catalog.found.suite_files)
    assert {"skills/pdf/triggers.json", "skills/pdf/train_queries.json", "evals/pdf.ndjson"} <= read
    pattern = re.compile(yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[1]["files"])
    assert [path for path in read if not pattern.search(path)] == []


@pytest.mark.parametrize(
    ("path", "code"), [("a/triggers.json", 1), ("a/train_queries.json", 1), ("db/triggers.json", 0)]
)
def test_the_lint_hook_refuses_a_broken_set_and_no_other_file_of_its_name(repo, path, code):
    repo.describe("Forms.", "a").write(path, '[{"table": "users",')
    assert re.search(yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[1]["files"], path)
    assert repo.using(PRE_COMMIT="1").lint(path).code == code


def test_a_linked_file_is_a_warning_and_a_linked_folder_is_not(repo):
    repo.write("text.md", "---\nname: a\ndescription: x\n---\n").link("skills/a/SKILL.md", "../../text.md")
    repo.describe("y", "fixtures/b").link("skills/b", "../fixtures/b").link("mirror/b", "../fixtures/b")
    assert repo.lint().rules == [("linked-file", "warning")]
    assert repo.run("list").out.endswith("2 skills, 1 excluded\n")
