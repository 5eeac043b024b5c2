"""From paths on disk to catalogs, for the commands that need no git."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skillgate import settings
from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.repo import git, links
from skillgate.repo.snapshot import Folder, holds, join, parent, under
from skillgate.runners import CLAUDE_SKILLS
from skillgate.skills.globs import glob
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
        return self.is_repository or os.path.exists(os.path.join(self.root, settings.OWN_FILE))

    def shown(self, path: str) -> str:
        """Paths in a repository are shown from its root, as git shows them."""
        here = os.path.realpath(os.curdir)
        if self.is_repository and holds(self.root, here):
            return path or "."
        place = os.path.join(self.root, path)
        if holds(here, place):
            return _relative(place, here)
        return place.replace(os.sep, "/")

    def catalog(self, *, obey_exclude: bool = False) -> Catalog:
        """The skills in the scopes. One that is named outright counts even if it is ignored or excluded."""
        snapshot = Folder(self.root)
        if self.is_repository and any(snapshot.kind(scope) == "folder" for scope in self.scopes):
            snapshot.submodules = snapshot.declared_submodules()
            ignored = git.ignored(self.root)
            snapshot.skip = {path for path in ignored if not any(under(scope, path) for scope in self.scopes)}
        chosen = settings.load(snapshot)
        if not obey_exclude:
            named = [scope if is_skill_file(scope) else join(scope, FILE_NAME) for scope in self.scopes]
            kept = [pattern for pattern in chosen.exclude if not any(map(glob(pattern).matches, named))]
            chosen = chosen._replace(exclude=tuple(kept))
        return Catalog(snapshot, chosen, within=self.scopes)


def _relative(place: str, folder: str) -> str:
    return os.path.relpath(place, folder).replace(os.sep, "/")


def projects(paths: Sequence[str]) -> list[Project]:
    """The projects that these paths lie in, each with those that lie in it."""
    found: dict[str, Project] = {}
    for path in paths or [os.curdir]:
        folder, name = os.path.split(os.path.abspath(path))
        place = os.path.join(links.realpath(folder), name)
        if not os.path.lexists(place):
            raise SkillgateError(f"{path} does not exist")
        # A link to a folder is followed. A linked SKILL.md keeps its place.
        if os.path.isdir(real := links.realpath(place)):
            place = real
        root = _root(place)
        scope = "" if place == root else _relative(place, root)
        found.setdefault(root, Project(root, [])).scopes.append(scope)
    return list(found.values())


def _root(place: str) -> str:
    """The repository, else the folder with the settings, else one from which the skill's folder shows."""
    start = place if os.path.isdir(place) else os.path.dirname(place)
    if marked := links.nearest_with(".git", start) or links.nearest_with(settings.OWN_FILE, start):
        return marked
    here = os.path.realpath(os.curdir)
    if holds(here, start) and here != start:
        return here
    claudes_folder = f"/{CLAUDE_SKILLS}/".replace("/", os.sep)
    if above_it := (start + os.sep).rpartition(claudes_folder)[0]:
        return above_it
    if any(map(is_skill_file, os.listdir(start))):
        return os.path.dirname(start)
    return start


def whole_project(place: str = os.curdir) -> Catalog:
    """Every skill of the project that `place` lies in."""
    project = projects([place])[0]
    if project.is_marked:
        project = Project(project.root, [""])
    return project.catalog(obey_exclude=True)


def from_root(file: str, root: str) -> str:
    """Globs count from the project's root, and editors give absolute paths."""
    if os.path.isabs(file) and holds(root, os.path.normpath(file)):
        return os.path.relpath(file, root)
    return file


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
    real = links.realpath(path)
    if not os.path.isdir(real):
        return os.path.lexists(path) or os.path.lexists(real)
    return any(any(map(is_skill_file, names)) for _, _, names in os.walk(real))


def skills_at(catalog: Catalog, given: str) -> list[str]:
    """The folders of the catalog's skills that a path or a name stands for."""
    found = []
    for path in as_paths(given):
        place = _relative(links.realpath(path), catalog.snapshot.root)
        if place.startswith("../"):
            continue
        if below := [folder for folder in catalog.files if place == "." or under(folder, place)]:
            found += below
        elif (owner := catalog.owner(place)) is not None:
            found.append(owner)
    if not found:
        raise catalog.no_skill(given)
    return found


def one_skill(given: str) -> tuple[Catalog, str]:
    """The folder of that skill, in a catalog that holds the siblings which a check would give it."""
    path, *others = as_paths(given)
    if others:
        choices = ", ".join(map(os.path.relpath, [path, *others]))
        raise SkillgateError(f"several skills are named {given}. Give one of these paths: {choices}")
    [project] = projects([path])
    [folder] = project.scopes
    if is_skill_file(folder):
        folder = parent(folder)
    if project.is_marked:
        catalog = Project(project.root, [""]).catalog(obey_exclude=True)
        if folder in catalog.files:
            return catalog, folder
    # It is excluded or ignored, or no project is around it.
    catalog = _with_skills_beside(project.root, folder)
    if folder not in catalog.files:
        raise SkillgateError(f"no {FILE_NAME} in {path}")
    return catalog, folder


def _with_skills_beside(root: str, folder: str) -> Catalog:
    """A catalog of that skill, and of those in the same parent folder."""
    # Naming the skill lifts its own exclusion, and not that of its siblings.
    named = Project(root, [join(folder, FILE_NAME)]).catalog()
    folders = [folder]
    if folder:
        folders += [join(parent(folder), name) for name in named.snapshot.children(parent(folder))]
    files = [join(found, FILE_NAME) for found in dict.fromkeys(folders)]
    scopes = [file for file in files if os.path.isfile(os.path.join(root, file))]
    if scopes and folder:
        # Naming its folder makes it a skill even among another's material.
        scopes.append(folder)
    return Catalog(named.snapshot, named.settings, within=scopes)
