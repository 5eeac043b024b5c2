"""The `opencode` runner: the user's own OpenCode, with a home of its own. Permissions are its only barrier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import launch, logins, shims, staging
from skillgate.agents.causes import Cause, NoAnswer, failure
from skillgate.agents.events import maps_in, parsed
from skillgate.agents.opencode import user
from skillgate.agents.opencode.stream import Stream
from skillgate.agents.program import Program, Shown
from skillgate.agents.run import Agent, Entries
from skillgate.agents.tokens import Report
from skillgate.runners import OPENCODE
from skillgate.settings import Settings
from skillgate.skills import built_ins
from skillgate.skills.nested import as_map, value_at

# `--title` spares the model call that names the conversation. Only the log shows a retry, or an unknown model.
_FLAGS = ("run", "--format", "json", "--pure", "--title", "skillgate", "--print-logs", "--log-level", "ERROR")
_BUILT_IN = built_ins.replaceable(OPENCODE)
_TOOLS = {"skill", "read", "glob", "grep"}
_OFF = ("PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE", "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
_NEEDED = ("OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "OPENCODE_MODELS_PATH")


class OpenCode(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, lambda tokens: report(tokens._replace(model=self.model)))
        self.path, self._search_path = shims.bypassed(settings.runner, self.path, settings.timeout)
        self._is_confined = False
        self._user = user.config()
        self.variables = launch.Variables(("OPENCODE_",), (*_NEEDED, *user.variables(self._user)))
        # With none named, it would send the queries to a free hosted model.
        self.model = settings.model or user.model(self._user)
        if "/" not in self.model:
            raise NoAnswer(failure(Cause.NO_MODEL, "opencode needs one as PROVIDER/MODEL"))

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".opencode/skills")
        # The catalog of models and the ripgrep that it has fetched.
        if not (self.scratch / "cache").exists():
            for name in ("models.json", "bin/rg"):
                logins.share(user.folder("CACHE") / name, self.scratch / "cache/opencode" / name)

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        folder = home / ".config/opencode"
        staging.write(folder / "opencode.json", self._config(project, listing))
        # Without these two, each start installs its plugin SDK.
        staging.write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        (folder / "node_modules").mkdir()
        return {
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
            **{f"XDG_{kind}_HOME": str(home / place) for kind, place in user.FOLDERS.items()},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "OPENCODE_DB": ":memory:",
            "PATH": self._search_path,
        }

    def login_files(self) -> Mapping[Path, Path]:
        own = logins.under(user.folder("DATA"), ["auth.json"], ".local/share/opencode")
        return own | logins.under(Path.home(), logins.CLOUDS)

    def _config(self, project: Path, listing: Entries) -> dict[str, Any]:
        # The last rule that matches wins. With "*" last, the model has no tools, and every run is a clean miss.
        skills = {"*": "allow"} | dict.fromkeys(staging.unless_listed(_BUILT_IN, listing), "deny")
        return {
            "permission": {"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "skill": skills},
            "skills": {"paths": [str(project / ".opencode/skills")]},
            "share": "disabled",
            "snapshot": False,
            "model": self.model,
            "enabled_providers": [self.model.partition("/")[0]],
            "provider": as_map(self._user.get("provider")),
        }

    def thinking(self) -> Mapping[str, Any]:
        return user.model_options(self._user, self.model)

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return (*_FLAGS, "--model", self.model)

    async def preflight(self, listing: Entries) -> Agent:
        if not self._is_confined:
            await self._prove_confinement()
        agent = await self.agent()
        # Our configuration names no URL, so a skill that it has fetched is from an administrator's.
        fetched = self.scratch / "cache/opencode/skills"
        shown = []
        for skill in maps_in(parsed(await self.output(listing, "debug", "skill", "--pure"))):
            name, description, path = (str(skill.get(key)) for key in ("name", "description", "location"))
            if path != "<built-in>":
                shown.append(Shown(name, description, path, is_managed=Path(path).is_relative_to(fetched)))
        self.expect(listing, shown)
        return agent

    async def _prove_confinement(self) -> None:
        """An administrator's rules come after ours."""
        printed = await self.output((), "debug", "agent", "build", "--pure")
        tools = as_map(value_at(parsed(printed), "tools"))
        if not tools.get("skill"):
            raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, "it had no skill tool"))
        others = [name for name, is_on in tools.items() if is_on and name not in _TOOLS]
        if others:
            raise NoAnswer(failure(Cause.NO_SANDBOX, f"its model could use {', '.join(others)}"))
        self._is_confined = True


def address(model: str | None) -> str:
    config = user.config()
    return user.address(config, model or user.model(config))


start = OpenCode
