"""promptfoo's tests with `skill-used` and `not-skill-used`, as data. No provider, script or filter is run."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from skillgate.evals import promptfoo_assertions as assertions
from skillgate.evals import promptfoo_files as files
from skillgate.evals.keys import KNOWN
from skillgate.evals.promptfoo_assertions import Assertion, Member
from skillgate.evals.promptfoo_files import SCHEME, one_or_many
from skillgate.evals.promptfoo_prompts import Prompts
from skillgate.evals.scenarios import MOST_SCENARIOS, Scenario, Skipped, SuiteReading, TooLarge, Unusable
from skillgate.evals.templates import Renderer
from skillgate.repo.snapshot import parent
from skillgate.skills.nested import as_map, value_at

_MOST_NESTED_ASSERTIONS = 4
_MOST_NESTED_FILES = 2
_OPTIONS = ("prefix", "suffix", "transformVars", "disableDefaultAsserts", "disableVarExpansion")

Data = dict[str, Any]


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
    except TooLarge as problem:
        reading.refuse(path, problem)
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
        prompts = Prompts(self._reading, self._folder, self._data)
        for test in tests:
            try:
                self._add(test.path, [default, *test.layers], prompts)
            except Unusable as reason:
                text = str(test.layers)
                # It is searched word by word.
                self._reading.spend(characters=3 * len(text))
                self._reading.skipped.append(Skipped(test.path, str(reason), text))

    def _every_test(self) -> Iterator[_Test]:
        for path, test in self._maps(self._data.get("tests"), self._path):
            yield _Test(path, [test])
        for _, scenario in self._maps(self._data.get("scenarios"), self._path):
            yield from self._tests_of_scenario(scenario)

    def _tests_of_scenario(self, scenario: Data) -> Iterator[_Test]:
        """Each of its tests, under each of its `config`s."""
        settings = [setting for _, setting in self._maps(scenario.get("config"), self._path)] or [{}]
        tests = list(self._maps(scenario.get("tests"), self._path)) or [(self._path, {})]
        self._reading.spend(len(settings) * len(tests))
        for setting, (path, test) in product(settings, tests):
            yield _Test(path, [setting, test])

    def _maps(self, written: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Data]]:
        """The items of a list, each after the path of its file. An item may refer to a file of more."""
        for item in one_or_many(written):
            self._reading.spend()
            reference = as_map(item).get("path", item)
            if not isinstance(reference, str):
                yield path, as_map(item)
                continue
            try:
                if depth >= _MOST_NESTED_FILES:
                    raise Unusable(f"its files of tests are nested more than {_MOST_NESTED_FILES} deep")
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
        self._reading.spend(0, characters=10 * len(reference))
        file, _, pointer = reference.partition("#")
        document = self._data
        if file:
            document = self._loaded(SCHEME + file.removeprefix(SCHEME), folder)
        return value_at(document, *filter(None, pointer.split("/")))

    def _add(self, path: str, layers: list[Data], prompts: Prompts) -> None:
        """`layers` start with `defaultTest`. Later ones win, and their assertions add up."""
        variables: Data = {}
        for layer in layers:
            variables |= as_map(self._loaded(layer.get("vars"), parent(path)))
        self._reading.spend(1 + len(variables) / 10)
        options = {key: _last(layers, "options", key) for key in _OPTIONS}
        asserted = self._assertions(layers, options)
        if options["transformVars"]:
            raise Unusable("its transformVars is a script, which is never run")
        if prompts.every:
            templates = prompts.templates(_last(layers, "prompts"), _last(layers, "providers"))
        else:
            templates = ["{{" + _query_variable(variables) + "}}"]

        # A list of texts stands for a test with each.
        choices = [self._choices(value, options) for value in variables.values()]
        count = math.prod(map(len, choices))
        if len(self._reading.scenarios) + count * len(templates) > MOST_SCENARIOS:
            raise TooLarge(f"its tests, prompts and lists of variables make over {MOST_SCENARIOS:,} cases")
        names = sum(len(one_or_many(assertion.written.get("value"))) for assertion in asserted)
        self._reading.spend(count * (len(variables) / 10 + names * len(templates)))
        prefix, suffix = str(options["prefix"] or ""), str(options["suffix"] or "")
        self._reading.spend(count * len(templates), characters=count * len(templates) * len(prefix + suffix))

        scenarios = []
        for values in product(*choices):
            filled = _Variables(dict(zip(variables, values, strict=True)), self._reading, self._folder)
            renderer = Renderer(filled, self._reading)
            expectations = tuple(found for one in asserted for found in assertions.expectations(one, renderer))
            scenarios += [Scenario(path, prefix + renderer.render(text) + suffix, expectations) for text in templates]
        self._reading.scenarios += scenarios

    def _assertions(self, layers: list[Data], options: Data) -> list[Assertion]:
        """Those about skills."""
        own = layers[1:] if _is_true(options["disableDefaultAsserts"]) else layers
        members = [member for layer in own for member in self._members(layer.get("assert"))]
        found = assertions.wanted(members, _last(layers, "threshold"))
        if not found:
            raise Unusable("it has no skill-used or not-skill-used assertion that must hold, and so no label")
        return found

    def _members(self, written: Any, depth: int = 0) -> list[Member]:
        if written and depth >= _MOST_NESTED_ASSERTIONS:
            raise Unusable(f"its assertions are nested more than {_MOST_NESTED_ASSERTIONS} deep")
        members = []
        for item in one_or_many(written):
            loaded = self._loaded(item)
            self._reading.spend(1 + len(one_or_many(value_at(loaded, "value"))))
            if isinstance(loaded, list):
                members += self._members(loaded, depth + 1)
            elif value_at(loaded, "type") == "assert-set":
                members.append(assertions.member(loaded, self._members(loaded.get("assert"), depth + 1)))
            else:
                members.append(assertions.member(as_map(loaded)))
        return members

    def _choices(self, value: Any, options: Data) -> list[Any]:
        if _is_true(options["disableVarExpansion"]) or not isinstance(value, list):
            return [value]
        self._reading.spend(len(value) / 10)
        if value and all(isinstance(item, str) for item in value):
            return value
        return [value]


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


def _last(layers: list[Data], *keys: str) -> Any:
    """The value of the last layer that has one."""
    values = (value_at(layer, *keys) for layer in reversed(layers))
    return next((value for value in values if value is not None), None)


def _is_true(value: Any) -> bool:
    """YAML gives it as text."""
    return str(value).lower() == "true"


def _query_variable(variables: Data) -> str:
    likely = [key for key in variables if KNOWN.plays(key, "query")]
    likely = likely or [key for key in variables if KNOWN.plays(key, "loose query")] or list(variables)
    if len(likely) != 1:
        raise Unusable("it has no prompt template, and no one variable that is plainly the query")
    return likely[0]
