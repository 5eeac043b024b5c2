"""How often `mend` finds the phrase that matters, and how a required case fares, with the noisy models of `make noise`.

The runs are made up. The refusal, the search and each of its decisions come from skillgate's own code.
"""

import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from skillgate.improve import narrowing
from skillgate.judge.question import Purpose
from skillgate.judge.result import Key, Verdict
from skillgate.judge.standard import Standard
from tests.benchmarks import noise

PHRASES = 10
# The target: within this many runs, in this share of the trials.
MOST_RUNS = 60
LEAST_FOUND = 0.9


class Row(NamedTuple):
    profile: noise.Profile
    title: str
    # What the phrase's loss does to the skill.
    edit: object


def several_fall(count):
    def change(chances):
        for _ in range(count):
            chances = noise.one_falls(0.03)(chances)
        return chances

    return change


EDITS = {
    "One reliable query falls to 0.03": noise.one_falls(0.03),
    "... to 0.2": noise.one_falls(0.2),
    "... to 0.4": noise.one_falls(0.4),
    "Three fall to 0.03": several_fall(3),
    "One quiet negative starts firing": noise.one_falls(0.03, "negatives"),
}
ROWS = tuple(Row(profile, title, edit) for profile in noise.PROFILES for title, edit in EDITS.items())


def refusal(generator, row):
    """The chances on both sides of an edit that the gate refused, and the cases that it lost."""
    while True:
        old = row.profile.skill(generator)
        new = row.edit(old)
        question = noise.question_of(old, "old", "new")
        answers, _ = noise.measure(generator, [question], {"old": old, "new": new})
        if answers[question].verdict is Verdict.REGRESSION:
            return old, new, answers[question].lost_cases


def trial(generator, row):
    """Whether it found that phrase and no other, and the runs that it spent."""
    old, new, lost = refusal(generator, row)
    culprit = generator.randrange(PHRASES)
    # The controls before and after. The words of a phrase give the search no hint here.
    spent = 2
    rates = {case.key: (narrowing.rates_of(case), case.should_trigger) for case in lost}
    results = {}
    while True:
        try:
            return list(narrowing.needed(lost, lambda case: range(PHRASES), results.get)) == [culprit], spent
        except narrowing.Untested as untested:
            tests = untested.tests
        for test in tests:
            of_the_case, should_trigger = rates[test.case]
            question = noise.question_of(old, "text", "text", purpose=Purpose.SURVEY, only={test.case})
            question = replace(question, schedule=of_the_case.schedule)
            answers, runs = noise.measure(generator, [question], {"text": old if culprit in test.undone else new})
            tally = answers[question].cases[0].candidate
            spent += runs
            results[test] = of_the_case.is_back(tally.good(should_trigger))


def simulate(number, trials):
    """The share of trials in which it was found within the target's runs, and the runs of each."""
    generator = random.Random(noise.SEED)
    results = [trial(generator, ROWS[number]) for _ in range(trials)]
    found_in_time = sum(is_found and runs <= MOST_RUNS for is_found, runs in results)
    return found_in_time / trials, [runs for _, runs in results]


def refused_as_required(chance, trials):
    """The share of new skills that are refused for one required case with this chance of a good run."""
    generator = random.Random(noise.SEED)
    chances = noise.Chances([chance, 1.0], [])
    question = noise.question_of(chances, "old", "new", purpose=Purpose.NEW)
    question = replace(question, standard=Standard(required=frozenset([Key("positive 0")])))
    refused = 0
    for _ in range(trials):
        answers, _ = noise.measure(generator, [question], {"old": chances, "new": chances})
        if answers[question].verdict is Verdict.REGRESSION:
            refused += 1
    return refused / trials


def main():
    trials = int(sys.argv[1]) if sys.argv[1:] else noise.TRIALS
    print(f"| Model | Without the phrase | Found within {MOST_RUNS} runs | Mean runs | Over {MOST_RUNS} |")
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(simulate, range(len(ROWS)), [trials] * len(ROWS)))
    for row, (found, runs) in zip(ROWS, results, strict=True):
        over = sum(spent > MOST_RUNS for spent in runs) / trials
        print(f"| {row.profile.name} | {row.title} | {found:.1%} | {statistics.mean(runs):.0f} | {over:.1%} |")
    for chance in (0.995, 0.9, 0.8, 0.5, 0.2, 0.03):
        print(f"A required case with a chance of {chance} is refused in {refused_as_required(chance, trials):.2%}")
    if any(found < LEAST_FOUND for found, _ in results):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
