"""The JSON of the values that both formats hold."""

from typing import Self

import msgspec

from skillgate.agents.run import Agent
from skillgate.evals.prompts import prompt_of, split_prompt
from skillgate.judge.result import Key, Tally
from skillgate.judge.standard import MIN_RECALL, Acceptance, Lost, LostKind
from skillgate.skills.skill import Entry

Names = tuple[str, ...]


class Json(msgspec.Struct, frozen=True, omit_defaults=True):
    """Keys are written in the order of the fields. One that is unknown is passed over, so a format can gain keys."""


def tally(hits: int, runs: int) -> Tally:
    if not 0 <= hits <= runs or not runs:
        raise ValueError(f"{hits}/{runs} hits are impossible")
    return Tally(hits, runs)


class KeyJson(Json, kw_only=True, frozen=True):
    query: str
    workspace: str = ""
    history: str = ""
    owner: str = ""

    @property
    def key(self) -> Key:
        return Key(prompt_of(self.query, self.workspace, self.history), self.owner)

    @classmethod
    def at(cls, key: Key, **fields: object) -> Self:
        query, workspace, history = split_prompt(key.prompt)
        return cls(query=query, workspace=workspace, history=history, owner=key.owner, **fields)


class CountJson(KeyJson, kw_only=True, frozen=True):
    hits: int
    runs: int


class EntryJson(Json, frozen=True):
    name: str
    description: str
    when_to_use: str = ""
    alias: str = ""
    plugin: str = ""
    mounted_as: str = ""

    def read(self) -> Entry:
        return Entry(*msgspec.structs.astuple(self))


class AgentJson(Json, kw_only=True, frozen=True):
    model: str
    answered_by: str = ""
    pinned_model: str | None = None
    agent_version: str
    settings: str = ""

    def read(self) -> Agent:
        return Agent(self.model, self.agent_version, self.answered_by, self.pinned_model, self.settings)

    @classmethod
    def of(cls, agent: Agent) -> Self:
        fields = agent._asdict()
        return cls(agent_version=fields.pop("version"), **fields)


class AcceptanceJson(Json, kw_only=True, frozen=True):
    reason: str
    commit: str
    candidate: str = ""
    against: Names
    cases: tuple[CountJson, ...] = ()
    hidden: tuple[str, ...] = ()
    unloaded: tuple[str, ...] = ()
    under_min_recall: bool = False

    def read(self) -> Acceptance:
        losses: dict[Lost, Tally | None] = {}
        losses |= {Lost(LostKind.CASE, *case.key): tally(case.hits, case.runs) for case in self.cases}
        losses |= {Lost(LostKind.HIDDEN, prompt): None for prompt in self.hidden}
        losses |= {Lost(LostKind.UNLOADED, place): None for place in self.unloaded}
        if self.under_min_recall:
            losses[MIN_RECALL] = None
        return Acceptance(self.reason, self.commit, self.candidate, self.against, losses)

    @classmethod
    def of(cls, given: Acceptance) -> Self:
        return cls(
            reason=given.reason,
            commit=given.commit,
            candidate=given.candidate,
            against=given.against,
            cases=tuple(CountJson.at(key, **fell_to._asdict()) for key, fell_to in sorted(given.cases.items())),
            hidden=given.names(LostKind.HIDDEN),
            unloaded=given.names(LostKind.UNLOADED),
            under_min_recall=MIN_RECALL in given.losses,
        )
