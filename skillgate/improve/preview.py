"""What `check` would say if some skills were worded otherwise. Its runs are those that the real check then reuses."""

from collections.abc import Mapping

from skillgate.changes.snapshots import take
from skillgate.errors import SkillgateError
from skillgate.gate.check import check
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.request import Mode, Request
from skillgate.measure.budget import Budget
from skillgate.measure.cost import Estimate
from skillgate.measure.harness import Progress
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import read_disk
from skillgate.skills import frontmatter
from skillgate.skills.rewording import reworded
from skillgate.skills.skill import Skill

# New texts, by field.
Wording = Mapping[str, str]


class Preview:
    def __init__(self, repository: Repository, request: Request, progress: Progress, budget: Budget | None = None):
        self.request = request._replace(is_thorough=True)
        self.progress = progress
        taken = take(repository, base=request.base, head=None, staged=False, flags=request.flags)
        self.snapshots = taken.with_submodules()
        self.budget = budget or Budget(self.snapshots.settings)

    def check(self, wordings: Mapping[str, Wording], *, mode: Mode | None = None) -> Checked:
        """Checks the work tree with these texts in it, which are by the skill's file. Nothing is written."""
        request = self.request._replace(mode=mode or self.request.mode)
        # What an earlier check was not allowed to spend is no part of this one's estimate.
        self.budget.unmet = Estimate()
        tree = self.snapshots.candidate
        contents = {}
        for file, wording in wordings.items():
            # The text goes where a link leads.
            contents[tree.resolve(file) or file] = _with_wording(tree.read(file) or b"", wording, file)
        return check(self.snapshots.with_contents(contents), request, self.progress, self.budget)


def worst_of(checked: Checked) -> dict[str, Outcome]:
    """For each skill that was asked about, by its file: the outcome with the runner that it did worst with."""
    worst: dict[str, Outcome] = {}
    for outcome in sorted(checked.outcomes, key=lambda found: -found.overall.verdict.weight):
        if not outcome.scope.selected.is_drawn_in:
            worst.setdefault(outcome.change.after.file, outcome)
    return dict(sorted(worst.items()))


def _with_wording(content: bytes, wording: Wording, file: str) -> bytes:
    for key, text in wording.items():
        changed = reworded(content, key, text)
        if changed is None:
            raise SkillgateError(f"{file} has no {key} that can be replaced. Run: skillgate lint")
        content = changed
    return content


def write(root: str, skill: Skill, wording: Wording) -> None:
    """Puts the texts into the skill's file. That is read again first, as it may have been edited during the search."""
    path = files.inside(root, skill.file)
    content = read_disk(path, None)
    if frontmatter.parse(content).text.split() != skill.block.text.split():
        raise SkillgateError(f"the frontmatter of {skill.file} was edited meanwhile, so nothing was written to it.")
    files.write(path, _with_wording(content, wording, skill.file))
