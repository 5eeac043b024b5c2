"""The variables from which OpenCode takes a provider's key. Only its server tells them."""

import asyncio
import contextlib
import re
import secrets
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from skillgate.agents.causes import NoAnswer
from skillgate.agents.events import maps_in, parsed
from skillgate.agents.opencode import OpenCode
from skillgate.agents.run import Entries
from skillgate.settings import Settings
from skillgate.skills.nested import as_list, value_at

_SECONDS = 60
# Beside its key, a provider may list a host, an account, a region, or AWS's pair of access keys.
_OF_A_KEY = r"API_?KEY|TOKEN|_PAT$"


def key_variables(settings: Settings) -> list[str]:
    """For the provider of its model. Of several names for one key, OpenCode's libraries may read only one."""
    provider = str(settings.model).partition("/")[0]
    names: list[str] = []
    # An OpenCode that does not start is the check's to report.
    with contextlib.suppress(NoAnswer, OSError, HTTPException):
        names = asyncio.run(_Server(settings).variables_of(provider))
    if len(names) > 1:
        names = [name for name in names if re.search(_OF_A_KEY, name)]
    # A provider of the user's own need not list one.
    return names or [re.sub(r"\W", "_", f"{provider.upper()}_API_KEY")]


class _Server(OpenCode):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, lambda tokens: None)
        # Without one, any process on the machine could have it run commands.
        self._password = secrets.token_hex()

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        return {**super().isolate(home, project, listing), "OPENCODE_SERVER_PASSWORD": self._password}

    async def variables_of(self, provider: str) -> list[str]:
        arguments = ("serve", "--pure", "--hostname", "127.0.0.1")
        try:
            async with (
                asyncio.timeout(_SECONDS),
                self._private_folder() as home,
                self._started((), self.project(()), home, arguments) as process,
            ):
                while (line := await process.next_line()) is not None:
                    if port := re.search(rb"http://127\.0\.0\.1:(\d+)", line):
                        return self._ask(int(port[1]), provider)
            return []
        finally:
            await self.close()

    def _ask(self, port: int, provider: str) -> list[str]:
        login = b64encode(f"opencode:{self._password}".encode()).decode()
        with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=_SECONDS)) as connection:
            connection.request("GET", "/provider", headers={"Authorization": f"Basic {login}"})
            listed = maps_in(value_at(parsed(connection.getresponse().read()), "all"))
        return [str(name) for one in listed if one.get("id") == provider for name in as_list(one.get("env"))]
