"""promptfoo's tests with `skill-used` and `not-skill-used`, as data. No provider, script or filter is run."""

import math
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

from skillgate.evals import promptfoo_files as files
from skillgate.evals import templates
from skillgate.evals.documents import normal_key
from skillgate.evals.keys import KEYS
from skillgate.evals.promptfoo_files import SCHEME
from skillgate.evals.scenarios import Expectation, Reading, Scenario, Skipped, Unusable
from skillgate.evals.shapes import MOST_CASES
from skillgate.repo.snapshot import parent
from skillgate.skills.nested import as_map, value_at

_LABELS = {"skill-used": True, "not-skill-used": False}
_MOST_DEPTH = 4

Data = dict[str, Any]


class _Prompt(NamedTuple):
    label: str
    template: str


def _list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def read(reading: Reading, path: str) -> None:
    """A configuration, or a list of tests that has none."""
    data = files.data(reading, path)
    config = {"tests": data} if isinstance(data, list) or "assert" in as_map(data) else as_map(data)
    try:
        _Config(reading, path, config).read()
    except Unusable as reason:
        reading.skipped.append(Skipped(path, str(reason)))
    if not any("skill" in reading.rough_text(file).lower() for file in reading.inputs):
        # It tests something else, and its tests are no skill's business.
        reading.skipped = [skipped for skipped in reading.skipped if skipped.reason is files.EMPTY]


class _Config:
    def __init__(self, reading: Reading, path: str, data: Data) -> None:
        self._reading = reading
        self._path = path
        self._folder = parent(path)
        self._data = data
        self._count = 0

    def read(self) -> None:
        # The tests are loaded first, so that they count as this suite's whatever is wrong with the rest.
        tests = list(self._every_test())
        default = as_map(self._loaded(self._data.get("defaultTest")))
        prompts = list(self._prompts())
        for path, layers in tests:
            try:
                self._reading.scenarios += self._scenarios(path, [default, *layers], prompts)
            except Unusable as reason:
                self._reading.skipped.append(Skipped(path, str(reason), str(layers)))
            if self._count > MOST_CASES * 10:
                raise Unusable(f"it has over {MOST_CASES * 10:,} cases, and the rest were not read")

    def _every_test(self) -> Iterator[tuple[str, list[Data]]]:
        """Each with its file, and with what a scenario sets for it."""
        for path, test in self._tests(self._data.get("tests"), self._path):
            yield path, [test]
        for _, scenario in self._tests(self._data.get("scenarios"), self._path):
            settings = [found for _, found in self._tests(scenario.get("config"), self._path)] or [{}]
            tests = list(self._tests(scenario.get("tests"), self._path)) or [(self._path, {})]
            if len(settings) * len(tests) > MOST_CASES:
                raise Unusable(f"a scenario has over {MOST_CASES:,} cases")
            yield from ((path, [setting, test]) for setting, (path, test) in product(settings, tests))

    def _tests(self, written: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Data]]:
        for item in _list(written):
            reference = item.get("path") if isinstance(item, dict) else item
            if not isinstance(reference, str):
                yield path, as_map(item)
            elif depth < 2:
                try:
                    for found in files.paths(self._reading, reference, self._folder):
                        yield from self._tests(files.data(self._reading, found), found, depth + 1)
                except Unusable as reason:
                    self._reading.skipped.append(Skipped(path, str(reason)))

    def _loaded(self, value: Any, folder: str | None = None) -> Any:
        """What a `file://` or a `$ref` stands for."""
        if isinstance(value, str) and value.startswith(SCHEME):
            return files.data(self._reading, files.paths(self._reading, value, folder or self._folder)[0])
        if not isinstance(reference := as_map(value).get("$ref"), str):
            return value
        file, _, pointer = reference.partition("#")
        found = self._loaded(SCHEME + file.removeprefix(SCHEME), folder) if file else self._data
        return value_at(found, *filter(None, pointer.split("/")))

    def _prompts(self) -> Iterator[_Prompt]:
        written = self._data.get("prompts")
        if isinstance(written, dict):
            written = [{"id": source, "label": label} for source, label in written.items()]
        for item in _list(written):
            source = str(item.get("raw") or item.get("id") or "") if isinstance(item, dict) else str(item)
            label = str(as_map(item).get("label") or source)
            if source.startswith((SCHEME, "exec:")) or re.fullmatch(r"[\w./*-]+\.\w{2,4}(:\w+)?", source):
                yield from (_Prompt(label, text) for text in files.prompts(self._reading, source, self._folder))
            else:
                yield _Prompt(label, source)

    def _scenarios(self, path: str, layers: list[Data], prompts: list[_Prompt]) -> list[Scenario]:
        """Later layers win, and their assertions add up."""
        variables: Data = {}
        options: Data = {}
        for layer in layers:
            variables |= as_map(self._loaded(layer.get("vars"), parent(path)))
            options |= {key: value for key, value in as_map(layer.get("options")).items() if value is not None}
        asserting = layers[1:] if _is_set(options.get("disableDefaultAsserts")) else layers
        assertions = [found for layer in asserting for found in self._assertions(layer.get("assert"))]
        if not assertions:
            raise Unusable("it has no skill-used or not-skill-used assertion, and so no label")
        if options.get("transformVars"):
            raise Unusable("its transformVars is a script, which is never run")
        found = []
        for values in self._combinations(variables, options):
            expectations = tuple(item for assertion in assertions for item in _expectations(assertion, values))
            for template in _templates(prompts, layers, values):
                query = templates.render(template, values)
                query = f"{options.get('prefix') or ''}{query}{options.get('suffix') or ''}"
                found.append(Scenario(path, query, expectations))
        self._count += len(found)
        return found

    def _assertions(self, written: Any, depth: int = 0) -> Iterator[Data]:
        """Those that must hold. A set with a threshold may pass without any one of its members."""
        for item in _list(written) if depth < _MOST_DEPTH else ():
            loaded = self._loaded(item)
            assertion = as_map(loaded)
            if isinstance(loaded, list):
                yield from self._assertions(loaded, depth + 1)
            elif assertion.get("type") == "assert-set" and str(assertion.get("threshold", 1)) in ("1", "1.0"):
                yield from self._assertions(assertion.get("assert"), depth + 1)
            elif str(assertion.get("type")) in _LABELS and str(assertion.get("weight")) != "0":
                yield assertion

    def _combinations(self, variables: Data, options: Data) -> Iterator["_Variables"]:
        """A list of texts stands for a test with each."""
        expands = not _is_set(options.get("disableVarExpansion"))
        choices = [value if expands and _are_texts(value) else [value] for value in variables.values()]
        if math.prod(map(len, choices)) > MOST_CASES:
            raise Unusable(f"its lists of variables make over {MOST_CASES:,} cases")
        for values in product(*choices):
            yield _Variables(dict(zip(variables, values, strict=True)), self._reading, self._folder)


class _Variables(Data):
    """A variable's file is read only if the template uses it."""

    def __init__(self, values: Data, reading: Reading, folder: str) -> None:
        super().__init__(values)
        self._reading = reading
        self._folder = folder

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if not isinstance(value, str) or not value.startswith(SCHEME):
            return value
        paths = files.paths(self._reading, value, self._folder)
        if len(paths) > 1:
            raise Unusable(f"the variable {key} names several files")
        return files.text(self._reading, paths[0]).strip()


def _is_set(value: Any) -> bool:
    return str(value).lower() == "true"


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str) for item in value)


def _templates(prompts: list[_Prompt], layers: list[Data], variables: Data) -> list[str]:
    if prompts:
        wanted = next((_list(layer["prompts"]) for layer in reversed(layers) if layer.get("prompts")), ["*"])
        chosen = [prompt.template for prompt in prompts if any(fnmatchcase(prompt.label, str(text)) for text in wanted)]
        if not chosen:
            raise Unusable("it names no prompt of the configuration")
        return chosen
    likely = [key for key in variables if normal_key(key) in KEYS["query"]] or list(variables)
    if len(likely) != 1:
        raise Unusable("it has no prompt template, and no one variable that is plainly the query")
    return [f"{{{{{likely[0]}}}}}"]


def _expectations(assertion: Data, variables: Data) -> Iterator[Expectation]:
    should_trigger = _LABELS[assertion["type"]]
    for value in _list(assertion.get("value")) or [""]:
        bounds = as_map(value)
        name = templates.render(
            str(bounds.get("pattern") or bounds.get("name") or "") if bounds else str(value), variables
        )
        if not name.strip():
            raise Unusable(f"its {assertion['type']} names no skill")
        is_forbidden = not should_trigger or str(bounds.get("max")) == "0"
        is_optional = str(bounds.get("min", 0 if "max" in bounds else 1)) == "0"
        if is_forbidden or not is_optional:
            yield _expectation(name.strip(), should_trigger=not is_forbidden, is_pattern="pattern" in bounds)


def _expectation(name: str, *, should_trigger: bool, is_pattern: bool) -> Expectation:
    if not is_pattern:
        return Expectation(should_trigger, name)
    if not name.strip("*"):
        return Expectation(should_trigger)
    return Expectation(should_trigger, name, lambda called: fnmatchcase(called.lower(), name.lower()))
