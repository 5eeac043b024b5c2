"""Programs and packages from outside the test environment."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# `make test` downloads them, so that installing skillgate needs no network.
PIP_OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(Path(sys.prefix, "wheels")), "PIP_NO_COMPILE": "1"}
PATH = os.environ["PATH"]

_FOUND = {name: shutil.which(name) for name in ("actionlint", "chromium", "node", "npm")}
_IN_CI = bool(os.environ.get("CI"))


def program(name):
    if not _FOUND[name]:
        (pytest.fail if _IN_CI else pytest.skip)(f"{name} is not installed")
    return _FOUND[name]


def system_program(name):
    """One that only some systems have."""
    return shutil.which(name, path=PATH) or pytest.skip(f"this system has no {name}")


def installed(name):
    """A program of the `test` extra."""
    return shutil.which(name, path=Path(sys.executable).parent)


def put_on_path(**programs):
    for name, target in programs.items():
        link = Path(os.environ["PATH"], name)
        if not link.exists():
            link.symlink_to(target)


def copy_source(folder):
    """What a clone of skillgate needs for its hooks and its Action, with uncommitted work included."""
    for name in ("skillgate", "hooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
