"""How often the gate refuses a change, and at what cost, in a seeded simulation of a noisy model. Run `make noise`.

The runs are made up. Which are made, and the verdict, come from the gate's own `next_runs` and `judge`.
"""

import random
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from enum import Enum
from functools import partial
from typing import NamedTuple

from skillgate.agents.run import Agent, Run
from skillgate.judge.question import Measured, Measurement, Purpose, Question, Sides, Trial, TrialCase
from skillgate.judge.result import Verdict
from skillgate.judge.verdict import judge, next_runs
from skillgate.measure.evidence import Evidence
from skillgate.recordings import best
from skillgate.skills.skill import Entry

TRIALS = 2000
SEED = 1
LEAST_STOPPED = 0.9
AGENT = Agent("simulated", "1", "simulated")
SKILL, SIBLING = "skill", "sibling"
# A case with a higher chance of a good run is reliable.
RELIABLE = 0.99


class Chances(NamedTuple):
    """Of a good run, for each case. A probe that is not good is taken by the skill."""

    positives: list
    negatives: list
    probes: tuple = ()

    def cases(self):
        for number, chance in enumerate(self.positives):
            yield TrialCase(f"positive {number}", True, SKILL, SKILL), chance
        for number, chance in enumerate(self.negatives):
            yield TrialCase(f"negative {number}", False, SKILL, SKILL), chance
        for number, chance in enumerate(self.probes):
            yield TrialCase(f"probe {number}", True, SIBLING, SIBLING, is_probe=True), chance


def draw(generator, table, size):
    return generator.choices(list(table), list(table.values()), k=size)


def draw_flaky(generator, size):
    return [generator.uniform(0.25, 0.75) for _ in range(size)]


class Profile(NamedTuple):
    """A family of models: of 1,000 cases, how many have each chance of a good run."""

    name: str
    positives: dict
    negatives: dict

    def skill(self, generator, size=10):
        return Chances(draw(generator, self.positives, size), draw(generator, self.negatives, size))

    def large_skill(self, generator):
        return self.skill(generator, 50)

    def skill_with_probes(self, generator):
        return self.skill(generator)._replace(probes=draw(generator, self.negatives, 20))


# Fitted to published runs of hosted models. docs/figures.md has the method and the credit.
CLAUDE = Profile(
    "Claude",
    positives={0.999: 426, 0.8: 259, 0.2: 94, 0.001: 221},
    negatives={0.999: 995, 0.6: 4, 0.4: 1},
)
GPT = Profile(
    "GPT",
    positives={0.999: 648, 0.8: 207, 0.6: 53, 0.4: 19, 0.2: 17, 0.001: 56},
    negatives={0.999: 746, 0.8: 149, 0.6: 37, 0.4: 16, 0.2: 15, 0.001: 37},
)
PROFILES = (CLAUDE, GPT)


def flawless(generator):
    return Chances([1.0] * 10, [1.0] * 10)


def flaky(generator):
    return Chances(draw_flaky(generator, 10), draw_flaky(generator, 10))


def flaky_with_probes(generator):
    return flaky(generator)._replace(probes=draw_flaky(generator, 20))


def unchanged(chances):
    return chances


def one_falls(to, kind="positives"):
    def change(chances):
        rates = list(getattr(chances, kind))
        reliable = [index for index, rate in enumerate(rates) if rate > RELIABLE]
        if reliable:
            rates[reliable[0]] = to
        return chances._replace(**{kind: rates})

    return change


def all_times(factor):
    return lambda chances: chances._replace(positives=[rate * factor for rate in chances.positives])


class Recorded(Enum):
    HERE = "Recorded in this listing"
    ELSEWHERE = "In another"
    NOT = "Not recorded"


class Row(NamedTuple):
    model: str
    title: str
    population: Callable
    edit: Callable = unchanged
    # What happened to the model since the recording.
    drift: Callable = unchanged
    least_refused: float = 0
    most_refused: float = 1
    # For each kind of recording.
    most_runs: tuple = ()

    def is_met_by(self, recorded, refused, runs):
        most_runs = dict(zip(Recorded, self.most_runs, strict=False)).get(recorded, runs)
        return self.least_refused <= refused <= self.most_refused and runs <= most_runs


def rows_of(profile):
    row = partial(Row, profile.name, population=profile.skill)
    return (
        row("Harmless", most_refused=0.005, most_runs=(40, 52, 52)),
        row("One reliable query falls to 0.03", edit=one_falls(0.03), least_refused=0.99),
        row("... to 0.2", edit=one_falls(0.2), least_refused=0.92),
        row("... to 0.4", edit=one_falls(0.4), least_refused=0.75),
        row("One quiet negative starts firing", edit=one_falls(0.03, "negatives"), least_refused=0.95),
        row("Every positive falls to 0.6 of its chance", edit=all_times(0.6), least_refused=0.98),
        row("... to 0.8", edit=all_times(0.8), least_refused=0.55),
        row("Harmless, but the model fell to 0.6 since", drift=all_times(0.6), most_refused=0.01),
        row("Harmless, 50 + 50 cases", population=profile.large_skill, most_refused=0.01),
        row(
            "It takes one of 20 probes",
            population=profile.skill_with_probes,
            edit=one_falls(0.03, "probes"),
            least_refused=0.95,
        ),
    )


ROWS = (
    *rows_of(CLAUDE),
    *rows_of(GPT),
    Row("Any", "Harmless, a flawless skill", flawless, most_refused=0),
    Row("Any", "Harmless, every case flaky", flaky, most_refused=0.01),
    Row("Any", "Harmless, and 20 flaky probes too", flaky_with_probes, most_refused=0.01),
)


def question_of(chances, old, new, earlier=None, purpose=Purpose.EDIT, follows=None, only=None):
    cases = tuple(case for case, _ in chances.cases() if only is None or case.key in only)
    trial = Trial(Sides("", (), old, new), cases, {old: (), new: ()}, earlier)
    return Question(entry=Entry(SKILL, new), group="", purpose=purpose, follows=follows, stage=lambda _: trial)


class Model(dict):
    """Runs by their slot, each drawn when it is first asked for.

    The gate's loop then needs one turn, not one for each round of runs. That is far quicker, and reads the same runs.
    """

    def __init__(self, generator, listings):
        self.generator = generator
        self.cases = {}
        for listing, chances in listings.items():
            for case, chance in chances.cases():
                self.cases[listing, case.prompt] = (case, chance)

    def get(self, slot):
        if slot not in self:
            self[slot] = tuple([self.run(listing, slot.prompt) for listing in slot.listings])
        return self[slot]

    def run(self, listing, prompt):
        case, chance = self.cases[listing, prompt]
        is_good = self.generator.random() < chance
        if is_good == case.should_trigger:
            return Run((case.name,))
        if case.is_probe:
            return Run((SKILL,))
        return Run(())

    @property
    def spent(self):
        return sum(map(len, self.values()))


def measure(generator, questions, listings):
    """Each question's answer, and the runs spent. `listings` holds each one's chances by its name."""
    model = Model(generator, listings)
    evidence = Evidence(AGENT, model)
    assert not next_runs(questions, evidence).due
    return judge(questions, evidence), model.spent


def as_recorded(answer, listing):
    cases = {case.key: Measured(case.should_trigger, case.candidate) for case in answer.cases}
    return Measurement(Entry(SKILL, listing), AGENT, (), listing, cases)


def trial(generator, row, recorded):
    then = row.population(generator)
    # A skill with no reliable query has none to lose, and to pass it would be no miss.
    while row.edit is not unchanged and row.edit(then) == then:
        then = row.population(generator)
    earlier = None
    if recorded is not Recorded.NOT:
        # The old text was recorded by a harmless edit, which leaves fewer runs than a survey.
        first = question_of(then._replace(probes=()), "older", "old")
        answers, _ = measure(generator, [first], {"older": then, "old": then})
        earlier = as_recorded(answers[first], "old" if recorded is Recorded.HERE else "another")
    old = row.drift(then)
    question = question_of(old, "old", "new", earlier)
    answers, runs = measure(generator, [question], {"old": old, "new": row.edit(old)})
    return answers[question].verdict is not Verdict.PASS, runs


def simulate(row, recorded, trials):
    """The share of trials refused, and the mean runs."""
    generator = random.Random(SEED)
    results = [trial(generator, row, recorded) for _ in range(trials)]
    return sum(refused for refused, _ in results) / trials, sum(runs for _, runs in results) / trials


def recall_when_stopped(generator, first):
    """Ten recorded edits each cost 5 points. The recall of the last one that got through."""
    recall = statistics.mean(first.positives)
    listings = {"0": first}
    survey = question_of(first, "0", "0", purpose=Purpose.SURVEY)
    answers, _ = measure(generator, [survey], listings)
    last = as_recorded(answers[survey], "0")
    mark = last
    for number in range(1, 11):
        name = str(number)
        listings[name] = all_times(max(1 - 0.05 * number / recall, 0))(first)
        questions = [question_of(first, last.listing, name, last)]
        if mark.entry != last.entry:
            good = best.good_cases(mark)
            questions.append(
                question_of(first, mark.listing, name, mark, Purpose.BEST, follows=questions[0], only=good)
            )
        answers, _ = measure(generator, questions, listings)
        if any(answer.verdict is not Verdict.PASS for answer in answers.values()):
            return recall - 0.05 * (number - 1)
        last = as_recorded(answers[questions[0]], name)
        mark = best.after_passing(mark, last, answers[questions[-1]].cases)
    return recall - 0.5


def reliable(generator):
    return Chances([0.995] * 10, [0.995] * 10)


def small_losses(population, trials):
    """The share of trials that were stopped before recall was under 60%, and the mean of the points lost."""
    generator = random.Random(SEED)
    stopped = lost = 0
    for _ in range(trials):
        chances = population(generator)
        recall = recall_when_stopped(generator, chances)
        stopped += round(recall, 2) >= 0.6
        lost += statistics.mean(chances.positives) - recall
    return stopped / trials, 100 * lost / trials


def line(number, trials):
    """A row of the table, and whether it meets its target."""
    row = ROWS[number]
    results = {recorded: simulate(row, recorded, trials) for recorded in Recorded}
    cells = [f"{refused:.1%}, {runs:.0f}" for refused, runs in results.values()]
    is_met = all(row.is_met_by(recorded, *results[recorded]) for recorded in Recorded)
    return f"| {row.model} | {row.title} | {' | '.join(cells)} |", is_met


def main():
    trials = int(sys.argv[1]) if sys.argv[1:] else TRIALS
    print(f"| Model | Change | {' | '.join(recorded.value for recorded in Recorded)} |")
    missed = 0
    with ProcessPoolExecutor() as pool:
        for text, is_met in pool.map(line, range(len(ROWS)), [trials] * len(ROWS)):
            if not is_met:
                text += " misses its target"
                missed += 1
            print(text, flush=True)
        populations = [reliable, *(profile.skill for profile in PROFILES)]
        (stopped, lost), *of_profiles = pool.map(small_losses, populations, [trials] * len(populations))
    print(f"Ten edits of 5 points, from 100%: {stopped:.1%} stopped at 60% or more, {lost:.0f} points lost on average")
    for profile, (_, points) in zip(PROFILES, of_profiles, strict=True):
        print(f"The same for {profile.name}: {points:.0f} points lost on average")
    if missed or stopped < LEAST_STOPPED:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
