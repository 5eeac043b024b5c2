"""What the formats show of a skill's result: which skills appear, their headline, and the lines under it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from skillgate.judge.result import Verdict
from skillgate.reports import case_rows, repeats
from skillgate.reports.diffs import marked
from skillgate.reports.plain import argument, count
from skillgate.reports.result import Note, Part, Result, SkillResult, line_of_others, note_lines

# These get no diff and no blank lines, so that a pass stays a line or two.
_SHOWN_BRIEFLY = (Verdict.PASS, Verdict.ACCEPTED, Verdict.UNCHANGED, Verdict.NO_EVALS)


class Section(NamedTuple):
    # Empty for the model's part.
    heading: str
    part: Part


def to_read(result: Result) -> list[SkillResult]:
    """The skills that a reader is shown, worst first. One stands for all that have the same result."""
    shown = []
    for first, *others in repeats.grouped(list(filter(_is_notable, worst_first(result))), _kind):
        paths = [skill.path for skill in others]
        # A skill's own ways out are left out where the report ends with those for all of its skills.
        notes = first.notes if result.ways_out else first.every_note
        all_paths = " ".join(map(argument, [first.path, *paths]))
        notes = [note._replace(command=all_paths.join(_around_its_path(note, first))) for note in notes]
        shown.append(first._replace(notes=repeats.of_notes(notes), ways_out=(), others=paths))
    return shown


def _kind(skill: SkillResult) -> Hashable | None:
    """None for a plain pass, and for a skill whose own runs have something to show."""
    if skill.verdict is Verdict.PASS and not skill.notes:
        return None
    if any(case.candidate for section in sections(skill) for case in case_rows.shown(section.part)):
        return None
    names = [skill.name, *skill.path.split("/")]
    notes = frozenset((repeats.gist(note.text, names), _around_its_path(note, skill)) for note in skill.notes)
    # Its figures are its own result, so they have to be the same.
    reason = repeats.gist(skill.reason, names), *re.findall(r"\d{1,3}%", skill.reason)
    return skill.verdict, skill.exit_code, skill.runner, skill.source, reason, notes


def _around_its_path(note: Note, skill: SkillResult) -> tuple[str, ...]:
    """The note's command, cut where it names the skill. Each command that does so takes several."""
    start = " ".join(note.command.split(" ")[:2]) + " "
    if not f"{note.command} ".startswith(f"{start}{argument(skill.path)} "):
        return (note.command,)
    return start, note.command.removeprefix(start + argument(skill.path))


def _is_notable(skill: SkillResult) -> bool:
    if skill.is_repeat:
        return False
    if skill.exit_code or skill.notes:
        return True
    return skill.verdict not in (Verdict.UNCHANGED, Verdict.NO_EVALS)


def worst_first(result: Result) -> list[SkillResult]:
    return sorted(result.skills or (), key=lambda skill: -skill.verdict.weight)


def headline(skill: SkillResult, words: str) -> str:
    line = f"{skill.file}:{skill.line}  {words}"
    if source := origin(skill):
        return f"{line}  ({source})"
    return line


def origin(skill: SkillResult) -> str:
    """Where the figures come from. A replay names its model: a recording is only as good as that."""
    words = []
    if _names_its_runner(skill):
        words.append(skill.runner)
    if skill.model and skill.source != "live":
        words += ["replay", skill.model]
    elif skill.model:
        words += ["live", count(skill.runs, "run")]
        if skill.is_drafted:
            words.append("drafted cases")
    return ", ".join(words)


def with_runner(name: str, skill: SkillResult) -> str:
    if _names_its_runner(skill):
        return f"{name} ({skill.runner})"
    return name


def _names_its_runner(skill: SkillResult) -> bool:
    """A lint error is the same for every runner."""
    return skill.is_one_of_several and skill.verdict is not Verdict.INVALID


def sections(skill: SkillResult) -> list[Section]:
    """The model's figures and the matcher's."""
    found = []
    if skill.measured and skill.measured is not skill.triggers:
        found.append(Section("", skill.measured))
    if skill.triggers:
        found.append(Section("trigger fields", skill.triggers))
    return found


def caption(skill: SkillResult, section: Section) -> str:
    """A section's own verdict. Empty if it would only repeat the skill's headline."""
    heading, part = section
    repeats_the_headline = len(sections(skill)) == 1 and skill.reason.endswith(part.reason)
    if repeats_the_headline or not part.cases:
        return ""
    return f"{heading or 'model'}: {part.verdict}, {part.reason}"


def details(skill: SkillResult, notes: Sequence[Note]) -> Iterator[str]:
    """The lines under a skill's headline, not yet made inert."""
    if skill.others:
        yield line_of_others(skill.others)
    is_brief = skill.verdict in _SHOWN_BRIEFLY
    paragraphs = []
    if skill.wording and not is_brief:
        paragraphs.append([marked(*skill.wording)])
    for section in sections(skill):
        paragraphs.append(list(_section_lines(skill, section)))
    paragraphs.append(list(note_lines(notes)))

    for paragraph in filter(None, paragraphs):
        if not is_brief:
            yield ""
        yield from paragraph


def _section_lines(skill: SkillResult, section: Section) -> Iterator[str]:
    if line := caption(skill, section):
        yield line
    yield from case_rows.lines(case_rows.shown(section.part))
