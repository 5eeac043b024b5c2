"""What a check found, as data, and the exit code that follows from it. `reports/` words it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from skillgate.catalog.passed_over import Overlooked
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.errors import FAILED, PASSED, UNMEASURED
from skillgate.evals.evalsets import DraftState, PassedOver
from skillgate.gate.request import Request
from skillgate.gate.scope import Scope
from skillgate.judge.question import Match, Origin, Question
from skillgate.judge.result import FAILING, PASSING, CaseResult, Verdict
from skillgate.judge.verdict import Answer, Ground, worst
from skillgate.lint.checks import ERROR, Finding
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.evidence import Obstacle
from skillgate.repo.commit import Hindrance
from skillgate.runners import MATCHER


def exit_code(outcomes: Iterable["Outcome"], findings: Iterable[Finding] = (), *, is_all_read: bool = True) -> int:
    """The one way from answers to an exit code. A 0 needs a reason, and whatever has none could not be measured."""
    code = PASSED if is_all_read else UNMEASURED
    for outcome in outcomes:
        verdict = outcome.overall.verdict
        settings = outcome.change.settings
        if verdict in FAILING or (verdict is Verdict.NO_EVALS and settings.require_evals):
            return FAILED
        has_a_reason = verdict in PASSING or verdict is Verdict.UNCHANGED
        if not has_a_reason and settings.on_unmeasured != "warn":
            code = UNMEASURED
    return FAILED if any(found.severity == ERROR for found in findings) else code


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """For one skill and one runner."""

    scope: Scope
    # What needed no run, what the model's questions came to, and what the baseline had left open.
    settled: Sequence[Answer]
    answers: Sequence[Answer]
    owed: Sequence[Answer]
    # The questions behind `answers`, with what the recordings had for each.
    matches: Mapping[Question, Match]
    # The same skill against the other bases that its recording is to serve.
    others: Sequence["Outcome"] = ()
    # Whether this call accepted a loss of it, or corrected a reason.
    was_accepted: bool = False

    @property
    def change(self) -> Change:
        return self.scope.change

    @property
    def folder(self) -> str:
        return self.change.folder

    @cached_property
    def overall(self) -> Answer:
        """The worst of its parts. With none it is unchanged, unless the agent sees a change that nobody asked about."""
        change = self.change
        if found := worst(filter(None, (self.unloaded, self.hidden, self.by_model, self.matched))):
            if found.verdict is Verdict.NO_EVALS and found.cases and change.after.is_command:
                # Its probes are all that is asked of a command.
                return found._replace(verdict=Verdict.PASS, ground=Ground.TAKES_NOTHING)
            return found
        if self.scope.runner == MATCHER:
            return Answer(Verdict.UNCHANGED, Ground.NOTHING_CHANGED)
        if change.after.disabled:
            return Answer(Verdict.UNCHANGED, Ground.NOT_INVOCABLE)
        if change.after.listed and change.changes_listing:
            return Answer(Verdict.UNMEASURED, Ground.UNASKED)
        return Answer(Verdict.UNCHANGED, Ground.NOTHING_CHANGED)

    @property
    def is_of_an_idle_command(self) -> bool:
        """No query of a skill was at stake, and a command has no cases of its own to lack."""
        return self.change.after.is_command and self.overall.verdict in (Verdict.NO_EVALS, Verdict.UNCHANGED)

    @property
    def exit_code(self) -> int:
        return exit_code([self])

    @property
    def unloaded(self) -> Answer | None:
        return worst(answer for answer in self.settled if answer.ground is Ground.UNLOADED)

    @property
    def hidden(self) -> Answer | None:
        return worst(answer for answer in self.settled if answer.ground in (Ground.DISABLED, Ground.OUT_OF_PATHS))

    @property
    def matched(self) -> Answer | None:
        return worst(answer for answer in self.settled if answer.origin is Origin.MATCHER)

    @cached_property
    def by_model(self) -> Answer | None:
        """Or why the model could not be asked."""
        others = (self.unloaded, self.hidden, self.matched)
        return worst([*self.answers, *(answer for answer in self.settled if answer not in others)])

    @property
    def question(self) -> Question | None:
        """The one that gave the model's part its verdict."""
        return self.by_model.question if self.by_model else None

    @property
    def lost_to_wording(self) -> list[CaseResult]:
        """The cases that some of its old text may bring back. Empty unless it was refused for an edit of that."""
        answer = self.overall
        question = answer.question
        if answer.verdict is not Verdict.REGRESSION or not question or not question.before:
            return []
        # A command may be listed by its first line, which is no field to mend.
        if question.before.text == question.entry.text or "description" not in self.change.after.block.fields:
            return []
        return answer.lost_cases

    @property
    def is_measured(self) -> bool:
        """Whether runs, live or recorded, answered every one of its questions."""
        if not self.answers or not self.answers[0].reading:
            return False
        return all(answer.verdict is not Verdict.UNMEASURED for answer in self.answers)

    @property
    def accepts(self) -> bool:
        """Whether it passes by an acceptance that the baseline does not have."""
        if self.overall.verdict is not Verdict.ACCEPTED:
            return False
        history = self.scope.history(MATCHER if self.overall is self.matched else None)
        return not all(map(history.is_spent, self.overall.accepted))

    @property
    def is_on_drafted_cases(self) -> bool:
        return self.is_measured and self.change.evals.draft is DraftState.WRITTEN

    @property
    def is_limited(self) -> bool:
        """Whether a limit left it without a verdict."""
        overall = self.overall
        return overall.verdict is Verdict.UNMEASURED and overall.obstacle is not None and overall.obstacle.is_limit

    @property
    def live_runs(self) -> int:
        """In each group, the most that one of its questions read. They share the new side's."""
        by_group: dict[str, int] = {}
        for answer in self.answers:
            if answer.question and answer.reading:
                group = answer.question.group
                by_group[group] = max(by_group.get(group, 0), answer.reading.live_runs)
        return sum(by_group.values())


def one_a_skill(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The first runner's, for what is said once of a skill."""
    first: dict[str, Outcome] = {}
    for outcome in outcomes:
        first.setdefault(outcome.folder, outcome)
    return list(first.values())


@dataclass(frozen=True, kw_only=True, eq=False)
class Checked:
    """All that one call of `check` or `record` found."""

    request: Request
    # As the first runner sees them.
    changes: Changes
    findings: Sequence[Finding]
    outcomes: Sequence[Outcome]
    # The files of skills and eval sets that git ignores.
    ignored: Sequence[str]
    spent: Amount
    # For a dry run: what it would cost, and why no agent answered.
    estimate: Estimate | None = None
    absences: Sequence[Obstacle] = ()
    # The files that drafted sets were written to.
    saved_sets: Sequence[str] = ()
    # The recordings that were written or removed.
    written: Sequence[str] = ()
    # Recordings that git knows under a name that differs from the right one in letter case alone.
    miscased: Mapping[str, str] = field(default_factory=dict)
    # By a skill's folder: the file that keeps the commit from carrying its recording, and why.
    left_out: Mapping[str, tuple[str, Hindrance]] = field(default_factory=dict)
    # Recordings that went into the commit but not into the work tree, which has edits of them.
    staged_alone: Sequence[str] = ()

    @cached_property
    def passed_over(self) -> dict[str, list[PassedOver]]:
        """By folder. A skill that only moved has had none of its files read."""
        changes = (outcome.change for outcome in self.outcomes if not outcome.change.after.is_command)
        overlooked = Overlooked(self.changes.after)
        return {change.folder: overlooked.of(change.folder) for change in changes if not change.is_only_moved}

    @cached_property
    def limited(self) -> list[Outcome]:
        """The last runner's come first, as its estimate takes in the others'."""
        limited = [outcome for outcome in self.outcomes if outcome.is_limited]
        return sorted(limited, key=lambda outcome: -self.changes.settings.runners.index(outcome.scope.runner))

    @cached_property
    def misplaced(self) -> list[Scope]:
        """Of the skills whose recording still has an old name."""
        return [outcome.scope for outcome in one_a_skill(self.outcomes) if outcome.change.misplaced]

    @cached_property
    def accepted(self) -> set[str]:
        """The folders of the skills that this call accepted a loss of, for any runner."""
        return {outcome.folder for outcome in self.outcomes if outcome.was_accepted}

    @cached_property
    def uncompared(self) -> list[str]:
        """The submodules that moved, and whose skills are not known on both sides."""
        if not self.request.leads:
            return []
        return self.changes.not_excluded(self.changes.snapshots.uncompared)

    @cached_property
    def is_a_refused_commit(self) -> bool:
        """One that would have carried its recordings."""
        return self.request.stages and self.exit_code != PASSED

    @property
    def excuses_submodules(self) -> bool:
        return self.changes.settings.no_looser_than(self.changes.old_settings).on_unmeasured == "warn"

    @property
    def exit_code(self) -> int:
        return exit_code(self.outcomes, self.findings, is_all_read=not self.uncompared or self.excuses_submodules)
