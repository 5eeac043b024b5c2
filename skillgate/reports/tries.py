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
        return json_report.dump(_data(tried, saved))
    return plain.inert_lines(_lines(tried, saved))


def _lines(tried: Tried, saved: Saved | None) -> Iterator[str]:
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
    if saved:
        label = "positive" if saved.should_trigger else "negative"
        if saved.is_new:
            yield f"Saved as a {label} in {saved.path}. Record it:"
            yield f"  {saved.record}"
        else:
            yield f"The eval set has it as a {label} already."


def _of_runs(side: str, runs: Sequence[Run]) -> Iterator[str]:
    for chosen, times in Counter(run.chosen for run in runs).most_common():
        yield f"{side}{times}/{len(runs)}  {', then '.join(chosen) or 'no skill'}"
        for reply in dict.fromkeys(run.reply for run in runs if run.chosen == chosen):
            lines = [line for paragraph in reply.splitlines() for line in textwrap.wrap(plain.inert(paragraph), _WIDTH)]
            if len(lines) > _MOST_LINES:
                lines[_MOST_LINES:] = ["... (--format json has the rest)"]
            yield from [f"  | {line}" for line in lines] or ["  (it said nothing)"]
            yield ""


def _data(tried: Tried, saved: Saved | None) -> dict[str, Any]:
    def of_runs(runs: Sequence[Run]) -> list[dict[str, Any]]:
        return [{"chosen": run.chosen, "reply": run.reply} for run in runs]

    data = {
        "version": json_report.VERSION,
        "exit_code": tried.exit_code,
        "query": tried.query,
        "group": tried.group,
        "runner": tried.runner,
        "error": tried.error,
        "model": tried.model or None,
        **costs.data(tried.spent),
        "runs": of_runs(tried.runs),
        "baseline_runs": None if tried.baseline_runs is None else of_runs(tried.baseline_runs),
    }
    if saved:
        data["saved"] = saved.path if saved.is_new else None
    return data
