"""What the agents do alike: marketplaces offer plugins, and a plugin that none offers is installed by itself."""

import codecs
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo.snapshot import Snapshot, join, path_in, under
from skillgate.runners import CLAUDE, LOADERS
from skillgate.skills.faults import Fault, likely_cause, not_utf8, quoted
from skillgate.skills.manifests.schema import Named, misfit
from skillgate.skills.names import BARE_MARKETPLACE, kind_of, root_of
from skillgate.skills.nested import value_at

Data = dict[str, Any]
# Any number of a marketplace's plugins can share one manifest, which then is read for each.
MOST_READ_AGAIN = 2**20
_READINGS_FOR_ONE_PLUGIN = 5


class Plugin(NamedTuple):
    # What it is installed as.
    name: str
    # What stands before its skills' names. Only Claude Code's are staged with one.
    prefix: str
    root: str
    # The file that says which skills it has.
    manifest: str
    # Each is a skill, or holds skills.
    paths: tuple[str, ...]
    # The folder of its `claude plugin eval` cases.
    evals: str = ""
    # The marketplace.json that offers it.
    marketplace: str = ""
    # The one that installs it.
    agent: str = CLAUDE
    # Each is a command's file, or a folder of them.
    commands: tuple[str, ...] = ()
    # How many folders below one of `paths` a skill may lie.
    depth: int = 1

    def reaches(self, place: str) -> bool:
        below = [place.removeprefix(path).strip("/") for path in self.paths if under(place, path)]
        return any(not rest or rest.count("/") < self.depth for rest in below)


class Rejected(Exception):
    """The agent loads nothing of what this part of a manifest describes."""

    def __init__(self, path: str, reason: str, *, what: str = "it", line: int = 1, column: int = 1) -> None:
        self.path = path
        self.words = f"refuses {what}, as {reason}"
        self.line = line
        self.column = column


class ManifestReader(ABC):
    agent: ClassVar[str]
    # The kinds of file that make a folder its plugin, and its marketplace. It reads the first that is there.
    manifests: ClassVar[Sequence[str]]
    marketplaces: ClassVar[Sequence[str]] = ()
    marketplace_schema: ClassVar[type]
    reads_byte_order_mark: ClassVar[bool] = False

    def __init__(self, snapshot: Snapshot, paths: Sequence[str]) -> None:
        self.snapshot = snapshot
        self.found: list[Plugin] = []
        # Each with its file, in order and once.
        self.faults: dict[tuple[str, Fault], None] = {}
        # By name: the marketplace that offers it from a URL, which may well be this repository's own.
        self._remote: dict[str, str] = {}
        self._offered_roots: set[str] = set()
        # Of the marketplace that is being read.
        self.offered_names: set[str] = set()
        self._readings: Counter[str] = Counter()
        self._bytes_read_again = 0
        # Marketplaces come first, as they decide how the plugins that they offer are read.
        for root in dict.fromkeys(root_of(path) for path in paths if kind_of(path) in self.marketplaces):
            with self._noting_refusal():
                self._read_marketplace(root)
        for root in dict.fromkeys(root_of(path) for path in paths if self.is_manifest(path)):
            if root not in self._offered_roots:
                with self._noting_refusal():
                    plugin = self.plugin(root, {}, "")
                    self.found.append(plugin._replace(marketplace=self._remote.get(plugin.name, "")))

    @abstractmethod
    def plugin(self, root: str, entry: Data, marketplace: str) -> Plugin:
        """`entry` is what the marketplace says of it. Both are empty for a plugin that none offers."""

    def is_manifest(self, path: str) -> bool:
        return kind_of(path) in self.manifests

    def source(self, entry: Any, marketplace: str, data: Data) -> str | None:
        """The folder that an entry names, from its marketplace's root. None if it is fetched from elsewhere."""
        raise NotImplementedError

    def _read_marketplace(self, root: str) -> None:
        path = self.first(root, self.marketplaces)
        try:
            data = self.read(path, self.marketplace_schema)
        except Rejected:
            if kind_of(path) == BARE_MARKETPLACE:
                # It may be another tool's.
                return
            raise
        self.offered_names = {str(value_at(entry, "name")) for entry in data["plugins"]}
        names = set()
        for entry in data["plugins"]:
            with self._noting_refusal():
                name = self.check(entry, Named, path, what="a plugin")["name"]
                if name not in names:
                    names.add(name)
                    self._read_entry(entry, path, data)

    def _read_entry(self, entry: Data, path: str, data: Data) -> None:
        source = self.source(entry, path, data)
        if source is None:
            self._remote[entry["name"]] = path
            return
        written = path_in(root_of(path), source)
        folder = None if written is None else self.snapshot.resolve(written)
        if folder is None:
            reason = f"its source, {quoted(source)}, is not in the repository. Mend it."
            raise Rejected(path, reason, what=the_plugin(entry))
        self._offered_roots.add(folder)
        self.found.append(self.plugin(folder, entry, path))

    @contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except Rejected as refused:
            self.warn(refused.path, refused.words, refused.line, refused.column)

    def warn(self, path: str, words: str, line: int = 1, column: int = 1) -> None:
        message = f"{LOADERS[self.agent].title} {words}"
        fault = Fault(rule="manifest-invalid", message=message, line=line, column=column, subject=message)
        self.faults[path, fault] = None

    def first(self, root: str, kinds: Iterable[str]) -> str:
        """The first of those files that is there, if any."""
        return next(filter(self.snapshot.resolve, (join(root, kind) for kind in kinds)), "")

    def is_folder(self, path: str) -> bool:
        real = self.snapshot.resolve(path)
        return real is not None and self.snapshot.kind(real) in ("folder", "submodule")

    def skill_folders(self, root: str, texts: Iterable[str], manifest: str) -> tuple[str, ...]:
        """Those that are there. Each of the others is a warning."""
        folders = []
        for text in dict.fromkeys(texts):
            folder = path_in(root, text)
            if folder is not None and self.is_folder(folder):
                folders.append(folder)
            else:
                self.warn(manifest, f"finds no folder {quoted(text)} in the plugin. Mend or remove that path.")
        return tuple(dict.fromkeys(folders))

    def check(self, data: Any, schema: type, path: str, *, what: str = "it") -> Data:
        if reason := misfit(data, schema):
            raise Rejected(path, reason, what=what)
        return dict(data)

    def read(self, path: str, schema: type) -> Data:
        return self.check(self.parse(path), schema, path)

    def parse(self, path: str) -> Any:
        content = self.snapshot.read(path) or b""
        self._readings[path] += 1
        if self._readings[path] > _READINGS_FOR_ONE_PLUGIN:
            self._bytes_read_again += len(content)
        if self._bytes_read_again > MOST_READ_AGAIN:
            raise SkillgateError(f"{path} is shared by so many plugins that it comes to over 1 MiB. Give each its own.")
        if content.startswith(codecs.BOM_UTF8) and not self.reads_byte_order_mark:
            raise Rejected(path, "it starts with a byte-order mark. Save it as UTF-8 without one.")
        try:
            data = json.loads(decode(content))
            if b"\\ud" in content.lower():
                # An escape can spell half a character, which could be neither checked nor printed.
                return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
            return data
        except UnicodeDecodeError as error:
            raise Rejected(path, not_utf8(error).message) from error
        except json.JSONDecodeError as error:
            reason = f"it is not valid JSON: {error.msg}.{likely_cause(error.doc, error.pos)}"
            raise Rejected(path, reason, line=error.lineno, column=error.colno) from error
        except (RecursionError, ValueError) as error:
            raise Rejected(path, "it is nested too deeply, or holds an endless number. Make it smaller.") from error

    def peek(self, path: str) -> Any:
        """None for a file that is missing or broken."""
        try:
            return self.parse(path)
        except Rejected:
            return None


def the_plugin(entry: Data) -> str:
    return f"the plugin {entry['name']}"
