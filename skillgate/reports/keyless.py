"""What can be done about a pull request whose job has no secrets, by its author and by a maintainer."""

import shlex
from typing import NamedTuple

from skillgate.errors import FAILED
from skillgate.gate.request import Request
from skillgate.reports import commands
from skillgate.reports.result import Note


class Keyless(NamedTuple):
    number: int
    # Of the repository that it is made to.
    address: str
    # If not, it is Dependabot's.
    is_from_a_fork: bool
    takes_maintainers_pushes: bool
    # The commit to record against, and whether the branch has to take it in first.
    base: str
    is_behind: bool


def ways_out(pull: Keyless, request: Request, exit_code: int) -> list[Note]:
    origin = "comes from a fork" if pull.is_from_a_fork else "is Dependabot's"
    why = f"This pull request {origin}, so its job has no key and can only replay recordings."
    if exit_code == FAILED:
        why += " What is refused below has to be mended first."
    afterwards = "then commit the files that it names, and push"
    condition = "" if pull.takes_maintainers_pushes else ", once the author allows edits by maintainers,"

    address = shlex.quote(pull.address)
    record = commands.skillgate("record", commands.agent_flags(request.flags), commands.base_flag(pull.base))
    # A new clone has no hook for the branch to turn on, and no private file for it to read.
    folder = f"pull-{pull.number}"
    maintainers = [f"gh repo clone {address} {folder}", f"cd {folder}", f"gh pr checkout {pull.number}"]
    authors = []
    if pull.is_behind:
        maintainers.append(f"git merge --no-edit {pull.base[:12]}")
        authors.append(f"git pull --no-rebase --no-edit {address} {pull.base}")
    return [
        Note(why),
        Note(f"Its author, with an agent at hand, can run this on the branch, {afterwards}:", _then(*authors, record)),
        Note(f"Or a maintainer can{condition} run this, {afterwards}:", _then(*maintainers, record)),
    ]


def _then(*steps: str) -> str:
    return " && ".join(steps)
