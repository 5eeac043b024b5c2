"""The patterns of the `evals` setting."""

import json

import pytest


def one_case(query):
    return json.dumps([{"query": query, "should_trigger": True}])


def files_of_pdf(repo):
    return repo.listed()["skills/pdf"]["evals"]


def test_a_wildcard_leads_through_a_linked_folder(bare):
    bare.write("elsewhere/cases.json", one_case("a"))
    bare.link("qa/linked", "../elsewhere")
    bare.configure('evals = ["qa/*/cases.json"]')
    assert files_of_pdf(bare) == ["qa/linked/cases.json"]


def test_two_stars_find_a_file_once_though_a_link_leads_to_it(bare):
    bare.write("qa/pdf.eval.json", one_case("a"))
    bare.link("linked", "qa")
    bare.configure('evals = ["**/{name}.eval.json"]')
    assert files_of_pdf(bare) == ["qa/pdf.eval.json"]


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("qa", ["qa/a.json"]),
        ("qa/*", ["qa/a.json"]),
        ("qa/**", ["qa/a.json", "qa/old/b.json"]),
        ("**/old", ["qa/old/b.json"]),
        ("**/old/*.json", ["qa/old/b.json"]),
        ("qa/**/*.json", ["qa/a.json", "qa/old/b.json"]),
    ],
)
def test_how_deep_a_pattern_reaches(bare, pattern, files):
    bare.write("qa/a.json", one_case("a"))
    bare.write("qa/old/b.json", one_case("b"))
    bare.configure(f'evals = ["{pattern}"]')
    assert files_of_pdf(bare) == files


def test_brackets_in_a_skills_name_are_no_wildcard(repo):
    repo.describe("Forms.", "skills/pdf[12]")
    repo.write("qa/pdf[12].json", one_case("its own"))
    repo.write("qa/pdf1.json", one_case("another's"))
    repo.configure('evals = ["qa/{name}*.json"]')
    assert repo.eval_set("skills/pdf[12]") == {"its own": True}
