"""Format 2. docs/recordings.md describes it."""

from typing import Any

from skillgate.agents.run import Chosen, Usage
from skillgate.judge.pairs import RULE
from skillgate.judge.result import CaseResult, Edit, Key, Status
from skillgate.judge.task import Case, Comparison, Measured, Measurement, Purpose, Runs, Sides
from skillgate.recordings import fields
from skillgate.recordings.fields import Data, each, optional, present, text, texts, typed
from skillgate.recordings.track import Track


def read_track(data: Any) -> Track:
    current = optional(data, "current", _read_measurement)
    name = current.entry.name if current and current.entry else ""
    track = Track(
        current=current,
        cleared=optional(data, "cleared", _read_measurement),
        best=optional(data, "best", _read_measurement),
        comparisons=each(data.get("comparisons", []), lambda found: _read_comparison(found, name)),
        accepted=each(data.get("accepted", []), fields.read_acceptance),
        paths=texts(data.get("paths", [])),
    )
    if "surveys" not in data:
        return track
    from skillgate.recordings import format1

    return track._replace(surveys=format1.read_surveys(data["surveys"]))


def write_track(track: Track) -> Data:
    from skillgate.recordings import format1

    return present(
        accepted=[fields.write_acceptance(given) for given in track.accepted],
        paths=track.paths,
        current=track.current and _write_measurement(track.current),
        cleared=track.cleared and _write_measurement(track.cleared),
        best=track.best and _write_measurement(track.best),
        comparisons=[_write_comparison(comparison) for comparison in track.comparisons],
        surveys=track.surveys and format1.write_surveys(track.surveys),
    )


def _read_usage(data: Any) -> Usage:
    return Usage(typed(data["input_tokens"], int), typed(data["output_tokens"], int))


def _read_counts(data: Any) -> dict[str, int]:
    if any(typed(count, int) < 1 for count in data.values()):
        raise ValueError("a count of runs is under one")
    return dict(data)


def _read_measurement(data: Any) -> Measurement:
    cases = {}
    for case in typed(data["cases"], list):
        label = typed(case["should_trigger"], bool)
        tally, went_to = fields.read_tally(case), _read_counts(case.get("went_to", {}))
        if sum(went_to.values()) > tally.runs - tally.hits:
            raise ValueError(f"{tally} hits are impossible if {sum(went_to.values())} runs went to others")
        cases[fields.read_key(case)] = Measured(label, tally, texts(case.get("taken_by", [])), went_to)
    return Measurement(
        entry=fields.read_entry(data["entry"]),
        agent=fields.read_agent(data["agent"]),
        siblings=texts(data["siblings"]),
        listing=text(data["listing"]),
        cases=cases,
        usage=_read_usage(data["usage"]),
    )


def _write_measurement(measurement: Measurement) -> Data:
    cases = []
    for key, (label, tally, taken_by, went_to) in measurement.cases.items():
        counts = {"should_trigger": label, **tally._asdict()}
        cases.append({**fields.write_key(key), **counts, **present(taken_by=taken_by, went_to=went_to)})
    return {
        "entry": fields.write_entry(measurement.entry),
        "agent": fields.write_agent(measurement.agent),
        "siblings": measurement.siblings,
        "listing": measurement.listing,
        "usage": measurement.usage._asdict(),
        "cases": cases,
    }


def _read_comparison(data: Any, name: str) -> Comparison:
    if data["rule"] != RULE:
        raise ValueError(f"there is no sampling rule {str(data['rule'])[:30]!r}")
    purpose = Purpose(data["purpose"])
    if not purpose.has_two_sides:
        raise ValueError(f"a {purpose} is no comparison")
    listed = typed(data["cases"], list)
    cases = tuple(_read_case(case, name) for case in listed)
    return Comparison(
        purpose=purpose,
        before=text(data["before"]),
        decided=typed(data.get("decided", False), bool),
        sides=_read_sides(data["listings"]),
        agent=fields.read_agent(data["agent"]),
        usage=_read_usage(data["usage"]),
        cases=cases,
        runs={case.key: _read_runs(found) for case, found in zip(cases, listed, strict=True)},
        charges=each(data.get("took", []), _read_charge),
    )


def _write_comparison(comparison: Comparison) -> Data:
    assert comparison.agent
    return {
        "purpose": comparison.purpose,
        "rule": RULE,
        "before": comparison.before,
        **present(decided=comparison.decided),
        "listings": _write_sides(comparison.sides),
        "agent": fields.write_agent(comparison.agent),
        "usage": comparison.usage._asdict(),
        "cases": [_write_case(case) | _write_runs(comparison.runs[case.key]) for case in comparison.cases],
        **present(took=[_write_charge(charge) for charge in comparison.charges]),
    }


def _read_sides(data: Any) -> Sides:
    rivals = {name: text(found) for name, found in data.get("changed", {}).items()}
    return Sides(text(data["group"]), texts(data["siblings"]), text(data["old"]), text(data["new"]), rivals)


def _write_sides(sides: Sides) -> Data:
    listings = {"group": sides.group, "siblings": sides.siblings, "old": sides.old, "new": sides.new}
    return listings | present(changed=dict(sides.rivals))


def _read_case(data: Any, skill: str) -> Case:
    key = fields.read_key(data)
    name = key.owner or skill
    return Case(
        key.prompt,
        typed(data["should_trigger"], bool),
        old_name=text(data.get("old_name", name)),
        name=name,
        is_probe=bool(key.owner),
        heirs=texts(data.get("heirs", [])),
        edit=Edit(data.get("edit", "")),
    )


def _write_case(case: Case) -> Data:
    data = {**fields.write_key(case.key), "should_trigger": case.should_trigger}
    if case.old_name != case.name:
        data["old_name"] = case.old_name
    return data | present(heirs=case.heirs, edit=case.edit)


def _read_pair(data: Any) -> tuple[Chosen, Chosen]:
    old, new = each(data, texts)
    return old, new


def _read_runs(data: Any) -> Runs:
    return Runs(
        earlier=optional(data, "earlier", fields.read_tally),
        old=each(data.get("old", []), texts),
        new=each(data.get("new", []), texts),
        pairs=each(data.get("pairs", []), _read_pair),
    )


def _write_runs(runs: Runs) -> Data:
    return present(earlier=runs.earlier and runs.earlier._asdict(), old=runs.old, new=runs.new, pairs=runs.pairs)


def _read_charge(data: Any) -> CaseResult:
    key = fields.read_key(data)
    return CaseResult(
        key.prompt,
        True,
        baseline=optional(data, "old", fields.read_tally),
        candidate=fields.read_tally(data["new"]),
        taken_by=texts(data["taken_by"]),
        owner=key.owner,
        stolen=typed(data["stolen"], int),
        status=Status(data["status"]),
    )


def _write_charge(charge: CaseResult) -> Data:
    assert charge.candidate
    tallies = present(old=charge.baseline and charge.baseline._asdict(), new=charge.candidate._asdict())
    theft = {"taken_by": charge.taken_by, "stolen": charge.stolen, "status": charge.status}
    return fields.write_key(Key(charge.prompt, charge.owner)) | tallies | theft
