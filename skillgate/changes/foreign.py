"""Spending on someone else's branch, such as a fork's pull request. Its files must not decide what that costs."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from typing import Any, NamedTuple

from skillgate import settings as settings_file
from skillgate.errors import SkillgateError
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder, above, join
from skillgate.repo.tree import Tree
from skillgate.runners import MATCHER
from skillgate.settings import LEAST_LIMIT_OF_A_CHECK, SPENDING_LIMIT, Settings
from skillgate.skills.faults import first_few

_MOST_DOLLARS = 5.0
_MOST_NAMED = 3


class Allowance(NamedTuple):
    # The user's, with the limits that hold.
    flags: dict[str, Any]
    is_foreign: bool = False


def allowance(flags: Mapping[str, Any]) -> Allowance:
    """For a command that the user starts in order to spend runs. On their own work its limit is above the hook's."""
    limits = {"max_runs": SPENDING_LIMIT}
    repository = Repository.around(".")
    default = next(iter(repository.default_branches().items()), None) if repository else None
    if not repository or not default or not repository.has_commits_from_elsewhere(default[1]):
        return Allowance(_with_defaults(flags, limits))

    name, tip = default
    theirs = settings_file.load(Folder(repository.root))
    with repository:
        tree = repository.tree(tip)
        _require_files_to_stay_ignored(repository, tree, name)
        try:
            ours = settings_file.load(tree)
        except SkillgateError:
            # This may be the branch that mends them.
            ours = Settings()
    _require_consent_to_the_agent(flags, theirs, ours, name)

    dollars = ours.max_cost
    if flags["max_runs"] is None and flags["max_cost"] is None:
        limits["max_runs"] = LEAST_LIMIT_OF_A_CHECK
        dollars = _MOST_DOLLARS if dollars is None else dollars
    stricter = {"max_cost": _lower(dollars, theirs.max_cost), "max_time": _lower(ours.max_time, theirs.max_time)}
    return Allowance(_with_defaults(flags, {**limits, **stricter}), is_foreign=True)


def _with_defaults(flags: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {**flags, **{name: value for name, value in defaults.items() if flags.get(name) is None}}


def _lower(*limits: float | None) -> float | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _require_consent_to_the_agent(flags: Mapping[str, Any], theirs: Settings, ours: Settings, name: str) -> None:
    """Measuring with the default branch's in its place would make recordings that the branch cannot use."""
    start = "this branch has commits from elsewhere, and its settings ask for"
    runners = [runner for runner in theirs.with_flags(runner=flags.get("runner")).runners if runner != MATCHER]
    if not flags.get("runner") and (new := [runner for runner in runners if runner not in ours.runners]):
        consent = " ".join(f"--runner {runner}" for runner in theirs.runners)
        raise SkillgateError(f"{start} the runner {new[0]}, which {name} does not use. To pay for that, add: {consent}")
    for runner in runners:
        model = theirs.models.get(runner)
        if model != ours.models.get(runner) and not flags.get("model"):
            consent = f"--model {shlex.quote(model or 'MODEL')}"
            if len(runners) > 1:
                consent = f"--runner {runner} {consent}"
            which = f"the model {model}" if model else "the agent's own model"
            raise SkillgateError(f"{start} {which}, which {name} does not use. To pay for that, add: {consent}")


def _require_files_to_stay_ignored(repository: Repository, tree: Tree, name: str) -> None:
    """A file that git stops ignoring can be named as an eval set, and its text would go into a recording."""
    untracked = repository.untracked()
    with tempfile.TemporaryDirectory() as folder:
        for path in {join(place, ".gitignore") for file in untracked for place in above(file)}:
            if rules := tree.read(path):
                files.write(os.path.join(folder, path), rules)
        exposed = sorted(repository.ignored_among(untracked, work_tree=folder))
    if exposed:
        raise SkillgateError(
            f"this branch has commits from elsewhere, and does not ignore {first_few(exposed, _MOST_NAMED)} as {name} "
            "does. Its eval sets could read those files. Move them away, or check the branch out in a new clone."
        )
