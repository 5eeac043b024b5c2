"""Trigger fields, gated with no agent and no recording."""

import pytest

from tests.repo import FILL, GOOD, HARMLESS, SIGN


def keywords(repo, *words, folder="skills/pdf"):
    return repo.describe(GOOD, folder, f"trigger_keywords: [{', '.join(words)}]\n")


@pytest.fixture
def keyed(repo):
    return keywords(repo.skill(), "forms", "lease").commit()


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        (["forms", "lease", "flatten"], (0, "pass")),
        (["lease", "forms"], (0, "unchanged")),
        (["forms"], (1, "regression")),
        (["forms", "lease", "bread"], (1, "regression")),
        (["nothing"], (1, "regression")),
    ],
)
def test_any_loss_counts(keyed, words, verdict):
    assert keywords(keyed, *words).check().verdict == verdict


def test_its_figures_stand_apart_from_a_models(quick):
    keywords(quick, "forms", "lease").commit().describe(HARMLESS, extra="trigger_keywords: [forms]\n")
    done = quick.check()
    assert done.verdict == (1, "regression")
    assert (done.skill["candidate"]["recall"], done.skill["triggers"]["candidate"]["recall"]) == (1, 0.5)


def test_a_case_brings_its_files(repo):
    repo.write("skills/pdf/triggers.csv", "query,should_trigger,files\nfix this,yes,a/x.pdf\nfix this,no,a/x.txt\n")
    repo.describe(GOOD, extra="trigger_files: ['*.pdf']\n").commit()
    assert repo.describe(GOOD, extra="trigger_files: ['*.{pdf,fdf}']\n").check().verdict == (0, "pass")
    assert repo.describe(GOOD, extra="trigger_files: ['a/']\n").check().verdict == (1, "regression")


def test_a_loss_can_be_accepted_with_no_agent(keyed):
    assert keyed.run(*keywords(keyed, "forms").check().command).code == 0
    assert keyed.check().verdict == (0, "accepted")
    assert keywords(keyed, "forms", "bread").check().verdict == (1, "regression")
    assert keywords(keyed, "nothing").record("--accept", "x").verdict == (1, "regression")
    assert keyed.describe(GOOD).record("--accept", "no more keywords").verdict == (0, "accepted")


def test_a_zero_is_a_warning_beside_a_model_and_fails_alone(repo):
    done = keywords(keywords(repo.skill(), "one").commit(), "two").check()
    assert done.verdict == (0, "pass")
    assert "match no positive" in done.out
    assert repo.check("--runner", "triggers").verdict == (1, "zero-baseline")
    assert keywords(repo, "forms").check("--runner", "triggers").verdict == (0, "pass")


def test_alone_it_needs_no_agent_for_anything(keyed):
    keyed.configure('runner = "triggers"').commit().describe(HARMLESS, extra="trigger_keywords: [forms, lease]\n")
    assert keyed.check().verdict == (0, "unchanged")
    done = keywords(keyed.skill(folder="new/one"), "forms", folder="new/one").check("new/one")
    assert (done.verdict, done.skill["candidate"]["recall"]) == ((0, "pass"), 0.5)


def test_pushing_a_sibling_past_the_limit(keyed):
    keyed.configure("limit = 1").skill("Other.", "skills/zip", {"zip it up": True}, "triggers: [zip]\n").commit()
    done = keywords(keyed, "forms", "lease", "zip").check()
    assert done.verdict == (1, "regression")
    assert "from zip" in done.skill["reason"]


def test_a_keyword_that_moves_along_with_its_case_is_handed_over(keyed):
    keyed.configure('runner = "triggers"').commit()
    keywords(keyed, "forms").cases({FILL: True})
    keyed.skill("Sign things.", "skills/sign", {SIGN: True}, "triggers: [lease]\n")
    done = keyed.check()
    assert (done.code, done.verdicts) == (0, {"skills/pdf": "pass", "skills/sign": "pass"})


def test_a_skill_that_moves_in_may_not_push_a_sibling_past_the_limit(keyed):
    keyed.configure('runner = "triggers"\nlimit = 1')
    keyed.skill("Other.", "drafts/a", {"zip it up": True}, "triggers: [zip, lease]\n").commit()
    keyed.git("mv", "drafts/a", "skills/a")
    assert keyed.check().verdict == (1, "regression")


@pytest.mark.parametrize("form", ["[{}]", "{{keywords: [{}]}}", "{}"])
def test_routing_triggers_are_trigger_fields(repo, form):
    def routed(keywords):
        return repo.describe("Forms.", extra=f"routing:\n  triggers: {form.format(keywords)}\n")

    routed("forms, lease").cases({"fill these forms": True, "sign this lease": True}).commit()
    done = routed("forms").check()
    assert (done.verdict, done.skill["reason"]) == ((1, "regression"), "trigger fields: recall 100% -> 50%")
