"""One check, from two snapshots to its outcomes: select, ask, match, collect, judge, record."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from skillgate.agents.causes import NoModel
from skillgate.changes import findings, loosened
from skillgate.changes.changes import Changes
from skillgate.changes.snapshots import Snapshots
from skillgate.evals.evalsets import EvalSet
from skillgate.gate import accept, conflicts, select
from skillgate.gate.collect import collect
from skillgate.gate.drafts import Drafts
from skillgate.gate.match import Past, match
from skillgate.gate.outcome import Checked, Outcome
from skillgate.gate.questions import Agenda, agenda, unknown_siblings
from skillgate.gate.request import OWN_BASE, Mode, Request, Selected
from skillgate.gate.save import carry, save
from skillgate.gate.scope import Scope, share_listings
from skillgate.judge.question import NO_MATCH, Match, Question
from skillgate.judge.verdict import judge
from skillgate.lint.checks import ERROR, Finding
from skillgate.measure.budget import Budget
from skillgate.measure.cache import Cache, in_git
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.harness import Harness, Progress
from skillgate.measure.source import Source
from skillgate.recordings.recording import Recording


def check(snapshots: Snapshots, request: Request, progress: Progress, budget: Budget | None = None) -> Checked:
    """Judges the change, and saves what it is asked to. The runners take turns, under the same limits.

    `budget` is that of a command which has more to pay for.
    """
    snapshots = loosened.held(snapshots, request.flags)
    budget = budget or Budget(snapshots.settings)
    mended = conflicts.mended(snapshots, request) if request.complete else {}
    if mended:
        snapshots = snapshots.with_contents({file.path: file.joined for file in mended.values()})
    # A check of two commits is not about what lies on this disk.
    ignored = snapshots.repository.ignored_paths() if not request.head else set()
    # Each runner has its own listings, and so its own changes.
    by_runner = [Changes(snapshots._replace(settings=settings)) for settings in snapshots.settings.by_runner()]
    selections = [select.select(changes, request, mended) for changes in by_runner]
    folders = [item.folder for item in selections[0]]

    outcomes: list[Outcome] = []
    of_skills: list[Finding] = []
    harnesses = []
    for changes, selection in zip(by_runner, selections, strict=True):
        with Harness(changes.settings, progress, is_dry=request.dry_run, budget=budget) as harness:
            turn = Turn(changes, request, harness)
            for outcome in turn.take(selection):
                if not outcome.is_of_an_idle_command:
                    outcomes.append(outcome)
                of_skills += turn.findings(outcome.scope.selected)
        harnesses.append(harness)

    catalog = by_runner[0].after
    checked = Checked(
        request=request,
        changes=by_runner[0],
        findings=findings.of_check(by_runner[0], folders, of_skills, everything=request.all, leads=request.leads),
        outcomes=outcomes,
        ignored=findings.ignored_files(catalog, ignored, folders or catalog.files),
        spent=budget.spent,
        # The last runner's takes in those before it.
        estimate=next((harness.estimate for harness in reversed(harnesses) if harness.estimate), None),
        absences=[harness.absence for harness in harnesses if harness.absence],
    )
    if not request.save or request.dry_run:
        return checked
    if request.stages:
        return carry(checked)
    return save(checked, mended)


class Turn:
    """One runner's part of a check."""

    def __init__(self, changes: Changes, request: Request, harness: Harness) -> None:
        self._changes = changes
        self._request = request
        runs = Cache(request.cache or in_git(changes.snapshots.repository.common_dir), harness.progress.notice)
        reuses = request.reuses or bool(request.cache)
        self._source = Source(harness, runs, reuses=reuses, can_resume=request.can_resume)
        self._drafts = Drafts(self._source)
        # The changes since each base, by its name.
        self._bases = {OWN_BASE: changes}
        self._findings: dict[tuple[str, str], list[Finding]] = {}

    def take(self, selection: list[Selected]) -> list[Outcome]:
        """Judges these skills, and those that turn out to belong in the call."""
        request = self._request
        if request.save:
            for item in selection:
                # One that cannot be read stops the call before a run is spent or another is written.
                self._changes.of(item.folder).read_recording()
            self._bases |= select.other_bases(self._changes, request, selection)
        if request.stages:
            selection = select.with_recordings_completed(selection, self._changes, self._bases.values())
        if request.covers_earlier_commits:
            selection = self._with_earlier_commits(selection)
        selection = select.with_edits_made_apart(selection, self._changes, request)
        outcomes = self._with_drafts(selection, {})
        # A skill that a path or a shard left out may turn out to take a query.
        while (widened := select.with_takers(selection, outcomes)) != selection:
            selection = widened
            outcomes = self._with_drafts(selection, {})
        if request.accept and not request.dry_run:
            return self._accepting(outcomes, request.accept)
        return outcomes

    def _accepting(self, outcomes: list[Outcome], reason: str) -> list[Outcome]:
        """Judged again, with their losses accepted. The rule stops at the first proved loss, so that may take turns."""
        selection = [outcome.scope.selected for outcome in outcomes]
        recordings: dict[str, Recording] = {}
        while accepted := accept.with_losses_accepted(outcomes, reason):
            recordings |= accepted
            outcomes = self._with_drafts(selection, recordings)
        if not recordings and not self._request.all and (recordings := accept.with_reason_corrected(outcomes, reason)):
            outcomes = self._with_drafts(selection, recordings)
        return [replace(outcome, was_accepted=outcome.folder in recordings) for outcome in outcomes]

    def _with_drafts(self, selection: Sequence[Selected], amended: Mapping[str, Recording]) -> list[Outcome]:
        """Skills with no case get drafted ones, which are revised until none has a fault of its own."""
        drafts = self._drafts
        if self._request.mode is not Mode.REPLAY:
            for scope in self._scopes(selection, amended, {}):
                if scope.owes_a_draft:
                    drafts.take_up(scope.change)
        if drafts.pending:
            _, matches = self._ask(self._scopes(selection, amended, drafts.eval_sets))
            drafts.write(matches)
        while True:
            outcomes = self.outcomes(selection, amended, drafts.eval_sets)
            if not drafts.revise(outcomes):
                return outcomes

    def outcomes(
        self, selection: Sequence[Selected], amended: Mapping[str, Recording] = {}, drafted: Mapping[str, EvalSet] = {}
    ) -> list[Outcome]:
        """The one way to an answer. `amended` and `drafted` stand in for the candidate's files, by folder."""
        agendas, matches = self._ask(self._scopes(selection, amended, drafted))
        if_passing = set()
        if self._request.stages:
            # The others only serve the recording, and a refused commit carries none.
            of_the_verdicts = (asked.questions for scope, asked in agendas.items() if scope.decides)
            if_passing = set(matches).difference(*of_the_verdicts)
        answers = judge(list(matches), self._collect(matches, if_passing), matches)

        by_skill: dict[str, list[Outcome]] = {item.folder: [] for item in selection}
        for scope, asked in agendas.items():
            own = {question: matches[question] for question in asked.questions if question in matches}
            outcome = Outcome(
                scope=scope,
                settled=[*asked.settled, asked.otherwise] if asked.otherwise and not own else asked.settled,
                answers=[answers[question] for question in own if question in answers],
                owed=[answers[question] for question in asked.owed if question in answers],
                matches=own,
            )
            by_skill[scope.selected.folder].append(outcome)
        found = []
        for of_skill in by_skill.values():
            [deciding] = [outcome for outcome in of_skill if outcome.scope.decides]
            found.append(replace(deciding, others=[outcome for outcome in of_skill if outcome is not deciding]))
        return found

    def _ask(self, scopes: Sequence[Scope]) -> tuple[dict[Scope, Agenda], dict[Question, Match]]:
        """Each scope's agenda, and every question that there is a case for, with what the recordings say to it."""
        agendas = {}
        matches: dict[Question, Match] = {}
        for scope in scopes:
            asked = agenda(scope)
            found = dict.fromkeys((*asked.questions, *asked.owed), NO_MATCH)
            if self._request.reuses:
                found = {question: match(question, Past.of(scope, question.group)) for question in found}
            if unknown := unknown_siblings(scope, [question for question in found if not found[question].is_final]):
                asked, found = Agenda([*asked.settled, unknown]), {}
            agendas[scope] = asked
            matches |= {question: its for question, its in found.items() if its.reading or question.trial.cases}
        return agendas, matches

    def _collect(self, matches: Mapping[Question, Match], if_passing: Set[Question]) -> Evidence:
        if self._request.mode is Mode.REPLAY:
            return NO_RUNS
        try:
            return collect(list(matches), self._source, matches, if_passing)
        except NoModel:
            # Measuring again what a recording stands in for is optional, so only a gap needs the setting.
            if not all(matches[question].reading for question in judge(list(matches), NO_RUNS, matches)):
                raise
            return NO_RUNS

    def _scopes(
        self, selection: Sequence[Selected], amended: Mapping[str, Recording], drafted: Mapping[str, EvalSet]
    ) -> list[Scope]:
        """Of each skill against each base."""
        bases = self._bases
        if drafted:
            after = self._changes.after.with_eval_sets(drafted)
            bases = {base: Changes(changes.snapshots, after) for base, changes in bases.items()}
        by_folder = {item.folder: item for item in selection}
        scopes = []
        for base, changes in bases.items():
            listings = share_listings(changes, by_folder)
            for item in selection:
                scope = Scope(
                    request=self._request,
                    selection=by_folder,
                    selected=item,
                    base=base,
                    changes=changes,
                    shared_listings=listings,
                    amended=amended.get(item.folder),
                    is_invalid=any(found.severity == ERROR for found in self.findings(item)),
                    undrafted=self._drafts.undrafted.get(item.folder),
                )
                scopes.append(scope)
        return scopes

    def _with_earlier_commits(self, selection: Sequence[Selected]) -> list[Selected]:
        """Also the skills that the branch's earlier commits left unrecorded. Each is judged against that base."""
        found = {item.folder: item for item in selection}
        own = map(self._changes.of, found)
        has_its_base = {change.folder for change in own if change.needs_recording or change.losses}
        for base, changes in self._bases.items():
            if base == OWN_BASE:
                continue
            touched = select.select(changes, Request(shard=self._request.shard))
            earlier = {item.folder: Selected(item.folder, is_drawn_in=True, base=base) for item in touched}
            listings = share_listings(changes, earlier)
            for folder in earlier.keys() - has_its_base:
                item = earlier[folder]
                scope = Scope(
                    request=self._request,
                    selection=earlier,
                    selected=item,
                    base=base,
                    changes=changes,
                    shared_listings=listings,
                )
                # A skill that the call checks against its recording has its edits measured against every base anyway.
                is_covered = folder in found and found[folder].is_rechecked and not scope.change.newly_required
                is_open = not is_covered and not all(match.is_final for match in self._ask([scope])[1].values())
                if is_open or scope.owes_a_draft:
                    has_its_base.add(folder)
                    found[folder] = item._replace(is_mended=folder in found and found[folder].is_mended)
        return [found[folder] for folder in sorted(found)]

    def findings(self, item: Selected) -> list[Finding]:
        key = (item.base, item.folder)
        if key not in self._findings:
            self._findings[key] = findings.of_change(self._bases[item.base].of(item.folder))
        return self._findings[key]
