"""What `learn` proposes. A log holds anything, so each text is shown whole, and made inert."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from skillgate.evals.cases import Case
from skillgate.reports import json_report
from skillgate.reports.plain import count

ASKED_FOR = "asked-for"
CHOSEN = "chosen"
_MEANINGS = {ASKED_FOR: "not chosen, and then called by name", CHOSEN: "the agent chose it"}
# Why a query is left out.
KEY = "key"
PASTE = "paste"
_REASONS = {KEY: "with what looks like a key", PASTE: "with a long paste or a picture"}


class Proposal(NamedTuple):
    skill: str
    folder: str
    case: Case
    why: str
    # As the log has it.
    time: str


class Learnt(NamedTuple):
    proposals: Sequence[Proposal]
    conversations: int
    # How many queries, by the reason.
    left_out: Mapping[str, int]
    # Set where a skill has reached this limit on its proposals of one kind.
    limit: int | None


def lines(number: int, proposal: Proposal) -> Iterator[str]:
    yield f"{number}. {proposal.skill}, {proposal.why}: {_MEANINGS[proposal.why]}"
    for role, text in proposal.case.context.history.turns:
        yield from (f"   earlier, {role} | {line}" for line in text.split("\n"))
    yield from (f"   | {line}" for line in proposal.case.query.split("\n"))


def summary(learnt: Learnt) -> Iterator[str]:
    if reasons := [f"{times:,} {_REASONS[reason]}" for reason, times in sorted(learnt.left_out.items())]:
        yield f"Left out: {', and '.join(reasons)}."
    if learnt.limit:
        yield f"For each skill, only the newest {learnt.limit} of each kind are proposed."
    yield f"skillgate: {count(len(learnt.proposals), 'proposal')} from {count(learnt.conversations, 'log')}"


def as_json(learnt: Learnt, saved: Mapping[int, str]) -> str:
    """`saved` has the file of each proposal that was taken, by its number."""
    proposals = []
    for number, proposal in enumerate(learnt.proposals, start=1):
        case = proposal.case
        data: dict[str, Any] = {"number": number, "query": case.query}
        if messages := case.context.history.messages:
            data["history"] = messages
        data |= {"skill": proposal.skill, "path": proposal.folder or ".", "should_trigger": case.should_trigger}
        proposals.append(data | {"why": proposal.why, "saved": saved.get(number)})
    left_out = {reason: learnt.left_out.get(reason, 0) for reason in _REASONS}
    return json_report.dump(
        {"version": json_report.VERSION, "logs": learnt.conversations, "proposals": proposals, "left_out": left_out}
    )
