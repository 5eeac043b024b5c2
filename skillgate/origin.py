"""Where this copy of skillgate was installed from. The project has no address on a package index."""

import json
import os
import shlex
from importlib import metadata
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

DISTRIBUTION = "skillgate-hook"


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
    parts = urlsplit(record["url"])
    address = url2pathname(parts.path) if parts.scheme == "file" else record["url"]
    return Origin(address, record.get("vcs_info", {}).get("commit_id"))


def install_line(extra: str) -> str:
    if os.environ.get("PRE_COMMIT"):
        return f"add additional_dependencies: [{extra}] to the hook"
    found = origin()
    if found and found.commit:
        address = found.address if "://" in found.address else f"file://{found.address}"
        return "pip install " + shlex.quote(f"{DISTRIBUTION}[{extra}] @ git+{address}@{found.commit}")
    if found:
        return "pip install " + shlex.quote(f"{found.address}[{extra}]")
    return f"in a clone of skillgate, pip install '.[{extra}]'"
