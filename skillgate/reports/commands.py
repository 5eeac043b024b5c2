"""Commands to print. Each is ready to be pasted."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from skillgate.changes.snapshots import NOTHING
from skillgate.gate.plan import Plan
from skillgate.gate.request import NO_REASON, Mode, Request
from skillgate.reports.plain import argument

ACCEPT = f'--accept "{NO_REASON}"'


def of_agent(flags: Mapping[str, Any]) -> list[str]:
    return of_values({name: flags.get(name) for name in ("runner", "model")})


def git_add(paths: Iterable[str]) -> str:
    """It works from any folder of the repository."""
    return " ".join(["git add", *(shlex.quote(f":/{path}") for path in paths)])


def base_of(commit: str) -> str:
    return f"--base {NOTHING if commit == NOTHING else commit[:12]}"


def record(plan: Plan, request: Request, *options: str) -> str:
    return " ".join(["skillgate record", argument(plan.change.after.path), *of_agent(request.flags), *options])


def record_change(plan: Plan, request: Request, *options: str) -> str:
    return covering("record", [plan], request, *options)[0]


def covering(command: str, plans: Sequence[Plan], request: Request, *options: str) -> list[str]:
    """One for all of these skills, unless they were compared with unlike commits."""
    by_base: dict[str, dict[str, None]] = {}
    # A skill that needs no base is as well served with one.
    usual = next(filter(None, map(_base, plans)), "")
    for plan in plans:
        by_base.setdefault(_base(plan) or usual, {})[argument(plan.change.after.path)] = None
    found = []
    for base, paths in by_base.items():
        words = ["skillgate", command, *paths, *of_agent(request.flags), base, *options]
        found.append(" ".join(filter(None, words)))
    return found


def _base(plan: Plan) -> str:
    """With it, a command means the same once the change is committed."""
    if not plan.commit or (plan.is_held and not (plan.change.triggers_changed or plan.unloaded or plan.base)):
        return ""
    return base_of(plan.commit)


def again(request: Request, flags: Mapping[str, Any]) -> str:
    """The same call for real, with these flags in the place of its own."""
    # A hook's paths narrow nothing, and `git commit -a` stages into an index that is gone afterwards.
    paths = () if request.staged else request.paths
    has_own_index = os.path.basename(os.environ.get("GIT_INDEX_FILE", "index")) != "index"
    switches = {"staged": request.staged and not has_own_index, "all": request.all, "fresh": request.fresh}
    switches["record"] = request.saves_in_place and not request.complete
    values = {
        "base": request.base,
        "head": request.head,
        "mode": None if request.mode is Mode.AUTO else request.mode,
        "shard": request.shard and "{}/{}".format(*request.shard),
        "record_to": request.save_to,
        "accept": request.accept,
        **request.flags,
        **flags,
    }
    words = ["skillgate record" if request.complete else "skillgate check", *map(argument, paths)]
    words += [f"--{name}" for name, is_on in switches.items() if is_on]
    return " ".join([*words, *of_values(values)])


def of_values(values: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in values.items():
        for item in value if isinstance(value, tuple) else [value]:
            if item is not None:
                words.append(f"--{name.replace('_', '-')} {shlex.quote(str(item))}")
    return words
