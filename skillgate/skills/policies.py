"""The settings in a project by which an agent hides, blocks or cuts a skill."""

import json
import re
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache, partial
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.repo import toml
from skillgate.repo.snapshot import Snapshot, above, join
from skillgate.runners import CLAUDE, CODEX, COPILOT, GEMINI, LOADERS, OPENCODE
from skillgate.skills import names, nodes
from skillgate.skills.faults import Unreadable
from skillgate.skills.globs import name_matches
from skillgate.skills.nested import as_list, as_map, value_at
from skillgate.skills.skill import Entry

# The characters of Claude Code's listing at a fraction of 1, on its default model, and at the default fraction.
_WHOLE_CONTEXT = 3_000_000
_DEFAULT_BUDGET = 30_000
# What its built-in skills take of that, and what they take with `disableBundledSkills`.
_BUILT_IN = 6315
_ALWAYS_BUILT_IN = 276
_OVERRIDES = ("on", "off", "user-invocable-only", "name-only")
# Of JSON. One that is never closed ends with the file, so that it is searched once.
_STRING = r'"(?:\\.|[^"\\])*+"?'


class BanKind(Enum):
    # It is not listed, or listed without its description.
    OFF = "off"
    # It is listed and competes, but every call is refused.
    BLOCKED = "blocked"
    # A command or another skill of its name is listed in its place.
    HIDDEN_BY = "hidden-by"


class Ban(NamedTuple):
    agent: str
    # The file with the setting, or that of the namesake.
    file: str
    key: str
    kind: BanKind = BanKind.OFF
    # That of the mount which it applies to. Empty if it holds wherever the agent finds the skill.
    group: str = ""


class BanRule(NamedTuple):
    ban: Ban
    applies_to: Callable[[Entry], bool] = lambda entry: True


class ListingBudget(NamedTuple):
    """The characters that are left for a project's skills: by default, and under the setting that `ban` names."""

    usual: int
    chosen: int
    ban: Ban


class Policy(NamedTuple):
    """What holds for an agent that is started in one project."""

    rules: tuple[BanRule, ...] = ()
    # The characters of one entry's text.
    cap: int | None = None
    budget: ListingBudget | None = None


def policy(snapshot: Snapshot, agent: str, project: str) -> Policy:
    readers = {CLAUDE: _claude, CODEX: _codex, GEMINI: _gemini, COPILOT: _copilot, OPENCODE: _opencode}
    return readers[agent](snapshot, project)


def _settings(snapshot: Snapshot, files: list[str], parse: Callable[[bytes], Any]) -> dict[str, dict[str, Any]]:
    """By file. One that cannot be parsed turns nothing off, and nor does a user's own, which git ignores."""
    found = {}
    for file in files:
        content = snapshot.read(file)
        if content is None or snapshot.skips_something_in(file):
            continue
        try:
            found[file] = as_map(parse(content))
        except (ValueError, RecursionError):
            continue
    return found


def _with_comments(content: bytes) -> Any:
    """And with commas after last items. The json5 package would take a second for each 20 kB."""
    text = re.sub(rf"(?s)({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", r"\1 ", decode(content))
    return json.loads(re.sub(rf"(?s)({_STRING})|,(?=\s*[]}}])", r"\1", text))


class _FromFile(NamedTuple):
    file: str
    value: Any


def _merged(by_file: dict[str, Any]) -> dict[str, _FromFile]:
    """The keys of maps that later files lay over earlier ones. A key keeps its first place in the order."""
    return {key: _FromFile(file, value) for file, data in by_file.items() for key, value in as_map(data).items()}


def _listed_as(name: str) -> Callable[[Entry], bool]:
    return lambda entry: entry.listed_name == name


def _declared_as(name: str, *, any_case: bool = False) -> Callable[[Entry], bool]:
    if any_case:
        return lambda entry: entry.declared_name.lower() == name.lower()
    return lambda entry: entry.declared_name == name


def _claude(snapshot: Snapshot, project: str) -> Policy:
    """A project does not inherit the shared settings of those above it, but it has the root's local ones."""
    shared, local = LOADERS[CLAUDE].settings
    read = _settings(snapshot, [join(project, shared), join(project, local), local], json.loads)
    files = {file: data for file, data in read.items() if _claude_accepts(data)}

    rules = []
    for name, (file, value) in _merged({file: data.get("skillOverrides") for file, data in files.items()}).items():
        if value != "on":
            rules.append(BanRule(Ban(CLAUDE, file, "skillOverrides"), _listed_as(name)))
    for file, data in files.items():
        for text in map(str, as_list(value_at(data, "permissions", "deny"))):
            if name_matches(text.removesuffix("(*)"), "Skill"):
                rules.append(BanRule(Ban(CLAUDE, file, "permissions.deny")))
            elif found := re.fullmatch(r"Skill\(/?(.+)\)", text):
                rules.append(
                    BanRule(Ban(CLAUDE, file, "permissions.deny", BanKind.BLOCKED), partial(_denies, found[1]))
                )

    cap = _merged(files).get("skillListingMaxDescChars")
    return Policy(tuple(rules), cap=int(cap.value) if cap else None, budget=_claude_budget(files))


def _claude_accepts(data: dict[str, Any]) -> bool:
    """One wrong value voids the whole file. Only the keys that matter here are checked."""
    cap = data.get("skillListingMaxDescChars", 1)
    fraction = data.get("skillListingBudgetFraction", 1)
    overrides = data.get("skillOverrides", {})
    if not {type(cap), type(fraction)} <= {int, float} or not isinstance(overrides, dict):
        return False
    return cap > 0 and cap % 1 == 0 and 0 < fraction <= 1 and all(value in _OVERRIDES for value in overrides.values())


def _denies(rule: str, entry: Entry) -> bool:
    """For the text in `Skill(...)`. A star means any ending only after a space or a colon, or in `skill:...`."""
    known_as = [name for name in (entry.own_name, entry.alias) if name]
    if rule.startswith("skill:") and any(name_matches(rule.removeprefix("skill:"), name) for name in known_as):
        return True
    if rule.endswith((":*", " *")):
        return any(name.startswith(rule[:-2]) for name in known_as)
    return rule in known_as


def _claude_budget(files: dict[str, dict[str, Any]]) -> ListingBudget | None:
    settings = _merged(files)
    variable = _merged({file: data.get("env") for file, data in files.items()}).get("SLASH_COMMAND_TOOL_CHAR_BUDGET")
    if variable and re.fullmatch("[1-9][0-9]{0,17}", str(variable.value)):
        size, ban = int(variable.value), Ban(CLAUDE, variable.file, "env.SLASH_COMMAND_TOOL_CHAR_BUDGET")
    elif fraction := settings.get("skillListingBudgetFraction"):
        size, ban = int(_WHOLE_CONTEXT * fraction.value), Ban(CLAUDE, fraction.file, "skillListingBudgetFraction")
    else:
        return None
    if size >= _DEFAULT_BUDGET:
        return None
    is_bare = "disableBundledSkills" in settings and settings["disableBundledSkills"].value is True
    built_in = _ALWAYS_BUILT_IN if is_bare else _BUILT_IN
    return ListingBudget(usual=_DEFAULT_BUDGET - built_in, chosen=size - built_in, ban=ban)


def _codex(snapshot: Snapshot, project: str) -> Policy:
    """`skills.config` counts only in the user's own file."""
    places = [project, *above(project)]
    files = [join(place, name) for place in reversed(places) for name in LOADERS[CODEX].settings]
    read = _settings(snapshot, files, lambda content: toml.loads(decode(content)))
    setting = _merged({file: data.get("skills") for file, data in read.items()}).get("include_instructions")
    if setting and setting.value is False:
        return Policy((BanRule(Ban(CODEX, setting.file, "skills.include_instructions")),))
    return Policy()


def _gemini(snapshot: Snapshot, project: str) -> Policy:
    rules = []
    files = [join(project, name) for name in LOADERS[GEMINI].settings]
    for file, data in _settings(snapshot, files, _with_comments).items():
        if value_at(data, "skills", "enabled") in (False, "false"):
            rules.append(BanRule(Ban(GEMINI, file, "skills.enabled")))
        disabled = value_at(data, "skills", "disabled")
        for name in [disabled] if isinstance(disabled, str) else as_list(disabled):
            rules.append(BanRule(Ban(GEMINI, file, "skills.disabled"), _declared_as(str(name), any_case=True)))
        if "activate_skill" in as_list(value_at(data, "tools", "exclude")):
            rules.append(BanRule(Ban(GEMINI, file, "tools.exclude", BanKind.BLOCKED)))
    return Policy(tuple(rules))


def _copilot(snapshot: Snapshot, project: str) -> Policy:
    """It reads the root's settings wherever it is started, and none that has a byte-order mark."""
    rules = []
    read = _settings(snapshot, list(LOADERS[COPILOT].settings), lambda content: json.loads(content.decode()))
    for file, data in read.items():
        for name in as_list(data.get("disabledSkills")):
            rules.append(BanRule(Ban(COPILOT, file, "disabledSkills"), _declared_as(name)))
    return Policy(tuple(rules))


def _opencode(snapshot: Snapshot, project: str) -> Policy:
    """Of the files in projects the nearest counts last. Then come those in `.opencode`, with the root's last."""
    settings = LOADERS[OPENCODE].settings
    places = [project, *above(project)]
    files = [join(place, name) for place in reversed(places) for name in settings if "/" not in name]
    files += [join(place, name) for place in places for name in settings if "/" in name]
    read = _settings(snapshot, files, _with_comments)
    default = _merged(read).get("default_agent")
    agent = str(default.value) if default else "build"
    of_agent = {file: as_map(value_at(data, "agent", agent)) for file, data in read.items()}
    permissions = [*_permissions(read, ""), *_permissions(of_agent, f"agent.{agent}.")]

    @cache
    def last_to_match(name: str) -> Ban | None:
        return next((ban for pattern, ban in reversed(permissions) if name_matches(pattern, name)), None)

    def applies(ban: Ban, entry: Entry) -> bool:
        return last_to_match(entry.declared_name) == ban

    bans = dict.fromkeys(ban for _, ban in permissions if ban)
    return Policy(tuple(BanRule(ban, partial(applies, ban)) for ban in bans))


def _permissions(files: dict[str, dict[str, Any]], prefix: str) -> Iterator[tuple[str, Ban | None]]:
    """OpenCode's patterns for skills' names, in order, each with its ban if it denies."""
    # By tool, and then by pattern. `tools` is the older way to say it, and lies under `permission`.
    merged: dict[str, dict[str, Ban | None]] = {}
    for tool, (file, is_on) in _merged({file: data.get("tools") for file, data in files.items()}).items():
        merged[tool] = {"*": None if is_on else Ban(OPENCODE, file, f"{prefix}tools.{tool}")}
    # By tool: whether its patterns stand in a map, which a later file's map adds to.
    mapped: dict[str, bool] = {}
    for file, data in files.items():
        for tool, actions in _for_all(data.get("permission")).items():
            if not mapped.get(tool) or not isinstance(actions, dict):
                merged[tool] = {}
            mapped[tool] = isinstance(actions, dict)
            for pattern, action in _for_all(actions).items():
                merged[tool][pattern] = Ban(OPENCODE, file, f"{prefix}permission.{tool}") if action == "deny" else None
    for tool, patterns in merged.items():
        if name_matches(tool, "skill"):
            yield from patterns.items()


def _for_all(actions: Any) -> dict[str, Any]:
    """A lone action stands for every tool, or every name."""
    return {"*": actions} if isinstance(actions, str) else as_map(actions)


def codex_ban(snapshot: Snapshot, folder: str) -> Ban | None:
    """Codex has a file for this in the skill's own folder."""
    file = join(folder, names.CODEX_POLICY)
    try:
        root = nodes.parse(decode(snapshot.read(file) or b""))
    except (UnicodeDecodeError, Unreadable):
        return None
    settings = root.get("policy") if root else None
    if settings is None:
        return None
    is_allowed = settings.get("allow_implicit_invocation")
    # To Codex, neither `no` nor a quoted "false" is false.
    if is_allowed and is_allowed.type == "bool" and is_allowed.text.lower() == "false":
        return Ban(CODEX, file, "policy.allow_implicit_invocation")
    products = settings.get("products")
    if products and products.items and all(product.text.lower() != CODEX for product in products.items):
        return Ban(CODEX, file, "policy.products")
    return None
