"""The other tools whose suites are read as cases. To add one, write a function and its row in `TOOLS`.

A tool's reader gives scenarios: prompts, each with the skills that it expects or forbids. `suites.py` hands those out
to the skills. Every commit asks `TOOLS` which files may matter, so a large reader is imported only when it is called.
"""

from collections.abc import Callable
from typing import NamedTuple

from skillgate.encoding import decode
from skillgate.evals import documents
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.repo.snapshot import Snapshot, basename
from skillgate.skills.faults import Fault, TooComplex, Unreadable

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


class NoCase(Exception):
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
        self._steps = 0.0

    def content(self, path: str) -> bytes | None:
        """Reads a file, which thereby counts as a part of the suite. None if there is no such file."""
        if path not in self.inputs:
            content = self.snapshot.read(path, documents.MOST_BYTES + 1)
            if content is None:
                return None
            self.inputs[path] = content
        return self.inputs[path]

    def text(self, path: str) -> str:
        """Reads a file's text, and raises if that is not UTF-8 or is too long."""
        return documents.text_of(self.content(path) or b"")

    def rough_text(self, path: str) -> str:
        """Reads any file well enough to look for a word in it, even one in UTF-16."""
        return decode((self.content(path) or b"").replace(b"\0", b""), lossy=True)

    def spend(self, steps: float = 1, *, characters: int = 0) -> None:
        """Counts work before it is done. References, lists and templates let a small file ask for any amount."""
        self._steps += steps + characters / 100
        if self._steps > MOST_STEPS:
            raise TooLarge(f"it takes over {MOST_STEPS:,} steps to write its tests out")

    def refuse(self, path: str, problem: TooLarge) -> None:
        """Drops all of its cases, as an edit would be passed on fewer than their author wrote."""
        text = "\n".join(map(self.rough_text, self.inputs))
        self.scenarios = []
        self.skipped = []
        is_about_skills = "skill-used" in text or "tool_" in text
        self.skip_broken(path, TooComplex(str(problem)), text, is_about_skills=is_about_skills)

    def skip_broken(
        self, path: str, error: UnicodeDecodeError | Unreadable, text: str = "", *, is_about_skills: bool = True
    ) -> None:
        """Notes a file that cannot be parsed. That is an error only if it may hold a skill's cases."""
        fault = documents.fault_of(error, self.rough_text(path))
        self.skipped.append(Skipped(path, fault.message, text, fault if is_about_skills else None))


class Tool(NamedTuple):
    """A tool whose suite starts at one file. That file has the word in its name, and one of the suffixes."""

    word: str
    suffixes: tuple[str, ...]
    # It adds the scenarios of the file at that path. If it raises `Unreadable`, the file is reported as broken.
    read: Callable[[SuiteReading, str], None]


def _promptfoo(reading: SuiteReading, path: str) -> None:
    from skillgate.evals import promptfoo

    promptfoo.read(reading, path)


# `claude plugin eval` has no row: its suite is all the case folders of a plugin, which `plugin_evals.py` gathers.
TOOLS = (Tool("promptfoo", (".yaml", ".yml", ".json"), _promptfoo),)


def tool_of(path: str) -> Tool | None:
    """The tool whose suite starts at this file, by the file's name."""
    name = basename(path)
    for tool in TOOLS:
        if tool.word in name and name.endswith(tool.suffixes) and "result" not in name and "output" not in name:
            return tool
    return None
