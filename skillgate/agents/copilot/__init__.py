"""The `copilot` runner: the user's own GitHub Copilot CLI, with a home of its own."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from skillgate.agents import staging
from skillgate.agents.copilot.stream import Stream, dashed
from skillgate.agents.events import maps_in, parsed
from skillgate.agents.process import Process
from skillgate.agents.program import DEFAULT_MODEL, Program
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Entries
from skillgate.agents.tokens import Report
from skillgate.settings import Settings

_FLAGS = (
    *("--output-format", "json", "--available-tools=skill,view,glob,grep", "--deny-tool=shell,write,url"),
    *("--disallow-temp-dir", "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user"),
    *("--no-auto-update", "--no-remote-export", "--disable-client-telemetry"),
)
_BUILT_IN = ("customize-cloud-agent", "github-pr-media", "discover-resources")
# The rest of config.json would bring the user's plugins.
_LOGIN = ("loggedInUsers", "lastLoggedInUser", "copilotTokens")
_CARRIED_OVER = ("model", "effortLevel", "contextTier", "storeTokenPlaintext", "proxyUrl")
_REMOVED = (
    *("COPILOT_ALLOW_ALL", "COPILOT_SKILLS_DIRS", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"),
    *("COPILOT_CACHE_HOME", "COPILOT_PKG_CACHE_HOME", "COPILOT_OTEL_FILE_EXPORTER_PATH"),
)


class Copilot(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
        config = staging.user_config(self._real / "config.json")
        self._login = staging.picked(config, _LOGIN)
        # Older versions kept the settings in config.json.
        self._settings = staging.picked(config | staging.user_config(self._real / "settings.json"), _CARRIED_OVER)
        own = os.environ.get("COPILOT_MODEL") or self._settings.get("model")
        self.model = str(settings.model or own or DEFAULT_MODEL)

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".github/skills")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        off = {"disableAllHooks": True, "memory": False, "ide": {"autoConnect": False}}
        skills = {"disabledSkills": staging.unless_listed(_BUILT_IN, listing)}
        staging.write(home / "settings.json", self._settings | off | skills)
        staging.write(home / "config.json", self._login)
        staging.link(self._real, home, ["providers.json"])
        return dict.fromkeys(_REMOVED) | {
            "COPILOT_HOME": str(home),
            "COPILOT_AUTO_UPDATE": "false",
            # Its first start unpacks 235 MB here.
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            # Over its budget, it lists bare names. skillgate keeps a budget of its own.
            "SKILL_CHAR_BUDGET": "200000",
        }

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        if self.model == DEFAULT_MODEL:
            return _FLAGS
        return (*_FLAGS, "--model", self.model)

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """After an interrupt it writes its logs, and sends no further request."""
        has_ended = isinstance(reader, Stream) and reader.has_ended
        if has_ended or process.interrupt():
            await super().wind_down(process, reader)

    async def preflight(self, listing: Entries) -> Agent:
        skills = maps_in(parsed(await self.output(listing, "skill", "list", "--json")))
        enabled = [skill for skill in skills if skill.get("enabled")]
        self.expect(listing, {dashed(str(skill.get("name"))): str(skill.get("description")) for skill in enabled})
        return await self.agent()


start = Copilot
