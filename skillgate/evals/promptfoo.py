"""promptfoo's tests with `skill-used` and `not-skill-used`, as data. No provider, script or filter is run."""

import math
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

from skillgate.evals import promptfoo_assertions as assertions
from skillgate.evals import promptfoo_files as files
from skillgate.evals import templates
from skillgate.evals.cases import MOST_CASES
from skillgate.evals.documents import normal_key
from skillgate.evals.keys import KEYS
from skillgate.evals.promptfoo_files import SCHEME, one_or_many
from skillgate.evals.scenarios import Expectation, Scenario, Skipped, SuiteReading, Unusable
from skillgate.repo.snapshot import parent
from skillgate.skills.nested import as_map, value_at

_MOST_NESTED_ASSERTIONS = 4
_MOST_NESTED_FILES = 2
# For all its skills together.
_MOST_SCENARIOS = MOST_CASES * 10

Data = dict[str, Any]


class _Prompt(NamedTuple):
    label: str
    template: str


class _Test(NamedTuple):
    path: str
    # What a scenario sets for it, if it is in one, and then the test itself.
    layers: list[Data]


def read(reading: SuiteReading, path: str) -> None:
    """A configuration, or a list of tests that has none."""
    try:
        _Config(reading, path, _as_config(files.data(reading, path))).read()
    except Unusable as reason:
        reading.skipped.append(Skipped(path, str(reason)))
    mentions_skills = any("skill" in reading.rough_text(file).lower() for file in reading.inputs)
    if not mentions_skills:
        # It tests something else, and its tests are no skill's business.
        reading.skipped = [skipped for skipped in reading.skipped if skipped.is_empty_file]


def _as_config(data: Any) -> Data:
    if isinstance(data, list) or "assert" in as_map(data):
        return {"tests": data}
    return as_map(data)


class _Config:
    def __init__(self, reading: SuiteReading, path: str, data: Data) -> None:
        self._reading = reading
        self._path = path
        self._folder = parent(path)
        self._data = data

    def read(self) -> None:
        # The tests are loaded first, so that they count as this suite's whatever is wrong with the rest.
        tests = list(self._every_test())
        default = as_map(self._loaded(self._data.get("defaultTest")))
        prompts = list(self._prompts())
        for test in tests:
            try:
                self._reading.scenarios += self._scenarios(test.path, [default, *test.layers], prompts)
            except Unusable as reason:
                self._reading.skipped.append(Skipped(test.path, str(reason), str(test.layers)))
            if len(self._reading.scenarios) > _MOST_SCENARIOS:
                raise Unusable(f"it has over {_MOST_SCENARIOS:,} cases, and the rest were not read")

    def _every_test(self) -> Iterator[_Test]:
        for path, test in self._maps(self._data.get("tests"), self._path):
            yield _Test(path, [test])
        for _, scenario in self._maps(self._data.get("scenarios"), self._path):
            yield from self._tests_of_scenario(scenario)

    def _tests_of_scenario(self, scenario: Data) -> Iterator[_Test]:
        """Each of its tests, under each of its `config`s."""
        settings = [setting for _, setting in self._maps(scenario.get("config"), self._path)] or [{}]
        tests = list(self._maps(scenario.get("tests"), self._path)) or [(self._path, {})]
        if len(settings) * len(tests) > MOST_CASES:
            raise Unusable(f"a scenario has over {MOST_CASES:,} cases")
        for setting, (path, test) in product(settings, tests):
            yield _Test(path, [setting, test])

    def _maps(self, written: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Data]]:
        """The items of a list, each after the path of its file. An item may refer to a file of more."""
        for item in one_or_many(written):
            reference = as_map(item).get("path", item)
            if not isinstance(reference, str):
                yield path, as_map(item)
            elif depth < _MOST_NESTED_FILES:
                try:
                    for found in files.paths(self._reading, reference, self._folder):
                        yield from self._maps(files.data(self._reading, found), found, depth + 1)
                except Unusable as reason:
                    self._reading.skipped.append(Skipped(path, str(reason)))

    def _loaded(self, value: Any, folder: str = "") -> Any:
        """What a `file://` or a `$ref` stands for. It counts from `folder`, or else from the configuration's."""
        if files.is_reference(value):
            first, *_ = files.paths(self._reading, value, folder or self._folder)
            return files.data(self._reading, first)
        reference = as_map(value).get("$ref")
        if not isinstance(reference, str):
            return value
        file, _, pointer = reference.partition("#")
        document = self._data
        if file:
            document = self._loaded(SCHEME + file.removeprefix(SCHEME), folder)
        return value_at(document, *filter(None, pointer.split("/")))

    def _prompts(self) -> Iterator[_Prompt]:
        written = self._data.get("prompts")
        if isinstance(written, dict):
            written = [{"id": source, "label": label} for source, label in written.items()]
        for item in one_or_many(written):
            source = _source_of_prompt(item)
            label = str(as_map(item).get("label") or source)
            for template in self._templates_in(source):
                yield _Prompt(label, template)

    def _templates_in(self, source: str) -> Iterator[str]:
        is_file_name = re.fullmatch(r"[\w./*-]+\.\w{2,4}(:\w+)?", source)
        if is_file_name or source.startswith((SCHEME, "exec:")):
            yield from files.prompts(self._reading, source, self._folder)
        else:
            yield source

    def _scenarios(self, path: str, layers: list[Data], prompts: list[_Prompt]) -> list[Scenario]:
        """`layers` start with `defaultTest`. Later ones win, and their assertions add up."""
        variables: Data = {}
        for layer in layers:
            variables |= as_map(self._loaded(layer.get("vars"), parent(path)))
        options = _options(layers)
        asserted = self._assertions_of_test(layers, options)
        if options.get("transformVars"):
            raise Unusable("its transformVars is a script, which is never run")
        scenarios = []
        for values in self._combinations(variables, options):
            expectations = _expectations(asserted, values)
            for template in _templates(prompts, layers, values):
                scenarios.append(Scenario(path, _query(template, values, options), expectations))
        return scenarios

    def _assertions_of_test(self, layers: list[Data], options: Data) -> list[Data]:
        if _is_true(options.get("disableDefaultAsserts")):
            layers = layers[1:]
        found: list[Data] = []
        for layer in layers:
            found += self._assertions(layer.get("assert"))
        if not found:
            raise Unusable("it has no skill-used or not-skill-used assertion, and so no label")
        return found

    def _assertions(self, written: Any, depth: int = 0) -> Iterator[Data]:
        """Those about skills that must hold."""
        if depth >= _MOST_NESTED_ASSERTIONS:
            return
        for item in one_or_many(written):
            loaded = self._loaded(item)
            assertion = as_map(loaded)
            if isinstance(loaded, list):
                yield from self._assertions(loaded, depth + 1)
            elif assertions.is_set_of_required(assertion):
                yield from self._assertions(assertion.get("assert"), depth + 1)
            elif assertions.is_about_skills(assertion):
                yield assertion

    def _combinations(self, variables: Data, options: Data) -> Iterator["_Variables"]:
        """A list of texts stands for a test with each."""
        choices = [_choices(value, options) for value in variables.values()]
        if math.prod(map(len, choices)) > MOST_CASES:
            raise Unusable(f"its lists of variables make over {MOST_CASES:,} cases")
        for values in product(*choices):
            yield _Variables(dict(zip(variables, values, strict=True)), self._reading, self._folder)


class _Variables(Data):
    """A variable's file is read only if the template uses it."""

    def __init__(self, values: Data, reading: SuiteReading, folder: str) -> None:
        super().__init__(values)
        self._reading = reading
        self._folder = folder

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if not files.is_reference(value):
            return value
        paths = files.paths(self._reading, value, self._folder)
        if len(paths) > 1:
            raise Unusable(f"the variable {key} names several files")
        return files.text(self._reading, paths[0]).strip()


def _source_of_prompt(item: Any) -> str:
    """Its text, or a reference to a file."""
    if not isinstance(item, dict):
        return str(item)
    return str(item.get("raw") or item.get("id") or "")


def _options(layers: list[Data]) -> Data:
    options = {}
    for layer in layers:
        for key, value in as_map(layer.get("options")).items():
            if value is not None:
                options[key] = value
    return options


def _is_true(value: Any) -> bool:
    """YAML gives it as text."""
    return str(value).lower() == "true"


def _choices(value: Any, options: Data) -> list[Any]:
    if _is_true(options.get("disableVarExpansion")) or not isinstance(value, list):
        return [value]
    if value and all(isinstance(item, str) for item in value):
        return value
    return [value]


def _expectations(asserted: list[Data], variables: Data) -> tuple[Expectation, ...]:
    found: list[Expectation] = []
    for assertion in asserted:
        found += assertions.expectations(assertion, variables)
    return tuple(found)


def _templates(prompts: list[_Prompt], layers: list[Data], variables: Data) -> list[str]:
    if not prompts:
        return ["{{" + _query_variable(variables) + "}}"]
    wanted = _wanted_labels(layers)
    chosen = []
    for prompt in prompts:
        if any(fnmatchcase(prompt.label, pattern) for pattern in wanted):
            chosen.append(prompt.template)
    if not chosen:
        raise Unusable("it names no prompt of the configuration")
    return chosen


def _wanted_labels(layers: list[Data]) -> list[str]:
    """Patterns for the labels of the prompts that a test is run with."""
    for layer in reversed(layers):
        if layer.get("prompts"):
            return list(map(str, one_or_many(layer["prompts"])))
    return ["*"]


def _query_variable(variables: Data) -> str:
    likely = [key for key in variables if normal_key(key) in KEYS["query"]] or list(variables)
    if len(likely) != 1:
        raise Unusable("it has no prompt template, and no one variable that is plainly the query")
    return likely[0]


def _query(template: str, variables: Data, options: Data) -> str:
    prefix = options.get("prefix") or ""
    suffix = options.get("suffix") or ""
    return f"{prefix}{templates.render(template, variables)}{suffix}"
