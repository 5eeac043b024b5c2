"""Globs match what wcmatch matches, in a time that follows their length."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from wcmatch import glob as wcmatch

from skillgate.skills.globs import Glob, name_matches
from tests.caps import capped

FLAGS = wcmatch.GLOBSTAR | wcmatch.BRACE | wcmatch.DOTGLOB | wcmatch.IGNORECASE | wcmatch.FORCEUNIX
PIECES = [
    *("a", "B", "1", ".a", "?", "a*", "*b", "*?", "[ab]", "[!a]", "[]a]", "[0-9]", "[[:alpha:]]", r"\[", "{a}"),
    *("{a,b}", "{,a}b", "{a,{b,1}?}", "{a/b,1}", "{a,**/b}", "{1..11}", "{01..10}", "{11..0..2}", "{a..b}"),
]
NAMES = st.lists(st.sampled_from(["a", "b", "A", "0", "1", ".a", "[", "{a}"]), min_size=1, max_size=2).map("".join)


@st.composite
def steps(draw):
    """A piece with `**` is a step by itself."""
    pieces = draw(st.lists(st.sampled_from([*PIECES, "*", "**"]), min_size=1, max_size=2))
    return next((piece for piece in pieces if piece == "*" or "**" in piece), "".join(pieces))


@settings(max_examples=100)
@given(
    st.lists(steps(), min_size=1, max_size=3).map("/".join),
    st.lists(st.lists(NAMES, min_size=1, max_size=3).map("/".join), min_size=10, max_size=10),
)
def test_it_agrees_with_wcmatch(pattern, paths):
    assume(pattern.count("..") < 3)
    paths += ["a", "1", "01", "10", "11", "a/b", "b/a/b", "ab/1"]
    assert list(filter(Glob(f"./{pattern}").matches, paths)) == wcmatch.globfilter(paths, pattern, flags=FLAGS)


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("*a" * 40 + "*b?", "a" * 200 + "bc", "a" * 200 + "b"),
        ("**/a/" * 25 + "b?", "a/" * 60 + "bc", "a/" * 60 + "b"),
        ("**/" * 25 + "b?", "a/" * 60 + "bc", "a/" * 60 + "b"),
        ("{a,b}" * 60, "ab" * 30, "ab" * 29),
        ("{a,aa}" * 60 + "b?", "a" * 100 + "bc", "a" * 100 + "b"),
        ("{1..999999999}{1..999}x", "123456789x", "1x"),
    ],
    ids=["stars", "folders", "only folders", "braces", "overlapping braces", "ranges"],
)
def test_what_would_multiply_gives_its_result(pattern, yes, no):
    with capped(1, 100):
        assert (Glob(pattern).flaw(), Glob(pattern).matches(yes), Glob(pattern).matches(no)) == (None, True, False)


def test_names_in_agents_settings():
    assert name_matches("p?f-*", "pdf-a/b") and name_matches("[a]*", "[a]")
    assert not name_matches("P*", "pdf") and not name_matches("[a]*", "a") and not name_matches("p?", "pdf")
    with capped(1, 100):
        assert not name_matches("*a" * 40 + "*b", "a" * 64)


def test_a_hundred_ranges_are_linted_and_gated(repo):
    globs = [f"{{1..999}}x{number}" for number in range(100)]
    cases = [{"query": "this one", "files": ["998x99"], "should_trigger": True}]
    repo.configure('runner = "triggers"').write("skills/pdf/evals/triggers.json", json.dumps(cases))
    repo.describe("Forms.", extra=f"trigger_files: {json.dumps(globs)}\n").commit()
    repo.describe("Forms.", extra=f"trigger_files: {json.dumps(globs[:-1])}\n")
    with capped():
        assert (repo.lint().code, repo.check().verdict) == (0, (1, "regression"))


def test_a_long_keyword_that_is_spelt_out(repo):
    repo.describe("Forms.", extra=f"trigger_keywords: {'a ' * 30_000}.js\n")
    with capped(1):
        assert "pdf" not in repo.run("detect", "--text", "a .js").out


@pytest.mark.parametrize("field", ["trigger_files", "trigger_keywords", "paths"])
def test_a_field_that_is_too_large_is_refused_once(repo, field):
    repo.skill().commit().describe("Forms.", extra=f"{field}: {json.dumps(['[' * 30_000, '/a', 'the'])}\n")
    with capped():
        assert repo.lint().rules == [("trigger-too-large", "error")]
        assert repo.check().verdict == (1, "invalid")
