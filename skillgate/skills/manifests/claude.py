"""Claude Code's plugins."""

from typing import Any

from skillgate.repo.snapshot import join, path_in
from skillgate.runners import CLAUDE
from skillgate.skills.manifests.claude_schema import (
    ClaudeEntry,
    ClaudeManifest,
    ClaudeMarketplace,
    HooksFile,
    has_guards,
)
from skillgate.skills.manifests.reader import Data, ManifestReader, Plugin, Rejected, the_plugin
from skillgate.skills.names import MARKETPLACE, PLUGIN_HOOKS, PLUGIN_MANIFEST, root_of
from skillgate.skills.nested import as_map, one_or_many, value_at
from skillgate.skills.skill import FILE_NAME

# An entry that is not `strict` and has one of these conflicts with a plugin.json.
_COMPONENTS = {"skills", "commands", "agents", "hooks", "outputStyles", "themes"}


class ClaudePlugins(ManifestReader):
    agent = CLAUDE
    manifests = (PLUGIN_MANIFEST,)
    marketplaces = (MARKETPLACE,)
    marketplace_schema = ClaudeMarketplace
    reads_byte_order_mark = True

    def source(self, entry: Data, marketplace: str, data: Data) -> str | None:
        source = self.check(entry, ClaudeEntry, marketplace, what=the_plugin(entry))["source"]
        if isinstance(source, dict) and source.get("source") not in (None, "local"):
            return None
        if isinstance(source, str):
            plugin_root = value_at(data, "metadata", "pluginRoot")
            if plugin_root and "/" not in source and source not in ("", "."):
                return f"./{plugin_root}/{source}"
            steps = source.split("/")
            if steps[0] == "." and ".." not in steps:
                return source
        reason = 'its source must start with "./" and hold no "..". Write it so.'
        raise Rejected(marketplace, reason, what=the_plugin(entry))

    def plugin(self, root: str, entry: Data, marketplace: str) -> Plugin:
        manifest = self.first(root, self.manifests)
        own = self.read(manifest, ClaudeManifest) if manifest else {}
        if own and entry.get("strict") is False and _COMPONENTS & {*entry, *as_map(entry.get("experimental"))}:
            raise Rejected(marketplace, 'it has a plugin.json too. Remove "strict": false.', what=the_plugin(entry))
        self._check_hooks(root, own)
        if entry:
            self._check_dependencies(own, manifest)
            self._check_dependencies(entry, marketplace)
        evals = one_or_many(value_at(own, "experimental", "evals") or "evals")[0]
        return Plugin(
            name=(entry or own)["name"],
            prefix=(own or entry)["name"],
            root=root,
            manifest=marketplace if "skills" in entry or not own else manifest,
            paths=self._skill_paths(root, own, entry, marketplace),
            evals=join(root, path_in("", evals) or "evals"),
            marketplace=marketplace,
            commands=self._command_paths(root, own, entry),
        )

    def _check_hooks(self, root: str, own: Data) -> None:
        """A file that is no JSON costs only its hooks."""
        texts = [text for text in one_or_many(own.get("hooks")) if isinstance(text, str)]
        for path in filter(None, dict.fromkeys(path_in(root, text) for text in (PLUGIN_HOOKS, *texts))):
            data = self.peek(path)
            if has_guards(data):
                raise Rejected(path, 'its events lie outside "hooks". Move them into it.', what="the whole plugin")
            if isinstance(value_at(data, "hooks"), dict | list):
                self.check(data, HooksFile, path, what="the whole plugin")

    def _check_dependencies(self, data: Data, path: str) -> None:
        """One from another marketplace may be installed already."""
        for dependency in data.get("dependencies", ()):
            name = dependency if isinstance(dependency, str) else dependency["name"]
            if "@" in name or value_at(dependency, "marketplace"):
                continue
            if name not in self.offered_names:
                reason = f"{name} in its dependencies is not in the marketplace. Add it there, or remove it here."
                raise Rejected(path, reason, what=the_plugin(data))

    def _skill_paths(self, root: str, own: Data, entry: Data, marketplace: str) -> tuple[str, ...]:
        own_paths = self.skill_folders(root, one_or_many(own.get("skills", [])), join(root, PLUGIN_MANIFEST))
        entry_paths = self.skill_folders(root, one_or_many(entry.get("skills", [])), marketplace)
        default = join(root, "skills")
        if entry_paths and root == root_of(marketplace):
            # Plugins that share the marketplace's folder each have only what their entry names.
            if root in entry_paths:
                return (default, *entry_paths)
            return entry_paths
        names_skills = "skills" in own or "skills" in entry
        if names_skills or self.is_folder(default):
            return (default, *own_paths, *entry_paths)
        if self.snapshot.resolve(join(root, FILE_NAME)):
            return (root,)
        return ()

    def _command_paths(self, root: str, own: Data, entry: Data) -> tuple[str, ...]:
        """A plugin.json's `commands` replace the default folder, and an entry's add to either."""
        texts: list[Any] = []
        for written in (own.get("commands", "./commands"), entry.get("commands", [])):
            if isinstance(written, dict):
                texts += [command["source"] for command in written.values() if "source" in command]
            else:
                texts += one_or_many(written)
        paths = (path_in(root, text) for text in texts)
        return tuple(dict.fromkeys(path for path in paths if path is not None and self._is_command(path)))

    def _is_command(self, path: str) -> bool:
        return self.is_folder(path) or (path.endswith(".md") and self.snapshot.resolve(path) is not None)
