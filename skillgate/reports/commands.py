"""Commands to print. Each is ready to be pasted."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from skillgate.changes.snapshots import NOTHING
from skillgate.gate.request import NO_REASON, Mode, Request
from skillgate.gate.scope import Scope
from skillgate.reports.plain import argument

ACCEPT = f'--accept "{NO_REASON}"'


def skillgate(*words: str) -> str:
    """A call of skillgate with these words, which are quoted already. Empty ones are left out."""
    return " ".join(["skillgate", *filter(None, words)])


def git_add(paths: Iterable[str]) -> str:
    return _git("add", paths)


def git_restore(commit: str, paths: Iterable[str]) -> str:
    return _git(f"restore --source {commit[:12]} --", paths)


def _git(command: str, paths: Iterable[str]) -> str:
    """A call of git that works from any folder of the repository."""
    return " ".join(["git", command, *(shlex.quote(f":/{path}") for path in paths)])


def fetch(submodule: str, root: str) -> str:
    place = os.path.relpath(os.path.join(root, submodule))
    if not os.path.exists(os.path.join(place, ".git")):
        return f"git submodule update --init --no-recommend-shallow {argument(place)}"
    # This depth is git's own word for all of it, and unlike --unshallow it suits a whole clone too.
    return f"git -C {argument(place)} fetch --depth=2147483647"


def flags(values: Mapping[str, Any]) -> str:
    """A flag for each value. None gives no flag, and a tuple gives one for each of its items."""
    words = []
    for name, value in values.items():
        if not isinstance(value, tuple):
            value = (value,)
        words += [f"--{flag_name(name)} {shlex.quote(str(item))}" for item in value if item is not None]
    return " ".join(words)


def flag_name(name: str) -> str:
    return name.replace("_", "-")


def agent_flags(given: Mapping[str, Any]) -> str:
    """Those of a call's flags that choose the agent. A command that follows it needs them too."""
    return flags({"runner": given.get("runner"), "model": given.get("model")})


def base_flag(commit: str) -> str:
    if commit == NOTHING:
        return f"--base {NOTHING}"
    return f"--base {commit[:12]}"


def record(scope: Scope, request: Request, *options: str) -> str:
    return skillgate("record", argument(scope.change.after.path), agent_flags(request.flags), *options)


def record_change(scope: Scope, request: Request) -> str:
    """A `record` that names the base, so that it still records this change once that is committed."""
    return record(scope, request, base_flag_of(scope))


def covering(command: str, scopes: Sequence[Scope], request: Request, *options: str) -> Iterator[str]:
    """One command for all of these skills, or one for each commit that they were compared with."""
    # A skill that needs no base is as well served with one.
    usual_base = next(filter(None, map(base_flag_of, scopes)), "")
    paths_by_base: dict[str, list[str]] = {}
    for scope in scopes:
        base = base_flag_of(scope) or usual_base
        paths_by_base.setdefault(base, []).append(argument(scope.change.after.path))
    for base, paths in paths_by_base.items():
        yield skillgate(command, *dict.fromkeys(paths), agent_flags(request.flags), base, *options)


def base_flag_of(scope: Scope) -> str:
    """The flag for the commit that a skill was compared with. Empty if it was only compared with its own recording."""
    change = scope.change
    if scope.commit and (not scope.is_rechecked or change.triggers_changed or change.hiding_losses or scope.base):
        return base_flag(scope.commit)
    return ""


def again(request: Request, limits: Mapping[str, Any]) -> str:
    """The same call with these limits in the place of its own, and as no dry run."""
    # A hook's paths narrow nothing.
    words = [] if request.staged else list(map(argument, request.paths))
    # `git commit -a` stages into an index that is gone afterwards.
    has_own_index = os.path.basename(os.environ.get("GIT_INDEX_FILE", "index")) != "index"
    switches = {
        "--staged": request.staged and not has_own_index,
        "--all": request.all,
        "--fresh": request.fresh,
        "--record": request.saves_in_place and not request.complete,
    }
    words += [switch for switch, is_on in switches.items() if is_on]
    values = {
        "base": request.base,
        "head": request.head,
        "mode": None if request.mode is Mode.AUTO else request.mode,
        "shard": "{}/{}".format(*request.shard) if request.shard else None,
        "record_to": request.save_to,
        "accept": request.accept,
        **request.flags,
        **limits,
    }
    return skillgate("record" if request.complete else "check", *words, flags(values))
