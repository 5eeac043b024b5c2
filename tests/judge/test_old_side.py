"""What the gate still gets right though it skips the old side of cases that are good every time."""

import json

import pytest

from fixtures.scripted_api import Reply
from tests import topics
from tests.repo import RECORDING
from tests.topics import description, query

ABOUT = ["forms", "leases", "visas", "permits", "waivers", "rebates", "claims", "deeds"]


@pytest.fixture
def pdf(group):
    topics.add(group, "skills/pdf", *ABOUT, negatives=["bread", "cake"])
    return group.commit()


def test_the_repair_of_a_zero_may_fire_on_a_negative(pdf):
    pdf.describe("Helps out.").commit()
    assert pdf.describe(description(*ABOUT, "bread")).check().verdict == (0, "pass")


def test_a_negative_that_starts_firing_is_refused_with_both_rates(pdf):
    done = pdf.describe(description(*ABOUT, "bread")).run("check")
    assert (done.code, "recall 100%, false triggers 0% -> 50%" in done.out) == (1, True)


def test_the_cases_that_slipped_give_no_recall_for_the_baseline(pdf):
    pdf.describe(description(*ABOUT[1:])).commit()
    done = pdf.describe(f"{description(*ABOUT[1:])} Quickly.").check()
    assert (done.verdict, done.skill["baseline"], done.skill["candidate"]["recall"]) == ((0, "pass"), None, 7 / 8)


def test_a_proved_loss_stands_if_the_rest_of_the_baseline_cannot_be_run(pdf, api):
    choose = api.model

    def model(request):
        is_for_the_report = request.query == query("visas") and "forms" in request.listing["pdf"]
        return Reply(status=400) if is_for_the_report else choose(request)

    api.model = model
    assert pdf.describe(description(*ABOUT[1:])).record().verdict == (1, "regression")
    assert pdf.offline.check().verdict == (1, "regression")


def test_a_comparison_replays_by_the_rule_that_it_names(pdf):
    assert pdf.describe(f"{description(*ABOUT)} Quickly.").record().verdict == (0, "pass")
    [comparison] = json.loads(pdf.read(RECORDING))["runners"]["anthropic"]["comparisons"]
    assert (comparison["rule"], [case for case in comparison["cases"] if "old" in case]) == ("pairs-2", [])
    assert pdf.offline.check().verdict == (0, "pass")

    pdf.write(RECORDING, pdf.read(RECORDING).replace("pairs-2", "pairs-9"))
    done = pdf.offline.run("check")
    assert (done.code, "newer skillgate" in done.err) == (2, True)
