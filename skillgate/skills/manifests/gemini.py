"""Gemini CLI's extensions. It has no marketplace, and looks only in `skills/`."""

from typing import Annotated, Any

from skillgate.repo.snapshot import join
from skillgate.runners import GEMINI
from skillgate.skills.manifests.reader import Data, ManifestReader, Plugin
from skillgate.skills.manifests.schema import Ignored, Object, rule
from skillgate.skills.names import GEMINI_MANIFEST

# A string does no harm where it expects a list.
Items = list[Any] | str | None


class GeminiServer(Object):
    args: list[Any] | None = None


class GeminiManifest(Object):
    name: Annotated[str, rule("be letters, digits and hyphens", r"[A-Za-z0-9-]+")]
    version: Any
    settings: list[Any] | None = None
    mcp_servers: dict[str, GeminiServer | Ignored] | Ignored | None = None
    exclude_tools: Items = None
    themes: Items = None

    def __post_init__(self) -> None:
        if self.version in (None, "", 0):
            raise ValueError("has an empty version. Fill that in.")


class GeminiPlugins(ManifestReader):
    agent = GEMINI
    manifests = (GEMINI_MANIFEST,)

    def plugin(self, root: str, entry: Data, marketplace: str) -> Plugin:
        manifest = join(root, GEMINI_MANIFEST)
        return Plugin(
            self.read(manifest, GeminiManifest)["name"], "", root, manifest, (join(root, "skills"),), agent=GEMINI
        )
