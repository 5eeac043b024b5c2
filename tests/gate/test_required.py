import json

import pytest

from tests import topics
from tests.benchmarks import mending
from tests.topics import description, query


def require(repo, *, required=True, topic="leases", should_trigger=True, others=("forms",)):
    cases = [
        *({"query": query(other), "should_trigger": True} for other in others),
        {"query": query(topic), "should_trigger": should_trigger, "required": required},
    ]
    return repo.write("skills/pdf/evals/triggers.json", json.dumps(cases))


def statuses(done):
    return [case["status"] for case in done.skill["cases"]]


def test_a_new_skill_is_held_to_it(group):
    done = require(group.describe(description("forms"))).check()
    assert (done.verdict, statuses(done)) == ((1, "regression"), [None, "required"])
    assert "1 required case" in done.skill["reason"]
    assert require(group, required=False).check().verdict == (0, "pass")


@pytest.mark.parametrize(("topic", "should_trigger"), [("leases", True), ("bread", False)])
def test_a_baseline_that_fails_it_too_is_no_excuse(group, topic, should_trigger):
    require(group.describe(description("forms", "bread")), topic=topic, should_trigger=should_trigger).commit()
    group.describe(description("forms", "bread", "stamps"))
    assert (group.record().verdict, statuses(group.check())) == ((1, "regression"), [None, "required"])
    assert group.offline.check().verdict == (1, "regression")
    assert group.commit().offline.check("--all").verdict == (1, "regression")
    assert group.listed()["skills/pdf"]["recording"] == "failing"
    assert group.describe(description("forms", "leases")).check().verdict == (0, "pass")


def test_its_loss_cannot_be_accepted_until_it_is_no_longer_required(group):
    require(group.describe(description("forms", "leases"))).commit().describe(description("forms"))
    done = group.record("pdf", "--accept", "narrower")
    assert done.verdict == (1, "regression")
    assert done.command[0] == "mend"
    done = require(group, required=False).check()
    assert (done.verdict, "no longer requires" in json.dumps(done.skill["notes"])) == ((1, "regression"), True)
    assert group.record("pdf", "--accept", "narrower").verdict == (0, "accepted")


def test_one_slip_does_not_refuse_it(group, api):
    slips = iter([0])
    api.model = topics.noisy(lambda r: next(slips, 1) if r.query == query("leases") else 1, seed=1)
    done = require(group.describe(description("forms", "leases"))).check()
    assert (done.verdict, done.skill["cases"][1]["candidate"]) == ((0, "pass"), {"hits": 5, "runs": 6})


@pytest.mark.parametrize(
    ("topic", "replayed", "measured"), [("stamps", "pass", "pass"), ("leases", "unmeasured", "regression")]
)
def test_a_recording_from_before_it_was_required_answers_unless_its_runs_are_too_few(group, topic, replayed, measured):
    # With many good cases, an edit is cleared on a run or two of each.
    others = [f"form{number}" for number in range(10)]
    require(group.describe(description(*others, "stamps")), topic=topic, required=False, others=others).commit()
    assert group.describe(description(*others, "stamps", "more")).record().verdict == (0, "pass")
    require(group.commit(), topic=topic, others=others).commit()
    assert group.offline.check("--all").skill["verdict"] == replayed
    assert group.check("--all").skill["verdict"] == measured


def test_the_matcher_is_held_to_it_where_it_is_the_runner(repo):
    repo.configure('runner = "triggers"').describe("Forms.", extra="triggers: [forms]\n")
    assert require(repo).check().verdict == (1, "regression")
    assert require(repo, required=False).check().verdict == (0, "pass")


@pytest.mark.parametrize(
    ("written", "verdict", "is_named"),
    [("yes", "regression", False), (["a word"], "pass", False), ("ture", "pass", True)],
)
def test_as_people_write_it(group, written, verdict, is_named):
    done = require(group.describe(description("forms")), required=written).check()
    assert (done.skill["verdict"], ("required-invalid", "warning") in done.rules) == (verdict, is_named)


def test_noise_alone_does_not_refuse_a_reliable_one():
    assert mending.refused_as_required(0.995, trials=1000) == 0
    assert mending.refused_as_required(0.9, trials=1000) < 0.005
    assert mending.refused_as_required(0.03, trials=200) > 0.99
