"""Scripts that start a real agent as a user's own script would, or on a machine that an administrator has set up."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import tools
from tests.repo import Repo

# Copilot and Codex send nothing without them.
_CERTIFICATES = "ssl/certs/ca-certificates.crt"


def wrap(agent, program, first=""):
    """From now on, skillgate starts this agent through a script that runs `first`."""
    script = Path(tempfile.mkdtemp(dir=os.environ["PATH"]), agent)
    script.write_text(f'#!/bin/sh\n{first}\nexec {program} "$@"\n')
    script.chmod(0o755)
    os.environ[f"SKILLGATE_{agent.upper()}"] = str(script)


def administer(agent, program, folder):
    """An administrator's files are read from /etc alone, so the agent gets this folder as its /etc."""
    private = [tools.system_program("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "sh", "-c", ":"]).returncode:
        pytest.skip("user namespaces are off")
    etc = Repo(folder).write("passwd", "root:x:0:0::/nonexistent:/bin/sh\n").write(_CERTIFICATES, "")
    if Path("/etc", _CERTIFICATES).exists():
        shutil.copy(Path("/etc", _CERTIFICATES), etc.path / _CERTIFICATES)
    inner = f'{tools.system_program("mount")} --bind {shlex.quote(str(folder))} /etc && exec "$@"'
    wrap(agent, shlex.join([*private, "sh", "-c", inner, "-", program]))
    return etc


def marketplace(etc):
    """Writes a company's plugin, with the skill `review`. Gives the settings that turn it on."""
    catalog = '{"name": "company", "owner": {"name": "IT"}, "plugins": [{"name": "tools", "source": "./tools"}]}'
    etc.write("market/.claude-plugin/marketplace.json", catalog)
    etc.write("market/tools/.claude-plugin/plugin.json", '{"name": "tools"}')
    etc.describe("Review a contract.", "market/tools/skills/review")
    return {
        "extraKnownMarketplaces": {"company": {"source": {"source": "directory", "path": "/etc/market"}}},
        "enabledPlugins": {"tools@company": True},
    }


def refuse_links(monkeypatch, *calls):
    """As Windows refuses `symlink` by default, and any system refuses `link` from one drive to another."""

    def refuse(*args, **options):
        raise OSError("A required privilege is not held by the client")

    for call in calls:
        monkeypatch.setattr(os, call, refuse)
