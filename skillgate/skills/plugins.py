"""Claude Code's plugins: the folders in which each looks for skills. Tests hold these rules to the pinned CLI."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.repo.snapshot import Snapshot, basename, join, parent, under
from skillgate.runners import CLAUDE
from skillgate.skills.faults import Fault, likely_cause, not_utf8, quoted
from skillgate.skills.names import MARKETPLACE, PLUGIN_MANIFEST
from skillgate.skills.nested import as_map, value_at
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
    # The one that installs it.
    agent: str = CLAUDE
    # Each is a command's file, or a folder of them.
    commands: tuple[str, ...] = ()


class _Invalid(Exception):
    """Claude Code loads nothing of what this part of a manifest describes."""

    def __init__(self, path: str, message: str, line: int = 1, column: int = 1) -> None:
        self.path = path
        self.fault = Fault(rule="manifest-invalid", message=message, line=line, column=column, subject=message)


class Plugins:
    def __init__(self, snapshot: Snapshot, manifests: Iterable[str]) -> None:
        self._snapshot = snapshot
        self.found: list[Plugin] = []
        self.faults: list[tuple[str, Fault]] = []
        # By name: the marketplace that offers it from a URL, which may well be this repository's own.
        self._remote: dict[str, str] = {}
        self._offered_roots: set[str] = set()
        # Marketplaces come first, as they decide how the plugins that they offer are read.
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
        source = _in_plugin_root(source, plugin_root)
        folder = self._real_path(root, _relative(source, path, f"the source of {name}"))
        if folder is None:
            raise _Invalid(path, f"the source of {name}, {quoted(str(source))}, is not in the repository. Mend it.")
        self._offered_roots.add(folder)
        self.found.append(self._plugin(folder, entry, path))

    def _real_path(self, root: str, text: str) -> str | None:
        path = _inside(root, text)
        if path is None:
            return None
        return self._snapshot.resolve(path)

    def _plugin(self, root: str, entry: dict[str, Any], marketplace: str) -> Plugin:
        """`entry` is what the marketplace says of it, and `own` what its plugin.json says."""
        manifest = join(root, PLUGIN_MANIFEST)
        own = self._object(manifest)
        if own is None:
            prefix = _name(entry, marketplace)
            own = {}
        else:
            prefix = _name(own, manifest)
            _refuse_conflict(entry, marketplace)
        if "skills" in entry or not own:
            manifest = marketplace
        return Plugin(
            name=entry.get("name", prefix),
            prefix=prefix,
            root=root,
            manifest=manifest,
            paths=self._skill_paths(root, own, entry, marketplace),
            evals=join(root, _eval_folder(own)),
            marketplace=marketplace,
            commands=self._command_paths(root, own, entry),
        )

    def _command_paths(self, root: str, own: dict[str, Any], entry: dict[str, Any]) -> tuple[str, ...]:
        """A plugin.json's `commands` replace the default folder, and an entry's add to either."""
        texts: list[Any] = []
        for written in (own.get("commands", "./commands"), entry.get("commands")):
            if isinstance(written, dict):
                texts += [as_map(command).get("source") for command in written.values()]
            else:
                texts += written if isinstance(written, list) else [written]
        paths = (_inside(root, text) for text in texts if isinstance(text, str))
        return tuple(dict.fromkeys(path for path in paths if path is not None and self._is_command(path)))

    def _is_command(self, path: str) -> bool:
        return self._is_folder(path) or (path.endswith(".md") and self._snapshot.resolve(path) is not None)

    def _skill_paths(self, root: str, own: dict[str, Any], entry: dict[str, Any], marketplace: str) -> tuple[str, ...]:
        own_paths = tuple(self._paths(root, own, join(root, PLUGIN_MANIFEST)))
        entry_paths = tuple(self._paths(root, entry, marketplace))
        default = join(root, "skills")
        if entry_paths and root == parent(parent(marketplace)):
            # Plugins that share the marketplace's folder each have only what their entry names.
            if root in entry_paths:
                return (default, *entry_paths)
            return entry_paths
        names_skills = "skills" in own or "skills" in entry
        if names_skills or self._is_folder(default):
            return (default, *own_paths, *entry_paths)
        if self._snapshot.resolve(join(root, FILE_NAME)):
            return (root,)
        return ()

    def _paths(self, root: str, data: dict[str, Any], manifest: str) -> Iterator[str]:
        texts = data.get("skills", [])
        if not isinstance(texts, list):
            texts = [texts]
        for text in texts:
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
            data = json.loads(decode(content))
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


def _refuse_conflict(entry: dict[str, Any], marketplace: str) -> None:
    """For the entry of a plugin that has a plugin.json."""
    if entry.get("strict") is False and _COMPONENTS & entry.keys():
        message = f'Claude Code does not load {entry["name"]}, as it has a plugin.json too. Remove "strict": false.'
        raise _Invalid(marketplace, message)


def _in_plugin_root(source: Any, plugin_root: Any) -> Any:
    """A source that is a bare name lies in the marketplace's `pluginRoot`, if it has one."""
    if not isinstance(source, str) or not isinstance(plugin_root, str):
        return source
    if "/" in source or source == ".":
        return source
    return f"./{plugin_root}/{source}"


def _relative(text: Any, manifest: str, what: str) -> str:
    if isinstance(text, str) and (text == "." or text.startswith("./")):
        return text
    raise _Invalid(manifest, f'Claude Code refuses the plugin, as {what} does not start with "./". Write it so.')


def _inside(root: str, text: str) -> str | None:
    """The path that `text` stands for, or None if it leaves `root`."""
    path = posixpath.normpath(join(root, text))
    if path == ".":
        path = ""
    if under(path, "..") or not under(path, root):
        return None
    return path


def _eval_folder(manifest: dict[str, Any]) -> str:
    written = value_at(manifest, "experimental", "evals")
    if isinstance(written, list) and written:
        written = written[0]
    if not isinstance(written, str) or written.startswith("/"):
        return "evals"
    return _inside("", written) or "evals"


def command_name(name: str) -> str:
    """What a plugin's skill is called by."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)
