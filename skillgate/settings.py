"""`skillgate.toml`, or `[tool.skillgate]`. A pull request controls it, so it names no program or address."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo.snapshot import Snapshot
from skillgate.runners import CLAUDE, LOADERS, MATCHER, RUNNERS, Loader

FILES = ("skillgate.toml", "pyproject.toml")
# The limit for commands that the user starts in order to spend runs.
SPENDING_LIMIT = 2000


class Settings(NamedTuple):
    # Of `runners`, the one that is at work, with its model. At first that is the first.
    runner: str = CLAUDE
    model: str | None = None
    runners: tuple[str, ...] = (CLAUDE,)
    # By runner.
    models: Mapping[str, str] = {}
    workers: int = 4
    timeout: float = 240
    max_runs: int = 300
    max_cost: float | None = None
    probes: int = 20
    min_recall: float = 0.0
    require_evals: bool = False
    on_no_evals: str = "warn"
    on_unmeasured: str = "fail"
    evals: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    agents: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ("**/fixtures/**", "**/templates/**", "**/testdata/**")
    ignore: tuple[str, ...] = ()
    file_weight: float = 10
    keyword_weight: float = 5
    min_score: float = 0
    limit: int = 5
    source: str = FILES[0]
    # The keys that stand in that file, or were given as flags.
    written: tuple[str, ...] = ()

    @property
    def named_agents(self) -> tuple[str, ...]:
        """Those that the skills must load in."""
        if self.agents is not None:
            return self.agents
        return _agents_of(self.runners)

    @property
    def strict_agents(self) -> tuple[str, ...]:
        """Those of them that `agent-drops-skill` speaks for."""
        return tuple(agent for agent in dict.fromkeys(self.named_agents) if LOADERS[agent].drops)

    @property
    def agents_of_others(self) -> set[str]:
        """Those that another runner of the call answers for."""
        return set(_agents_of(self.runners)) - {RUNNERS[self.runner].agent}

    @property
    def loader(self) -> Loader:
        """By which the runner lists skills."""
        return LOADERS[RUNNERS[self.runner].agent or CLAUDE]

    @property
    def has_files(self) -> bool:
        """Whether the runner's runs have a folder, which a case's workspace can be put into."""
        return self.runner in LOADERS

    def for_runner(self, runner: str) -> "Settings":
        workers = self.workers if "workers" in self.written else RUNNERS[runner].workers
        return self._replace(runner=runner, model=self.models.get(runner), workers=workers)

    def by_runner(self) -> list["Settings"]:
        return list(map(self.for_runner, self.runners))

    def for_one_model(self) -> "Settings":
        """For a command that asks one runner: the first that has a model, if any has."""
        return self.for_runner(next((runner for runner in self.runners if runner != MATCHER), MATCHER))

    def with_flags(self, **flags: Any) -> "Settings":
        given = {name.replace("_", "-"): value for name, value in flags.items() if value not in (None, ())}
        for key, value in given.items():
            _validate(key, value, "--")
        return self.with_values(given) if given else self

    def with_values(self, given: Mapping[str, Any]) -> "Settings":
        values: dict[str, Any] = {}
        for key, value in given.items():
            values[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
        if runner := values.pop("runner", None):
            values["runners"] = (runner,) if isinstance(runner, str) else tuple(dict.fromkeys(runner))
        if "model" in values:
            model = values.pop("model")
            values["models"] = dict.fromkeys(RUNNERS, model) if isinstance(model, str) else model
        changed = self._replace(**values, written=(*self.written, *given))
        if "max-runs" not in changed.written:
            asked = sum(runner != MATCHER for runner in changed.runners)
            changed = changed._replace(max_runs=Settings().max_runs * max(asked, 1))
        return changed.for_runner(changed.runners[0])


def _agents_of(runners: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (RUNNERS[runner].agent for runner in runners))))


_Rule = tuple[Callable[[Any], bool], str]


def _number(low: float, high: float = 1e9, *, whole: bool = False) -> _Rule:
    types = (int,) if whole else (int, float)
    span = f"from {low} to {high}" if high < 1e9 else f"of {low} or more"
    return lambda value: type(value) in types and low <= value <= high, f"a {'whole ' * whole}number {span}"


def _one_of(*choices: str) -> _Rule:
    return lambda value: value in choices, f"one of {_quoted(choices)}"


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _places(value: Any) -> bool:
    return _texts(value) and not any(re.search(r"^[/\\~]|^\w:|(^|[/\\])\.\.([/\\]|$)", item) for item in value)


def _agents(value: Any) -> bool:
    return _texts(value) and all(item in LOADERS for item in value)


def _runners(value: Any) -> bool:
    names = value if isinstance(value, list | tuple) else [value]
    return bool(names) and all(isinstance(name, str) and name in RUNNERS for name in names)


def _models(value: Any) -> bool:
    if isinstance(value, dict):
        return value.keys() <= RUNNERS.keys() and all(map(_model, value.values()))
    return _model(value)


def _model(value: Any) -> bool:
    # It reaches a command line, which on Windows may pass through a shell.
    return isinstance(value, str) and bool(re.fullmatch(r"[\w/][\w.:/@+\[\]-]*", value))


KEYS: dict[str, _Rule] = {
    "runner": (_runners, f"one of {_quoted(RUNNERS)}, or a list of them"),
    "model": (_models, "a model's name, or a table of names by runner"),
    "workers": _number(1, 64, whole=True),
    "timeout": _number(0.1, 86400),
    "max-runs": _number(0, whole=True),
    "max-cost": _number(0),
    "probes": _number(0, whole=True),
    "min-recall": _number(0, 1),
    "require-evals": (lambda value: isinstance(value, bool), "true or false"),
    "on-no-evals": _one_of("warn", "draft"),
    "on-unmeasured": _one_of("fail", "warn"),
    "evals": (_places, "a list of paths inside the repository"),
    "groups": (_places, "a list of globs inside the repository"),
    "agents": (_agents, f"a list of any of {_quoted(LOADERS)}"),
    "exclude": (_texts, "a list of globs"),
    "ignore": (_texts, "a list of lint rules"),
    "file-weight": _number(0),
    "keyword-weight": _number(0),
    "min-score": _number(0),
    "limit": _number(1, whole=True),
}


def load(snapshot: Snapshot) -> Settings:
    for source in FILES:
        content = snapshot.read(source)
        if content is None or (source == "pyproject.toml" and b"skillgate" not in content):
            continue
        import tomllib

        try:
            table = tomllib.loads(decode(content))
        except UnicodeDecodeError as error:
            raise SkillgateError(f"{source} is not UTF-8 text. Save it as UTF-8.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise SkillgateError(f"{source} is not valid TOML: {error}") from error
        if source == "pyproject.toml":
            tools = table.get("tool")
            table = tools.get("skillgate", {}) if isinstance(tools, dict) else {}
        return _parse(table, source)
    return Settings()


def _parse(table: Any, source: str) -> Settings:
    if not isinstance(table, Mapping):
        raise SkillgateError(f"{source}: tool.skillgate must be a table")
    for key, value in table.items():
        if key in ("tool", "skillgate"):
            raise SkillgateError(f"{source}: settings stand at the top of this file. Remove the [{key}] header.")
        if key not in KEYS:
            raise SkillgateError(f'{source}: unknown setting "{key}". Did you mean "{nearest(key, KEYS)}"?')
        _validate(key, value, f"{source}: ")
    return Settings(source=source).with_values(table)


def _validate(key: str, value: Any, prefix: str) -> None:
    valid, expected = KEYS[key]
    if not valid(value):
        raise SkillgateError(f"{prefix}{key} must be {expected}, not {value!r}")


def nearest(word: str, choices: Iterable[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]
