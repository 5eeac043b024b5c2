"""The questions that a change raises about one skill. Nothing here judges a recording, or starts an agent.

All but the last two compare an earlier entry with the present one.

| When                                         | The earlier entry               | The old side's siblings |
|----------------------------------------------|---------------------------------|-------------------------|
| It is edited, renamed, or joins a group      | The baseline's, or none         | The baseline's          |
| It leaves one group for another              | The baseline's                  | Those that it leaves    |
| Its entry was refused, or skipped the hook   | The last that passed            | Today's                 |
| It and a sibling were edited apart           | The one that the sibling met    | Today's                 |
| After the first or the third                 | Its best                        | Today's                 |
| It is checked against its recording          |                                 |                         |
| A case is required, and not known to be good |                                 |                         |
"""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from skillgate.agents.run import Entries
from skillgate.changes.cases import MergedCase, for_a_model, merge, required
from skillgate.changes.change import Change
from skillgate.changes.group import Group
from skillgate.evals.cases import Case
from skillgate.evals.prompts import NO_CONTEXT, split_prompt
from skillgate.gate import hidden, matcher
from skillgate.gate.apart import apart
from skillgate.gate.listings import Cases, Listings, own_cases, trial_of
from skillgate.gate.request import Mode
from skillgate.gate.scope import Scope, Undrafted
from skillgate.judge.question import Measurement, Purpose, Question, Trial
from skillgate.judge.result import Key, Verdict
from skillgate.judge.standard import Standard
from skillgate.judge.verdict import NO_EVALS, Answer, Ground
from skillgate.measure.digests import entry_digest
from skillgate.measure.evidence import Obstacle, Stop
from skillgate.recordings import best
from skillgate.recordings.recording import NO_TRACK, digests_of
from skillgate.runners import MATCHER
from skillgate.skills.skill import Entry

# The base of the questions that the baseline itself left open.
_EARLIER_RECORDING = "its earlier recording"


class Agenda(NamedTuple):
    # What the files show with no run.
    settled: Sequence[Answer] = ()
    questions: Sequence[Question] = ()
    # Those that the baseline's entry never answered. They decide no verdict, but without them a new recording would
    # make that entry look cleared.
    owed: Sequence[Question] = ()
    # The model's part, should no question have a case.
    otherwise: Answer | None = None


def agenda(scope: Scope) -> Agenda:
    """What the files settle about the skill, and what is left to ask of a model."""
    change = scope.change
    if scope.is_invalid:
        return Agenda([Answer(Verdict.INVALID, Ground.LINT_ERROR)])
    if not change.groups:
        # A command that no skill competes with.
        return Agenda(otherwise=NO_EVALS)
    if scope.selected.is_rechecked:
        # A corrupt recording is refused on the commit that brings it.
        change.read_recording()
    if scope.changes.settings.require_evals and change.deletes_eval_set and not change.after.disabled:
        # The baseline's cases would let this change pass, and leave the next one without any.
        return Agenda([Answer(Verdict.NO_EVALS, Ground.DELETED_CASES)])

    unloaded = hidden.by_its_place(scope)
    settled = list(filter(None, [unloaded, matcher.judge(scope)]))
    if scope.runner == MATCHER or (unloaded and unloaded.verdict is Verdict.REGRESSION):
        return Agenda(settled)
    if hiding := hidden.by_its_frontmatter(scope):
        settled.append(hiding)
    if change.after.disabled or (hiding and hiding.verdict is Verdict.REGRESSION):
        return Agenda(settled)

    ground = _why_unmeasurable(scope)
    if not ground and not change.changes_listing and not scope.is_rechecked and not change.newly_required:
        return Agenda(settled)
    questions, owed = _Asker(scope).questions() if change.after.listed and not ground else ([], [])
    if questions and scope.is_rechecked:
        # Its recording may have the negatives alone.
        ground = _why_too_few_cases(change)
    if ground:
        return Agenda([*settled, Answer(Verdict.UNMEASURED, ground, unreadable=change.evals.unreadable)])
    if scope.owes_a_draft:
        # Had one been written, it would have cases. Its probes may still refuse it.
        why = scope.undrafted or Undrafted(Obstacle(Stop.REPLAY))
        ground = Ground.OBSTACLE if why.obstacle else Ground.UNDRAFTED
        settled.append(Answer(Verdict.UNMEASURED, ground, obstacle=why.obstacle))
    elif _fails_for_lack_of_cases(change, questions, settled):
        questions, owed = [], []
    if scope.is_rechecked and change.evals.files:
        return Agenda(settled, questions, owed, Answer(Verdict.UNCHANGED, Ground.NOT_RECORDED))
    return Agenda(settled, questions, owed, NO_EVALS if scope.is_rechecked or change.after.listed else None)


def _fails_for_lack_of_cases(change: Change, questions: Sequence[Question], settled: Sequence[Answer]) -> bool:
    """Whether require-evals refuses it whatever its probes show. Any answer outweighs no-evals, and may let it pass."""
    if not change.settings.require_evals or change.after.is_command or any(one.cases for one in questions):
        return False
    return all(answer.verdict is Verdict.NO_EVALS for answer in settled)


def unknown_siblings(scope: Scope, questions: Sequence[Question]) -> Answer | None:
    """Why these cannot be put to an agent: the skill could take queries that are not known here."""
    changes = scope.changes
    for question in questions:
        if not question.purpose.has_probes:
            continue
        if submodules := changes.missing_in(question.group):
            return Answer(Verdict.UNMEASURED, Ground.MISSING_SIBLINGS, unreadable=submodules)
        if scope.change.settings.probes:
            files = changes.group(question.group).unreadable(question.trial.sides.siblings)
            if files:
                return Answer(Verdict.UNMEASURED, Ground.UNREADABLE_PROBES, unreadable=files)
    return None


def _why_unmeasurable(scope: Scope) -> Ground | None:
    change = scope.change
    if change.after.dropped and change.cases:
        is_reworded = not change.before or change.before.entry != change.after.entry
        if is_reworded or change.entry_changed or scope.is_rechecked:
            return Ground.DROPPED
    if not change.after.listed and change.entry_changed and change.cases:
        return Ground.NO_DESCRIPTION
    if not change.changes_listing and not scope.completes:
        return None
    if change.evals.unreadable:
        return Ground.UNREADABLE_CASES
    return _why_too_few_cases(change)


def _why_too_few_cases(change: Change) -> Ground | None:
    if not change.after.listed or not change.left_out.leaves_too_few:
        return None
    return next(ground for ground, cases in change.left_out.by_ground.items() if cases)


class _Asker:
    """For a skill that the agent lists."""

    def __init__(self, scope: Scope) -> None:
        assert scope.change.after.listed
        self._scope = scope
        self._change = scope.change
        self._entry = scope.change.after.listed
        self._history = scope.history()
        self._settings = scope.change.settings
        self._present = for_a_model(map(MergedCase, scope.change.evals.cases), self._settings)

    def questions(self) -> tuple[list[Question], list[Question]]:
        """Those that decide, and those that are owed."""
        scope = self._scope
        change = self._change
        if change.changes_listing:
            owed = []
            if scope.request.save and scope.decides and change.before:
                owed = self._left_open(self._history.committed.uncleared(change.old_entry), _EARLIER_RECORDING)
            return self._of_the_change(), owed
        if not scope.decides:
            return self._left_open(self._history.committed.uncleared(self._entry), scope.base), []
        if scope.is_rechecked and (left_open := self._left_open(self._history.uncleared(self._entry), scope.base)):
            return left_open, []
        return self._of_the_same_entry(), []

    def _of_the_change(self) -> list[Question]:
        """For each group whose listing it changes: the edit, and the move if it came from another. Once, the best."""
        change = self._change
        cases = for_a_model(change.cases, self._settings)
        found: list[Question] = []
        for group in filter(change.changes_listing_of, change.groups):
            is_newcomer = group in change.entered
            first = self._comparison(group, None if is_newcomer else change.old_entry, cases)
            more = []
            if is_newcomer and change.old_entry and cases:
                among = self._listing_it_left(change.old_entry, cases)
                if among or change.entry_changed:
                    more = [self._comparison(group, change.old_entry, cases, Purpose.MOVED, among=among, follows=first)]
            if not found:
                more += self._against_the_best([first, *more])
            found += [first, *more]
        return found

    def _listing_it_left(self, entry: Entry, cases: Cases) -> Entries:
        """The old listing of a group that it has left. Empty if it has only gained one."""
        change = self._change
        assert change.before
        kept = set(change.catalog.groups.of(change.folder)).difference(change.entered)
        stays_in = set(map(self._scope.changes.loading.old_group, kept))
        for path in change.origin.groups.distinct(change.before.folder):
            if path not in stays_in:
                listings = Listings(Group(path, change.origin), most_probes=0)
                return listings.stage(listings.siblings(entry, cases), entry, entry, as_before=False).new
        return ()

    def _left_open(self, last_cleared: Measurement | None, base: str) -> list[Question]:
        """What an earlier change was never cleared of."""
        scope = self._scope
        groups = self._change.groups
        if not last_cleared:
            if not scope.decides:
                return []
            return [question for group in groups for question in self._made_apart(group, base)]
        if last_cleared.entry == self._entry and not last_cleared.among:
            return []
        if scope.is_rechecked and (not last_cleared.entry or last_cleared.among):
            # It was refused as a newcomer, and so only in the groups that it entered.
            decided = {found.sides.group for found in self._history.comparisons(self._entry) if found.decided}
            groups = [group for group in groups if group in decided] or groups

        # A recording knows a case by its prompt alone, and has neither a workspace's files nor a history's turns.
        present = [case._replace(files=()) for case in self._change.evals.cases]
        contexts = {(case.context.workspace.name, case.context.history.name): case.context for case in present}
        contexts["", ""] = NO_CONTEXT
        recorded = []
        for prompt, measured in last_cleared.own.items():
            query, workspace, history = split_prompt(prompt)
            if context := contexts.get((workspace, history)):
                recorded.append(Case(query, measured.should_trigger, context=context))
        cases = for_a_model(merge(recorded, present), self._settings)

        purpose = Purpose.MOVED if last_cleared.among else None
        ask = partial(self._comparison, among=last_cleared.among, base=base, is_recheck=True)
        first, *others = [ask(group, last_cleared.entry, cases, purpose) for group in groups]
        return [first, *(self._against_the_best([first]) if scope.is_rechecked else ()), *others]

    def _made_apart(self, path: str, base: str) -> list[Question]:
        """Its entry against the one that it had when some siblings in this group were edited, if any were."""
        scope = self._scope
        group = scope.changes.group(path)
        found = apart(scope.changes, self._change, group)
        if not found:
            return []
        rivals = []
        for name in found.siblings if scope.is_rechecked else ():
            # A sibling can answer for what it takes only if this call can put a question to it, against this base.
            sibling = scope.changes.of(group.folders[name])
            has_this_base = scope.selection.get(sibling.folder, scope.selected).base == scope.base
            if has_this_base and (sibling.changes_listing_of(path) or apart(scope.changes, sibling, group)):
                rivals.append(name)
        # What was accepted on the way from that entry to this one stays accepted.
        since = list(dropwhile(lambda digest: digest != entry_digest(found.before), self._history.own.lineage))
        return [
            self._comparison(path, found.before, self._present, base=base, is_recheck=True, rivals=rivals, since=since)
        ]

    def _against_the_best(self, asked: Sequence[Question]) -> list[Question]:
        """In one of its groups, on the cases that the best entry did well."""
        first = asked[0]
        mark = self._history.mark(is_recheck=first.is_recheck)
        if not mark or not mark.entry or first.standard.is_accepted:
            return []
        if mark.entry in (self._entry, *(question.before for question in asked)):
            return []
        # After a merge, the best entry of one side may be good on a case that the other side has given up.
        given_up = {key for given in self._history.committed.accepted for key in given.cases}
        given_up &= {key for given in self._history.own.accepted for key in given.cases}
        good = {key.prompt: found.should_trigger for key, found in best.good_cases(mark).items() if key not in given_up}
        cases = {prompt: item for prompt, item in self._present.items() if good.get(prompt) == item.case.should_trigger}
        if not cases:
            return []
        ask = partial(self._comparison, is_recheck=first.is_recheck, follows=first, counts=mark)
        return [ask(first.group, mark.entry, cases, Purpose.BEST)]

    def _of_the_same_entry(self) -> list[Question]:
        """The survey that checks or completes its recording, and that of the required cases which are not known."""
        scope = self._scope
        request = scope.request
        own = self._history.own
        # A recording of any model will do: trying out a new one is a way to look for drift.
        recorded = own.current if own.is_of(self._entry) and not request.fresh else None
        current = self._history.current(self._entry)

        demanded = set(self._change.newly_required)
        if scope.is_rechecked:
            demanded |= {key for key in required(self._change.evals.cases) if not current or key not in current.cases}
        demanded_cases = {prompt: item for prompt, item in self._present.items() if Key(prompt) in demanded}
        is_live = scope.is_rechecked and request.mode is Mode.LIVE
        found = []
        if is_live or scope.completes or (demanded_cases and request.save):
            is_drift = recorded and (request.mode is Mode.LIVE or not current)
            found.append(self._survey(Purpose.DRIFT if is_drift else Purpose.SURVEY, self._present, recorded))
        elif scope.is_rechecked and recorded:
            # A case that was added since raises no question.
            cases = {prompt: item for prompt, item in self._present.items() if Key(prompt) in recorded.cases}
            found.append(self._survey(Purpose.SURVEY if current else Purpose.DRIFT, cases, recorded))
        if demanded_cases:
            found.append(self._survey(Purpose.REQUIRED, demanded_cases, current if request.reuses else None))
        return found

    def _survey(self, purpose: Purpose, cases: Cases, recorded: Measurement | None) -> Question:
        """`recorded` is the measurement that it adds to, or that drift is looked for against."""
        scope = self._scope
        groups = self._change.groups
        if recorded and len(groups) > 1:
            where = (
                path
                for path in groups
                if scope.listings(path).is_todays(self._entry, recorded.listing, recorded.siblings)
            )
            groups = [*where, *groups]
        listings = scope.listings(groups[0])

        def stage(question: Question) -> Trial:
            siblings = recorded.siblings if recorded and not recorded.is_of_format_1 else None
            with_probes = scope.request.save and bool(cases)
            trial = trial_of(question, listings, with_probes=with_probes, siblings=siblings, earlier=recorded)
            if not trial.earlier or trial.earlier.listing == trial.sides.new:
                return trial
            # What a sibling was allowed to take since is no drift.
            ceded = listings.group.ceded(question.name, trial.sides.siblings)
            kept = {key: measured for key, measured in trial.earlier.cases.items() if key.prompt not in ceded}
            return trial._replace(earlier=trial.earlier._replace(cases=kept))

        standard = self._with_floors(self._history.standard(self._entry, (), is_recheck=True))
        if purpose is Purpose.REQUIRED:
            standard = Standard(required=standard.required)
        return Question(
            entry=self._entry,
            group=groups[0],
            purpose=purpose,
            cases=own_cases(self._entry, cases),
            standard=standard,
            is_recheck=True,
            base=scope.base,
            stage=stage,
        )

    def _comparison(
        self,
        group: str,
        before: Entry | None,
        cases: Cases,
        purpose: Purpose | None = None,
        *,
        base: str | None = None,
        is_recheck: bool = False,
        follows: Question | None = None,
        among: Entries = (),
        rivals: Sequence[str] = (),
        since: Collection[str] = (),
        counts: Measurement | None = None,
    ) -> Question:
        """`since` names more entries whose acceptances hold. `counts` are those of `before`, if not its latest."""
        purpose = purpose or (Purpose.EDIT if before else Purpose.NEW)
        standard = self._history.standard(self._entry, [*digests_of(before), *since], is_recheck=is_recheck)
        counts = counts or self._history.baseline(before)
        if counts and not counts.agent.suits(self._settings.model):
            counts = None
        return Question(
            entry=self._entry,
            group=group,
            purpose=purpose,
            before=before,
            among=among,
            cases=own_cases(self._entry, cases),
            standard=standard if purpose.is_follow_up else self._with_floors(standard),
            is_recheck=is_recheck,
            rivals=tuple(rivals),
            base=self._scope.base if base is None else base,
            is_drafted=self._change.evals.draft is not None,
            follows=follows,
            stage=partial(self._stage_comparison, counts),
        )

    def _stage_comparison(self, counts: Measurement | None, question: Question) -> Trial:
        listings = self._scope.listings(question.group)
        recorded = self._history.comparisons(self._entry) if self._scope.request.reuses else []
        taken: list[Key] = []
        for comparison in recorded:
            # A theft must not drop out of sight because other queries have come nearer.
            taken += [charge.key for charge in comparison.charges]
            taken += [key for key, runs in comparison.runs.items() if key.owner and runs.pairs]
        same = self._history.comparisons_for(question) if recorded else []
        trial = trial_of(
            question,
            listings,
            with_probes=question.purpose.has_probes,
            siblings=same[0].sides.siblings if same else None,
            also=taken,
            kept_from=partial(self._kept_from, question) if question.purpose is Purpose.EDIT else None,
            earlier=counts if self._scope.request.reuses else None,
        )
        if question.purpose is not Purpose.BEST:
            return trial
        # The best entry may resist a sibling that was allowed to take a query, and is no standard for that.
        ceded = listings.group.ceded(question.name, trial.sides.siblings)
        return trial._replace(cases=tuple(case for case in trial.cases if case.prompt not in ceded))

    def _kept_from(self, question: Question, sibling: str) -> list[Key]:
        """A sibling's negatives that a recording shows going to this skill, and that the edit may now leave to it."""
        assert question.before
        changes = self._scope.changes
        group = changes.group(question.group)
        if sibling not in group.folders or sibling in group.changed:
            # One that changed is judged on its own negatives.
            return []
        committed = changes.locations[changes.before].recording(group.folders[sibling])
        own = self._history.baseline(question.before)
        had = {prompt for prompt, measured in own.own.items() if measured.tally.hits} if own else set()
        for track in (committed.get(self._scope.runner, NO_TRACK), group.track(sibling)):
            cases = track.current.own if track.current else {}
            had |= {prompt for prompt, measured in cases.items() if question.before.name in measured.went_to}
        keys = [Key(prompt, sibling) for prompt in group.negatives(sibling) if prompt in had] if had else []
        return [key for key in keys if group.is_probe(question.name, key)]

    def _with_floors(self, standard: Standard) -> Standard:
        # A drafted set that is saved becomes the skill's own, which min-recall applies to.
        if self._change.evals.draft and not self._scope.request.saves_in_place:
            return standard
        return standard._replace(min_recall=self._settings.min_recall, required=required(self._change.evals.cases))
