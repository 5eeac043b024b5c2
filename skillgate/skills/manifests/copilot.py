"""Copilot's plugins."""

from typing import Annotated, Any

from msgspec import UNSET, UnsetType

from skillgate.repo.snapshot import basename, join, path_in
from skillgate.runners import COPILOT, LOADERS
from skillgate.skills.faults import quoted
from skillgate.skills.manifests.reader import Data, ManifestReader, Plugin, Rejected
from skillgate.skills.manifests.schema import Metadata, Object, Portable, is_portable, rule
from skillgate.skills.names import BARE_MANIFEST, COPILOT_MANIFESTS, COPILOT_MARKETPLACES, kind_of, root_of
from skillgate.skills.nested import as_map, one_or_many, value_at
from skillgate.skills.skill import FILE_NAME

# A plugin.json with one of these, and no `skills`, is taken for that of Grafana, an editor or the like.
_OF_OTHER_TOOLS = {"id", "type", "main", "info"}
Name = Annotated[str, rule("be letters, digits, hyphens and dots", r"[A-Za-z0-9.-]+")]


class PathList(Object):
    paths: list[str]


class CopilotManifest(Object):
    skills: str | list[str] | PathList | None = None


class CopilotPerson(Object):
    name: str
    email: str = ""


class RemoteSource(Object):
    source: Annotated[str, rule("not be local: give the path as a string", r"(?!local\Z).*")]


class CopilotEntry(Object):
    name: Name
    source: str | RemoteSource
    version: str = ""
    description: str = ""
    author: CopilotPerson | UnsetType = UNSET
    homepage: str = ""
    repository: str = ""
    license: str = ""
    category: str = ""
    keywords: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    skills: str | list[str] | PathList = ""
    agents: str | list[str] | PathList = ""
    commands: str | list[str] | PathList = ""
    strict: bool = True


class CopilotMarketplace(Object):
    """One entry that does not fit costs all of its plugins."""

    name: Name
    owner: CopilotPerson
    plugins: list[CopilotEntry]
    metadata: Metadata | UnsetType = UNSET

    def __post_init__(self) -> None:
        if len({entry.name for entry in self.plugins}) < len(self.plugins):
            raise ValueError("has two plugins of one name. Rename or remove one.")


class CopilotPlugins(ManifestReader):
    agent = COPILOT
    manifests = COPILOT_MANIFESTS
    marketplaces = COPILOT_MARKETPLACES
    marketplace_schema = CopilotMarketplace

    def is_manifest(self, path: str) -> bool:
        """Copilot would install any plugin.json. A bare one counts if it says what it is, or plainly has skills."""
        if kind_of(path) != BARE_MANIFEST:
            return super().is_manifest(path)
        data = self.peek(path)
        if is_portable(data):
            return True
        if not isinstance(data, dict) or ("skills" not in data and _OF_OTHER_TOOLS & data.keys()):
            return False
        try:
            texts = self._skill_texts(root_of(path), data, path)
        except Rejected:
            return False
        return any(self.is_folder(join(root_of(path), text)) for text in texts or ["skills"])

    def source(self, entry: Data, marketplace: str, data: Data) -> str | None:
        if isinstance(entry["source"], dict):
            return None
        return join(value_at(data, "metadata", "pluginRoot") or "", entry["source"])

    def plugin(self, root: str, entry: Data, marketplace: str) -> Plugin:
        """Of an entry, only the name and the source count."""
        manifest = join(root, BARE_MANIFEST)
        if is_portable(self.peek(manifest)):
            own = {"name": self.read(manifest, Portable)["name"]}
        elif entry:
            # From a marketplace, it passes over a manifest that is no JSON.
            manifest = self.first(root, (kind for kind in self.manifests if self.peek(join(root, kind)) is not None))
            own = as_map(self.peek(manifest))
        else:
            manifest = self.first(root, self.manifests)
            own = as_map(self.parse(manifest))

        default = join(root, "skills")
        depth = LOADERS[COPILOT].depth
        texts = self._skill_texts(root, own, manifest)
        if texts is not None:
            for text in texts:
                if not entry and self.snapshot.read(join(root, text)) is not None:
                    raise Rejected(manifest, f"{quoted(text)} in skills is a file. Name its folder.")
            paths = self.skill_folders(root, texts, manifest)
            if isinstance(own["skills"], dict) and not own["skills"].get("exclusive"):
                paths = (default, *paths)
        elif self.is_folder(default) or not self.snapshot.resolve(join(root, FILE_NAME)):
            paths = (default,)
        else:
            paths, depth = (root,), 0
        name = str(entry.get("name") or own.get("name") or basename(root) or ".")
        return Plugin(
            name, "", root, manifest or marketplace, paths, marketplace=marketplace, agent=COPILOT, depth=depth
        )

    def _skill_texts(self, root: str, own: Data, manifest: str) -> list[str] | None:
        """None if it names no paths, which is not the same as an empty list."""
        written: Any = own.get("skills")
        if written in (None, "", False):
            return None
        self.check(own, CopilotManifest, manifest)
        texts = written["paths"] if isinstance(written, dict) else one_or_many(written)
        for text in texts:
            if path_in(root, text) is None:
                raise Rejected(manifest, f"{quoted(text)} in skills is no folder of the plugin. Mend or remove it.")
        return texts
