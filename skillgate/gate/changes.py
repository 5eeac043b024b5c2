"""Which skills a check is about, each with its baseline."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from skillgate import settings as settings_file
from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.evals.evalsets import EvalSet
from skillgate.gate.comparison import Comparison
from skillgate.gate.fixed import Fixed, fix
from skillgate.gate.renames import Shelf, renames
from skillgate.gate.request import Request
from skillgate.measure.recording import path_of
from skillgate.repo.snapshot import basename, holds, under
from skillgate.settings import Settings
from skillgate.skills import names
from skillgate.skills.skill import Skill
from skillgate.skills.triggers import Triggers


@dataclass(frozen=True)
class Change:
    after: Skill
    evals: EvalSet
    # None for a new skill. `origin` is the catalog that it is from.
    before: Skill | None
    old_evals: EvalSet
    origin: Catalog
    # Whether the user pointed at it, and whether it is to be held to its recording if its entry is the same.
    named: bool
    held: bool
    # Where the candidate's recording may lie, its rightful place first; and where the baseline's does.
    recordings: tuple[str, ...]
    old_recording: str

    @cached_property
    def cases(self) -> Fixed:
        return fix(self.old_evals.cases, self.evals.cases)

    @property
    def entry_changed(self) -> bool:
        return self.after.listed != (self.before.listed if self.before else None)

    @property
    def triggers_changed(self) -> bool:
        return not self.after.triggers.same_as(self.before.triggers if self.before else Triggers())

    @property
    def renamed(self) -> bool:
        return bool(self.before and self.before.folder != self.after.folder)

    @property
    def misplaced(self) -> tuple[str, ...]:
        """Where its recording may still lie under an old name."""
        return self.recordings[1:]


class Changes:
    def __init__(self, comparison: Comparison, request: Request) -> None:
        self.comparison = comparison
        self._request = request
        settings = comparison.settings
        self.old_settings = self._old_settings()
        self.after = Catalog(comparison.candidate, settings)
        # Dropping an `evals` line must not drop the baseline's cases.
        self.baseline_settings = settings._replace(evals=tuple(dict.fromkeys(settings.evals + self.old_settings.evals)))
        self.before = Catalog(comparison.baseline, self.baseline_settings)
        self.parents = [Catalog(tree, self.baseline_settings) for tree in comparison.merging]
        self.shelves = {catalog: Shelf(catalog) for catalog in (self.after, self.before, *self.parents)}
        self.renames = renames(self.before, self.after)
        self.named = {folder for path in request.paths for folder in self._skills_at(path)}

    def _old_settings(self) -> Settings:
        try:
            return settings_file.load(self.comparison.baseline)
        except SkillgateError:
            # This may be the change that mends them.
            return self.comparison.settings

    def _skills_at(self, given: str) -> list[str]:
        """A path counts from the current folder, else from the root, as it does in printed commands."""
        root = self.comparison.repository.root
        spellings = []
        for start in (os.path.realpath(os.curdir), root):
            place = os.path.normpath(os.path.join(start, given))
            spellings += [place, os.path.realpath(place)]
        for place in spellings:
            if not holds(root, place):
                continue
            path = place[len(root) + 1 :].replace(os.sep, "/")
            if path in self.after.files and path:
                return [path]
            if self.after.snapshot.kind(path) == "folder":
                below = [folder for folder in self.after.files if under(folder, path)]
                below += [folder for link, folder in self.after.aliases.items() if under(link, path)]
                if below:
                    return below
            if any(under(file, path) for file in self.after.excluded):
                return []
            owner = self.after.owner(path)
            if owner is not None and self.after.snapshot.resolve(path):
                return [owner]
            if owners := [folder for folder in self.after.files if path in self.after.eval_set(folder).files]:
                return owners
            if self.before.owner(path):
                return []
        # A hook passes whatever its pattern matched.
        if self._request.staged:
            return []
        raise SkillgateError(f"no skill at {given}. See: skillgate list")

    def old_skill(self, folder: str) -> Skill:
        """The baseline's, without parsing a second time what did not change."""
        file = self.before.files[folder]
        is_same = file not in self.comparison.changed and self.after.files.get(folder) == file
        return (self.after if is_same and folder not in self.comparison.changed else self.before).skill(folder)

    @property
    def removed(self) -> list[str]:
        kept = set(self.renames.values())
        return [folder for folder in self.before.files if folder not in self.after.files and folder not in kept]

    @property
    def narrowed(self) -> bool:
        return bool(self._request.paths) and not self._request.staged and not self._request.all

    def __iter__(self) -> Iterator[Change]:
        changed = self.comparison.changed
        evals_moved = self.old_settings.evals != self.after.settings.evals or any(
            self.comparison.may_be_evals(path) or basename(path) == "evals" for path in changed
        )
        rerecorded = self._rerecorded()
        for folder, file in self.after.files.items():
            named = folder in self.named
            if self.narrowed and not named:
                continue
            edited = file in changed or folder in changed or self.before.files.get(folder) != file
            held = self._request.all or (named and not edited) or folder in rerecorded
            if (edited or held or (evals_moved and self._evals_differ(folder))) and self._in_shard(folder):
                yield self._change(folder, named=named or self._request.all, held=held)

    def _rerecorded(self) -> set[str]:
        """The skills whose recording this change writes or deletes, under whichever name it lies."""
        paths = {path for path in self.comparison.changed if path.startswith(f"{names.RECORDINGS}/")}
        for tree in self.comparison.merging:
            paths &= self.comparison.candidate.differences(tree)
        found = {folder for folder in self.after.files if path_of(folder) in paths} if paths else set()
        if strays := paths - set(map(path_of, found)):
            for catalog in (self.before, self.after):
                found |= {folder for folder, path in self.shelves[catalog].left_behind.items() if path in strays}
        return found

    def _evals_differ(self, folder: str) -> bool:
        # Only a skill at the root has to be read for its name, until one of its files turns out changed.
        name = [basename(folder)] if folder else self.after.skill(folder).names
        old, new = (catalog.finder.places(folder, name) for catalog in (self.before, self.after))
        if old == new and not any(place.path in self.comparison.changed for place in new):
            return False
        return self.before.eval_set(folder) != self.after.eval_set(folder)

    def _in_shard(self, folder: str) -> bool:
        if not self._request.shard:
            return True
        index, count = self._request.shard
        # By name, so that mirrors meet in one shard and are measured once.
        return zlib.crc32(os.fsencode(basename(folder))) % count == index - 1

    def _likeness(self, skill: Skill, catalog: Catalog, folder: str) -> tuple[bool, ...]:
        if folder not in catalog.files or catalog.skill(folder).entry != skill.entry:
            return ()
        return catalog.skill(folder).block.text == skill.block.text, catalog.eval_set(folder) == self.after.eval_set(
            skill.folder
        )

    def _change(self, folder: str, *, named: bool, held: bool) -> Change:
        after = self.after.skill(folder)
        origin, old_folder = self.before, self.renames.get(folder, folder)
        if not self.comparison.changed:
            origin = self.after
        elif self.parents:
            # The parent that it was taken from, if any; among equals, HEAD.
            sides = [(origin, old_folder), *((parent, folder) for parent in self.parents)]
            origin, old_folder = max(sides, key=lambda side: self._likeness(after, *side))
        exists = old_folder in origin.files
        before = origin.skill(old_folder) if exists else None
        old_evals = origin.eval_set(old_folder) if exists else EvalSet()
        old_recording = self.shelves[origin].path(old_folder)
        shelf = self.shelves[self.after]
        places = dict.fromkeys((path_of(folder), path_of(old_folder), shelf.path(folder)))
        if old_recording not in places and old_recording in shelf.orphans:
            # This change made it unrecognisable, but the baseline knows whose it is.
            places[old_recording] = None
        evals = self.after.eval_set(folder)
        return Change(after, evals, before, old_evals, origin, named, held, tuple(places), old_recording)
