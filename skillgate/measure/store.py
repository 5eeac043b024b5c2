"""Recordings as files. docs/recordings.md describes the format."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

from skillgate.errors import SkillgateError
from skillgate.measure.measurement import Context, Measurement, Question, Tally
from skillgate.measure.recording import Acceptance, Recording, Track, Zero
from skillgate.repo.snapshot import Snapshot
from skillgate.skills.skill import Entry

VERSION = 1

T = TypeVar("T")


def read(snapshot: Snapshot, path: str) -> Recording:
    content = snapshot.read(path)
    return {} if content is None else parse(path, content)


def parse(path: str, content: bytes) -> Recording:
    mend = "Restore it from git, or delete it and run: skillgate record --all"
    try:
        data = json.loads(content)
        version = _typed(data["version"], int)
        if version > VERSION:
            raise SkillgateError(
                f"{path} is in format version {version}, newer than the {VERSION} that this skillgate reads. "
                "Upgrade skillgate."
            )
        if version < 1:
            raise ValueError(f"there is no format version {version}")
        return {runner: _track(runner, track) for runner, track in data["runners"].items()}
    except KeyError as error:
        raise SkillgateError(f"{path} is corrupt: {error} is missing. {mend}") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        if re.search(rb"^(<{7}|>{7}) ", content, re.MULTILINE):
            mend = "Keep either side whole, then run: skillgate record"
            raise SkillgateError(f"{path} holds merge conflict markers. {mend}") from error
        raise SkillgateError(f"{path} is corrupt: {error}. {mend}") from error


def _typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"{str(value)[:30]!r} is not of type {kind.__name__}")
    return value


def _each(values: Any, convert: Callable[[Any], T]) -> tuple[T, ...]:
    return tuple(map(convert, _typed(values, list)))


def _texts(values: Any) -> tuple[str, ...]:
    return tuple([_typed(value, str) for value in _typed(values, list)])


def _question(data: Any) -> Question:
    return Question(_typed(data["query"], str), _typed(data.get("owner", ""), str))


def _tally(data: Any) -> Tally:
    tally = Tally(_typed(data["hits"], int), _typed(data["runs"], int))
    if not 0 <= tally.hits <= tally.runs or not tally.runs:
        raise ValueError(f"{tally} hits are impossible")
    return tally


def _track(runner: str, data: Any) -> Track:
    def measurement(key: str) -> Measurement | None:
        return _measurement(runner, data[key]) if key in data else None

    return Track(
        measurement("current"),
        measurement("baseline"),
        _each(data.get("others", []), lambda other: _measurement(runner, other)),
        _each(data.get("zeros", []), lambda zero: Zero(_typed(zero["entry"], str), _texts(zero["positives"]))),
        _each(data.get("accepted", []), _acceptance),
        _texts(data.get("paths", [])),
    )


def _acceptance(data: Any) -> Acceptance:
    return Acceptance(
        _typed(data["reason"], str),
        _typed(data["commit"], str),
        _texts(data["against"]),
        _each(data.get("cases", []), lambda case: (_question(case), _tally(case))),
        _texts(data.get("hidden", [])),
        _typed(data.get("under_min_recall", False), bool),
    )


def _measurement(runner: str, data: Any) -> Measurement:
    entry, context = data["entry"], data["context"]
    cases = {_question(case): case for case in _typed(data["cases"], list)}
    measurement = Measurement(
        None if entry is None else Entry(**{key: _typed(value, str) for key, value in entry.items()}),
        Context(
            runner,
            _typed(context["model"], str),
            _typed(context["agent_version"], str),
            _texts(context["siblings"]),
            _typed(context["siblings_digest"], str),
            context.get("pinned_model"),
        ),
        {question: _typed(case["should_trigger"], bool) for question, case in cases.items()},
        {question: _each(case["chosen"], _texts) for question, case in cases.items()},
    )
    for question, case in cases.items():
        hits = measurement.hits(question)
        if _tally(case) != (sum(hits), len(hits)):
            raise ValueError(f"{_tally(case)} hits are impossible for the runs listed under {question.query!r}")
    return measurement


def dump(folder: str, recording: Recording) -> bytes:
    tracks = {runner: _dump_track(track) for runner, track in sorted(recording.items())}
    return (_lines({"version": VERSION, "skill": folder or ".", "runners": tracks}) + "\n").encode(
        errors="backslashreplace"
    )


def _lines(value: Any, indent: str = "", key: str = "") -> str:
    """Indented JSON with each case on one line, so that a diff shows the cases that moved."""
    inner = indent + "  "
    if isinstance(value, dict) and value and key != "cases":
        items = [f"{inner}{json.dumps(name)}: {_lines(item, inner, name)}" for name, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _lines(item, inner, key) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _dump_track(track: Track) -> dict[str, Any]:
    return _present(
        accepted=[_dump_acceptance(acceptance) for acceptance in track.accepted],
        paths=track.paths,
        current=track.current and _dump_measurement(track.current),
        baseline=track.baseline and _dump_measurement(track.baseline),
        others=[_dump_measurement(other) for other in track.others],
        zeros=[zero._asdict() for zero in sorted(track.zeros)],
    )


def _dump_acceptance(acceptance: Acceptance) -> dict[str, Any]:
    cases = [_present(**question._asdict()) | tally._asdict() for question, tally in acceptance.cases]
    optional = _present(cases=cases, hidden=acceptance.hidden, under_min_recall=acceptance.under_min_recall)
    return {
        "reason": acceptance.reason,
        "commit": acceptance.commit,
        "against": acceptance.against,
        **optional,
    }


def _dump_measurement(measurement: Measurement) -> dict[str, Any]:
    context = measurement.context
    cases = []
    for question in sorted(measurement.runs, key=lambda q: (q.owner, not measurement.labels[q], q.query)):
        hits = measurement.hits(question)
        counts = {"should_trigger": measurement.labels[question], "hits": sum(hits), "runs": len(hits)}
        cases.append({**_present(**question._asdict()), **counts, "chosen": measurement.runs[question]})
    return {
        "entry": measurement.entry and _present(**measurement.entry._asdict()),
        "context": {
            "model": context.model,
            **_present(pinned_model=context.pinned_model),
            "agent_version": context.agent_version,
            "siblings": context.siblings,
            "siblings_digest": context.siblings_digest,
        },
        "cases": cases,
    }
