"""Finding the skills of a snapshot, and the files that say how they load. Every command finds them here."""

import copy
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from skillgate.repo.snapshot import NEVER_ENTERED, Snapshot, above, basename, join, parent, under
from skillgate.skills import frontmatter, loaders, names
from skillgate.skills.globs import glob
from skillgate.skills.plugins import Plugins
from skillgate.skills.skill import FILE_NAME, Skill, load

# What lies in these folders of a skill is that skill's own material.
_MATERIAL = {"references", "reference", "assets", "resources", "scripts", "templates", "template"}
# So is what lies in these, unless the skill is the whole repository.
_SAMPLES = {"examples", "example", "docs"}
_TESTS = {"evals", "tests"}
_ENDINGS = (".md", ".MD", ".Md", "/plugin.json", "/marketplace.json", "/case.yaml")


class Discovery:
    def __init__(self, snapshot: Snapshot, exclude: Iterable[str], within: Iterable[str]) -> None:
        self.snapshot = snapshot
        # Each skill's file, by its folder.
        self.files: dict[str, str] = {}
        self.excluded: list[str] = []
        # Files with a skill's name among another skill's material, each with that skill's folder.
        self.pages: dict[str, str] = {}
        self.links: list[str] = []
        # Links to skills, with the folder of the skill that each stands for.
        self.aliases: dict[str, str] = {}
        self.dead_links: list[str] = []
        # Markdown files that lie directly in an agent's folder of skills.
        self.loose: list[str] = []
        # promptfoo's configurations, and the files that make a folder a case of `claude plugin eval`.
        self.suite_files: list[str] = []
        self._manifests: set[str] = set()
        self._scopes = list(within)
        self._exclude = [glob(text) for text in exclude]
        # Most paths hold none of these words, and need no closer look.
        words = [*(pattern.literal for pattern in self._exclude), *NEVER_ENTERED, *_MATERIAL, *_SAMPLES, *_TESTS]
        self._suspect = re.compile("|".join(map(re.escape, words)))
        for scope in self._scopes:
            self._search(scope)
        self.plugins = Plugins(snapshot, filter(self._counts, self._manifests))
        self._add_pages_that_plugins_load()
        self._by_file = {file: folder for folder, file in self.files.items()}
        self.links = sorted(filter(self._counts, self.links))
        for link in self.links:
            self._follow(link)
        self.files = dict(sorted(self.files.items()))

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

    def _search(self, scope: str) -> None:
        kind = self.snapshot.kind(scope)
        for path, found in self.snapshot.walk(scope) if kind == "folder" else [(scope, kind)]:
            if found == "link":
                self.links.append(path)
                self._note_manifests(parent(parent(path)) if names.is_manifest(path) else parent(path))
            elif path.endswith("/SKILL.md"):
                self._add(path)
            elif path.endswith(_ENDINGS) or "promptfoo" in path:
                self._sort(path)
        for folder in above(scope):
            self._note_manifests(folder)

    def _note_manifests(self, folder: str) -> None:
        """Those that a search does not pass: above its scope, or behind a link."""
        paths = (join(folder, name) for name in (names.PLUGIN_MANIFEST, names.MARKETPLACE))
        self._manifests.update(filter(self.snapshot.resolve, paths))

    def _sort(self, path: str) -> None:
        if names.is_skill_file(path):
            self._add(path)
        elif names.is_manifest(path):
            self._manifests.add(path)
        elif loaders.agent_folder(path) == parent(path):
            if path.lower().endswith(".md") and self._counts(path):
                self.loose.append(path)
        elif names.starts_suite(path) and self._counts(path, _SAMPLES):
            self.suite_files.append(path)

    def is_excluded(self, path: str) -> bool:
        return any(pattern.matches(path) for pattern in self._exclude)

    def _counts(self, path: str, samples: set[str] = _SAMPLES | _TESTS) -> bool:
        if not self._suspect.search(path.lower()):
            return True
        return not is_installed(path) and not self.is_excluded(path) and self._holder(path, samples) is None

    def _holder(self, path: str, samples: set[str]) -> str | None:
        """The skill among whose material `path` lies."""
        folder = ""
        for step in path.split("/")[:-1]:
            is_material = step.lower() in _MATERIAL or (folder and step.lower() in samples)
            if is_material and self.snapshot.kind(join(folder, FILE_NAME)):
                return folder
            folder = join(folder, step)
        return None

    def _add(self, file: str) -> None:
        folder, _, name = file.rpartition("/")
        if name == FILE_NAME and not self._suspect.search(file.lower()):
            self.files[folder] = file
        elif is_installed(file):
            return
        elif self.is_excluded(file) or (folder and self.is_excluded(folder)):
            self.excluded.append(file)
        elif (holder := self._skill_around(file)) is not None:
            self.pages[file] = holder
        elif folder not in self.files or name == FILE_NAME:
            self.files[folder] = file

    def _skill_around(self, file: str) -> str | None:
        """The skill that this file is a page or a template of, unless the user named a folder of its material."""
        folder = parent(file)
        if (holder := self._holder(file, _SAMPLES | _TESTS)) is not None:
            named = (f"{scope}/" for scope in self._scopes if under(folder, scope))
            return None if any(self._holder(scope, _SAMPLES | _TESTS) == holder for scope in named) else holder
        if basename(file) == FILE_NAME or frontmatter.parse(self.snapshot.read(file) or b"").root:
            return None
        for outer in above(folder):
            if self.snapshot.kind(join(outer, FILE_NAME)):
                return outer
        return None

    def _add_pages_that_plugins_load(self) -> None:
        paths = {path for plugin in self.plugins.found for path in plugin.paths}
        for file in list(self.pages):
            folder = parent(file)
            is_loaded = folder in paths or (parent(folder) in paths and parent(folder) != self.pages[file])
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
        if target in self._by_file:
            self.aliases[link] = self._by_file[target]
        else:
            # What it leads to is no skill where it lies, so the skill is here.
            self._add(file)
            if self.files.get(parent(file)) == file:
                self._by_file[target] = parent(file)

    def skill_at(self, place: str) -> str | None:
        """The folder of the skill that an agent finds in `place`, through links too."""
        return self._by_file.get(self.snapshot.resolve(join(place, FILE_NAME)) or "")

    def is_linked_file(self, place: str) -> bool:
        return self.snapshot.kind(join(self.snapshot.resolve(place) or "", FILE_NAME)) == "link"

    @cached_property
    def links_to(self) -> dict[str, list[str]]:
        """`aliases`, by the skill's folder."""
        links: dict[str, list[str]] = {}
        for link, folder in self.aliases.items():
            links.setdefault(folder, []).append(link)
        return links

    def skills_below(self, top: str, depth: int) -> Iterator[tuple[str, str]]:
        """Each place that holds a skill, with that skill's folder. The shallowest come first."""
        level, seen = [top], set()
        for _ in range(depth):
            places = []
            for folder in level:
                if (real := self.snapshot.resolve(folder)) not in seen:
                    seen.add(real)
                    places += self._folders_in(folder)
            yield from ((place, found) for place in places if (found := self.skill_at(place)) is not None)
            level = places

    def _folders_in(self, folder: str) -> list[str]:
        children = sorted(self.snapshot.children(folder).items())
        return [join(folder, name) for name, kind in children if kind != "file" and name not in NEVER_ENTERED]


def is_installed(path: str) -> bool:
    return not NEVER_ENTERED.isdisjoint(path.split("/"))
