"""What the readers of other tools' suites give: prompts, each with the skills that it expects or forbids."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skillgate.encoding import decode
from skillgate.evals import documents
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.repo.snapshot import Snapshot
from skillgate.skills.faults import Fault, TooComplex, Unreadable

MOST_SCENARIOS = 20_000
# A step is a test, an assertion, a file, a prompt or a tag, each time that it is used, or 100 characters of text.
MOST_STEPS = 100_000


class Expectation(NamedTuple):
    should_trigger: bool
    # How the suite names the skill. Empty for any skill.
    written: str = ""
    # Whether a call by that name, such as `plugin:skill`, meets it. None where `written` is the name itself.
    matches: Callable[[str], bool] | None = None
    # It is enough that one of the scenario's positives with this mark is met.
    is_one_of_several: bool = False

    @property
    def forbids_every_skill(self) -> bool:
        return not self.written and not self.should_trigger

    def is_met(self, call: str) -> bool:
        if self.matches is None:
            return call == self.written
        return self.matches(call)


class Scenario(NamedTuple):
    path: str
    query: str
    expectations: tuple[Expectation, ...]
    context: Context = NO_CONTEXT


class Skipped(NamedTuple):
    """A test or a file that gives no case."""

    path: str
    reason: str
    # It is searched for a skill's name, to tell whose it is.
    text: str = ""
    # Set where it is broken, and not only beyond what can be read as data.
    fault: Fault | None = None
    is_empty_file: bool = False


class Unusable(Exception):
    """Why one scenario cannot be a case."""


class TooLarge(Exception):
    """Why a whole suite is refused."""


class SuiteReading:
    """What has been read of one suite. A reader adds to it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.scenarios: list[Scenario] = []
        self.skipped: list[Skipped] = []
        # The files that it rests on.
        self.inputs: dict[str, bytes] = {}
        # What a reader has worked out, by the file, the reference or the pattern that it was for.
        self.known: dict[tuple[str, ...], Any] = {}
        self._steps = 0.0

    def spend(self, steps: float = 1, *, characters: int = 0) -> None:
        """Before the work is done. References, lists and templates let a small file ask for any amount."""
        self._steps += steps + characters / 100
        if self._steps > MOST_STEPS:
            raise TooLarge(f"it takes over {MOST_STEPS:,} steps to write its tests out")

    def refuse(self, path: str, problem: TooLarge) -> None:
        """None of its cases counts, as an edit would be passed on fewer than its author wrote."""
        text = "\n".join(map(self.rough_text, self.inputs))
        self.scenarios = []
        self.skipped = []
        is_about_skills = "skill-used" in text or "tool_" in text
        self.skip_broken(path, TooComplex(str(problem)), text, is_about_skills=is_about_skills)

    def content(self, path: str) -> bytes | None:
        if path not in self.inputs:
            content = self.snapshot.read(path, documents.MOST_BYTES + 1)
            if content is None:
                return None
            self.inputs[path] = content
        return self.inputs[path]

    def rough_text(self, path: str) -> str:
        """Good enough to look for a word in, even as UTF-16."""
        content = self.content(path) or b""
        return decode(content.replace(b"\0", b""), lossy=True)

    def fault(self, path: str, error: UnicodeDecodeError | Unreadable) -> Fault:
        return documents.fault_of(error, self.rough_text(path))

    def skip_broken(
        self, path: str, error: UnicodeDecodeError | Unreadable, text: str, *, is_about_skills: bool
    ) -> None:
        """A file that cannot be parsed is an error only if it may hold a skill's cases."""
        fault = self.fault(path, error)
        skipped = Skipped(path, fault.message, text)
        if is_about_skills:
            skipped = skipped._replace(fault=fault)
        self.skipped.append(skipped)
