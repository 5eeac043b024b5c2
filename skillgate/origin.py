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

DISTRIBUTION = "skillgate-hook"
# Each extra is named after the module that it brings.
_EXTRAS = ("anthropic", "mcp", "openai")


class Origin(NamedTuple):
    # A git URL, or a path on this machine.
    address: str
    # Known only where it was installed through git.
    commit: str | None


def origin() -> Origin | None:
    try:
        record = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    if "url" not in record:
        return None
    return Origin(_as_address(record["url"]), record.get("vcs_info", {}).get("commit_id"))


def _as_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme == "file":
        return url2pathname(parts.path)
    return url


def install_line(extra: str) -> str:
    """For the tool that made this environment. Any other `pip` on PATH would install somewhere else."""
    if os.environ.get("PRE_COMMIT"):
        return f"add additional_dependencies: [{extra}] to the hook"
    home = Path(sys.prefix)
    if (home / "pipx_metadata.json").exists():
        return f"pipx inject {shlex.quote(home.name)} {extra}"
    found = origin()
    if found is None:
        return f"in a clone of skillgate, {_install_from(Origin('.', None), extra)}"
    return _install_from(found, extra)


def _install_from(found: Origin, extra: str) -> str:
    if Path(sys.prefix, "uv-receipt.toml").exists():
        # uv takes out whatever the new requirement does not name.
        extras = [name for name in _EXTRAS if name == extra or util.find_spec(name)]
        return f"uv tool install {_requirement(found, ','.join(extras))}"
    return f"{_pip_install()} {_requirement(found, extra)}"


def _pip_install() -> str:
    python = shlex.quote(sys.executable)
    if util.find_spec("pip"):
        return f"{python} -m pip install"
    if shutil.which("uv"):
        return f"uv pip install --python {python}"
    return f"{python} -m ensurepip && {python} -m pip install"


def _requirement(found: Origin, extras: str) -> str:
    if not found.commit:
        return shlex.quote(f"{found.address}[{extras}]")
    url = found.address
    if "://" not in url:
        url = f"file://{url}"
    return shlex.quote(f"{DISTRIBUTION}[{extras}] @ git+{url}@{found.commit}")
