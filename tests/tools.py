"""Programs and packages from outside the test environment."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from fixtures import sandbox

ROOT = Path(__file__).parent.parent
# `make test` downloads them, so that installing skillgate needs no network.
PIP_OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(Path(sys.prefix, "wheels")), "PIP_NO_COMPILE": "1"}
UV_OFFLINE = {
    "UV_OFFLINE": "1",
    "UV_FIND_LINKS": PIP_OFFLINE["PIP_FIND_LINKS"],
    "UV_PYTHON": sys.executable,
    "UV_CACHE_DIR": str(Path(sys.prefix, "uv-cache")),
}
PATH = os.environ["PATH"]
# No test speaks TLS, and each client of an SDK would spend 40 ms on loading the machine's certificates.
NO_CERTIFICATES = {"SSL_CERT_DIR": str(ROOT / "hooks")}

_FOUND = {name: shutil.which(name) for name in ("actionlint", "chromium", "gh", "node", "npm")}
_IN_CI = bool(os.environ.get("CI"))

posix_only = pytest.mark.skipif(sandbox.IS_WINDOWS, reason="it needs a shell script as a program, or file modes")


def program(name):
    if not _FOUND[name]:
        (pytest.fail if _IN_CI else pytest.skip)(f"{name} is not installed")
    return _FOUND[name]


def system_program(name):
    """One that only some systems have."""
    return shutil.which(name, path=PATH) or pytest.skip(f"this system has no {name}")


def _own_folder():
    return Path(os.environ["PATH"].split(os.pathsep)[0])


def put_on_path(**programs):
    sandbox.link_programs(_own_folder(), programs)


def take_off_path(name):
    (_own_folder() / (name + sandbox.EXE)).unlink()


def copy_source(folder):
    """What a clone of skillgate needs for its hooks and its Action, with uncommitted work included."""
    for name in ("skillgate", "hooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
