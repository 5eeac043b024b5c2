"""Claude Code's plugins: the folders in which each looks for skills. Tests hold these rules to the pinned CLI."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from skillgate.repo.snapshot import Snapshot, basename, join, parent, under
from skillgate.skills.faults import Fault, likely_cause, not_utf8, quoted
from skillgate.skills.names import MARKETPLACE, PLUGIN_MANIFEST
from skillgate.skills.nested import value_at
from skillgate.skills.skill import FILE_NAME

# An entry that is not `strict` and has one of these conflicts with a plugin.json.
_COMPONENTS = {"skills", "commands", "agents", "hooks", "outputStyles"}


class Plugin(NamedTuple):
    # What it is installed as, and what stands before its skills' names. A plugin.json decides the second.
    name: str
    prefix: str
    root: str
    # The file that says which skills it has.
    manifest: str
    # Each is a skill, or holds skills one folder down.
    paths: tuple[str, ...]
    # The folder of its `claude plugin eval` cases.
    evals: str
    # The marketplace.json that offers it.
    marketplace: str = ""


class _Invalid(Exception):
    """Claude Code loads nothing of what this part of a manifest describes."""

    def __init__(self, path: str, message: str, line: int = 1, column: int = 1) -> None:
        self.path = path
        self.fault = Fault("manifest-invalid", message, line, column, message)


class Plugins:
    def __init__(self, snapshot: Snapshot, manifests: Iterable[str]) -> None:
        self._snapshot = snapshot
        self.found: list[Plugin] = []
        self.faults: list[tuple[str, Fault]] = []
        # By name: the marketplace that offers it from a URL, which may well be this repository's own.
        self._remote: dict[str, str] = {}
        self._offered_roots: set[str] = set()
        for path in sorted(manifests, key=lambda path: (not path.endswith(MARKETPLACE), path)):
            try:
                self._read(path)
            except _Invalid as invalid:
                self._refuse(invalid)

    def _refuse(self, invalid: _Invalid) -> None:
        self.faults.append((invalid.path, invalid.fault))

    def _read(self, path: str) -> None:
        root = parent(parent(path))
        if path.endswith(MARKETPLACE):
            self._read_marketplace(path, root)
        elif root not in self._offered_roots:
            plugin = self._plugin(root, {}, "")
            self.found.append(plugin._replace(marketplace=self._remote.get(plugin.name, "")))

    def _read_marketplace(self, path: str, root: str) -> None:
        data = self._object(path) or {}
        if not isinstance(data.get("plugins"), list):
            raise _Invalid(path, "Claude Code refuses it, as it has no list of plugins. Add one.")
        plugin_root = value_at(data, "metadata", "pluginRoot")
        for entry in data["plugins"]:
            try:
                self._read_entry(entry, path, root, plugin_root)
            except _Invalid as invalid:
                self._refuse(invalid)

    def _read_entry(self, entry: Any, path: str, root: str, plugin_root: Any) -> None:
        name = _name(entry, path)
        source = entry.get("source")
        if isinstance(source, dict):
            self._remote[name] = path
            return
        if isinstance(source, str) and isinstance(plugin_root, str) and not re.search(r"/|^\.$", source):
            source = f"./{plugin_root}/{source}"
        folder = _inside(root, _relative(source, path, f"the source of {name}"))
        real = None if folder is None else self._snapshot.resolve(folder)
        if real is None:
            raise _Invalid(path, f"the source of {name}, {quoted(str(source))}, is not in the repository. Mend it.")
        self._offered_roots.add(real)
        self.found.append(self._plugin(real, entry, path))

    def _plugin(self, root: str, entry: dict[str, Any], marketplace: str) -> Plugin:
        manifest = join(root, PLUGIN_MANIFEST)
        own = self._object(manifest)
        prefix = _name(entry, marketplace) if own is None else _name(own, manifest)
        if own is not None and entry.get("strict") is False and _COMPONENTS & entry.keys():
            message = f'Claude Code does not load {entry["name"]}, as it has a plugin.json too. Remove "strict": false.'
            raise _Invalid(marketplace, message)
        own = own or {}
        paths = self._skill_paths(root, own, entry, marketplace)
        deciding = marketplace if "skills" in entry or not own else manifest
        evals = join(root, _eval_folder(own))
        return Plugin(entry.get("name", prefix), prefix, root, deciding, tuple(paths), evals, marketplace)

    def _skill_paths(self, root: str, own: dict[str, Any], entry: dict[str, Any], marketplace: str) -> list[str]:
        own_paths = list(self._paths(root, own, join(root, PLUGIN_MANIFEST)))
        entry_paths = list(self._paths(root, entry, marketplace))
        default = join(root, "skills")
        if entry_paths and root == parent(parent(marketplace)):
            # Plugins that share the marketplace's folder each have only what their entry names.
            return [default, *entry_paths] if root in entry_paths else entry_paths
        if "skills" in own or "skills" in entry or self._is_folder(default):
            return [default, *own_paths, *entry_paths]
        return [root] if self._snapshot.resolve(join(root, FILE_NAME)) else []

    def _paths(self, root: str, data: dict[str, Any], manifest: str) -> Iterator[str]:
        written = data.get("skills", [])
        for text in written if isinstance(written, list) else [written]:
            folder = _inside(root, _relative(text, manifest, "a path in skills"))
            if folder is not None and self._is_folder(folder):
                yield folder
            else:
                message = f"Claude Code finds no folder {quoted(text)} in the plugin. Mend or remove that path."
                self._refuse(_Invalid(manifest, message))

    def _is_folder(self, path: str) -> bool:
        real = self._snapshot.resolve(path)
        return real is not None and self._snapshot.kind(real) in ("folder", "submodule")

    def _object(self, path: str) -> dict[str, Any] | None:
        content = self._snapshot.read(path)
        if content is None:
            return None
        try:
            data = json.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise _Invalid(path, not_utf8(error).message) from error
        except json.JSONDecodeError as error:
            message = f"Claude Code refuses it, as it is not valid JSON: {error.msg}."
            raise _Invalid(path, message + likely_cause(error.doc, error.pos), error.lineno, error.colno) from error
        except (RecursionError, ValueError) as error:
            raise _Invalid(path, "it is nested too deeply, or holds an endless number. Make it smaller.") from error
        if not isinstance(data, dict):
            raise _Invalid(path, f"Claude Code refuses a {basename(path)} that is no JSON object. Make it one.")
        return data


def _name(data: Any, manifest: str) -> str:
    name = value_at(data, "name")
    if isinstance(name, str) and name.isprintable() and re.fullmatch(r"[^\s@:/\\]+", name):
        return name
    raise _Invalid(manifest, "Claude Code refuses a plugin with no name, or a space, @, : or / in it. Name it anew.")


def _relative(text: Any, manifest: str, what: str) -> str:
    if isinstance(text, str) and (text == "." or text.startswith("./")):
        return text
    raise _Invalid(manifest, f'Claude Code refuses the plugin, as {what} does not start with "./". Write it so.')


def _inside(root: str, text: str) -> str | None:
    path = posixpath.normpath(join(root, text))
    if path == ".":
        path = ""
    return path if under(path, root) and not under(path, "..") else None


def _eval_folder(manifest: dict[str, Any]) -> str:
    written = value_at(manifest, "experimental", "evals")
    if isinstance(written, list) and written:
        written = written[0]
    return (isinstance(written, str) and not written.startswith("/") and _inside("", written)) or "evals"


def command_name(name: str) -> str:
    """What a plugin's skill is called by."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)
