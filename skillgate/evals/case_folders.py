"""Which folders are cases of `claude plugin eval`, and whose."""

from collections.abc import Sequence
from functools import cached_property

from skillgate.evals import patterns
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.skills import names
from skillgate.skills.discovery import Discovery


class CaseFolders:
    def __init__(self, found: Discovery, settings_patterns: Sequence[str]) -> None:
        self._found = found
        self._patterns = settings_patterns
        self._possible = {parent(path) for path in found.suite_files if basename(path) in names.CASE_FILES}

    def by_owner(self) -> dict[str, list[str]]:
        """By the folder of the plugin or skill that they lie with."""
        by_owner: dict[str, list[str]] = {}
        for folder in sorted(self._possible):
            owner = self._owner(folder)
            if owner is not None:
                by_owner.setdefault(owner, []).append(folder)
        return by_owner

    def strays(self) -> list[str]:
        """Those that lie outside every folder of evals, and that the settings do not name."""
        return sorted(filter(self._is_stray, self._possible))

    def _is_stray(self, folder: str) -> bool:
        if any(path in self._eval_folders for path in (folder, *above(folder))):
            return False
        return self._has_graders(folder) and not self._is_in_settings(folder)

    def _owner(self, folder: str) -> str | None:
        """None if it is no case."""
        is_nested = False
        for outer in above(folder):
            if outer in self._eval_folders:
                return None if is_nested else self._eval_folders[outer]
            # What lies inside a case is its fixtures.
            is_nested |= outer in self._possible or basename(outer) == "results"
        if self._has_graders(folder) and self._is_in_settings(folder):
            return parent(folder)
        return None

    @cached_property
    def _eval_folders(self) -> dict[str, str]:
        """Each with its owner, and with its links followed."""
        owners = {join(folder, "evals"): folder for folder in ("", *self._found.files)}
        owners |= {plugin.evals: plugin.root for plugin in self._found.plugins.found}
        resolved = {}
        for path, owner in owners.items():
            if target := self._found.snapshot.resolve(path):
                resolved[target] = owner
        return resolved

    def _has_graders(self, folder: str) -> bool:
        children = self._found.snapshot.children(folder)
        return "graders" in children or "case.yaml" in children

    def _is_in_settings(self, folder: str) -> bool:
        """By one of its files, itself, or a folder above it."""
        files = [join(folder, name) for name in names.CASE_FILES]
        for path in filter(None, (*files, folder, *above(folder))):
            if any(patterns.may_match(pattern, path) for pattern in self._patterns):
                return True
        return False
