"""What the gate asks of the judge: which runs are wanted next, and what the answers are."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillgate.judge import tallies, verdict
from skillgate.judge.question import NO_MATCH, Match, Origin, Purpose, Question, Reading
from skillgate.judge.reading import read
from skillgate.judge.result import CaseResult, Status, Verdict
from skillgate.judge.verdict import NO_EVALS, Answer, Ground
from skillgate.measure.evidence import Evidence, Obstacle, Slot, Stop

Matches = Mapping[Question, Match]
NO_MATCHES: Matches = {}

_PASSING = (Verdict.PASS, Verdict.ACCEPTED, Verdict.NO_EVALS)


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
    """They are judged together, as one question's runs can show that another's skill took its query.

    Each gets an answer, if only `unmeasured`, unless the one that it follows did not pass.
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
    match = matches.get(question, NO_MATCH)
    if match.reading and match.is_final:
        return match.reading, match.origin
    reading = read(question, question.trial, evidence, match.begun)
    if match.reading and reading.wanted:
        return match.reading, match.origin
    return reading, Origin.MEASURED


def _is_due(question: Question, evidence: Evidence, matches: Matches) -> bool:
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
    return of_first in _PASSING


def answer(question: Question, reading: Reading, evidence: Evidence, charged: Sequence[CaseResult] = ()) -> Answer:
    """`charged` are the queries that the skill took, as its siblings' runs have shown."""
    if reading.comparison:
        charged = [*charged, *reading.comparison.charges]
    cases = _with_charges(question, reading.cases, charged)
    if not reading.wanted:
        found = _by_purpose(question, reading, cases)
        return found._replace(question=question, reading=_keeping_charges(reading, charged))
    # A theft that a sibling's runs have proved refuses the skill, though its own runs are missing.
    known = verdict.by_losses(cases, question.standard._replace(min_recall=0, required=frozenset()))
    if known.has_loss:
        return known._replace(question=question)
    given_up = (evidence.given_up[slot] for slot in reading.wanted if slot in evidence.given_up)
    obstacle = next(given_up, None) or evidence.stop or Obstacle(Stop.REPLAY)
    return Answer(Verdict.UNMEASURED, Ground.OBSTACLE, question=question, obstacle=obstacle)


def _with_charges(
    question: Question, cases: Sequence[CaseResult], charged: Sequence[CaseResult]
) -> Sequence[CaseResult]:
    if not charged:
        return cases
    by_key = {case.key: case for case in cases}
    for charge in charged:
        known = by_key.get(charge.key)
        if known and known.status in (Status.LOST, Status.ACCEPTED):
            continue
        if question.standard.covering(charge.key, True):
            by_key[charge.key] = tallies.as_accepted(charge, question.standard)
        else:
            by_key[charge.key] = charge
    return list(by_key.values())


def _keeping_charges(reading: Reading, charged: Sequence[CaseResult]) -> Reading:
    """The thefts that only a sibling's runs proved go into the comparison, so that it replays alone."""
    if not reading.comparison or not charged:
        return reading
    own_losses = {case.key for case in reading.cases if case.status is Status.LOST}
    first_by_key = {case.key: case for case in reversed(charged)}
    charges = tuple(first_by_key[key] for key in sorted(first_by_key.keys() - own_losses))
    return reading._replace(comparison=reading.comparison._replace(charges=charges))


def _by_purpose(question: Question, reading: Reading, cases: Sequence[CaseResult]) -> Answer:
    if question.purpose.is_follow_up or question.purpose is Purpose.REQUIRED:
        return verdict.by_losses(cases, question.standard)
    found = verdict.decide(cases, question.standard, baseline_is_zero=reading.baseline_is_zero)
    own_loss = found.ground is Ground.FELL_TO_ZERO or any(case.status is Status.LOST for case in reading.cases)
    if reading.is_of_drift and own_loss:
        return found._replace(verdict=Verdict.DRIFT)
    if found.verdict is Verdict.PASS and all(case.owner for case in cases):
        return NO_EVALS._replace(cases=cases)
    return found
