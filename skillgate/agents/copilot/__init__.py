"""The `copilot` runner: the user's own GitHub Copilot CLI, with a home of its own."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import launch, logins, staging
from skillgate.agents.causes import Failure
from skillgate.agents.copilot.stream import MANAGED, Stream, dashed
from skillgate.agents.events import maps_in, parsed
from skillgate.agents.process import Process
from skillgate.agents.program import DEFAULT_MODEL, Program, Shown
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Entries, OnHunch, Run
from skillgate.agents.tokens import Report
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.runners import COPILOT
from skillgate.settings import Settings
from skillgate.skills import built_ins

_FLAGS = (
    *("--output-format", "json", "--available-tools=skill,view,glob,grep", "--deny-tool=shell,write,url"),
    *("--disallow-temp-dir", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user"),
    *("--no-auto-update", "--no-remote-export", "--disable-client-telemetry"),
)
_BUILT_IN = (*built_ins.replaceable(COPILOT), "discover-resources")
# The rest of config.json would bring the user's plugins.
_LOGIN = ("loggedInUsers", "lastLoggedInUser", "copilotTokens")
_CARRIED_OVER = ("model", "effortLevel", "contextTier", "storeTokenPlaintext", "proxyUrl")
_PROVIDERS = ("COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDERS_CONFIG")
_NEEDED = (
    *launch.LOGINS,
    *("COPILOT_PROVIDER_*", "COPILOT_PROVIDERS_CONFIG", "COPILOT_ENABLE_ALT_PROVIDERS", "COPILOT_OFFLINE"),
    *(
        "COPILOT_GH_HOST",
        "COPILOT_API_URL",
        "GITHUB_COPILOT_INTEGRATION_ID",
        "COPILOT_ENTRA_*",
        "COPILOT_DISABLE_KEYTAR",
    ),
    *("COPILOT_PROXY_*", "COPILOT_ENABLE_HTTP2", "COPILOT_CLI_DISABLE_WEBSOCKET_RESPONSES", "*_TIMEOUT_MS"),
    *("COPILOT_MODEL", "COPILOT_AUTO_TIER"),
)


class Copilot(Program):
    reader = Stream
    variables = launch.Variables(("COPILOT_", "GITHUB_COPILOT_"), _NEEDED)

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = _folder()
        self._login = staging.picked(staging.user_config(self._real / "config.json"), _LOGIN)
        self._settings = _user_settings()
        self.model = settings.model or _user_model(self._settings)
        self._has_provider = any(map(os.environ.get, _PROVIDERS)) or (self._real / "providers.json").exists()
        # Whether a reply has come with a count of its tokens.
        self._has_counted = False

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".github/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        off = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
        skills = {"disabledSkills": staging.unless_listed(_BUILT_IN, listing)}
        staging.write(home / "settings.json", self._settings | off | skills)
        staging.write(home / "config.json", self._login)
        return {
            "COPILOT_HOME": str(home),
            "COPILOT_AUTO_UPDATE": "false",
            # Its first start unpacks 235 MB here.
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            # Over its budget, it lists bare names. skillgate keeps a budget of its own.
            "SKILL_CHAR_BUDGET": "200000",
        }

    def login_files(self) -> Mapping[Path, Path]:
        return logins.under(self._real, ["providers.json"])

    def thinking(self) -> Mapping[str, Any]:
        return staging.picked(self._settings, ["effortLevel"])

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        flags = list(_FLAGS)
        if self._has_provider:
            # Only this log, in the private folder, names the model that a gateway answered with.
            flags += ["--log-level", "debug"]
        if self.model != DEFAULT_MODEL:
            flags += ["--model", self.model]
        return flags

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """After an interrupt it writes its logs, and sends no further request."""
        has_ended = isinstance(reader, Stream) and reader.has_ended
        if has_ended or process.interrupt():
            await super().wind_down(process, reader)

    async def preflight(self, listing: Entries) -> Agent:
        shown = []
        for skill in maps_in(parsed(await self.output(listing, "skill", "list", "--json"))):
            name, description, path = (str(skill.get(key)) for key in ("name", "description", "path"))
            if skill.get("enabled") and skill.get("source") != "builtin":
                shown.append(Shown(dashed(name), description, path, is_managed=skill.get("source") in MANAGED))
        self.expect(listing, shown)
        return await self.agent()

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        """`skill list` leaves out an administrator's plugins, so they show only here."""
        stream = Stream(watched, listing, is_patient=self.has_answered)
        stream.expects_counts = self._has_counted
        stream.on_hunch = on_hunch
        ended = await self.ask(listing, query, stream, context=context)
        self._has_counted |= stream.expects_counts
        self.name_managed(stream.managed)
        return ended


def _folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def _user_settings() -> dict[str, Any]:
    """Older versions kept them in config.json."""
    old, new = (staging.user_config(_folder() / name) for name in ("config.json", "settings.json"))
    return staging.picked(old | new, _CARRIED_OVER)


def _user_model(settings: Mapping[str, Any]) -> str:
    return str(os.environ.get("COPILOT_MODEL") or settings.get("model") or DEFAULT_MODEL)


def address(model: str | None) -> str:
    """A model of a provider in providers.json goes by PROVIDER/MODEL."""
    model = model or _user_model(_user_settings())
    for provider in maps_in(staging.user_config(_folder() / "providers.json").get("providers")):
        if model.startswith(f"{provider.get('name')}/"):
            return str(provider.get("baseUrl") or "")
    return os.environ.get("COPILOT_PROVIDER_BASE_URL", "")


start = Copilot
