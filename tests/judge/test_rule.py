"""The sampling rule, on the simulated model of `make noise`."""

import random
from dataclasses import replace

import pytest

from skillgate.agents.run import Run
from skillgate.judge import pairs
from skillgate.judge.result import Verdict
from skillgate.judge.rule import judge, next_runs
from skillgate.judge.task import Purpose
from skillgate.measure.evidence import Evidence
from tests.benchmarks import noise

TRIALS = 600


def title(row):
    return row.title


@pytest.mark.parametrize("row", noise.ROWS, ids=title)
def test_each_row_meets_its_target(row):
    # The rows of many flaky cases are slow, and far from their target.
    trials = TRIALS // 3 if row.most_refused == 0.01 else TRIALS
    assert row.is_met_by(noise.Recorded.HERE, *noise.simulate(row, noise.Recorded.HERE, trials))


@pytest.mark.parametrize("recorded", [noise.Recorded.ELSEWHERE, noise.Recorded.NOT])
def test_a_harmless_edit_costs_no_more_than_its_target_without_that_recording(recorded):
    harmless = noise.ROWS[0]
    assert harmless.is_met_by(recorded, *noise.simulate(harmless, recorded, TRIALS))


def test_small_losses_are_stopped_nine_times_in_ten():
    stopped, _ = noise.small_losses(noise.reliable, trials=100)
    assert stopped >= noise.LEAST_STOPPED


@pytest.mark.parametrize("purposes", [(Purpose.EDIT, Purpose.BEST), (Purpose.NEW, Purpose.MOVED, Purpose.BEST)])
def test_the_tasks_of_one_change_share_a_risk_of_one_percent(purposes):
    assert sum(pairs.RISKS[purpose] for purpose in purposes) == pytest.approx(0.01)


def edit(seed):
    generator = random.Random(seed)
    row = generator.choice(noise.ROWS)
    old = row.population(generator)
    return noise.task_of(old, "old", "new"), noise.Model(generator, {"old": old, "new": row.edit(old)})


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_come_in_rounds_give_the_same_judgement_as_a_full_cache(seed):
    task, model = edit(seed)
    at_once = judge([task], Evidence(noise.AGENT, model))[task]
    cached = dict(model)

    fetched = {}
    while wanted := next_runs([task], Evidence(noise.AGENT, fetched)):
        fetched |= {slot: cached[slot] for slot in wanted}
    assert fetched == cached
    assert judge([task], Evidence(noise.AGENT, fetched))[task] == at_once


@pytest.mark.parametrize("seed", range(20))
def test_later_runs_in_the_cache_give_no_second_chance(seed):
    task, model = edit(seed)
    first = judge([task], Evidence(noise.AGENT, model))[task]
    for slot in list(model):
        for more in range(1, 4):
            model.get(slot._replace(number=slot.number + more))
    assert judge([task], Evidence(noise.AGENT, dict(model)))[task] == first


def test_a_run_that_is_missing_is_never_passed_over():
    task, model = edit(seed=0)
    judge([task], Evidence(noise.AGENT, model))
    for slot in model:
        others = {other: runs for other, runs in model.items() if other != slot}
        assert judge([task], Evidence(noise.AGENT, others))[task].verdict is Verdict.UNMEASURED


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
    task = noise.task_of(noise.Chances([1.0] * 20, []), "old", "new")
    sides = task.comparison.sides._replace(rivals={"rival": "its digest"})
    task = replace(task, comparison=task.comparison._replace(sides=sides))

    judgement = judge([task], Evidence(noise.AGENT, WithARival()))[task]

    assert len(judgement.reading.charges["rival"]) == 19
    assert judgement.verdict is Verdict.PASS
