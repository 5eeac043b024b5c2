"""Which of a promptfoo configuration's prompts a test is run with."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skillgate.evals import promptfoo_files as files
from skillgate.evals.promptfoo_files import SCHEME, one_or_many
from skillgate.evals.scenarios import SuiteReading, Unusable
from skillgate.skills.nested import as_map


class _Prompt(NamedTuple):
    # Its label, its id and its file.
    names: Sequence[str]
    template: str


class _Provider(NamedTuple):
    names: Sequence[str]
    # Its filter. None for all.
    prompts: Any


class Prompts:
    def __init__(self, reading: SuiteReading, folder: str, config: dict[str, Any]) -> None:
        self._reading = reading
        self._folder = folder
        self.every = list(self._read(config.get("prompts")))
        self._providers = list(map(_provider, one_or_many(config.get("providers") or config.get("targets"))))

    def _read(self, written: Any) -> Iterator[_Prompt]:
        if isinstance(written, dict):
            written = [{"id": source, "label": label} for source, label in written.items()]
        for item in one_or_many(written):
            fields = item if isinstance(item, dict) else {"id": item}
            source = str(fields.get("raw") or fields.get("id") or "")
            names = [str(fields[key]) for key in ("label", "id") if fields.get(key)] or [source]
            self._reading.spend(characters=len(source))
            is_file_name = re.fullmatch(r"[\w./*-]+\.\w{2,4}(:\w+)?", source)
            if not is_file_name and not source.startswith((SCHEME, "exec:")):
                yield _Prompt(names, source)
                continue
            for path in files.paths(self._reading, source, self._folder):
                for template in files.prompts(self._reading, path):
                    self._reading.spend()
                    yield _Prompt([*names, path.removeprefix(f"{self._folder}/")], template)

    def templates(self, prompts: Any, providers: Any) -> list[str]:
        """By a test's two filters, and those of its providers. One provider that takes a prompt will do."""
        self._reading.spend((len(self._providers) + len(self.every)) / 10)
        filters = [provider.prompts for provider in self._providers if self._passes(provider.names, providers)]
        chosen = [prompt for prompt in self.every if self._passes(prompt.names, prompts)]
        if filters and None not in filters:
            chosen = [prompt for prompt in chosen if any(self._passes(prompt.names, found) for found in filters)]
        if not chosen:
            raise Unusable("it, or its provider, names no prompt of the configuration")
        return [prompt.template for prompt in chosen]

    def _passes(self, names: Sequence[str], allowed: Any) -> bool:
        """A filter's item is a whole name, a start and `*`, or the group before a colon."""
        if allowed is None:
            return True
        self._reading.spend((1 + len(one_or_many(allowed))) / 4)
        for wanted in one_or_many(allowed):
            if isinstance(wanted, str):
                start = wanted[:-1] if wanted.endswith("*") else f"{wanted}:"
                if any(name == wanted or name.startswith(start) for name in names):
                    return True
        return False


def _provider(written: Any) -> _Provider:
    """An id, a map with an id, or a map from an id to the rest."""
    if not isinstance(written, dict):
        return _Provider([str(written)], None)
    if len(written) == 1 and "id" not in written:
        [(name, fields)] = written.items()
        written = {"id": name, **as_map(fields)}
    return _Provider([str(written[key]) for key in ("label", "id") if key in written], written.get("prompts"))
