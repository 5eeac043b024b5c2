"""The drafted sets of one check: which are in force, which are still to be written, and which were given up."""

import contextlib
from collections.abc import Collection, Sequence

from skillgate.agents.causes import Cause, NoModel, Reach, failure
from skillgate.changes.change import Change
from skillgate.evals.cases import Case
from skillgate.evals.evalsets import DraftState, EvalSet
from skillgate.gate.collect import foresee
from skillgate.gate.drafting import asking, sets
from skillgate.gate.drafting.briefs import WANTED, Brief, Briefs
from skillgate.gate.outcome import Outcome
from skillgate.gate.scope import Undrafted
from skillgate.judge.result import Status
from skillgate.judge.verdict import Matches
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Blocked, Obstacle, Stop
from skillgate.measure.source import Source

_SLOT = "cases"


class Drafts:
    """Everything is by the skill's folder."""

    def __init__(self, source: Source) -> None:
        self.undrafted: dict[str, Undrafted] = {}
        self._source = source
        self._briefing = Briefs()
        self._briefs: dict[str, Brief] = {}
        self._cases: dict[str, tuple[Case, ...]] = {}
        # The cases that each has already.
        self._shared: dict[str, tuple[Case, ...]] = {}

    @property
    def pending(self) -> dict[str, Brief]:
        settled = self._cases.keys() | self.undrafted.keys()
        return {folder: brief for folder, brief in self._briefs.items() if folder not in settled}

    @property
    def eval_sets(self) -> dict[str, EvalSet]:
        """A draft that is still to be written has stand-ins, so that its runs can be counted."""
        found = {}
        for folder, brief in self.pending.items():
            found[folder] = EvalSet(_stand_ins(brief) + self._shared[folder], draft=DraftState.PENDING)
        for folder, cases in self._cases.items():
            shared = self._shared[folder]
            drafted = tuple(case for case in cases if all(case.prompt != other.prompt for other in shared))
            found[folder] = EvalSet(drafted + shared, (sets.target(folder),), draft=DraftState.WRITTEN, drafted=drafted)
        return found

    def take_up(self, change: Change) -> None:
        """Cases drafted from the new description would be sure to suit it. So the old one serves, or else the body."""
        folder = change.folder
        if folder in self._briefs or folder in self.undrafted:
            return
        if obstacle := self._absence():
            self.undrafted[folder] = Undrafted(obstacle=obstacle)
            return
        if change.before and change.old_entry:
            brief = self._briefing.of(change.origin, change.before.folder, change.old_entry)
        else:
            assert change.after.listed
            brief = self._briefing.of_body(change.catalog, folder, change.after.listed)
        self._briefs[folder] = brief
        self._shared[folder] = change.evals.cases
        # Even live mode takes the cached draft, so that a second try meets the same cases.
        with contextlib.suppress(sets.BadDraft):
            self._cases[folder] = sets.parse(str(self._source.cache.read(brief.key).get(_SLOT)))

    def _absence(self) -> Obstacle | None:
        harness = self._source.harness
        try:
            harness.start()
        except NoModel as error:
            return Obstacle(Stop.AGENT, failure(Cause.NO_AGENT, str(error).removesuffix(".")))
        except Blocked as blocked:
            if not harness.is_dry:
                return blocked.obstacle
        return None

    def write(self, matches: Matches) -> None:
        """Those that are pending, if the call can afford them and the runs of these questions as well."""
        # Mirrors share one draft.
        distinct = {brief.key: brief for brief in self.pending.values()}
        try:
            self._afford(matches, distinct.values())
            for key, draft in asking.ask(distinct, self._source.harness):
                self._settle(key, draft)
        except Blocked as blocked:
            if blocked.obstacle.is_limit or blocked.obstacle.stop is Stop.DRY_RUN:
                self._source.halt(blocked.obstacle)
            else:
                self.undrafted |= dict.fromkeys(self.pending, Undrafted(obstacle=blocked.obstacle))

    def _afford(self, matches: Matches, briefs: Collection[Brief]) -> None:
        need, slots = foresee(list(matches), self._source, matches)
        if stop := self._source.evidence.stop:
            raise Blocked(stop)
        # It is estimated with all the cases that are asked for, but its least runs are those of the fewest.
        optional: set[str] = set()
        for brief in briefs:
            optional.update(case.prompt for case in _stand_ins(brief)[2 * sets.FEWEST :])
        spare = sum(len(slot.listings) for slot in slots if slot.prompt in optional)
        self._source.afford(need._replace(prompts=tuple(len(brief.prompt) for brief in briefs), spare=spare))

    def _settle(self, key: str, draft: asking.Draft) -> None:
        for folder, brief in self.pending.items():
            if brief.key != key:
                continue
            if draft.cases:
                self._keep(folder, draft.cases)
            else:
                self.undrafted[folder] = Undrafted(problem=draft.problem)

    def _keep(self, folder: str, cases: tuple[Case, ...]) -> None:
        self._cases[folder] = cases
        self._source.cache.add(self._briefs[folder].key, _SLOT, sets.dump(cases))

    def revise(self, outcomes: Sequence[Outcome]) -> bool:
        """Nobody has reviewed a draft, so a fault of its own must not stop a commit. Whether any was changed."""
        before = dict(self._cases)
        for outcome in outcomes:
            if outcome.folder in before:
                self._revise(outcome.folder, outcome)
        return self._cases != before

    def _revise(self, folder: str, outcome: Outcome) -> None:
        if outcome.change.old_entry and _says_nothing(outcome):
            self._give_up(folder, Undrafted(is_zero=True))
            return
        if not outcome.by_model or not outcome.by_model.obstacle:
            return
        obstacle = outcome.by_model.obstacle
        if _is_declined(obstacle):
            self._drop_declined_case(folder, obstacle)

    def _drop_declined_case(self, folder: str, obstacle: Obstacle) -> None:
        rest = [case for case in self._cases[folder] if case.prompt != obstacle.prompt]
        if any(case.should_trigger for case in rest):
            self._keep(folder, tuple(rest))
        else:
            self._give_up(folder, Undrafted(obstacle=obstacle))

    def _give_up(self, folder: str, why: Undrafted) -> None:
        del self._cases[folder]
        self.undrafted[folder] = why


def _stand_ins(brief: Brief) -> tuple[Case, ...]:
    """Positives and negatives by turns. They are never run."""
    return tuple(Case(digest([brief.key, number]), number % 2 == 0) for number in range(2 * WANTED))


def _says_nothing(outcome: Outcome) -> bool:
    """A zero counts against a draft, unless pairs have shown that the old description did better."""
    is_zero = False
    for answer in outcome.answers:
        reading = answer.reading
        if not reading:
            continue
        if any(case.status is Status.LOST and not case.owner for case in reading.cases):
            return False
        if reading.baseline_is_zero or answer.is_zero:
            is_zero = True
    return is_zero


def _is_declined(obstacle: Obstacle) -> bool:
    """Whether a working API will not answer one query."""
    if obstacle.stop is not Stop.INCONCLUSIVE or not obstacle.failure:
        return False
    return obstacle.failure.cause.reach is Reach.QUERY
