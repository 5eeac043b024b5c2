"""`skillgate.toml`, or `[tool.skillgate]`. A pull request controls it, so it names no program or address."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from skillgate.errors import SkillgateError
from skillgate.repo.snapshot import Snapshot

FILES = ("skillgate.toml", "pyproject.toml")
RUNNERS = ("claude", "anthropic", "openai", "triggers")
AGENTS = ("claude", "codex", "gemini", "copilot", "opencode")
# The agent that each runner stands for.
_AGENT_OF = {"claude": "claude", "anthropic": "claude"}
# The limit for commands that the user starts in order to spend runs.
SPENDING_LIMIT = 2000


class Settings(NamedTuple):
    runner: str = "claude"
    model: str | None = None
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
    # The keys that stand in that file.
    written: tuple[str, ...] = ()

    @property
    def named_agents(self) -> tuple[str, ...]:
        """Those that the skills must load in."""
        if self.agents is not None:
            return self.agents
        return (_AGENT_OF[self.runner],) if self.runner in _AGENT_OF else ()

    def with_flags(self, **flags: Any) -> "Settings":
        given = {name: value for name, value in flags.items() if value is not None}
        for name, value in given.items():
            _validate(name.replace("_", "-"), value, "--")
        return self._replace(**given)


_Rule = tuple[Callable[[Any], bool], str]


def _number(low: float, high: float = 1e9, *, whole: bool = False) -> _Rule:
    types = (int,) if whole else (int, float)
    span = f"from {low} to {high}" if high < 1e9 else f"of {low} or more"
    return lambda value: type(value) in types and low <= value <= high, f"a {'whole ' * whole}number {span}"


def _one_of(*choices: str) -> _Rule:
    return lambda value: value in choices, "one of " + ", ".join(f'"{choice}"' for choice in choices)


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _places(value: Any) -> bool:
    return _texts(value) and not any(re.search(r"^[/\\~]|^\w:|(^|[/\\])\.\.([/\\]|$)", item) for item in value)


def _agents(value: Any) -> bool:
    return _texts(value) and all(item in AGENTS for item in value)


def _model(value: Any) -> bool:
    # It reaches a command line, which on Windows may pass through a shell.
    return isinstance(value, str) and bool(re.fullmatch(r"[\w/][\w.:/@+\[\]-]*", value))


KEYS: dict[str, _Rule] = {
    "runner": _one_of(*RUNNERS),
    "model": (_model, "a model's name"),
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
    "agents": (_agents, "a list of any of " + ", ".join(f'"{agent}"' for agent in AGENTS)),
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
            table = tomllib.loads(content.decode("utf-8-sig"))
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
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key in ("tool", "skillgate"):
            raise SkillgateError(f"{source}: settings stand at the top of this file. Remove the [{key}] header.")
        if key not in KEYS:
            raise SkillgateError(f'{source}: unknown setting "{key}". Did you mean "{nearest(key, KEYS)}"?')
        _validate(key, value, f"{source}: ")
        values[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
    return Settings(**values, source=source, written=tuple(table))


def _validate(key: str, value: Any, prefix: str) -> None:
    valid, expected = KEYS[key]
    if not valid(value):
        raise SkillgateError(f"{prefix}{key} must be {expected}, not {value!r}")


def nearest(word: str, choices: Iterable[str]) -> str:
    import difflib

    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]
