"""Where and how this copy of skillgate was installed. The project has no address on a package index."""

import json
import os
import shlex
import shutil
import sys
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

_DISTRIBUTION = "skillgate-hook"
# Each extra is named after the module that it brings.
_EXTRAS = ("anthropic", "mcp", "openai")


class Installation(NamedTuple):
    # A git URL, or a path on this machine.
    address: str
    # Known only where it was installed through git.
    commit: str | None

    def requirement(self, extras: str) -> str:
        """The argument, for a shell, that installs the same copy with these extras."""
        if not self.commit:
            return shlex.quote(f"{self.address}[{extras}]")
        url = self.address if "://" in self.address else f"file://{self.address}"
        return shlex.quote(f"{_DISTRIBUTION}[{extras}] @ git+{url}@{self.commit}")


def installation() -> Installation | None:
    try:
        record = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    if "url" not in record:
        return None
    url = urlsplit(record["url"])
    address = url2pathname(url.path) if url.scheme == "file" else record["url"]
    return Installation(address, record.get("vcs_info", {}).get("commit_id"))


def install_line(extra: str) -> str:
    """How to add an extra, with the tool that made this environment. Any other `pip` would install somewhere else."""
    if os.environ.get("PRE_COMMIT"):
        return f"add additional_dependencies: [{extra}] to the hook"
    home = Path(sys.prefix)
    if (home / "pipx_metadata.json").exists():
        return f"pipx inject {shlex.quote(home.name)} {extra}"

    python = shlex.quote(sys.executable)
    extras = extra
    if (home / "uv-receipt.toml").exists():
        install = "uv tool install"
        # uv takes out whatever the new requirement does not name.
        extras = ",".join(name for name in _EXTRAS if name == extra or util.find_spec(name))
    elif util.find_spec("pip"):
        install = f"{python} -m pip install"
    elif shutil.which("uv"):
        install = f"uv pip install --python {python}"
    else:
        install = f"{python} -m ensurepip && {python} -m pip install"
    if installed := installation():
        return f"{install} {installed.requirement(extras)}"
    return f"in a clone of skillgate, {install} {Installation('.', None).requirement(extras)}"
