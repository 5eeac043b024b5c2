"""From paths on disk to catalogs, for the commands that need no git."""

import contextlib
import os
import threading
from collections.abc import Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from skillgate import settings
from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.repo import git
from skillgate.repo.snapshot import Folder, holds, join, parent, under
from skillgate.skills.globs import any_matches
from skillgate.skills.names import is_skill_file
from skillgate.skills.skill import FILE_NAME


class Project(NamedTuple):
    root: str
    # The paths that the user named, relative to the root.
    scopes: list[str]

    @property
    def is_repository(self) -> bool:
        return os.path.exists(os.path.join(self.root, ".git"))

    @property
    def is_marked(self) -> bool:
        """Otherwise the root may be the folder above a lone skill, which holds anything."""
        return self.is_repository or os.path.exists(os.path.join(self.root, "skillgate.toml"))

    def shown(self, path: str) -> str:
        """Paths in a repository are shown from its root, as git shows them."""
        here = os.path.realpath(os.curdir)
        if self.is_repository and holds(self.root, here):
            return path or "."
        place = os.path.join(self.root, path)
        return (os.path.relpath(place, here) if holds(here, place) else place).replace(os.sep, "/")

    def catalog(self, *, obey_exclude: bool = False) -> Catalog:
        """The skills in the scopes. One that is named outright counts even if the settings exclude it."""
        snapshot = self._snapshot()
        chosen = settings.load(snapshot)
        if not obey_exclude:
            named = [scope if is_skill_file(scope) else join(scope, FILE_NAME) for scope in self.scopes]
            kept = (text for text in chosen.exclude if not any(any_matches([text], path) for path in named))
            chosen = chosen._replace(exclude=tuple(kept))
        return Catalog(snapshot, chosen, within=self.scopes)

    def _snapshot(self) -> Folder:
        """The folder without what git ignores, unless that is what the user named."""
        snapshot = Folder(self.root)
        folders = [scope for scope in self.scopes if snapshot.kind(scope) == "folder"]
        if folders and self.is_repository:
            snapshot.submodules = snapshot.declared_submodules()
            ignored: set[str] = set()
            asking = threading.Thread(target=lambda: ignored.update(git.ignored(self.root)), daemon=True)
            asking.start()
            # Git needs as long to answer as the listing takes, so the two overlap.
            with contextlib.suppress(SkillgateError):
                for _ in takewhile(lambda _: asking.is_alive(), chain.from_iterable(map(snapshot.walk, folders))):
                    pass
            asking.join()
            snapshot.skip = {path for path in ignored if not any(under(scope, path) for scope in self.scopes)}
        return snapshot


def projects(paths: Sequence[str]) -> list[Project]:
    found: dict[str, Project] = {}
    for path in paths or [os.curdir]:
        if not os.path.lexists(path):
            raise SkillgateError(f"{path} does not exist")
        place = os.path.abspath(path)
        # A named link to a folder is followed; a linked SKILL.md keeps its place.
        if os.path.isdir(place):
            place = os.path.realpath(place)
        else:
            place = os.path.join(os.path.realpath(os.path.dirname(place)), os.path.basename(place))
        root = _root(place)
        scope = os.path.relpath(place, root).replace(os.sep, "/")
        found.setdefault(root, Project(root, [])).scopes.append("" if scope == "." else scope)
    return list(found.values())


def _root(place: str) -> str:
    """The repository, else the folder with the settings, else one from which the skill's folder shows."""
    start = place if os.path.isdir(place) else os.path.dirname(place)
    for marker in (".git", "skillgate.toml"):
        folder = start
        while True:
            if os.path.exists(os.path.join(folder, marker)):
                return folder
            if folder == os.path.dirname(folder):
                break
            folder = os.path.dirname(folder)
    here = os.path.realpath(os.curdir)
    if holds(here, start) and here != start:
        return here
    if before := (start + os.sep).rpartition(f"{os.sep}.claude{os.sep}skills{os.sep}")[0]:
        return before
    return os.path.dirname(start) if any(map(is_skill_file, os.listdir(start))) else start


def whole_project(place: str = os.curdir) -> Catalog:
    """Every skill of the project that `place` lies in."""
    project = projects([place])[0]
    return (Project(project.root, [""]) if project.is_marked else project).catalog(obey_exclude=True)


def from_root(file: str, root: str) -> str:
    """Globs count from the project's root, and editors give absolute paths."""
    return os.path.relpath(file, root) if os.path.isabs(file) and holds(root, os.path.normpath(file)) else file


def as_paths(given: str) -> list[str]:
    """A path counts from the current folder, else from the project's root. Else it is a skill's name."""
    if _may_hold_a_skill(given):
        return [given]
    catalog = whole_project()
    from_the_root = os.path.join(catalog.snapshot.root, given)
    if _may_hold_a_skill(from_the_root) and not os.path.lexists(given):
        return [from_the_root]
    if folders := catalog.named(given):
        return [os.path.join(catalog.snapshot.root, folder) for folder in folders]
    for path in (given, from_the_root):
        if os.path.lexists(path):
            return [path]
    raise catalog.no_skill(given)


def _may_hold_a_skill(path: str) -> bool:
    """A folder of other things, such as `docs`, must not hide the skill of its name."""
    if not os.path.isdir(path):
        return os.path.lexists(path)
    return any(is_skill_file(name) for _, _, names in os.walk(path) for name in names)


def skills_at(catalog: Catalog, given: str) -> list[str]:
    """The folders of the catalog's skills that a path or a name stands for."""
    found = []
    for path in as_paths(given):
        place = os.path.relpath(os.path.realpath(path), catalog.snapshot.root).replace(os.sep, "/")
        below = [folder for folder in catalog.files if place == "." or under(folder, place)]
        owner = None if place.startswith("../") else catalog.owner(place)
        found += below or ([] if owner is None else [owner])
    if not found:
        raise catalog.no_skill(given)
    return found


def one_skill(given: str) -> tuple[Catalog, str]:
    """The folder of that skill, in a catalog that holds the siblings which a check would give it."""
    path, *others = as_paths(given)
    if others:
        paths = ", ".join(os.path.relpath(found) for found in (path, *others))
        raise SkillgateError(f"several skills are named {given}. Give one of these paths: {paths}")
    project = projects([path])[0]
    folder = parent(project.scopes[0]) if is_skill_file(project.scopes[0]) else project.scopes[0]
    if project.is_marked:
        catalog = Project(project.root, [""]).catalog(obey_exclude=True)
        if folder in catalog.files:
            return catalog, folder
    # It is excluded or ignored, or no project is around it. Then its siblings are the skills beside it.
    beside = Folder(project.root).children(parent(folder)) if folder else {}
    folders = [folder, *(join(parent(folder), name) for name in beside)]
    files = [join(found, FILE_NAME) for found in dict.fromkeys(folders)]
    # Naming the skill lifts its own exclusion, and not that of its siblings.
    named = Project(project.root, files[:1]).catalog()
    present = [file for file in files if os.path.isfile(f"{project.root}/{file}")]
    # Naming its folder makes it a skill even among another's material.
    catalog = Catalog(named.snapshot, named.settings, within=[*present, folder] if present and folder else present)
    if folder not in catalog.files:
        raise SkillgateError(f"no {FILE_NAME} in {path}")
    return catalog, folder
