"""The two snapshots of a check. Every commit pays for this module, so it parses no skill."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skillgate import settings as settings_file
from skillgate.errors import SkillgateError
from skillgate.evals import filenames
from skillgate.evals.tools import TOOLS
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import above, join, under
from skillgate.repo.tree import Tree, opened
from skillgate.runners import CLAUDE_SKILLS
from skillgate.settings import Settings
from skillgate.skills import loaders, names
from skillgate.skills.globs import any_matches

NOTHING = "0000000"


class Snapshots(NamedTuple):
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
    # Submodules whose commits are not at hand: those that changed, and the others.
    uncompared: Sequence[str] = ()
    missing: Sequence[str] = ()

    @property
    def old_settings(self) -> Settings:
        try:
            return settings_file.load(self.baseline)
        except SkillgateError:
            # This may be the change that mends them.
            return self.settings

    def with_submodules(self) -> "Snapshots":
        """With the submodules' files. It costs git calls, so it waits until a change is known to concern skills."""
        if not any(tree.submodules for tree in (self.candidate, self.baseline, *self.merging)):
            return self
        found = opened(self.repository, self.candidate, [self.baseline, *self.merging])
        baseline, *merging = found.others
        return self._replace(
            baseline=baseline,
            candidate=found.candidate,
            merging=merging,
            changed=_differences(baseline, found.candidate),
            uncompared=found.uncompared,
            missing=found.missing,
        )

    def against(self, commit: str | None) -> "Snapshots":
        """The same candidate, as a check of a range from that commit would see it."""
        baseline = self.repository.tree(commit)
        baseline.expect(self.may_be_read)
        changed = _differences(baseline, self.candidate)
        return self._replace(baseline=baseline, base=commit, merging=[], changed=changed).with_submodules()

    def with_contents(self, contents: Mapping[str, bytes]) -> "Snapshots":
        """As they would be if these files of the candidate were written."""
        candidate = self.candidate.with_contents(contents)
        return self._replace(candidate=candidate, changed=_differences(self.baseline, candidate))

    def concerns_skills(self) -> bool:
        """Whether the change may matter to a skill. If not, the call ends here."""
        if self.may_regroup:
            return True
        for path in self.changed:
            # A loose file among Claude Code's skills may be a misplaced one.
            if _describes_skills(path) or self.may_be_evals(path) or f"{CLAUDE_SKILLS}/" in path:
                return True
            if self.candidate.is_submodule(path) or self.baseline.is_submodule(path):
                return True
        # A manifest can put its commands anywhere in its plugin.
        folders = {folder for path in self.changed if path.endswith(".md") for folder in above(path)}
        manifests = (join(folder, name) for folder in folders for name in names.MANIFESTS)
        return any(b'"commands"' in (self.candidate.read(manifest) or b"") for manifest in manifests)

    def may_ignore_skills(self) -> bool:
        """Whether git ignores something that could be a skill or an eval set."""
        for path in self.repository.ignored_paths():
            if names.is_skill_file(path) or filenames.hints_at_evals(path) or self.may_be_evals(path):
                return True
            if os.path.exists(os.path.join(self.repository.root, path, "SKILL.md")):
                return True
        return False

    @property
    def may_regroup(self) -> bool:
        """Whether a link, a manifest or an agent's settings differ."""
        has_changed_link = not self.changed.isdisjoint([*self.baseline.links, *self.candidate.links])
        return has_changed_link or any(names.is_manifest(path) or names.is_policy(path) for path in self.changed)

    def may_be_read(self, path: str) -> bool:
        """Narrower than `may_be_evals`, as a partial clone fetches each of these."""
        if _is_of_skills(path) or (path in self.changed and self.may_be_evals(path)):
            return True
        places = [pattern.replace("{name}", "*").replace("{dir}", "**") for pattern in self.settings.evals]
        return any_matches(places, path)

    def may_be_evals(self, path: str) -> bool:
        """Whether the file may be part of an eval set: by its name, by the `evals` setting, or in a suite."""
        if is_recording(path):
            return False
        if _is_named_like_evals(path):
            return True
        suffix = path.rpartition(".")[2]
        may_hold_cases = filenames.may_hold_cases(path)
        if any(may_hold_cases or pattern.endswith(f".{suffix}") for pattern in self.settings.evals):
            return True
        # A suite's configuration can name tests and prompts anywhere.
        may_be_named = may_hold_cases or suffix in ("md", "j2")
        return may_be_named and any(self.candidate.has_path_with(tool.word) for tool in TOOLS)


def take(
    repository: Repository, *, base: str | None, head: str | None, staged: bool, flags: Mapping[str, Any]
) -> Snapshots:
    """HEAD, or the fork from `base`, against the commit `head`, the index or the work tree."""
    commit = repository.head
    merging = []
    if base:
        tip = repository.commit(head) if head else repository.head
        commit = _merge_base(repository, base, tip)
        baseline = repository.tree(None if commit == NOTHING else commit)
        if head:
            candidate = repository.tree(tip)
        else:
            candidate = repository.head_and_index()[1] if staged else repository.work_tree()
    else:
        merging = list(map(repository.tree, repository.merge_heads()))
        baseline, candidate = (
            repository.head_and_index() if staged else (repository.tree(commit), repository.work_tree())
        )
    trees = [baseline, candidate, *merging]
    # The settings may be the first file that a partial clone lacks.
    for tree in trees:
        tree.expect(_is_of_skills)
    snapshots = Snapshots(
        repository=repository,
        baseline=baseline,
        candidate=candidate,
        base=commit,
        merging=merging,
        settings=settings_file.load(candidate).with_flags(**flags),
        changed=_differences(baseline, candidate),
    )
    for tree in trees:
        tree.expect(snapshots.may_be_read)
    return snapshots


def _merge_base(repository: Repository, ref: str, head: str | None) -> str:
    # Git's hooks and GitHub's events spell "no commit" as zeros.
    if len(ref) >= len(NOTHING) and not ref.strip("0"):
        return NOTHING
    commit = repository.commit(ref)
    found = repository.merge_base(commit, head) if head else None
    if found:
        return found
    mend = "git fetch --unshallow origin" if repository.is_shallow() else "git fetch origin"
    raise SkillgateError(f"{ref} shares no history with what is being checked. If some is missing here: {mend}")


def _differences(baseline: Tree, candidate: Tree) -> set[str]:
    """The paths that differ, and the other paths under which links reach those files."""
    changed = candidate.differences(baseline)
    if not changed:
        return changed
    linked: set[str] = set()
    for tree in (baseline, candidate):
        for link in tree.links:
            if target := tree.resolve(link):
                linked.update(link + path.removeprefix(target) for path in changed if under(path, target))
    return changed | linked


def is_recording(path: str) -> bool:
    return path.startswith(f"{names.RECORDINGS}/")


def _is_named_like_evals(path: str) -> bool:
    if filenames.is_of_a_case_folder(path) or filenames.starts_suite(path) or filenames.may_be_of_a_workspace(path):
        return True
    return filenames.may_hold_cases(path) and filenames.hints_at_evals(path)


def _describes_skills(path: str) -> bool:
    if names.is_skill_file(path) or loaders.may_be_command(path):
        return True
    return names.is_policy(path) or path in settings_file.FILES or is_recording(path)


def _is_of_skills(path: str) -> bool:
    """As far as its path tells, with no settings."""
    return _describes_skills(path) or names.is_manifest(path) or _is_named_like_evals(path)
