"""The two snapshots of a check. Every commit pays for this module, so it parses no skill."""

import os
from typing import NamedTuple

from skillgate import settings as settings_file
from skillgate.errors import SkillgateError
from skillgate.gate.request import Request
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import under
from skillgate.repo.tree import Tree
from skillgate.settings import Settings
from skillgate.skills import names

NOTHING = "0000000"


class Comparison(NamedTuple):
    repository: Repository
    baseline: Tree
    candidate: Tree
    # The baseline's commit. NOTHING where the caller asked for an empty baseline, None before a first commit.
    base: str | None
    # The other parents, while a merge is being committed.
    merging: list[Tree]
    settings: Settings
    # Every path that differs, also as seen through links.
    changed: set[str]

    def concerns_skills(self) -> bool:
        return bool(self.changed & {*self.baseline.links, *self.candidate.links}) or any(
            names.is_skill_file(path)
            or self.may_be_evals(path)
            or path in settings_file.FILES
            or path.startswith(f"{names.RECORDINGS}/")
            or ".claude/skills/" in path
            for path in self.changed
        )

    def may_be_evals(self, path: str) -> bool:
        is_candidate = names.is_data(path) if self.settings.evals else names.hints_at_evals(path)
        return is_candidate and not path.startswith(f"{names.RECORDINGS}/")


def under_pre_commit(request: Request) -> Request:
    """pre-commit passes a range in variables, and its work tree need not be the commit that is pushed."""
    if request.base or request.head:
        return request
    base, head = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if base and head:
        return request._replace(base=base, head=head)
    if pushed := os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        # It gives no range for a push that holds the root commit.
        return request._replace(base=NOTHING, head=pushed)
    return request


def compare(repository: Repository, request: Request) -> Comparison:
    merging = []
    if request.base:
        head = repository.commit(request.head) if request.head else repository.head
        base: str | None = _merge_base(repository, request.base, head)
        baseline = repository.tree(None if base == NOTHING else base)
        if request.head:
            candidate = repository.tree(head)
        else:
            candidate = repository.head_and_index()[1] if request.staged else repository.work_tree()
    else:
        base = repository.head
        merging = [repository.tree(commit) for commit in repository.merge_heads()]
        if request.staged:
            baseline, candidate = repository.head_and_index()
        else:
            baseline, candidate = repository.tree(base), repository.work_tree()
    settings = settings_file.load(candidate).with_flags(**request.flags)
    changed = candidate.differences(baseline)
    return Comparison(
        repository, baseline, candidate, base, merging, settings, _through_links(changed, baseline, candidate)
    )


def _merge_base(repository: Repository, ref: str, head: str | None) -> str:
    # Git's hooks and GitHub's events spell "no commit" as zeros.
    if len(ref) >= len(NOTHING) and not ref.strip("0"):
        return NOTHING
    commit = repository.commit(ref)
    if found := head and repository.merge_base(commit, head):
        return found
    mend = "git fetch --unshallow origin" if repository.is_shallow() else "git fetch origin"
    raise SkillgateError(f"{ref} shares no history with what is being checked. If some is missing here: {mend}")


def _through_links(changed: set[str], *trees: Tree) -> set[str]:
    seen = set(changed)
    for tree in trees if changed else ():
        for link in tree.links:
            target = tree.resolve(link)
            if target is not None:
                seen.update(link + path[len(target) :] for path in changed if target and under(path, target))
    return seen
