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
        found = re.fullmatch(r"(?:\w+://)?(?:git@)?github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?", self.address)
        return found[1] if found else None


def source(address: str | None, revision: str | None) -> Source:
    installed, is_given = origin(), bool(address)
    if installed and address in (None, installed.address):
        address, revision = installed.address, revision or installed.commit
    elif address and os.path.isdir(address):
        address = os.path.abspath(address)
    is_unpushed = False
    if address and os.path.exists(os.path.join(address, ".git")):
        clone = Repository(address)
        revision = revision or clone.head
        if not is_given and (shared := _shared_address(clone)):
            address = shared
            is_unpushed = bool(revision and clone.find(revision) and not clone.is_on_origin(revision))
    if not address or os.path.isfile(address):
        raise SkillgateError(
            "this skillgate was not installed from git, so its address is unknown. Pass --repo URL --rev REF."
        )
    if not revision:
        raise SkillgateError(f"which commit or tag of {address} should be pinned? Pass --rev REF.")
    if re.match(r"https?://[^/]*@", address):
        raise SkillgateError("the address holds a login, which must not be committed. Pass it without one.")
    if "${{" in address or not re.fullmatch(r"\w[\w./+-]*", revision):
        raise SkillgateError(f"{address} at {revision} is no git address and revision")
    return Source(address, revision, is_unpushed)


def _shared_address(clone: Repository) -> str | None:
    """Its origin, without any login, if others can reach that too."""
    address = clone.origin_address() or ""
    if re.match(r"(?!file:)\w+://|[\w.-]+@[\w.-]+:", address):
        return re.sub(r"^(https?://)[^/]*@", r"\1", address)
    return None
