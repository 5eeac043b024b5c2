"""One skill's way to its verdict: which parts apply, and what each of them says."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from skillgate.errors import Unmeasured
from skillgate.gate import exact, fixed, verdict
from skillgate.gate.changes import Change, Changes
from skillgate.gate.pairs import Baseline, Pair, held_cases, stored_pair
from skillgate.gate.request import Mode, Request
from skillgate.gate.result import Judgement, Verdict
from skillgate.gate.siblings import Siblings
from skillgate.gate.stored import Stored
from skillgate.gate.trial import Trial
from skillgate.gate.verdict import Standard
from skillgate.measure.measurement import Measurement
from skillgate.measure.recording import Acceptance
from skillgate.measure.sampler import Sampler
from skillgate.skills.triggers import Triggers

NO_EVALS = Judgement(Verdict.NO_EVALS, "no eval set, so it is not gated")
_NOT_RECORDED = Judgement(Verdict.UNCHANGED, "not recorded")


@dataclass
class Hearing:
    change: Change
    changes: Changes
    request: Request
    invalid: bool

    # What it found.
    visibility: Judgement | None = None
    measured: Judgement | None = None
    matched: Judgement | None = None
    pair: Pair | None = None
    trial: Trial | None = None
    # Why the siblings' queries could not be tried on a skill with no cases of its own.
    unprobed: str | None = None
    # New acceptances by runner, still without the baselines that they are against.
    accepted: dict[str, list[Acceptance]] = field(default_factory=dict)

    @cached_property
    def stored(self) -> Stored:
        return Stored(self.change, self.changes.comparison.candidate, self.changes.after.settings)

    @cached_property
    def siblings(self) -> Siblings:
        return Siblings(self.change, self.changes)

    @property
    def runner(self) -> str:
        return self.changes.after.settings.runner

    @cached_property
    def completes(self) -> bool:
        """Whether `record` should bring the recording of an unchanged entry up to date."""
        change = self.change
        if not self.request.complete or change.entry_changed:
            return False
        if (
            self.request.accept
            and change.before
            and (change.triggers_changed or change.before.paths != change.after.paths)
        ):
            return False
        return change.named or change.held or change.renamed or change.evals.cases != change.old_evals.cases

    @cached_property
    def held(self) -> bool:
        return not self.change.entry_changed and (self.change.held or self.completes)

    @cached_property
    def current(self) -> Measurement | None:
        """The recording's current measurement, if it is of this entry."""
        found, model = self.stored.own.current, self.changes.after.settings.model
        return found if found and found.entry == self.change.after.listed and found.context.suits(model) else None

    @cached_property
    def debt(self) -> Measurement | None:
        return self.stored.debt(self.change.after.listed)

    @property
    def _judges_stored_pair(self) -> bool:
        return self.held and not self.completes and self.request.mode is not Mode.LIVE

    @cached_property
    def baseline(self) -> Baseline | None:
        """What the model's part compares with. None if it has no part."""
        change = self.change
        if self.invalid or self.runner == "triggers" or not change.after.listed:
            return None
        if change.entry_changed:
            return Baseline(change.before.listed if change.before else None, change.cases)
        if not self.held:
            return None
        if self.current and self._judges_stored_pair:
            stored = self.stored.own.baseline
            reference = stored if not self.debt or (stored and stored.entry == self.debt.entry) else self.debt
            # Only what both hold is asked for, so that an unchanged skill costs no run.
            both = [self.current, reference] if reference and reference.entry else [self.current]
            return stored_pair(self.current, reference).baseline._replace(cases=held_cases(*both))
        if self.debt:
            return self.owed_baseline(self.debt)
        if change.evals.cases and (self.completes or self.request.mode is Mode.LIVE):
            return Baseline(None, fixed.as_they_are(change.evals.cases), probed=False)
        return None

    def owed_baseline(self, debt: Measurement) -> Baseline:
        # A recording knows a case by its query alone.
        cases = [case._replace(files=()) for case in self.change.evals.cases]
        return Baseline(debt.entry, fixed.fix(fixed.recorded_cases(debt), cases))

    def plan(self, trials: dict[object, Trial], sampler: Sampler | None) -> None:
        entry, baseline = self.change.after.listed, self.baseline
        if entry and baseline:
            key = (entry, self.change.evals.cases, baseline.probed) if baseline.cases else self.change.after.folder
            if key not in trials:
                trials[key] = Trial(entry, baseline, self.stored, self.siblings, sampler, self.request)
            self.trial = trials[key]
            self.trial.offer(self.stored)

    def hear(self) -> None:
        if self.invalid:
            return
        if self.change.held:
            # A corrupt recording is refused on the commit that brings it.
            _ = self.stored.recording
        self.visibility = self._visibility()
        self.matched = self._matches()
        if not (self.visibility and self.visibility.verdict is Verdict.REGRESSION):
            self.measured = self._model()

    def standard(self, runner: str, baseline: object) -> Standard:
        settings = self.changes.after.settings
        is_exact = runner == "triggers"
        accepted = self.stored.acceptances(runner, baseline, judged_again=self.held and not is_exact)
        floor = settings.min_recall if runner == settings.runner else 0.0
        return Standard(floor, (*accepted, *self.accepted.get(runner, ())), is_exact)

    def _judged(self, runner: str, baseline: object, judge: Callable[[Standard], Judgement]) -> Judgement:
        standard = self.standard(runner, baseline)
        judgement = judge(standard)
        if not (self.request.accept and judgement.acceptable):
            return judgement
        template = Acceptance(self.request.accept, (self.changes.comparison.repository.head or "")[:12], ())
        hidden = tuple(sorted(case.query for case in judgement.cases if not case.candidate))
        given = verdict.acceptance(judgement, standard, template)._replace(hidden=hidden)
        self.accepted.setdefault(runner, []).append(given)
        return judge(self.standard(runner, baseline))

    def _visibility(self) -> Judgement | None:
        before, after = self.change.before, self.change.after
        if self.runner == "triggers" or not (after.disabled or after.paths) or not before:
            return None
        if before.listed and (after.disabled or before.paths != after.paths):
            old_entry, old_paths = before.listed, before.paths
        elif self.held and (track := self.stored.committed).current and track.current.entry:
            # Only a listed skill is ever measured, so this one was hidden since.
            old_entry, old_paths = track.current.entry, track.paths
        else:
            return None
        if not exact.hidden(after, old_paths, self.change.cases, ()):
            return None
        return self._judged(
            self.runner,
            old_entry,
            lambda s: exact.hidden(after, old_paths, self.change.cases, s.accepted) or NO_EVALS,
        )

    def _matches(self) -> Judgement | None:
        change, alone = self.change, self.runner == "triggers"
        due = change.triggers_changed or (
            alone and (not change.before or (change.held and self.request.mode is Mode.LIVE))
        )
        if not due:
            return NO_EVALS if alone and change.held and not change.cases else None
        if problem := self._unreadable():
            return problem
        cases = exact.matched_cases(change, self.changes.after, self.siblings)
        if not cases:
            return NO_EVALS
        old = change.before.triggers if change.before else Triggers()
        return self._judged("triggers", old, lambda s: exact.judge_matches(cases, change, s, alone=alone))

    def _unreadable(self) -> Judgement | None:
        for path in self.change.evals.unreadable:
            return Judgement(Verdict.UNMEASURED, f"{path} cannot be read, so the eval set is not known")
        return None

    def _model(self) -> Judgement | None:
        change, baseline, trial = self.change, self.baseline, self.trial
        if self.runner == "triggers" or change.after.disabled:
            return None
        if change.entry_changed and change.cases and not change.after.listed:
            return Judgement(Verdict.UNMEASURED, "an agent finds no description to choose by")
        if (change.entry_changed or self.completes) and (problem := self._unreadable()):
            return problem
        if not baseline or not trial:
            return (_NOT_RECORDED if change.evals.files else NO_EVALS) if self.held else None
        try:
            return self._tried(trial, baseline)
        except Unmeasured as error:
            if not baseline.cases and not trial.after:
                self.unprobed = str(error)
                return NO_EVALS
            return Judgement(Verdict.UNMEASURED, str(error))

    def _tried(self, trial: Trial, baseline: Baseline) -> Judgement:
        self.pair = pair = trial.compare(baseline, self.standard(self.runner, baseline.entry))
        if not pair:
            return NO_EVALS
        if self.current and self._judges_stored_pair:
            pair = pair._replace(baseline=baseline._replace(cases=held_cases(pair.after)))
        # A recording of any model will do here: trying out a new one is a way to look for drift.
        recorded = self.stored.own.current if self.request.mode is Mode.LIVE and self.held and not self.debt else None
        if recorded and recorded.entry == trial.entry:
            return self._drift(trial, pair, recorded)
        judgement = self._judged(self.runner, baseline.entry, pair.judge)
        if not judgement.candidate and judgement.verdict is Verdict.PASS:
            return NO_EVALS._replace(cases=judgement.cases)
        return judgement

    def _drift(self, trial: Trial, pair: Pair, recorded: Measurement) -> Judgement:
        """A nightly job tries every skill every night, so drift has to show twice before it is believed."""
        pair = pair._replace(before=recorded)
        if pair.judge(Standard()).verdict is Verdict.REGRESSION:
            self.pair = self.pair and self.pair._replace(after=trial.again(pair.baseline))
            pair = pair._replace(after=trial.after or pair.after)
        judgement = pair.judge(Standard())
        if judgement.verdict is not Verdict.REGRESSION:
            return pair.judge(self.standard(self.runner, None))
        cause = ", ".join(recorded.context.differences(pair.after.context)) or "the same model now answers otherwise"
        reason = f"{judgement.reason} since it was recorded: the agent changed, not the description ({cause})"
        return Judgement(Verdict.DRIFT, reason, judgement.cases)
