"""Finding the skills of a snapshot, and the files that say how they load. Every command finds them here."""

import copy
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, above, basename, join, parent, under
from skillgate.settings import SAMPLES
from skillgate.skills import frontmatter, loaders, names
from skillgate.skills.globs import glob
from skillgate.skills.plugins import Plugins
from skillgate.skills.skill import FILE_NAME, Skill, load

# What lies in these folders of a skill is that skill's own material.
_MATERIAL = {"references", "reference", "assets", "resources", "scripts", "templates", "template"}
# So is what lies in these, unless the skill is the whole repository.
_SAMPLES = {"examples", "example", "docs"}
_SAMPLES_AND_TESTS = _SAMPLES | {"evals", "tests"}
# Folders of pages for people, one of which may well be about skills.
_DOCUMENTATION = re.compile(
    r"(?i)wiki|(?<![^/])[._]?(?:docs?|documentation|pages|content|(?:web)?site|blog|notes)(?![^/])"
)


class Discovery:
    def __init__(
        self,
        snapshot: Snapshot,
        exclude: Iterable[str],
        within: Iterable[str],
        starts_suite: Callable[[str], bool] = lambda path: False,
    ) -> None:
        """Searches the files and folders in `within`. Few files are read: those that may be a page or a sample."""
        self.snapshot = snapshot
        # Each skill's file, by its folder.
        self.files: dict[str, str] = {}
        self.excluded: list[str] = []
        # Files that have only the name of a skill's. One among a skill's material has that skill's folder.
        self.pages: dict[str, str | None] = {}
        # Links to skills, with the folder of the skill that each stands for.
        self.aliases: dict[str, str] = {}
        self.dead_links: list[str] = []
        # Markdown files that lie directly in an agent's folder of skills.
        self.loose: list[str] = []
        # Those for which `starts_suite` holds.
        self.suite_files: list[str] = []
        # Each `.claude/commands` that may hold a command.
        self.command_folders: set[str] = set()
        self._every_link: list[str] = []
        self._manifests: set[str] = set()
        self._scopes = list(within)
        self._exclude = [glob(text) for text in exclude]
        self._starts_suite = starts_suite

        for scope in self._scopes:
            self._search(scope)
        self.plugins = Plugins(snapshot, filter(self._counts, self._manifests))
        self._add_pages_that_plugins_load()
        self._folder_by_file = {file: folder for folder, file in self.files.items()}
        self.links = sorted(filter(self._counts, self._every_link))
        for link in self.links:
            self._follow(link)
            # A link may stand for all of `.claude`.
            self._add_command_folder(f"{link}/commands")
        self.files = dict(sorted(self.files.items()))

    # The search

    def _search(self, scope: str) -> None:
        scope_kind = self.snapshot.kind(scope)
        for path, kind in self.snapshot.walk(scope) if scope_kind == "folder" else [(scope, scope_kind)]:
            if kind == "link":
                self._every_link.append(path)
                self._add_manifests_of(names.root_of(path) if names.is_manifest(path) else parent(path))
            elif names.is_skill_file(path):
                self._add_skill_file(path)
            elif names.is_manifest(path):
                self._manifests.add(path)
            elif path.lower().endswith(".md") and loaders.agent_folder(path) == parent(path):
                if self._counts(path):
                    self.loose.append(path)
            elif self._starts_suite(path) and self._counts(path, _SAMPLES):
                self.suite_files.append(path)
            if kind != "link" and path.lower().endswith(".md"):
                self._add_command_folder(path)
        for folder in above(scope):
            self._add_manifests_of(folder)

    def _add_manifests_of(self, folder: str) -> None:
        """For those that a search does not pass: above its scope, or behind a link."""
        for name in names.MANIFESTS:
            path = join(folder, name)
            if self.snapshot.resolve(path):
                self._manifests.add(path)

    def _add_command_folder(self, path: str) -> None:
        folder = loaders.command_folder(path)
        if folder and folder not in self.command_folders and self._counts(folder):
            self.command_folders.add(folder)

    def _add_skill_file(self, file: str) -> None:
        """A file with that name, in any case, is a skill unless it is installed, excluded or a page."""
        folder, _, name = file.rpartition("/")
        if is_installed(file):
            return
        if self.is_excluded(file) or (folder and self.is_excluded(folder)):
            self.excluded.append(file)
            return
        owner = self._owner_of_page(file)
        if owner is not None or self._is_page_about_skills(file):
            self.pages[file] = owner
        elif name == FILE_NAME or folder not in self.files:
            self.files[folder] = file

    def _add_pages_that_plugins_load(self) -> None:
        paths = {path for plugin in self.plugins.found for path in plugin.paths}
        for file, owner in list(self.pages.items()):
            folder = parent(file)
            # A path that is a skill is not searched for more.
            is_found_by_search = parent(folder) in paths and parent(folder) != owner
            is_loaded = folder in paths or is_found_by_search
            if is_loaded and basename(file) == FILE_NAME:
                del self.pages[file]
                self.files[folder] = file

    def _follow(self, link: str) -> None:
        if self.snapshot.resolve(link) is None:
            self.dead_links.append(link)
            return
        file = link if names.is_skill_file(link) else join(link, FILE_NAME)
        target = self.snapshot.resolve(file)
        if target is None or self.snapshot.kind(target) != "file":
            return
        if target in self._folder_by_file:
            self.aliases[link] = self._folder_by_file[target]
            return
        # What it leads to is no skill where it lies, so the skill is here.
        self._add_command_folder(file)
        self._add_skill_file(file)
        if self.files.get(parent(file)) == file:
            self._folder_by_file[target] = parent(file)

    # What is not a skill

    def is_excluded(self, path: str) -> bool:
        for pattern in self._exclude:
            if pattern.matches(path) and (pattern.text not in SAMPLES or self._is_sample(path, pattern.literal)):
                return True
        return False

    def is_excluded_by_user(self, path: str) -> bool:
        """Without the default globs for samples. In a folder of commands, `templates` is a part of their names."""
        return any(pattern.matches(path) for pattern in self._exclude if pattern.text not in SAMPLES)

    def _is_sample(self, path: str, folder_name: str) -> bool:
        """Whether it lies in a folder of that name which is not itself a skill that happens to be called so."""
        for folder in above(path):
            if basename(folder).lower() != folder_name:
                continue
            content = self.snapshot.read(join(folder, FILE_NAME))
            if content is None:
                return True
            # A template for authors, as in `templates/SKILL.md`, has a placeholder for a name.
            if basename(parent(folder)) != "skills" and frontmatter.parse(content).string("name") != basename(folder):
                return True
        return False

    def _counts(self, path: str, samples: set[str] = _SAMPLES_AND_TESTS) -> bool:
        """Whether it is the project's own: not installed, not excluded, and no skill's material."""
        if is_installed(path) or self.is_excluded(path):
            return False
        return self._owner_of_material(path, samples) is None

    def _owner_of_material(self, path: str, samples: set[str] = _SAMPLES_AND_TESTS) -> str | None:
        """The folder of the skill among whose material `path` lies."""
        folder = ""
        for step in path.split("/")[:-1]:
            is_sample = folder != "" and step.lower() in samples
            is_material = is_sample or step.lower() in _MATERIAL
            if is_material and self._has_skill_file(folder):
                return folder
            folder = join(folder, step)
        return None

    def _owner_of_page(self, file: str) -> str | None:
        """The folder of the skill that this file is only a page or a template of."""
        owner = self._owner_of_material(file)
        if owner is not None:
            # It is a skill after all if the user named a folder of that material, and it lies in there.
            named = (scope for scope in self._scopes if under(parent(file), scope))
            return None if any(self._owner_of_material(f"{scope}/") == owner for scope in named) else owner
        # A `skill.md` without frontmatter is a page in any folder of a skill.
        if basename(file) == FILE_NAME or frontmatter.parse(self.snapshot.read(file) or b"").root:
            return None
        return next(filter(self._has_skill_file, above(parent(file))), None)

    def _is_page_about_skills(self, file: str) -> bool:
        """Whether nothing but its name suggests a skill: not its place, its frontmatter or what lies beside it."""
        folder, _, name = file.rpartition("/")
        # Spelt as agents want it, it can be a page only in documentation.
        if name == FILE_NAME and not _DOCUMENTATION.search(folder):
            return False
        if "skills/" in folder or loaders.agent_folder(folder):
            return False
        # By lines, as a skill's YAML may be broken.
        text = frontmatter.parse(self.snapshot.read(file) or b"").text
        fields = dict(re.findall(r"""^["']?([\w-]+)["']?:(.*)""", text, re.MULTILINE))
        declared = fields.get("name", "").strip("\r \"'").lower()
        if declared and declared == basename(folder).lower():
            return False
        if "description" in fields:
            # A page can have a description too, and be named after its file.
            has_a_name = declared not in ("", "skill", "skills")
            if has_a_name or (name == FILE_NAME and "title" not in fields):
                return False
        if self.snapshot.kind(join(folder, "evals")):
            return False
        if not folder or (name != FILE_NAME and _DOCUMENTATION.search(folder)):
            return True
        children = self.snapshot.children(parent(folder))
        beside = (join(parent(folder), child) for child, kind in children.items() if kind == "folder")
        return not any(other != folder and self._has_skill_file(other) for other in beside)

    def _has_skill_file(self, folder: str) -> bool:
        return self.snapshot.kind(join(folder, FILE_NAME)) is not None

    # What was found

    def for_snapshot(self, snapshot: Snapshot) -> "Discovery":
        """For a snapshot in which a search is known to find the same."""
        same = copy.copy(self)
        same.snapshot = snapshot
        return same

    def read(self, folder: str) -> Skill:
        file = self.files[folder]
        return load(file, self.snapshot.read(file) or b"", root=self.snapshot.root)

    def name(self, folder: str) -> str:
        """Only the skill at the root, which has no folder to go by, is read for it."""
        return basename(folder) or self.read(folder).name

    def covers(self, path: str) -> bool:
        return any(under(path, scope) for scope in self._scopes)

    def skill_at(self, place: str) -> str | None:
        """The folder of the skill that an agent finds in `place`, through links too."""
        file = self.snapshot.resolve(join(place, FILE_NAME))
        if file is None:
            return None
        return self._folder_by_file.get(file)

    def skills_in(self, top: str) -> list[tuple[str, str]]:
        """Each place below `top` that holds a skill, with that skill's folder, the shallowest first. No link counts."""
        start = f"{top}/"
        skills = {}
        for file, folder in self._folder_by_file.items():
            place, _, name = file.rpartition("/")
            if name == FILE_NAME and place.startswith(start):
                skills[place] = folder
        return sorted(skills.items(), key=lambda skill: (skill[0].count("/"), skill[0].split("/")))

    def may_have_links(self, top: str) -> bool:
        """False only if the search saw all of that folder, and met no link in it or on the way to it."""
        if not self.covers(top) or self.snapshot.resolve(top) != top:
            return True
        if self.snapshot.skips_something_in(top):
            return True
        return any(under(link, top) for link in self._every_link)

    def is_linked_file(self, place: str) -> bool:
        folder = self.snapshot.resolve(place) or ""
        return self.snapshot.kind(join(folder, FILE_NAME)) == "link"

    @cached_property
    def links_to(self) -> dict[str, list[str]]:
        """`aliases`, by the skill's folder."""
        links: dict[str, list[str]] = {}
        for link, folder in self.aliases.items():
            links.setdefault(folder, []).append(link)
        return links


def is_installed(path: str) -> bool:
    return not NEVER_ENTERED.isdisjoint(path.split("/"))
