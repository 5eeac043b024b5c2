import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillgate.lint import rules
from skillgate.lint.fix import fixed
from skillgate.skills import frontmatter, skill
from tests.caps import capped

BODY = "---\r\n# Body: kept #as is\r\n---\r\n\tdescription: a: b"


def file(fields):
    return f"---\r\nname: pdf  \r\n{fields}\r\n# a remark\r\n{BODY}".encode()


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ('description: Use when: a "b" C:\\x', 'description: "Use when: a \\"b\\" C:\\\\x"'),
        ("description: Fix #12 now  ", 'description: "Fix #12 now"  '),
        ("description: One\r\n  Use when: two", 'description: "One\r\n  Use when: two"'),
        ("description:\r\n  Post to #ops", 'description:\r\n  "Post to #ops"'),
        ('description: "Quoted" then more', 'description: "\\"Quoted\\" then more"'),
        ("description: a --- b", 'description: "a -\\u002d- b"'),
        (
            "description: > # keep me\r\n  a --- b\r\n # and me",
            'description: "a -\\u002d- b\\n" # keep me\r\n # and me',
        ),
        ("description: # keep me\r\n  'a --- b' # too", 'description: # keep me\r\n  "a -\\u002d- b" # too'),
        (
            "description: a --- b\r\nwhen_to_use: |-\t#c\r\n ---",
            'description: "a -\\u002d- b"\r\nwhen_to_use: "-\\u002d-"\t#c',
        ),
        ("description: x\r\nargument-hint: [a] [b]", 'description: x\r\nargument-hint: "[a] [b]"'),
    ],
)
def test_only_the_broken_value_changes(repo, broken, mended):
    repo.write("pdf/SKILL.md", b"\xef\xbb\xbf" + file(broken))
    (repo.path / "pdf/SKILL.md").chmod(0o755)
    mode = (repo.path / "pdf/SKILL.md").stat().st_mode
    assert repo.lint("--fix").code == 0
    assert repo.files() == {"pdf/SKILL.md": file(mended)}
    assert (repo.path / "pdf/SKILL.md").stat().st_mode == mode


@pytest.mark.parametrize(
    "fields",
    [
        'description: "Never closed',
        "description: 'It's broken'",
        "description: One\r\n  license: MIT",
        "description: One.license: MIT",
        "description: x\r\ntags: [a, b",
        "description: a\r\ndescription: b",
        "description: > # a --- b\r\n  One",
    ],
)
def test_what_has_no_one_answer_is_left(fields):
    assert fixed(file(fields)) == file(fields)


PIECES = st.sampled_from([*"ab:#-\"'[]{}&*!|>%@`\\, \té字", ": ", " #", "---", "\n", "\n  ", "\r\n", "\x85", "\ufeff"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@given(TEXTS, TEXTS, st.binary(max_size=3))
def test_no_frontmatter_crashes_lint_or_needs_a_second_fix(description, other, tail):
    content = f"---\nname: pdf\ndescription: {description}\ntriggers: {other}\n---\nbody".encode() + tail
    assert all(found.line >= 1 <= found.column for found in rules.of_frontmatter(skill.load("pdf/SKILL.md", content)))
    once = fixed(content)
    assert fixed(once) == once
    assert once.endswith(b"\n---\nbody" + tail)


@given(TEXTS.filter(lambda text: "\n" not in text and "\x85" not in text and "\ufeff" not in text))
def test_a_fixed_description_says_what_was_written(text):
    written = f"Use {text}".strip()
    content = fixed(f"---\nname: pdf\ndescription: {written}\n---\n".encode())
    loaded = skill.load("pdf/SKILL.md", content)
    assert rules.of_frontmatter(loaded) == []
    assert loaded.entry.description == " ".join(written.split())


@given(st.text(max_size=20) | TEXTS)
def test_a_quoted_value_reads_back_under_pyyaml(text):
    assert yaml.safe_load(frontmatter.quote(text)) == text
    assert "---" not in frontmatter.quote(text)


@pytest.mark.parametrize("filler", [" ", "\n", " \n", "\n a", "#", "\n\n a"], ids=repr)
def test_the_largest_frontmatter_is_fixed_quickly(filler):
    content = f"---\ndescription: a: b{filler * (60_000 // len(filler))} c\n---\n".encode()
    with capped(5, 200):
        assert fixed(content, agents=["codex"]).startswith(b'---\ndescription: "a: b')
