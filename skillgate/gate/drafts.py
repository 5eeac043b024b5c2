"""The drafted sets of one check: which are in force, which are still to be written, and which were given up."""

import contextlib
from collections.abc import Sequence

from skillgate.agents.causes import Cause, NoModel, Reach, failure
from skillgate.changes.change import Change
from skillgate.evals.cases import Case
from skillgate.evals.evalsets import DraftState, EvalSet
from skillgate.gate import drafting
from skillgate.gate.collect import foresee
from skillgate.gate.drafting import WANTED, Brief, Briefs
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
            found[folder] = EvalSet(
                drafted + shared, (drafting.target(folder),), draft=DraftState.WRITTEN, drafted=drafted
            )
        return found

    def take_up(self, change: Change) -> None:
        """Briefs a draft for the skill, and takes it from the cache if it is there.

        Cases drafted from the new description would be sure to suit it. So the old one serves, or else the body.
        """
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
        with contextlib.suppress(drafting.BadDraft):
            self._cases[folder] = drafting.parse(str(self._source.cache.read(brief.key).get(_SLOT)))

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
        """Has the pending ones written, if the call can afford them and the runs of these questions as well."""
        source = self._source
        # Mirrors share one draft.
        briefs = {brief.key: brief for brief in self.pending.values()}
        try:
            need, slots = foresee(list(matches), source, matches)
            if stop := source.evidence.stop:
                raise Blocked(stop)
            # It is estimated with all the cases that are asked for, but its least runs are those of the fewest.
            optional = {case.prompt for brief in briefs.values() for case in _stand_ins(brief)[2 * drafting.FEWEST :]}
            spare = sum(len(slot.listings) for slot in slots if slot.prompt in optional)
            source.afford(need._replace(prompts=tuple(len(brief.prompt) for brief in briefs.values()), spare=spare))

            for key, draft in drafting.ask(briefs, source.harness):
                for folder in [folder for folder, brief in self.pending.items() if brief.key == key]:
                    if draft.cases:
                        self._keep(folder, draft.cases)
                    else:
                        self.undrafted[folder] = Undrafted(problem=draft.problem)
        except Blocked as blocked:
            if blocked.obstacle.is_limit or blocked.obstacle.stop is Stop.DRY_RUN:
                source.halt(blocked.obstacle)
            else:
                self.undrafted |= dict.fromkeys(self.pending, Undrafted(obstacle=blocked.obstacle))

    def revise(self, outcomes: Sequence[Outcome]) -> bool:
        """Gives up a draft that is zero, and drops a query that the API declines. Whether any draft was changed.

        Nobody has reviewed a draft, so a fault of its own must not stop a commit.
        """
        before = dict(self._cases)
        for outcome in outcomes:
            folder = outcome.folder
            if folder not in before:
                continue
            obstacle = outcome.by_model.obstacle if outcome.by_model else None
            if outcome.change.old_entry and _says_nothing(outcome):
                self._give_up(folder, Undrafted(is_zero=True))
            elif obstacle and _is_declined(obstacle):
                rest = tuple(case for case in before[folder] if case.prompt != obstacle.prompt)
                if any(case.should_trigger for case in rest):
                    self._keep(folder, rest)
                else:
                    self._give_up(folder, Undrafted(obstacle=obstacle))
        return self._cases != before

    def _keep(self, folder: str, cases: tuple[Case, ...]) -> None:
        self._cases[folder] = cases
        self._source.cache.add(self._briefs[folder].key, _SLOT, drafting.dump(cases))

    def _give_up(self, folder: str, why: Undrafted) -> None:
        del self._cases[folder]
        self.undrafted[folder] = why


def _stand_ins(brief: Brief) -> tuple[Case, ...]:
    """Positives and negatives by turns. They are never run."""
    return tuple(Case(digest([brief.key, number]), number % 2 == 0) for number in range(2 * WANTED))


def _says_nothing(outcome: Outcome) -> bool:
    """A zero counts against a draft, unless pairs have shown that the old description did better."""
    readings = [answer.reading for answer in outcome.answers if answer.reading]
    if any(case.status is Status.LOST and not case.owner for reading in readings for case in reading.cases):
        return False
    return any(answer.reading and (answer.reading.baseline_is_zero or answer.is_zero) for answer in outcome.answers)


def _is_declined(obstacle: Obstacle) -> bool:
    """Whether a working API will not answer one query."""
    if obstacle.stop is not Stop.INCONCLUSIVE or not obstacle.failure:
        return False
    return obstacle.failure.cause.reach is Reach.QUERY
