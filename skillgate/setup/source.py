"""The address and revision under which a repository's hook and workflow fetch skillgate."""

import os
import re
from typing import NamedTuple

from skillgate.errors import SkillgateError
from skillgate.origin import origin
from skillgate.repo.git import Repository


class Source(NamedTuple):
    address: str
    revision: str
    # For a clone's origin: no branch that was fetched from there holds the revision.
    is_unpushed: bool = False

    @property
    def is_local(self) -> bool:
        return os.path.isabs(self.address) or self.address.startswith("file:")

    @property
    def on_github(self) -> str | None:
        """`owner/name`, if the address is GitHub's."""
        found = re.fullmatch(r"(?:\w+://)?(?:git@)?github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?", self.address)
        return found[1] if found else None


def source(address: str | None, revision: str | None) -> Source:
    """What the user does not give is taken from how this skillgate was installed."""
    found = _given_or_installed(address, revision)
    is_clone = found.address and os.path.exists(os.path.join(found.address, ".git"))
    if is_clone:
        clone = Repository(found.address)
        found = found._replace(revision=found.revision or clone.head or "")
        if not address:
            found = _at_its_origin(found, clone)
    _check(found)
    return found


def _given_or_installed(address: str | None, revision: str | None) -> Source:
    """What is still unknown is empty."""
    installed = origin()
    if installed and address in (None, installed.address):
        return Source(installed.address, revision or installed.commit or "")
    if address and os.path.isdir(address):
        address = os.path.abspath(address)
    return Source(address or "", revision or "")


def _at_its_origin(found: Source, clone: Repository) -> Source:
    """CI cannot reach a clone on this machine, but it may reach what that was cloned from."""
    address = clone.origin_address() or ""
    is_remote = re.match(r"(?!file:)\w+://|[\w.-]+@[\w.-]+:", address)
    if not is_remote:
        return found
    without_login = re.sub(r"^(https?://)[^/]*@", r"\1", address)
    return Source(without_login, found.revision, is_unpushed=_is_unpushed(found.revision, clone))


def _is_unpushed(revision: str, clone: Repository) -> bool:
    if not revision or not clone.find(revision):
        return False
    return not clone.is_on_origin(revision)


def _check(found: Source) -> None:
    if not found.address or os.path.isfile(found.address):
        raise SkillgateError(
            "this skillgate was not installed from git, so its address is unknown. Pass --repo URL --rev REF."
        )
    if not found.revision:
        raise SkillgateError(f"which commit or tag of {found.address} should be pinned? Pass --rev REF.")
    if re.match(r"https?://[^/]*@", found.address):
        raise SkillgateError("the address holds a login, which must not be committed. Pass it without one.")
    # GitHub would evaluate ${{ }} in the workflow.
    if "${{" in found.address or not re.fullmatch(r"\w[\w./+-]*", found.revision):
        raise SkillgateError(f"{found.address} at {found.revision} is no git address and revision")
