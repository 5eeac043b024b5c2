"""The address and revision under which a repository's hook and workflow fetch skillgate."""

import os
import re
from typing import NamedTuple

from skillgate.errors import SkillgateError
from skillgate.origin import installation
from skillgate.repo.git import Repository

_LOGIN = r"^(https?://)[^/]*@"


class Pin(NamedTuple):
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


def find_pin(given_address: str | None, given_revision: str | None) -> Pin:
    """Takes what the user does not give from how this skillgate was installed."""
    address, revision = given_address or "", given_revision or ""
    installed = installation()
    if installed and given_address in (None, installed.address):
        address, revision = installed.address, revision or installed.commit or ""
    elif os.path.isdir(address):
        address = os.path.abspath(address)

    is_unpushed = False
    if address and os.path.exists(os.path.join(address, ".git")):
        clone = Repository(address)
        revision = revision or clone.head or ""
        # CI cannot reach a clone on this machine, but it may reach what that was cloned from.
        origin = None if given_address else clone.origin_address()
        if origin and re.match(r"(?!file:)\w+://|[\w.-]+@[\w.-]+:", origin):
            address = re.sub(_LOGIN, r"\1", origin)
            is_unpushed = bool(revision and clone.find(revision)) and not clone.is_on_origin(revision)

    if not address or os.path.isfile(address):
        raise SkillgateError(
            "this skillgate was not installed from git, so its address is unknown. Pass --repo URL --rev REF."
        )
    if not revision:
        raise SkillgateError(f"which commit or tag of {address} should be pinned? Pass --rev REF.")
    if re.match(_LOGIN, address):
        raise SkillgateError("the address holds a login, which must not be committed. Pass it without one.")
    # GitHub would evaluate ${{ }} in the workflow.
    if "${{" in address or not re.fullmatch(r"\w[\w./+-]*", revision):
        raise SkillgateError(f"{address} at {revision} is no git address and revision")
    return Pin(address, revision, is_unpushed)
