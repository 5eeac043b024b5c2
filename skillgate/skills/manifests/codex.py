"""Codex's plugins."""

from typing import Annotated, Any

from msgspec import UNSET, UnsetType, field

from skillgate.repo.snapshot import basename, join
from skillgate.runners import CODEX, LOADERS
from skillgate.skills.manifests.reader import Data, ManifestReader, Plugin, Rejected, the_plugin
from skillgate.skills.manifests.schema import Object, Portable, is_portable, one_of, rule
from skillgate.skills.names import BARE_MANIFEST, CODEX_MANIFESTS, CODEX_MARKETPLACES, kind_of
from skillgate.skills.nested import one_or_many, value_at

Version = Annotated[str, rule("be letters, digits, dots, hyphens, underscores and +", r"\s*[A-Za-z0-9.+_-]+\s*")]


class Interface(Object):
    display_name: str | None = None
    short_description: str | None = None
    long_description: str | None = None
    developer_name: str | None = None
    category: str | None = None
    website_url: str | None = field(name="websiteURL", default=None)
    privacy_policy_url: str | None = field(name="privacyPolicyURL", default=None)
    terms_of_service_url: str | None = field(name="termsOfServiceURL", default=None)
    brand_color: str | None = None
    composer_icon: str | None = None
    logo: str | None = None
    logo_dark: str | None = None
    capabilities: tuple[str, ...] = ()
    screenshots: tuple[str, ...] = ()


class CodexManifest(Object):
    name: Annotated[str, rule("be letters, digits, dots, hyphens and underscores", r"[A-Za-z0-9._-]*")] = ""
    version: Version | None = None
    description: str | None = None
    keywords: tuple[str, ...] = ()
    apps: str | None = None
    # Its parser takes a list for the fields in their order.
    interface: Interface | list[Any] | None = None


class PortableManifest(Portable, kw_only=True):
    schema: Annotated[str, rule("name version 1.0.0", r".*/1\.0\.0/plugin\.schema\.json")] = field(name="$schema")


class InstallPolicy(Object):
    installation: Annotated[str, one_of("AVAILABLE", "INSTALLED_BY_DEFAULT", "NOT_AVAILABLE")] = "AVAILABLE"
    authentication: Annotated[str, one_of("ON_INSTALL", "ON_USE")] = "ON_INSTALL"
    products: list[Annotated[str, one_of("CODEX", "codex", "CHATGPT", "chatgpt", "ATLAS", "atlas")]] | None = None


class CodexEntry(Object):
    name: str
    source: Any
    category: str | None = None
    policy: InstallPolicy | UnsetType = UNSET


class Heading(Object):
    display_name: str | None = None


class CodexMarketplace(Object):
    """One entry that does not fit costs all of its plugins."""

    name: Annotated[str, rule("be letters, digits, hyphens and underscores", r"[A-Za-z0-9_-]+")]
    plugins: list[CodexEntry]
    interface: Heading | list[Any] | None = None


class CodexPlugins(ManifestReader):
    agent = CODEX
    # It reads Cursor's manifest too, which says nothing of whether the plugin is meant for Codex.
    manifests = CODEX_MANIFESTS[:2]
    marketplaces = CODEX_MARKETPLACES
    marketplace_schema = CodexMarketplace

    def is_manifest(self, path: str) -> bool:
        if kind_of(path) == BARE_MANIFEST:
            return is_portable(self.peek(path))
        return super().is_manifest(path)

    def source(self, entry: Data, marketplace: str, data: Data) -> str | None:
        products = value_at(entry, "policy", "products")
        is_for_others = products is not None and "codex" not in map(str.lower, products)
        if is_for_others or value_at(entry, "policy", "installation") == "NOT_AVAILABLE":
            raise Rejected(marketplace, "its policy keeps it from Codex. Remove that.", what=the_plugin(entry))
        source = entry["source"]
        if value_at(source, "source") == "local":
            source = source.get("path")
        elif value_at(source, "source"):
            return None
        if source in (".", "./") or _is_below(source):
            return str(source)
        reason = 'its source must start with "./" and hold no "..". Write it so.'
        raise Rejected(marketplace, reason, what=the_plugin(entry))

    def plugin(self, root: str, entry: Data, marketplace: str) -> Plugin:
        manifest = self.first(root, CODEX_MANIFESTS)
        bare = join(root, BARE_MANIFEST)
        depth = LOADERS[CODEX].depth
        if is_portable(self.peek(bare)):
            if manifest == join(root, CODEX_MANIFESTS[0]):
                self.read(manifest, CodexManifest)
            manifest, depth = bare, 1
            own = {"name": self.read(bare, PortableManifest)["name"]}
        elif manifest:
            own = self.read(manifest, CodexManifest)
        elif entry.keys() - {"name", "source", "policy"}:
            manifest, own = marketplace, entry
        else:
            raise Rejected(marketplace, f"it has no {CODEX_MANIFESTS[0]}. Add one.", what=the_plugin(entry))

        # The name of the repository's own folder is not known, and may be the right one.
        name = own.get("name") or basename(root) or entry.get("name", ".")
        if entry and name != entry["name"]:
            raise Rejected(manifest, f"its name is not {entry['name']}, as in {marketplace}. Make the two alike.")
        # Paths replace the default folder. One that it cannot take is ignored, and all are if one is no string.
        texts = one_or_many(own.get("skills"))
        texts = list(filter(_is_below, texts)) if all(isinstance(text, str) for text in texts) else []
        paths = self.skill_folders(root, texts, manifest) if texts else (join(root, "skills"),)
        return Plugin(name, "", root, manifest, paths, marketplace=marketplace, agent=CODEX, depth=depth)


def _is_below(text: Any) -> bool:
    return isinstance(text, str) and text.startswith("./") and text != "./" and ".." not in text.split("/")
