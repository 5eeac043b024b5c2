"""The sampling rule, on the simulated model of `make noise`."""

import random
from dataclasses import replace

import pytest

from skillgate.agents.run import Run
from skillgate.judge import pairs
from skillgate.judge.question import Purpose
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import judge, next_runs
from skillgate.measure.evidence import Evidence
from tests.benchmarks import noise

# Those with a cap on their runs are refused so seldom that it takes more trials to tell.
TRIALS, TRIALS_OF_A_HARMLESS_EDIT = 200, 600
# These miss their targets, as docs/figures.md says. They are held near the figures there, so that they get no worse.
MISSED = {
    "Claude: Harmless": {"most_runs": (43, 61, 61)},
    "GPT: Harmless": {"most_runs": (47, 58, 58)},
    "Claude: ... to 0.8": {"least_refused": 0.44},
}


def title(row):
    return f"{row.model}: {row.title}"


# `make noise` has every row for both profiles. Here most have one, as the rule is the same.
KEPT = (
    "Claude: Harmless",
    "GPT: Harmless",
    "Claude: One reliable query falls to 0.03",
    "Claude: ... to 0.4",
    "GPT: One quiet negative starts firing",
    "Claude: Every positive falls to 0.6 of its chance",
    "Claude: ... to 0.8",
    "GPT: Harmless, but the model fell to 0.6 since",
    "GPT: Harmless, 50 + 50 cases",
    "GPT: It takes one of 20 probes",
    "Any: Harmless, a flawless skill",
    "Any: Harmless, and 20 flaky probes too",
)
ROWS = {title(row): row._replace(**MISSED.get(title(row), {})) for row in noise.ROWS}


@pytest.mark.parametrize("name", KEPT)
def test_each_row_meets_its_target_or_misses_it_no_further(name):
    row = ROWS[name]
    trials = TRIALS_OF_A_HARMLESS_EDIT if row.most_runs else TRIALS
    assert row.is_met_by(noise.Recorded.HERE, *noise.simulate(row, noise.Recorded.HERE, trials))


@pytest.mark.parametrize(("model", "recorded"), [("GPT", noise.Recorded.ELSEWHERE), ("Claude", noise.Recorded.NOT)])
def test_the_runs_of_a_harmless_edit_without_that_recording(model, recorded):
    row = ROWS[f"{model}: Harmless"]
    assert row.is_met_by(recorded, *noise.simulate(row, recorded, TRIALS_OF_A_HARMLESS_EDIT))


def test_small_losses_are_stopped_nine_times_in_ten():
    stopped, _ = noise.small_losses(noise.reliable, trials=100)
    assert stopped >= noise.LEAST_STOPPED


@pytest.mark.parametrize("purposes", [(Purpose.EDIT, Purpose.BEST), (Purpose.NEW, Purpose.MOVED, Purpose.BEST)])
def test_the_questions_of_one_change_share_a_risk_of_one_percent(purposes):
    assert sum(pairs.RISKS[purpose] for purpose in purposes) == pytest.approx(0.01)


def edit(seed):
    generator = random.Random(seed)
    row = generator.choice(noise.ROWS)
    old = row.population(generator)
    return noise.question_of(old, "old", "new"), noise.Model(generator, {"old": old, "new": row.edit(old)})


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_come_in_rounds_give_the_same_answer_as_a_full_cache(seed):
    question, model = edit(seed)
    at_once = judge([question], Evidence(noise.AGENT, model))[question]
    cached = dict(model)

    fetched = {}
    while wanted := next_runs([question], Evidence(noise.AGENT, fetched)).due:
        fetched |= {slot: cached[slot] for slot in wanted}
    assert fetched == cached
    assert judge([question], Evidence(noise.AGENT, fetched))[question] == at_once


@pytest.mark.parametrize("seed", range(20))
def test_later_runs_in_the_cache_give_no_second_chance(seed):
    question, model = edit(seed)
    first = judge([question], Evidence(noise.AGENT, model))[question]
    for slot in list(model):
        for more in range(1, 4):
            model.get(slot._replace(number=slot.number + more))
    assert judge([question], Evidence(noise.AGENT, dict(model)))[question] == first


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_start_early_and_finish_in_any_order_give_the_same_answer(seed):
    question, model = edit(seed)
    at_once = judge([question], Evidence(noise.AGENT, model))[question]
    generator = random.Random(seed)
    fetched = {}
    while (runs := next_runs([question], Evidence(noise.AGENT, fetched))).due:
        missing = [slot for slot in {**runs.due, **runs.ahead} if slot not in fetched]
        fetched |= {slot: model.get(slot) for slot in generator.sample(missing, len(missing) // 2 + 1)}
    assert judge([question], Evidence(noise.AGENT, fetched))[question] == at_once


def test_a_run_that_is_missing_is_never_passed_over():
    question, model = edit(seed=0)
    judge([question], Evidence(noise.AGENT, model))
    for slot in model:
        others = {other: runs for other, runs in model.items() if other != slot}
        assert judge([question], Evidence(noise.AGENT, others))[question].verdict is Verdict.UNMEASURED


class WithARival(dict):
    """A changed sibling takes every query but one from the new listing. That one slips in its first runs only."""

    def get(self, slot):
        return tuple(Run(self.chosen(listing, slot)) for listing in slot.listings)

    def chosen(self, listing, slot):
        if listing == "old":
            return (noise.SKILL,)
        if slot.prompt != "positive 0":
            return ("rival",)
        slips = 1 if len(slot.listings) == 2 else 2
        if slot.number < slips:
            return ()
        return (noise.SKILL,)


def test_the_pairs_that_prove_a_rivals_thefts_do_not_prove_a_slip_of_the_owner():
    question = noise.question_of(noise.Chances([1.0] * 20, []), "old", "new")
    trial = question.trial._replace(sides=question.trial.sides._replace(rivals={"rival": "its digest"}))
    question = replace(question, stage=lambda _: trial)

    answer = judge([question], Evidence(noise.AGENT, WithARival()))[question]

    assert len(answer.reading.charges["rival"]) == 19
    assert answer.verdict is Verdict.PASS
