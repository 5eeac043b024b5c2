"""What the gate asks of the judge: which runs are wanted next, and the answer to each question."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from skillgate.judge import tallies
from skillgate.judge.question import NO_MATCH, Gap, Match, Origin, Purpose, Question, Reading
from skillgate.judge.reading import read
from skillgate.judge.result import (
    PASSING,
    CaseResult,
    Figures,
    Status,
    Verdict,
    baseline_figures,
    candidate_figures,
    is_zero,
    telling,
)
from skillgate.judge.standard import MIN_RECALL, Acceptance, Standard
from skillgate.measure.evidence import Evidence, Obstacle, Slot, Stop


class Ground(Enum):
    """What a verdict rests on."""

    FIGURES = auto()
    # No positive fires: with nothing to compare with, on both sides, or on the new side only.
    ZERO = auto()
    ZERO_ON_BOTH_SIDES = auto()
    FELL_TO_ZERO = auto()
    DISABLED = auto()
    OUT_OF_PATHS = auto()
    UNLOADED = auto()
    OBSTACLE = auto()
    NO_CASES = auto()
    TAKES_NOTHING = auto()
    UNREADABLE_CASES = auto()
    UNREADABLE_PROBES = auto()
    MISSING_SIBLINGS = auto()
    # A draft is owed, and the model wrote none that is of use.
    UNDRAFTED = auto()
    NO_FILES = auto()
    NO_HISTORY = auto()
    TORN_CASES = auto()
    DELETED_CASES = auto()
    NO_DESCRIPTION = auto()
    DROPPED = auto()
    NOT_RECORDED = auto()
    LINT_ERROR = auto()
    NOT_INVOCABLE = auto()
    NOTHING_CHANGED = auto()
    # The agent sees a change, and no question was raised for it.
    UNASKED = auto()


class Answer(NamedTuple):
    verdict: Verdict
    ground: Ground
    cases: Sequence[CaseResult] = ()
    # The floor, if recall is under it.
    under: float | None = None
    # The required cases that are not good.
    unmet: tuple[CaseResult, ...] = ()
    # The acceptances that let it through.
    accepted: tuple[Acceptance, ...] = ()
    obstacle: Obstacle | None = None
    origin: Origin = Origin.FILES
    # For a model's verdict: what was asked, the runs that it rests on, and why no recording had those.
    question: Question | None = None
    reading: Reading | None = None
    gap: Gap | None = None
    # The eval files or the submodules that cannot be read.
    unreadable: Sequence[str] = ()

    @property
    def baseline(self) -> Figures | None:
        return baseline_figures(self.cases)

    @property
    def candidate(self) -> Figures | None:
        return candidate_figures(self.cases)

    @property
    def is_zero(self) -> bool:
        return self.ground in (Ground.ZERO, Ground.ZERO_ON_BOTH_SIDES, Ground.FELL_TO_ZERO)

    @property
    def is_acceptable(self) -> bool:
        return self.verdict in (Verdict.REGRESSION, Verdict.DRIFT) and not self.is_zero and not self.unmet

    @property
    def is_new(self) -> bool:
        """Whether it rests on runs that the recording does not hold as they stand."""
        return self.origin is Origin.MEASURED and self.reading is not None

    @property
    def has_loss(self) -> bool:
        """A recall under the floor is no loss, nor is a required case: every check finds those anew."""
        return self.ground is Ground.FELL_TO_ZERO or any(case.status is Status.LOST for case in self.cases)

    @property
    def lost_cases(self) -> list[CaseResult]:
        """Those that a refusal rests on and that the old entry did better on, the worst first."""
        fallen = sorted((case for case in self.cases if case.drop > 0), key=lambda case: -case.drop)
        proved = []
        for case in fallen:
            was_good = case.baseline and case.baseline.good(case.should_trigger).rate > 0.5
            if case.status is Status.LOST or (case.status is Status.REQUIRED and was_good):
                proved.append(case)
        if proved or self.under is None:
            return proved
        # It is refused by min-recall alone, and every positive that fell has a part in that.
        return [case for case in fallen if case.should_trigger and case.is_own]


NO_EVALS = Answer(Verdict.NO_EVALS, Ground.NO_CASES)


def worst(answers: Iterable[Answer]) -> Answer | None:
    """Of equals, the first."""
    return max(answers, key=lambda answer: answer.verdict.weight, default=None)


Matches = Mapping[Question, Match]
NO_MATCHES: Matches = {}


def still_open(questions: Sequence[Question], matches: Matches) -> list[Question]:
    """Those that are put to an agent, if there is one."""
    return [question for question in questions if not matches.get(question, NO_MATCH).is_final]


class NextRuns(NamedTuple):
    """Each slot once, with the first skill that wants it."""

    # Empty once every question is answered, or given up.
    due: dict[Slot, str]
    # Those that are likely to be due later, and may be started early.
    ahead: dict[Slot, str]
    # The questions that may still want any.
    unanswered: list[Question]


def next_runs(questions: Sequence[Question], evidence: Evidence, matches: Matches = NO_MATCHES) -> NextRuns:
    """The runs that the open questions cannot go on without, and those that they are likely to want next."""
    found = NextRuns({}, {}, [])
    if evidence.stop:
        return found
    for question in still_open(questions, matches):
        if not _is_due(question, evidence, matches):
            found.unanswered.append(question)
            continue
        reading = read(question, question.trial, evidence, matches.get(question, NO_MATCH).begun)
        if not reading.wanted or (evidence.given_up and not evidence.given_up.keys().isdisjoint(reading.wanted)):
            continue
        found.unanswered.append(question)
        for slot in reading.wanted:
            found.due.setdefault(slot, question.name)
        for slot in reading.ahead:
            found.ahead.setdefault(slot, question.name)
    return found


def judge(questions: Sequence[Question], evidence: Evidence, matches: Matches = NO_MATCHES) -> dict[Question, Answer]:
    """An answer to each question, if only `unmeasured`, unless the one that it follows did not pass.

    They are judged together, as one question's runs can show that another's skill took its query.
    """
    found = {
        question: _reading(question, evidence, matches)
        for question in questions
        if _is_due(question, evidence, matches)
    }
    charges: dict[tuple[str, str, str], list[CaseResult]] = {}
    for question, (reading, _) in found.items():
        if not question.follows:
            for name, cases in reading.charges.items():
                charges.setdefault((question.base, question.group, name), []).extend(cases)

    answers = {}
    for question, (reading, origin) in found.items():
        match = matches.get(question, NO_MATCH)
        charged = [] if question.follows else charges.get((question.base, question.group, question.name), [])
        asked = question if origin is Origin.MEASURED else match.asked or question
        answers[question] = answer(asked, reading, evidence, charged)._replace(origin=origin, gap=match.gap)
    return answers


def _reading(question: Question, evidence: Evidence, matches: Matches) -> tuple[Reading, Origin]:
    """The recording's if that is final, else the runs', else the recording's as a stand-in."""
    match = matches.get(question, NO_MATCH)
    if match.reading and match.is_final:
        return match.reading, match.origin
    reading = read(question, question.trial, evidence, match.begun)
    if match.reading and reading.wanted:
        return match.reading, match.origin
    return reading, Origin.MEASURED


def _is_due(question: Question, evidence: Evidence, matches: Matches) -> bool:
    """Whether it is asked. One that follows another waits until that has passed."""
    first = question.follows
    if not first:
        return True
    match = matches.get(first, NO_MATCH)
    reading, origin = _reading(first, evidence, matches)
    may_get_runs = not evidence.stop and not evidence.given_up
    if origin is not Origin.MEASURED and not match.is_final and may_get_runs:
        # Its replay only stands in, and must not start the next question.
        return False
    if reading.wanted and (own := matches.get(question, NO_MATCH).reading):
        # Whatever the first would come to, a recorded refusal of this one stands.
        return not may_get_runs and answer(question, own, evidence).has_loss
    asked = first if origin is Origin.MEASURED else match.asked or first
    of_first = answer(asked, reading, evidence).verdict
    if of_first is Verdict.ZERO_BASELINE:
        # Only the old listing can show whether a moved skill is zero for its move, or for its draft.
        return question.is_drafted and question.purpose is Purpose.MOVED
    return of_first in PASSING


def answer(question: Question, reading: Reading, evidence: Evidence, charged: Sequence[CaseResult] = ()) -> Answer:
    """What one reading comes to. `charged` are the queries that the skill took, as its siblings' runs have shown."""
    standard = question.standard
    if reading.comparison:
        charged = [*charged, *reading.comparison.charges]
    cases = _with_charges(reading.cases, charged, standard)

    if reading.wanted:
        # A theft that a sibling's runs have proved refuses the skill, though its own runs are missing.
        known = by_losses(cases, standard._replace(min_recall=0, required=frozenset()))
        if known.has_loss:
            return known._replace(question=question)
        given_up = (evidence.given_up[slot] for slot in reading.wanted if slot in evidence.given_up)
        obstacle = next(given_up, None) or evidence.stop or Obstacle(Stop.REPLAY)
        return Answer(Verdict.UNMEASURED, Ground.OBSTACLE, question=question, obstacle=obstacle)

    own_losses = {case.key for case in reading.cases if case.status is Status.LOST}
    if question.purpose.is_follow_up or question.purpose is Purpose.REQUIRED:
        found = by_losses(cases, standard)
    else:
        found = decide(cases, standard, baseline_is_zero=reading.baseline_is_zero)
        if reading.is_of_drift and (own_losses or found.ground is Ground.FELL_TO_ZERO):
            found = found._replace(verdict=Verdict.DRIFT)
        elif found.verdict is Verdict.PASS and all(case.owner for case in cases):
            found = Answer(Verdict.NO_EVALS, Ground.NO_CASES, cases)

    if reading.comparison and charged:
        # The thefts that only a sibling's runs proved go into the comparison, so that it replays alone.
        first_by_key = {case.key: case for case in reversed(charged)}
        charges = tuple(first_by_key[key] for key in sorted(first_by_key.keys() - own_losses))
        reading = reading._replace(comparison=reading.comparison._replace(charges=charges))
    return found._replace(question=question, reading=reading)


def _with_charges(
    cases: Sequence[CaseResult], charged: Sequence[CaseResult], standard: Standard
) -> Sequence[CaseResult]:
    """The cases, with each charge in the place of a probe that shows less."""
    if not charged:
        return cases
    by_key = {case.key: case for case in cases}
    for charge in charged:
        known = by_key.get(charge.key)
        if not known or known.status not in (Status.LOST, Status.ACCEPTED):
            is_accepted = standard.covering(charge.key, True)
            by_key[charge.key] = tallies.as_accepted(charge, standard) if is_accepted else charge
    return list(by_key.values())


def decide(cases: Sequence[CaseResult], standard: Standard, *, baseline_is_zero: bool = False) -> Answer:
    """The verdict on marked cases: a zero, or else by its losses. With no baseline, the candidate is a new skill."""
    own = [case for case in cases if case.is_answered_for]
    positives = telling(case for case in own if case.should_trigger)
    if not is_zero([case.candidate for case in positives if case.candidate]):
        return by_losses(cases, standard)
    if baseline_is_zero:
        return Answer(Verdict.ZERO_BASELINE, Ground.ZERO_ON_BOTH_SIDES, cases)
    if not any(case.baseline for case in own):
        return Answer(Verdict.ZERO_BASELINE, Ground.ZERO, cases)
    cases = [case._replace(status=Status.LOST) if case.is_answered_for and case.drop > 0 else case for case in cases]
    return Answer(Verdict.REGRESSION, Ground.FELL_TO_ZERO, cases)


def by_losses(cases: Sequence[CaseResult], standard: Standard) -> Answer:
    """The verdict on drops, min-recall and required cases alone, whether or not the candidate is zero."""
    own = [case for case in cases if case.is_answered_for]
    is_under = standard.min_recall and standard.is_missed_by(candidate_figures(own))
    under = standard.min_recall if is_under else None
    waiver = standard.latest_for(MIN_RECALL) if is_under else None
    unmet = tuple(filter(standard.is_unmet, own))
    if unmet:
        # A loss stays one: the recording has to keep the entry that it fell from.
        marked = [case for case in unmet if case.status is not Status.LOST]
        cases = [case._replace(status=Status.REQUIRED, accepted="") if case in marked else case for case in cases]
    if unmet or (is_under and not waiver) or any(case.status is Status.LOST for case in cases):
        return Answer(Verdict.REGRESSION, Ground.FIGURES, cases, under=under, unmet=unmet)

    of_cases = [standard.covering(case.key, case.should_trigger) for case in cases if case.status is Status.ACCEPTED]
    used = tuple(given for given in standard.accepted if given in (*of_cases, waiver))
    if not used and (of_cases or standard.is_accepted):
        # It was given for many small falls, or against the best entry, and none of them shows here.
        used = standard.accepted[-1:]
    return Answer(Verdict.ACCEPTED if used else Verdict.PASS, Ground.FIGURES, cases, under=under, accepted=used)
