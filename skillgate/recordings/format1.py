"""Format 1, which is only read. Its surveys are written again inside a file of format 2.

It and its rule are imported only where they are needed, as a replay of format 2 would wait for them.
"""

from typing import Any

from skillgate.judge import verdict
from skillgate.judge.standard import Acceptance, Standard
from skillgate.measure.digests import digest, format1_fields
from skillgate.recordings import fields
from skillgate.recordings.fields import Data, each, optional, present, text, texts, typed
from skillgate.recordings.surveys import Found, Survey, Surveys, Zero, suspects
from skillgate.recordings.track import Track


def read_track(data: Any) -> Track:
    accepted = each(data.get("accepted", []), fields.read_acceptance)
    track = Track(accepted=accepted, paths=texts(data.get("paths", [])))
    if "current" not in data:
        return track
    surveys = read_surveys(data)
    track = track._replace(current=surveys.current.measurement(), surveys=surveys)
    if surveys.baseline and _is_refused(surveys.current, surveys.baseline, accepted):
        return track._replace(cleared=surveys.baseline.measurement().without_probes())
    return track


def _is_refused(current: Survey, baseline: Survey, accepted: tuple[Acceptance, ...]) -> bool:
    """Format 1 does not say which entry was last cleared, so its two surveys are compared again."""
    name = digest(format1_fields(baseline.entry))
    standard = Standard(accepted=tuple(given for given in accepted if name in given.against))
    found = Found(current, baseline, suspects(current, lambda probe: True))
    return verdict.decide(found.reading(current.own, standard).cases, standard).has_loss


def read_surveys(data: Any) -> Surveys:
    return Surveys(
        _read_survey(data["current"]),
        optional(data, "baseline", _read_survey),
        each(data.get("others", []), _read_survey),
        each(data.get("zeros", []), lambda zero: Zero(text(zero["entry"]), texts(zero["positives"]))),
    )


def write_surveys(surveys: Surveys) -> Data:
    return present(
        current=_write_survey(surveys.current),
        baseline=surveys.baseline and _write_survey(surveys.baseline),
        others=[_write_survey(other) for other in surveys.others],
        zeros=[zero._asdict() for zero in surveys.zeros],
    )


def _read_survey(data: Any) -> Survey:
    context = data["context"]
    cases = {fields.read_key(case): case for case in typed(data["cases"], list)}
    survey = Survey(
        fields.read_entry(data["entry"]),
        fields.read_agent(context),
        texts(context["siblings"]),
        text(context["siblings_digest"]),
        labels={key: typed(case["should_trigger"], bool) for key, case in cases.items()},
        runs={key: each(case["chosen"], texts) for key, case in cases.items()},
    )
    for key, case in cases.items():
        hits, tally = survey.hits(key), fields.read_tally(case)
        if tally != (sum(hits), len(hits)):
            raise ValueError(f"{tally} hits are impossible for the runs listed under {key.prompt!r}")
    return survey


def _write_survey(survey: Survey) -> Data:
    cases = []
    for key, label in survey.labels.items():
        hits = survey.hits(key)
        counts = {"should_trigger": label, "hits": sum(hits), "runs": len(hits)}
        cases.append({**fields.write_key(key), **counts, "chosen": survey.runs[key]})
    siblings = {"siblings": survey.siblings, "siblings_digest": survey.siblings_digest}
    context = fields.write_agent(survey.agent) | siblings
    return {"entry": fields.write_entry(survey.entry), "context": context, "cases": cases}
