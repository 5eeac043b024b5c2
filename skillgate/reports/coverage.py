"""Wording coverage: a hint for when nothing could be measured. It is no recall, and decides nothing."""

import math
import re
from collections.abc import Sequence

from skillgate.evals.prompts import query_of
from skillgate.gate.outcome import Outcome
from skillgate.judge.question import Lack
from skillgate.judge.result import Verdict
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


def drop(outcome: Outcome) -> float | None:
    """The share of the positives' wording that the entry no longer covers. Only for an edit that was not measured."""
    if outcome.overall.verdict is not Verdict.UNMEASURED or outcome.is_limited:
        return None
    if outcome.overall.gap and outcome.overall.gap.lack is Lack.APART:
        # The edit itself has been measured.
        return None
    question = next(iter(outcome.matches), None)
    if not question or not question.before:
        return None
    wanted = list(filter(None, (stems(query_of(case.prompt)) for case in question.cases if case.should_trigger)))
    old_score = _score(_covered(question.before), wanted)
    if not old_score:
        return None
    return 1 - _score(_covered(question.entry), wanted) / old_score


def _covered(entry: Entry) -> frozenset[str]:
    """The stems of its text, without its own name and without what it says that it is not for."""
    sentences = re.split(r"(?<=[.!?])\s+", f"{entry.description}. {entry.when_to_use}")
    text = " ".join(re.split(r"do not use|not for", sentence, flags=re.IGNORECASE)[0] for sentence in sentences)
    if entry.name not in text:
        return stems(text)
    return stems(re.sub(rf"\b{re.escape(entry.name)}\b", " ", text))


def _score(covered: frozenset[str], wanted: Sequence[frozenset[str]]) -> float:
    return sum(math.sqrt(len(found & covered) / len(found)) for found in wanted)
