"""What `try` saw. A reply is the model's text, and may quote a pull request's, so it is made inert like any other."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skillgate.agents.run import Run
from skillgate.errors import PASSED, UNMEASURED
from skillgate.measure.cost import Amount
from skillgate.reports import costs, json_report, plain

_WIDTH = 110
_MOST_LINES = 8


class Tried(NamedTuple):
    query: str
    group: str
    # How many groups there are to choose from.
    groups: int
    runner: str
    model: str
    runs: Sequence[Run]
    # With `--base`.
    baseline_runs: Sequence[Run] | None
    is_same_listing: bool
    error: str | None
    spent: Amount

    @property
    def exit_code(self) -> int:
        return UNMEASURED if self.error else PASSED


class Saved(NamedTuple):
    """With `--save`."""

    path: str
    should_trigger: bool
    # False if the eval set had it already.
    is_new: bool
    # The command that records it.
    record: str


def render(tried: Tried, saved: Saved | None, form: str) -> str:
    if form == "json":
        data = _data(tried)
        if saved:
            data["saved"] = saved.path if saved.is_new else None
        return json_report.dump(data)
    lines = list(_lines(tried))
    if saved:
        label = "positive" if saved.should_trigger else "negative"
        if saved.is_new:
            lines += [f"Saved as a {label} in {saved.path}. Record it:", f"  {saved.record}"]
        else:
            lines.append(f"The eval set has it as a {label} already.")
    return plain.inert_lines(lines)


def _lines(tried: Tried) -> Iterator[str]:
    if tried.baseline_runs is None:
        yield from _of_runs("", tried.runs)
    elif tried.is_same_listing:
        yield from _of_runs("", tried.runs)
        yield "The listing is the same before and after."
    else:
        yield from _of_runs("before: ", tried.baseline_runs)
        yield from _of_runs("after: ", tried.runs)
    if tried.groups > 1:
        yield f"That is one of {tried.groups} groups. For another, give one of its skills after the query."
    if tried.error:
        yield f"Unmeasured: {tried.error}."
    parts = [f"in the group {tried.group}", tried.runner, tried.model, costs.of_spent(tried.spent)]
    yield f"skillgate: {', '.join(filter(None, parts))}"


def _of_runs(side: str, runs: Sequence[Run]) -> Iterator[str]:
    for chosen, times in Counter(run.chosen for run in runs).most_common():
        yield f"{side}{times}/{len(runs)}  {', then '.join(chosen) or 'no skill'}"
        for reply in dict.fromkeys(run.reply for run in runs if run.chosen == chosen):
            yield from _quoted(reply)
            yield ""


def _quoted(reply: str) -> list[str]:
    lines = []
    for paragraph in reply.splitlines():
        lines += textwrap.wrap(plain.inert(paragraph), _WIDTH)
    if not lines:
        return ["  (it said nothing)"]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = ["... (--format json has the rest)"]
    return [f"  | {line}" for line in lines]


def _data(tried: Tried) -> dict[str, Any]:
    return {
        "version": json_report.VERSION,
        "exit_code": tried.exit_code,
        "query": tried.query,
        "group": tried.group,
        "runner": tried.runner,
        "error": tried.error,
        "model": tried.model or None,
        **costs.data(tried.spent),
        "runs": _runs_data(tried.runs),
        "baseline_runs": _runs_data(tried.baseline_runs),
    }


def _runs_data(runs: Sequence[Run] | None) -> list[dict[str, Any]] | None:
    if runs is None:
        return None
    return [{"chosen": run.chosen, "reply": run.reply} for run in runs]
