"""The `codex` runner. Codex has no skill tool: its model reads a skill's file through the shell."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from skillgate.agents import launch, logins, shims, staging
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.codex import user
from skillgate.agents.codex.stream import Stream, marked_body
from skillgate.agents.events import maps_in, parsed
from skillgate.agents.program import DEFAULT_MODEL, Died, Program, Shown
from skillgate.agents.run import Agent, Entries
from skillgate.agents.tokens import Report
from skillgate.settings import Settings

_FEATURES_OFF = (
    *("omit_skill_descriptions", "unbounded_connection_retries", "shell_snapshot", "skill_mcp_dependency_install"),
    *("plugins", "apps", "hooks", "image_generation", "view_image", "browser_use", "computer_use"),
)
_CONFIG = {
    "approval_policy": "never",
    "default_permissions": "skillgate",
    "allow_login_shell": False,
    "project_root_markers": [],
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    # A sub-agent's reads are not streamed.
    "agents": {"enabled": False},
    # Over its budget, it cuts every description. skillgate keeps a budget of its own.
    "skills": {"bundled": {"enabled": False}, "max_context_tokens": 10_000},
    # Otherwise the model's commands see the key.
    "shell_environment_policy": {"inherit": "core"},
}
_NEEDED = (
    *launch.LOGINS,
    *("CODEX_CA_CERTIFICATE", "CODEX_OSS_*", "CODEX_*_BASE_URL", "CODEX_*_TOKEN_URL_OVERRIDE"),
    "CODEX_APP_SERVER_LOGIN_*",
)
# What is left of a description of over 1,024 characters.
_CAP = 1021
# In the project, where the model may read them.
_STUBS = ".agents/listed"


class Codex(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        if sys.platform == "win32":
            # Only its elevated sandbox restricts reading, and that takes an administrator to set up.
            reason = "on Windows, Codex's sandbox cannot keep the model from reading your files. Run skillgate in WSL"
            raise NoAnswer(failure(Cause.NO_SANDBOX, reason))
        super().__init__(settings, report)
        self.path, self._search_path = shims.bypassed(settings.runner, self.path, settings.timeout)
        self._config = user.config()
        self._config["features"] |= dict.fromkeys(_FEATURES_OFF, False)
        if settings.model:
            self._config["model"] = settings.model
        self.model = str(self._config.get("model", DEFAULT_MODEL))
        self.variables = launch.Variables(("CODEX_",), (*_NEEDED, *user.variables(self._config)))
        self._readable = [Path(self.path).resolve()]
        self._has_sandbox = False

    def stage(self, project: Path, listing: Entries) -> None:
        for entry in listing:
            staging.write_stub(entry, project / _STUBS, marked_body(entry))

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        readable = dict.fromkeys((":minimal", str(project), *map(str, self._readable)), "read")
        config = self._config | _CONFIG | {"permissions": {"skillgate": {"filesystem": readable}}}
        staging.write(home / ".codex/config.toml", tomli_w.dumps(config))
        _link_stubs(home, project)
        return {
            "HOME": str(home),
            "CODEX_HOME": str(home / ".codex"),
            # In the sandbox, only the system's own programs can be read.
            "PATH": os.pathsep.join([self._search_path, os.defpath]),
        }

    def login_files(self) -> Mapping[Path, Path]:
        return logins.under(user.folder(), ("auth.json", ".env"), ".codex") | logins.under(Path.home(), logins.CLOUDS)

    def thinking(self) -> Mapping[str, Any]:
        return staging.picked(self._config, ("model_reasoning_effort", "model_verbosity"))

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "exec", "--json", "--skip-git-repo-check", "-"

    def as_text(self, query: str, listing: Entries) -> str:
        """`$name` would load that skill unasked, with no event. A word joiner, which shows as nothing, stops that."""
        for name in map(self.reader.shown_name, listing):
            query = query.replace(f"${name}", f"$\u2060{name}")
        return query

    async def preflight(self, listing: Entries) -> Agent:
        agent = await self.agent()
        if not self._has_sandbox:
            await self._prove_sandbox()
        text = _texts_of(parsed(await self.output(listing, "debug", "prompt-input")))
        self.expect(listing, _skills_in(text, listing), cap=_CAP)
        return agent

    async def _prove_sandbox(self) -> None:
        """Where the sandbox cannot start, every command fails, and a run can still look clean."""
        errors = await self._sandbox_errors()
        # The sandbox starts the native program again, which a script or a shim on PATH hides. The error names it.
        if native := re.search("^bwrap: execvp (.+): ", errors, re.MULTILINE):
            program = Path(native[1])
            self._readable += filter(Path.exists, (program, program.parent.with_name("codex-path")))
            errors = await self._sandbox_errors()
        if errors:
            raise NoAnswer(failure(Cause.NO_SANDBOX, errors.splitlines()[-1]))
        self._has_sandbox = True

    async def _sandbox_errors(self) -> str:
        try:
            await self.output((), "sandbox", "--", "/bin/sh", "-c", "exit")
        except Died as died:
            return died.errors or "its sandbox does not start"
        return ""


def _link_stubs(home: Path, project: Path) -> None:
    """It reads its home's skills directly. For a project's, each run starts the sandbox a few times for each skill."""
    (home / ".agents").mkdir()
    try:
        (home / ".agents/skills").symlink_to(project / _STUBS)
    except OSError:
        # This disk has no links, so they become the project's.
        if (project / _STUBS).exists():
            (project / _STUBS).rename(project / ".agents/skills")


def _texts_of(messages: Any) -> str:
    texts: list[str] = []
    for message in maps_in(messages):
        texts += [str(part.get("text")) for part in maps_in(message.get("content"))]
    return "\n".join(texts)


def _skills_in(prompt: str, listing: Entries) -> list[Shown]:
    """Each path starts with the short name of a root."""
    roots = dict(re.findall(r"^- `(r\d+)` = `(.*)`$", prompt, re.MULTILINE))
    lines = "".join(re.findall(r"^### Available skills\n((?:- .*\n)+)", prompt, re.MULTILINE))
    # A staged name may hold a colon.
    known = sorted((re.escape(Stream.shown_name(entry)) for entry in listing), key=len, reverse=True)
    names = "|".join([*known, ".+?"])
    skills = []
    for name, description, short in re.findall(rf"^- ({names}): (.*)\([a-z ]+: (.*)\)$", lines, re.MULTILINE):
        root, slash, rest = short.partition("/")
        path = roots.get(root, root) + slash + rest
        if "/.codex/skills/.system/" not in Path(path).as_posix():
            skills.append(Shown(name, description, path, is_managed=_is_managed(path)))
    return skills


def _is_managed(path: str) -> bool:
    folder = Path("/etc/codex")
    # The skills' folder may be a link, as /etc is on macOS.
    return Path(path).is_relative_to(folder) or Path(path).is_relative_to((folder / "skills").resolve())


def address(model: str | None) -> str:
    return user.address(user.config())


start = Codex
