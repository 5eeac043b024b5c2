"""A result in words, ready for any format. Every command loads this module, so it imports nothing of skillgate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from skillgate.judge.result import CaseResult, Figures, Verdict
    from skillgate.lint.findings import Finding
    from skillgate.measure.cost import Amount, Estimate


class Note(NamedTuple):
    text: str
    command: str = ""
    # Whether the command is `mend`, whose own report leaves such a note out.
    suggests_mend: bool = False


def note_lines(notes: Iterable[Note]) -> Iterator[str]:
    for note in notes:
        yield note.text
        if note.command:
            yield f"  {note.command}"


class Part(NamedTuple):
    """The model's answer for a skill, or the matcher's."""

    verdict: "Verdict"
    reason: str
    cases: "Sequence[CaseResult]"
    baseline: "Figures | None"
    candidate: "Figures | None"


class SkillResult(NamedTuple):
    name: str
    path: str
    file: str
    line: int
    column: int
    verdict: "Verdict"
    reason: str
    runner: str
    # Whether the check had several runners, so that the reports have to name this one.
    is_one_of_several: bool = False
    # The exit code that this skill alone would give.
    exit_code: int = 0
    # "live" or "replay". None if it has no runs.
    source: str | None = None
    model: str | None = None
    runs: int = 0
    # The entry's old text and its new one, where they differ.
    wording: tuple[str, str] | None = None
    # The configured runner's part, and the matcher's.
    measured: Part | None = None
    triggers: Part | None = None
    notes: Sequence[Note] = ()
    # After a refusal: the commands that mend it or accept it.
    ways_out: Sequence[Note] = ()
    coverage_drop: float | None = None
    # Whether its cases were drafted for this check.
    is_drafted: bool = False
    # Whether another skill's line, or another runner's, already reports the same limit or lint error.
    is_repeat: bool = False

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]


class Result(NamedTuple):
    exit_code: int
    findings: "Sequence[Finding]" = ()
    # None in the result of `lint`.
    skills: Sequence[SkillResult] | None = None
    # None where no skill was looked at.
    spent: "Amount | None" = None
    notes: Sequence[Note] = ()
    # For each skill that the change deletes, how many cases it had.
    removed: Sequence[int] = ()
    # For `lint`: how many skills were read, and whether warnings fail.
    linted: int = 0
    strict: bool = False
    # Only for a dry run.
    estimate: "Estimate | None" = None
    # Where there are several refusals: commands that cover them all.
    ways_out: Sequence[Note] = ()

    @property
    def every_note(self) -> list[Note]:
        return [*self.notes, *self.ways_out]

    def notes_under(self, skill: SkillResult) -> Sequence[Note]:
        """A skill's own ways out are left out where the report ends with those for all of its skills."""
        if self.ways_out:
            return skill.notes
        return skill.every_note
