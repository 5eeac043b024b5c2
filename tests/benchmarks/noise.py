"""How often the gate refuses a change, in a seeded simulation of a noisy model. Run `make noise`."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

from skillgate.gate.result import CaseResult, Verdict
from skillgate.gate.verdict import Standard, judge
from skillgate.measure.measurement import Tally
from skillgate.measure.sampling import adaptive

TRIALS = 3000
SEED = 1
RELIABLE, QUIET = 0.98, 0.01


def chance(generator, usual, usual_share, flaky_share, contrary):
    draw = generator.random()
    if draw < usual_share:
        return usual
    return generator.uniform(0.25, 0.75) if draw < usual_share + flaky_share else contrary


def replaced(chances, old, new, count):
    places = [index for index, value in enumerate(chances) if value == old][:count]
    return [new if index in places else value for index, value in enumerate(chances)]


def unchanged(positives, negatives):
    return positives, negatives


def one_lost(positives, negatives):
    return replaced(positives, RELIABLE, 0.03, 1), negatives


def all_weaker(positives, negatives):
    return [value * 0.6 for value in positives], negatives


def three_fire(positives, negatives):
    return positives, replaced(negatives, QUIET, 0.97, 3)


class Row(NamedTuple):
    title: str
    change: Callable
    cases: int
    lowest: float = 0
    highest: float = 1
    most_runs: float = math.inf


ROWS = (
    Row("none", unchanged, 10, highest=0.02, most_runs=80),
    Row("one reliable positive falls to 0.03", one_lost, 10, lowest=0.95),
    Row("every positive falls to 0.6 of its chance", all_weaker, 10, lowest=0.75),
    Row("three quiet negatives start firing", three_fire, 10, lowest=0.95),
    Row("none, 50 + 50 cases", unchanged, 50, highest=0.04),
    Row("one reliable positive falls, 50 + 50 cases", one_lost, 50, lowest=0.95),
)


def measure(generator, hit_chance, label):
    hits = []
    while len(hits) < adaptive(hits, label):
        hits.append(generator.random() < hit_chance)
    return Tally(sum(hits), len(hits))


def simulate(row, trials):
    """The share of trials refused, and the candidate's mean runs."""
    generator = random.Random(SEED)
    refused = runs = 0
    for _ in range(trials):
        positives = [chance(generator, RELIABLE, 0.7, 0.2, 0.03) for _ in range(row.cases)]
        negatives = [chance(generator, QUIET, 0.9, 0.07, 0.97) for _ in range(row.cases)]
        sides = zip((True, False), (positives, negatives), row.change(positives, negatives), strict=True)
        cases = [
            CaseResult("", label, measure(generator, old, label), measure(generator, new, label))
            for label, before, after in sides
            for old, new in zip(before, after, strict=True)
        ]
        refused += judge(cases, Standard()).verdict is not Verdict.PASS
        runs += sum(case.candidate.runs for case in cases)
    return refused / trials, runs / trials


if __name__ == "__main__":
    for row in ROWS:
        share, mean_runs = simulate(row, TRIALS)
        print(f"| {row.title} | {share:.1%} | {mean_runs:.0f} |")
