"""The JSON of the values that both formats hold. Reading raises TypeError, ValueError or KeyError.

Not msgspec: its import, 8 ms, took a replay from 2.20 to 2.32 times the floor. The target in docs/figures.md is 2.2.
Reading the two recordings of an edit this way takes 1 ms.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from skillgate.agents.run import Agent
from skillgate.evals.prompts import prompt_of, query_of, workspace_name_of
from skillgate.judge.result import Key, Tally
from skillgate.judge.standard import Acceptance
from skillgate.skills.skill import Entry

T = TypeVar("T")
Data = dict[str, Any]


def typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"{str(value)[:30]!r} is not of type {kind.__name__}")
    return value


def each(values: Any, convert: Callable[[Any], T]) -> tuple[T, ...]:
    return tuple(map(convert, typed(values, list)))


def optional(data: Any, key: str, convert: Callable[[Any], T]) -> T | None:
    return convert(data[key]) if key in data else None


def text(value: Any) -> str:
    return typed(value, str)


def texts(values: Any) -> tuple[str, ...]:
    return tuple([typed(value, str) for value in typed(values, list)])


def present(**values: Any) -> Data:
    return {key: value for key, value in values.items() if value}


def read_key(data: Any) -> Key:
    return Key(prompt_of(text(data["query"]), text(data.get("workspace", ""))), text(data.get("owner", "")))


def write_key(key: Key) -> Data:
    return {"query": query_of(key.prompt), **present(workspace=workspace_name_of(key.prompt), owner=key.owner)}


def read_tally(data: Any) -> Tally:
    tally = Tally(typed(data["hits"], int), typed(data["runs"], int))
    if not 0 <= tally.hits <= tally.runs or not tally.runs:
        raise ValueError(f"{tally} hits are impossible")
    return tally


def read_entry(data: Any) -> Entry | None:
    if data is None:
        return None
    return Entry(**{key: text(value) for key, value in data.items()})


def write_entry(entry: Entry | None) -> Data | None:
    return present(**entry._asdict()) if entry else None


def read_agent(data: Any) -> Agent:
    answered_by = text(data.get("answered_by", ""))
    return Agent(text(data["model"]), text(data["agent_version"]), answered_by, optional(data, "pinned_model", text))


def write_agent(agent: Agent) -> Data:
    names = present(answered_by=agent.answered_by, pinned_model=agent.pinned_model)
    return {"model": agent.model, **names, "agent_version": agent.version}


def read_acceptance(data: Any) -> Acceptance:
    return Acceptance(
        text(data["reason"]),
        text(data["commit"]),
        candidate=text(data.get("candidate", "")),
        against=texts(data["against"]),
        cases={read_key(case): read_tally(case) for case in typed(data.get("cases", []), list)},
        hidden=texts(data.get("hidden", [])),
        under_min_recall=typed(data.get("under_min_recall", False), bool),
        unloaded=texts(data.get("unloaded", [])),
    )


def write_acceptance(given: Acceptance) -> Data:
    cases = [write_key(key) | given.cases[key]._asdict() for key in sorted(given.cases)]
    return {
        "reason": given.reason,
        "commit": given.commit,
        **present(candidate=given.candidate),
        "against": given.against,
        **present(cases=cases, hidden=given.hidden, unloaded=given.unloaded, under_min_recall=given.under_min_recall),
    }
