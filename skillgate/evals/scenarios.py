"""What the readers of other tools' suites give: prompts, each with the skills that it expects or forbids."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from skillgate.evals import documents
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.repo.snapshot import Snapshot
from skillgate.skills.faults import Fault, Unreadable


class Expectation(NamedTuple):
    should_trigger: bool
    # How the suite names the skill. Empty for any skill.
    written: str = ""
    # Whether a call by that name, such as `plugin:skill`, meets it. None where `written` is the name itself.
    matches: Callable[[str], bool] | None = None

    def is_met(self, call: str) -> bool:
        return self.matches(call) if self.matches else call == self.written


class Scenario(NamedTuple):
    path: str
    query: str
    expectations: tuple[Expectation, ...]
    workspace: Workspace = NO_WORKSPACE


class Skipped(NamedTuple):
    path: str
    reason: str
    # What tells whose it is.
    text: str = ""
    # Set where it is broken, and not only beyond what can be read as data.
    fault: Fault | None = None


class Unusable(Exception):
    """Why one scenario cannot be a case."""


@dataclass
class Reading:
    snapshot: Snapshot
    scenarios: list[Scenario] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # The files that it rests on.
    inputs: dict[str, bytes] = field(default_factory=dict)

    def content(self, path: str) -> bytes | None:
        if path not in self.inputs and (found := self.snapshot.read(path, documents.MOST_BYTES + 1)) is not None:
            self.inputs[path] = found
        return self.inputs.get(path)

    def rough_text(self, path: str) -> str:
        """Good enough to look for a word in, even as UTF-16."""
        return (self.content(path) or b"").replace(b"\0", b"").decode(errors="replace")

    def fault(self, path: str, error: UnicodeDecodeError | Unreadable) -> Fault:
        return documents.fault_of(error, self.rough_text(path).removeprefix("\ufeff"))
