"""promptfoo's tests with `skill-used` and `not-skill-used`, as data. No provider, script or filter is run.

A test is filled into its prompts, and its assertions become expectations. `templates.py` does the filling in.
"""

import csv
import io
import math
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from skillgate.evals import documents, patterns
from skillgate.evals.keys import KNOWN
from skillgate.evals.templates import Renderer
from skillgate.evals.tools import Expectation, NoCase, Scenario, Skipped, SuiteReading, TooLarge
from skillgate.repo.snapshot import parent, path_in
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list, as_map, one_or_many, value_at

_MOST_SCENARIOS = 20_000
_MOST_NESTED_ASSERTIONS = 4
_MOST_NESTED_FILES = 2
_LONGEST_NAME = 200
_STEPS_OF_A_SEARCH = 10

_SCHEME = "file://"
_CODE = r".*\.(?:[cm]?[jt]s|py|rb|go|sh)(?::[\w.]+)?|(?:exec|python|golang):.*"
_EXPECTED_COLUMN = r"__expected\d*"
_OPTIONS = ("prefix", "suffix", "transformVars", "disableDefaultAsserts", "disableVarExpansion")

Data = dict[str, Any]


def is_its_file(path: str, content: bytes) -> bool:
    """Tells a file of any name by an assertion that only promptfoo has, or by a configuration's list of test files."""
    if len(content) > documents.MOST_BYTES:
        return False
    if b"skill-used" in content:
        has_labels = re.search(rb"""(?i)should[_-]?trigger["']?:""", content)
        return not has_labels and bool(re.search(rb"""type["']?:\s*["']?(not-)?skill-used|__expected""", content))
    return path.endswith((".yaml", ".yml")) and bool(re.search(rb"(?m)^tests:[\s\[\"'-]*file://", content))


def read(reading: SuiteReading, path: str) -> None:
    """Adds the scenarios of a configuration, or of a list of tests that has none."""
    try:
        _Configuration(reading, path).add_tests()
    except NoCase as reason:
        reading.skipped.append(Skipped(path, str(reason)))
    except TooLarge as problem:
        reading.refuse(path, problem)
    if not any("skill" in reading.rough_text(file).lower() for file in reading.inputs):
        # It tests something else, and its tests are no skill's business.
        reading.skipped = [skipped for skipped in reading.skipped if skipped.is_empty_file]


class _Configuration:
    """A test is a list of layers: `defaultTest`, what a scenario sets for it, and the test itself.

    Later layers win, and their assertions add up.
    """

    def __init__(self, reading: SuiteReading, path: str) -> None:
        self._reading = reading
        self._path = path
        self._files = _Files(reading, parent(path))
        data = self._files.data(path)
        is_only_tests = isinstance(data, list) or "assert" in as_map(data)
        self._data: Data = {"tests": data} if is_only_tests else as_map(data)

    def add_tests(self) -> None:
        # The tests are loaded first, so that they count as this suite's whatever is wrong with the rest.
        tests = [(path, [test]) for path, test in self._maps(self._data.get("tests"), self._path)]
        for _, scenario in self._maps(self._data.get("scenarios"), self._path):
            settings = [setting for _, setting in self._maps(scenario.get("config"), self._path)] or [{}]
            own = list(self._maps(scenario.get("tests"), self._path)) or [(self._path, {})]
            self._reading.spend(len(settings) * len(own))
            tests += [(path, [setting, test]) for setting, (path, test) in product(settings, own)]

        default = as_map(self._loaded(self._data.get("defaultTest")))
        prompts = _Prompts(self._reading, self._files, self._data)
        for path, layers in tests:
            try:
                self._reading.scenarios += self._scenarios(path, [default, *layers], prompts)
            except NoCase as reason:
                text = str(layers)
                # It is searched word by word.
                self._reading.spend(characters=3 * len(text))
                self._reading.skipped.append(Skipped(path, str(reason), text))

    def _scenarios(self, path: str, layers: list[Data], prompts: "_Prompts") -> list[Scenario]:
        """Writes one test out: for each of its prompts, and each combination of its variables' values."""
        reading = self._reading
        variables: Data = {}
        for layer in layers:
            variables |= as_map(self._loaded(layer.get("vars"), parent(path)))
        reading.spend(1 + len(variables) / 10)
        options = {key: _last(layers, "options", key) for key in _OPTIONS}

        asserting = layers[1:] if _is_true(options["disableDefaultAsserts"]) else layers
        weighted = [found for layer in asserting for found in self._weighted(layer.get("assert"))]
        assertions = _wanted(weighted, _last(layers, "threshold"))
        if not assertions:
            raise NoCase("it has no skill-used or not-skill-used assertion that must hold, and so no label")
        if options["transformVars"]:
            raise NoCase("its transformVars is a script, which is never run")
        templates = prompts.templates(layers, variables)

        choices = [self._choices(value, options) for value in variables.values()]
        combinations = math.prod(map(len, choices))
        count = combinations * len(templates)
        if len(reading.scenarios) + count > _MOST_SCENARIOS:
            raise TooLarge(f"its tests, prompts and lists of variables make over {_MOST_SCENARIOS:,} cases")
        prefix, suffix = str(options["prefix"] or ""), str(options["suffix"] or "")
        names = sum(len(_listed(assertion.written.get("value"))) for assertion in assertions)
        reading.spend(combinations * len(variables) / 10 + count * (names + 1), characters=count * len(prefix + suffix))

        scenarios = []
        for values in product(*choices):
            renderer = Renderer(dict(zip(variables, values, strict=True)), self._files.variable, reading)
            expectations = tuple(found for assertion in assertions for found in assertion.expectations(renderer))
            scenarios += [Scenario(path, prefix + renderer.render(text) + suffix, expectations) for text in templates]
        return scenarios

    def _choices(self, value: Any, options: Data) -> list[Any]:
        """The values that a variable takes. A list of texts stands for a test with each."""
        if _is_true(options["disableVarExpansion"]) or not isinstance(value, list):
            return [value]
        self._reading.spend(len(value) / 10)
        if value and all(isinstance(item, str) for item in value):
            return value
        return [value]

    def _weighted(self, written: Any, depth: int = 0) -> list["_Weighted"]:
        """Reads the list under an `assert` key."""
        if written and depth >= _MOST_NESTED_ASSERTIONS:
            raise NoCase(f"its assertions are nested more than {_MOST_NESTED_ASSERTIONS} deep")
        found = []
        for item in map(self._loaded, _listed(written)):
            self._reading.spend(1 + len(_listed(value_at(item, "value"))))
            if isinstance(item, list):
                found += self._weighted(item, depth + 1)
                continue
            about_skills = []
            if value_at(item, "type") in ("skill-used", "not-skill-used"):
                about_skills = [_Assertion(item)]
            elif value_at(item, "type") == "assert-set":
                members = self._weighted(item.get("assert"), depth + 1)
                about_skills = _wanted(members, item.get("threshold"), is_a_set=True)
            found.append(_Weighted(max(_number(value_at(item, "weight")), 0), about_skills))
        return found

    def _maps(self, written: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Data]]:
        """Reads the items of a list, each after the path of its file. An item may refer to a file of more."""
        for item in _listed(written):
            self._reading.spend()
            reference = as_map(item).get("path", item)
            if not isinstance(reference, str):
                yield path, as_map(item)
                continue
            try:
                if depth >= _MOST_NESTED_FILES:
                    raise NoCase(f"its files of tests are nested more than {_MOST_NESTED_FILES} deep")
                for found in self._files.paths(reference):
                    yield from self._maps(self._files.data(found), found, depth + 1)
            except NoCase as reason:
                self._reading.skipped.append(Skipped(path, str(reason)))

    def _loaded(self, value: Any, folder: str = "") -> Any:
        """Follows a `file://` or a `$ref`. It counts from `folder`, or else from the configuration's."""
        if _is_reference(value):
            return self._files.data(self._files.paths(value, folder)[0])
        reference = as_map(value).get("$ref")
        if not isinstance(reference, str):
            return value
        self._reading.spend(0, characters=10 * len(reference))
        file, _, pointer = reference.partition("#")
        document = self._loaded(_SCHEME + file.removeprefix(_SCHEME), folder) if file else self._data
        return value_at(document, *filter(None, pointer.split("/")))


def _listed(value: Any) -> list[Any]:
    """Reads a list that may be left out. Wherever promptfoo takes one, it takes a lone item too."""
    return [] if value is None else one_or_many(value)


def _last(layers: list[Data], *keys: str) -> Any:
    """The value of the last layer that has one."""
    values = (value_at(layer, *keys) for layer in reversed(layers))
    return next((value for value in values if value is not None), None)


def _is_true(value: Any) -> bool:
    """Reads a flag, which YAML gives as text."""
    return str(value).lower() == "true"


def _number(written: Any) -> float:
    """Reads a weight or a threshold, which YAML gives as text. It is 1 by default."""
    try:
        number = float(written)
    except (TypeError, ValueError, OverflowError):
        return 1
    return number if math.isfinite(number) else 1


# Assertions


class _Assertion(NamedTuple):
    """A `skill-used` or a `not-skill-used`."""

    written: Data
    is_one_of_several: bool = False

    def labelled_values(self) -> Iterator[tuple[Any, bool | None]]:
        """Each value is a name, or a map with a name or a pattern and bounds on the calls.

        The label is None where a call is allowed and not required.
        """
        for value in _listed(self.written.get("value")) or [""]:
            bounds = as_map(value)
            if self.written["type"] == "not-skill-used" or str(bounds.get("max")) == "0":
                yield value, False
            elif str(bounds.get("min", 0 if "max" in bounds else 1)) == "0":
                yield value, None
            else:
                yield value, True

    def expectations(self, renderer: Renderer) -> Iterator[Expectation]:
        for value, label in self.labelled_values():
            bounds = as_map(value)
            template = (bounds.get("pattern") or bounds.get("name") or "") if bounds else value
            name = renderer.render(str(template)).strip()
            if not name or len(name) > _LONGEST_NAME:
                raise NoCase(f"its {self.written['type']} names no skill")
            if label is None:
                continue
            if "pattern" not in bounds:
                yield Expectation(label, name, None, self.is_one_of_several)
            elif name.strip("*"):
                yield Expectation(label, name, partial(_fits, name), self.is_one_of_several)
            else:
                yield Expectation(label, "", None, self.is_one_of_several)


def _fits(pattern: str, called: str) -> bool:
    return fnmatchcase(called.lower(), pattern.lower())


class _Weighted(NamedTuple):
    """An assertion of any type, or a set of them, in the list of a test or of a set."""

    weight: float
    about_skills: Sequence[_Assertion]

    @property
    def is_positive(self) -> bool:
        return any(label for assertion in self.about_skills for _, label in assertion.labelled_values())


def _wanted(members: Sequence[_Weighted], threshold: Any, *, is_a_set: bool = False) -> list[_Assertion]:
    """Picks the assertions that are labels.

    With a threshold, a weighted share of them is enough to pass. If one skill or another makes it, either may fire.
    A test's other assertions about skills stay labels, since they say what its author wants. A set has a threshold to
    make its members optional.
    """
    may_fail = sum(member.weight for member in members) * (1 - _number(threshold)) + 1e-9
    positives = [member for member in members if member.weight and member.is_positive]
    others = [member for member in members if member.weight and not member.is_positive]
    of_positives = sum(member.weight for member in positives)
    enough = [member for member in positives if of_positives - member.weight <= may_fail]
    if is_a_set:
        others = [member for member in others if member.weight > may_fail]
        if of_positives <= may_fail:
            positives = enough = []
    assertions = [assertion for member in enough or positives for assertion in member.about_skills]
    if len(enough) > 1:
        assertions = [_Assertion(assertion.written, is_one_of_several=True) for assertion in assertions]
    return assertions + [assertion for member in others for assertion in member.about_skills]


# Prompts


class _Prompts:
    """A configuration's prompts, and which of them a test is run with."""

    def __init__(self, reading: SuiteReading, files: "_Files", config: Data) -> None:
        self._reading = reading
        self._files = files
        self._prompts = list(self._read(config.get("prompts")))
        self._providers = list(map(_provider, _listed(config.get("providers") or config.get("targets"))))

    def _read(self, written: Any) -> Iterator[tuple[list[str], str]]:
        """Reads each prompt's names, which are its label, its id and its file, and its template."""
        if isinstance(written, dict):
            written = [{"id": source, "label": label} for source, label in written.items()]
        for item in _listed(written):
            fields = item if isinstance(item, dict) else {"id": item}
            source = str(fields.get("raw") or fields.get("id") or "")
            names = [str(fields[key]) for key in ("label", "id") if fields.get(key)] or [source]
            self._reading.spend(characters=len(source))
            is_file_name = re.fullmatch(r"[\w./*-]+\.\w{2,4}(:\w+)?", source)
            if not is_file_name and not source.startswith((_SCHEME, "exec:")):
                yield names, source
                continue
            for path in self._files.paths(source):
                for template in self._files.templates(path):
                    self._reading.spend()
                    yield [*names, path.removeprefix(f"{self._files.folder}/")], template

    def templates(self, layers: list[Data], variables: Data) -> list[str]:
        """Picks by a test's two filters, and those of its providers. One provider that takes a prompt will do."""
        if not self._prompts:
            likely = [key for key in variables if KNOWN.plays(key, "query")]
            likely = likely or [key for key in variables if KNOWN.plays(key, "loose query")] or list(variables)
            if len(likely) != 1:
                raise NoCase("it has no prompt template, and no one variable that is plainly the query")
            return ["{{" + likely[0] + "}}"]

        self._reading.spend((len(self._providers) + len(self._prompts)) / 10)
        prompts, providers = _last(layers, "prompts"), _last(layers, "providers")
        filters = [allowed for names, allowed in self._providers if self._passes(names, providers)]
        chosen = [(names, template) for names, template in self._prompts if self._passes(names, prompts)]
        if filters and None not in filters:
            chosen = [prompt for prompt in chosen if any(self._passes(prompt[0], allowed) for allowed in filters)]
        if not chosen:
            raise NoCase("it, or its provider, names no prompt of the configuration")
        return [template for _, template in chosen]

    def _passes(self, names: Sequence[str], allowed: Any) -> bool:
        """Applies a filter, whose item is a whole name, a start and `*`, or the group before a colon."""
        if allowed is None:
            return True
        self._reading.spend((1 + len(_listed(allowed))) / 4)
        for wanted in _listed(allowed):
            if isinstance(wanted, str):
                start = wanted[:-1] if wanted.endswith("*") else f"{wanted}:"
                if any(name == wanted or name.startswith(start) for name in names):
                    return True
        return False


def _provider(written: Any) -> tuple[list[str], Any]:
    """Reads its names and its filter of prompts, from an id, a map with an id, or a map from an id to the rest."""
    if not isinstance(written, dict):
        return [str(written)], None
    if len(written) == 1 and "id" not in written:
        [(name, fields)] = written.items()
        written = {"id": name, **as_map(fields)}
    return [str(written[key]) for key in ("label", "id") if key in written], written.get("prompts")


# Files


def _is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_SCHEME)


class _Files:
    """The files that a configuration in `folder` refers to. Each is searched for, and parsed, only once."""

    def __init__(self, reading: SuiteReading, folder: str) -> None:
        self.folder = folder
        self._reading = reading
        self._paths: dict[tuple[str, str], list[str]] = {}
        self._data: Data = {}

    def paths(self, reference: str, folder: str = "") -> list[str]:
        """Finds the files of a reference, which may be a glob. It counts from `folder`, or from the configuration's."""
        folder = folder or self.folder
        if (reference, folder) not in self._paths:
            self._reading.spend(_STEPS_OF_A_SEARCH, characters=len(reference))
            written = reference.removeprefix(_SCHEME)
            if re.fullmatch(_CODE, written):
                raise NoCase(f"{quoted(reference)} is a script, which is never run")
            path = path_in("", posixpath.join(folder, written))
            if path is None or "://" in written:
                raise NoCase(f"{quoted(reference)} lies outside the repository")
            found = sorted(patterns.files(self._reading.snapshot, path.split("/"), {}))
            if not found:
                raise NoCase(f"{quoted(reference)} names no file in the repository")
            self._paths[reference, folder] = found
        self._reading.spend(len(self._paths[reference, folder]))
        return self._paths[reference, folder]

    def data(self, path: str) -> Any:
        """Parses a file. If it cannot, it gives None, and says why in the reading."""
        if path not in self._data:
            try:
                self._data[path] = _parse(path, self._reading.text(path))
                if not self._data[path]:
                    self._reading.skipped.append(Skipped(path, "it holds no test", is_empty_file=True))
            except (UnicodeDecodeError, Unreadable) as error:
                self._data[path] = None
                rough = self._reading.rough_text(path)
                self._reading.skip_broken(path, error, rough, is_about_skills="skill-used" in rough)
        return self._data[path]

    def templates(self, path: str) -> Iterable[str]:
        """Reads a file of prompts. A system message is left out, as a case is put to the agent with its own."""
        text = self._text(path)
        if path.endswith((".json", ".yaml", ".yml")):
            turns = [turn for turn in as_list(self.data(path)) if isinstance(turn, dict)]
            texts = [turn.get("content") for turn in turns if turn.get("role") != "system"]
            if len(texts) != 1 or not isinstance(texts[0], str):
                raise NoCase("its prompt is not one message of the user's")
            return [texts[0]]
        if path.endswith(".txt"):
            return filter(str.strip, re.split(r"^---[ \t]*\r?$", text, flags=re.MULTILINE))
        return [text]

    def variable(self, name: str, value: Any) -> Any:
        """Gives a variable's value, or the text of the file that it refers to."""
        if not _is_reference(value):
            return value
        paths = self.paths(value)
        if len(paths) > 1:
            raise NoCase(f"the variable {name} names several files")
        return self._text(paths[0]).strip()

    def _text(self, path: str) -> str:
        self._reading.spend(characters=len(self._reading.content(path) or b""))
        try:
            return self._reading.text(path)
        except (UnicodeDecodeError, Unreadable) as error:
            fault = documents.fault_of(error, self._reading.rough_text(path))
            raise NoCase(f"{path} cannot be read: {fault.message.rstrip('.')}") from error


def _parse(path: str, text: str) -> Any:
    if not text.strip():
        return None
    if path.lower().endswith((".yaml", ".yml")):
        return documents.yaml(text, is_another_tools=True)
    if path.lower().endswith(".csv"):
        return list(_tests_in_table(text))
    return documents.parse(path, text)


def _tests_in_table(text: str) -> Iterator[Data]:
    """Reads a test a row. Columns are variables, but for `__expected`, `__expected1` and so on: `type: value`."""
    try:
        reader = csv.DictReader(io.StringIO(text, newline=""), restval="", strict=True)
        header = reader.fieldnames or ()
        rows = list(documents.within_most_cells(reader, len(header)))
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV: {error}") from error
    has_assertions = rows and any(re.fullmatch(_EXPECTED_COLUMN, key.strip()) for key in header)
    if "skill-used" in text and not has_assertions:
        raise Unreadable("promptfoo finds no __expected column. Put the header in the first line, with commas")
    for written in rows:
        # The reader puts the cells that are left over under the key None.
        if None in written:
            raise Unreadable("a row has more cells than the header. Quote text that holds a comma")
        if not any(written.values()):
            continue
        row = {key.strip(): cell for key, cell in written.items()}
        checks = [cell.partition(":") for key, cell in row.items() if re.fullmatch(_EXPECTED_COLUMN, key)]
        yield {
            "vars": {key: cell for key, cell in row.items() if not key.startswith("__")},
            "assert": [{"type": kind.strip(), "value": value.strip()} for kind, _, value in checks],
            "options": {"prefix": row.get("__prefix"), "suffix": row.get("__suffix")},
        }
