"""`skillgate.toml`, or `[tool.skillgate]`. A pull request controls it, so it names no program or address."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.repo.snapshot import Snapshot
from skillgate.runners import CLAUDE, LOADERS, MATCHER, RUNNERS, Loader

OWN_FILE = "skillgate.toml"
PYPROJECT = "pyproject.toml"
FILES = (OWN_FILE, PYPROJECT)
# The limit for commands that the user starts in order to spend runs. That of a check grows up to it.
SPENDING_LIMIT = 2000
LEAST_LIMIT_OF_A_CHECK = 300
# A check that passes is estimated. Proving a loss takes about so many times its runs.
HEADROOM = 2
MOST_WORKERS = 32
# The default of `exclude`. These do not match the folder of a real skill that has such a name.
SAMPLES = ("**/fixtures/**", "**/templates/**", "**/testdata/**")
# Those that `eval-keys` can give more spellings for.
EVAL_ROLES = ("query", "label", "positives", "negatives", "skill", "expect", "allow", "forbid")
_NO_LIMIT = 1e9


class Settings(NamedTuple):
    # Of `runners`, the one that is at work, with its model. At first that is the first.
    runner: str = CLAUDE
    model: str | None = None
    runners: tuple[str, ...] = (CLAUDE,)
    # By runner.
    models: Mapping[str, str] = {}
    # Where these two are None, they depend on the machine and on the cases.
    workers: int | None = None
    max_runs: int | None = None
    timeout: float = 240
    max_cost: float | None = None
    max_time: float | None = None
    probes: int = 20
    min_recall: float = 0.0
    require_evals: bool = False
    on_no_evals: str = "warn"
    on_unmeasured: str = "fail"
    record_on_commit: bool = False
    evals: tuple[str, ...] = ()
    # By role.
    eval_keys: Mapping[str, Sequence[str]] = {}
    groups: tuple[str, ...] = ()
    agents: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = SAMPLES
    ignore: tuple[str, ...] = ()
    file_weight: float = 10
    keyword_weight: float = 5
    min_score: float = 0
    limit: int = 5
    source: str = OWN_FILE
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
        return self._replace(runner=runner, model=self.models.get(runner))

    def run_limit(self, expected_runs: int = 0) -> int:
        """For a call that is expected to take so many."""
        if self.max_runs is not None:
            return self.max_runs
        least = LEAST_LIMIT_OF_A_CHECK * max(len(set(self.runners) - {MATCHER}), 1)
        return min(max(least, HEADROOM * expected_runs), SPENDING_LIMIT)

    def by_runner(self) -> list["Settings"]:
        return list(map(self.for_runner, self.runners))

    def for_one_model(self) -> "Settings":
        """For a command that asks one runner: the first that has a model, if any has."""
        return self.for_runner(next((runner for runner in self.runners if runner != MATCHER), MATCHER))

    def no_looser_than(self, other: "Settings") -> "Settings":
        """In what an edit has to meet."""
        return self._replace(
            probes=max(self.probes, other.probes),
            min_recall=max(self.min_recall, other.min_recall),
            on_no_evals="draft" if other.on_no_evals == "draft" else self.on_no_evals,
            on_unmeasured="fail" if other.on_unmeasured == "fail" else self.on_unmeasured,
        )

    def with_flags(self, **flags: Any) -> "Settings":
        given = {name.replace("_", "-"): value for name, value in flags.items() if value not in (None, ())}
        if not given:
            return self
        for key, value in given.items():
            _validate(key, value, "--")
        return self.with_values(given)

    def with_values(self, given: Mapping[str, Any]) -> "Settings":
        """By their keys in the file."""
        fields: dict[str, Any] = {}
        for key, value in given.items():
            if key == "runner":
                fields["runners"] = (value,) if isinstance(value, str) else tuple(dict.fromkeys(value))
            elif key == "model":
                fields["models"] = dict.fromkeys(RUNNERS, value) if isinstance(value, str) else value
            else:
                fields[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
        changed = self._replace(**fields, written=(*self.written, *given))
        return changed.for_runner(changed.runners[0])


def _agents_of(runners: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (RUNNERS[runner].agent for runner in runners))))


def load(snapshot: Snapshot) -> Settings:
    source, content = OWN_FILE, snapshot.read(OWN_FILE)
    if content is None:
        source, content = PYPROJECT, snapshot.read(PYPROJECT) or b""
        if b"skillgate" not in content:
            return Settings()
    # Every commit comes this way, and one with no settings need not wait for the parser.
    from skillgate.repo import toml

    try:
        table = toml.loads(decode(content))
    except UnicodeDecodeError as error:
        raise SkillgateError(f"{source} is not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:
        raise SkillgateError(f"{source} is not valid TOML: {error}") from error
    if source == PYPROJECT:
        tools = table.get("tool")
        table = tools.get("skillgate", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise SkillgateError(f"{source}: tool.skillgate must be a table")

    for key, value in table.items():
        if key in ("tool", "skillgate"):
            raise SkillgateError(f"{source}: settings stand at the top of this file. Remove the [{key}] header.")
        if key not in KEYS:
            raise SkillgateError(f'{source}: unknown setting "{key}". Did you mean "{nearest(key, KEYS)}"?')
        _validate(key, value, f"{source}: ")
    return Settings(source=source).with_values(table)


def nearest(word: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def _validate(key: str, value: Any, prefix: str) -> None:
    if not KEYS[key].is_valid(value):
        raise SkillgateError(f"{prefix}{key} must be {KEYS[key].expected}, not {value!r}")


class _Allowed(NamedTuple):
    """The values of one setting. Not a schema of msgspec's, which a commit that touches no skill does not import."""

    is_valid: Callable[[Any], bool]
    # It completes "KEY must be".
    expected: str


def _number(low: float, high: float = _NO_LIMIT, *, whole: bool = False) -> _Allowed:
    types, noun = ((int,), "a whole number") if whole else ((int, float), "a number")
    span = f"of {low} or more" if high == _NO_LIMIT else f"from {low} to {high}"
    return _Allowed(lambda value: type(value) in types and low <= value <= high, f"{noun} {span}")


def _one_of(*choices: str) -> _Allowed:
    return _Allowed(lambda value: value in choices, f"one of {_quoted(choices)}")


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _are_places(value: Any) -> bool:
    """None may start at the root, the home or a drive, or go through `..`."""
    return _are_texts(value) and not any(re.search(r"^[/\\~]|^\w:|(^|[/\\])\.\.([/\\]|$)", path) for path in value)


def _are_spellings(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= set(EVAL_ROLES) and all(map(_are_texts, value.values()))


def _are_agents(value: Any) -> bool:
    return _are_texts(value) and set(value) <= LOADERS.keys()


def _are_runners(value: Any) -> bool:
    names = value if isinstance(value, list | tuple) else [value]
    return bool(names) and all(isinstance(name, str) and name in RUNNERS for name in names)


def _are_models(value: Any) -> bool:
    by_runner = value if isinstance(value, dict) else {CLAUDE: value}
    # A name reaches a command line, which on Windows may pass through a shell.
    return by_runner.keys() <= RUNNERS.keys() and all(
        isinstance(name, str) and re.fullmatch(r"[\w/][\w.:/@+\[\]-]*", name) for name in by_runner.values()
    )


_BOOLEAN = _Allowed(lambda value: isinstance(value, bool), "true or false")
KEYS = {
    "runner": _Allowed(_are_runners, f"one of {_quoted(RUNNERS)}, or a list of them"),
    "model": _Allowed(_are_models, "a model's name, or a table of names by runner"),
    "workers": _number(1, 64, whole=True),
    "timeout": _number(0.1, 86400),
    "max-runs": _number(0, whole=True),
    "max-cost": _number(0),
    "max-time": _number(0),
    "probes": _number(0, whole=True),
    "min-recall": _number(0, 1),
    "require-evals": _BOOLEAN,
    "on-no-evals": _one_of("warn", "draft"),
    "on-unmeasured": _one_of("fail", "warn"),
    "record-on-commit": _BOOLEAN,
    "evals": _Allowed(_are_places, "a list of paths inside the repository"),
    "eval-keys": _Allowed(_are_spellings, f"a table of lists of keys, for any of {_quoted(EVAL_ROLES)}"),
    "groups": _Allowed(_are_places, "a list of globs inside the repository"),
    "agents": _Allowed(_are_agents, f"a list of any of {_quoted(LOADERS)}"),
    "exclude": _Allowed(_are_texts, "a list of globs"),
    "ignore": _Allowed(_are_texts, "a list of lint rules"),
    "file-weight": _number(0),
    "keyword-weight": _number(0),
    "min-score": _number(0),
    "limit": _number(1, whole=True),
}
