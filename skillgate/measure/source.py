"""Where wanted runs come from: the cache, then the agent."""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Mapping

from skillgate import agents
from skillgate.agents.causes import Cause, Failure, Reach, failure
from skillgate.agents.run import Agent, Entries, Run
from skillgate.measure.cache import Cache, Ledger
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Blocked, Evidence, Obstacle, Slot, Stop
from skillgate.measure.harness import Harness
from skillgate.measure.rates import Need, Rates
from skillgate.measure.scheduler import Batch

# A control among the runs must leave room for a run, and for the control after that.
_ROOM_TO_GO_ON = 3
# With this many misses and no hit after them, or two for each worker, a control shows whether it is worth going on.
_MOST_UNCONFIRMED = 16
_MODELS = "models"


class Source:
    """Fills `evidence` with the runs that a caller wants. `gate/collect.py` takes it through four steps:

    1. `reuse`, for as long as it says that it did something. That names the agent, and reads its runs from the cache.
    2. `open`, once, if runs are still wanted. The control proves the agent, and sets `is_controlled`.
    3. `spend`, until none is wanted. Each new want goes to `reuse` first.
    4. `finish`, before any verdict. Further questions then start at 1 again, and skip 2.

    A step that cannot go on raises nothing. It calls `halt`, and with a stop in the evidence no run is wanted.
    """

    def __init__(self, harness: Harness, cache: Cache, *, reuses: bool = True, can_resume: bool = True) -> None:
        """Without `reuses`, the cache is only written. `can_resume` is whether a next call would read it."""
        self.harness = harness
        self.cache = cache
        self.inconclusive: Counter[str] = Counter()
        self._reuses = reuses
        self._can_resume = can_resume
        self._given_up: dict[Slot, Obstacle] = {}
        self._stop: Obstacle | None = None
        self._rates = Rates(harness.settings.runner, Agent(harness.settings.model or "", ""), cache)

        # From `reuse` on: the runs of one agent, and whether the runner has named it or it is only expected.
        self._ledger: Ledger | None = None
        self._is_identified = False
        # For each listing that has had its preflight: None if the agent shows it, or else why not.
        self._preflights: dict[str, Obstacle | None] = {}
        # From `open` on.
        self.is_controlled = False
        # From `spend` until `finish`: the runs in flight, and the count of those that the rates have been learnt from.
        self._batch: Batch | None = None
        self._learnt = 0

    # At any step.

    @property
    def runs(self) -> dict[Slot, tuple[Run, ...]]:
        return self._ledger.runs if self._ledger else {}

    @property
    def evidence(self) -> Evidence:
        return Evidence(self._ledger.agent if self._ledger else None, self.runs, self._given_up, self._stop)

    @property
    def likely_evidence(self) -> Evidence | None:
        """The evidence with the runs in flight whose outcome can be guessed, if there are any."""
        if not self._batch or not (hunches := self._batch.hunches):
            return None
        return self.evidence._replace(runs=ChainMap(hunches, self.runs))

    def halt(self, obstacle: Obstacle) -> None:
        """Ends the spending. The first obstacle is the one that is reported."""
        self._stop = self._stop or obstacle

    def estimate(self, need: Need) -> Estimate:
        """What this need will cost, with the controls. A late hit can make the second one needless."""
        opening = int(not self.is_controlled)
        runs = need.runs + opening if need.runs else 0
        expected_runs = need.expected_runs + opening + 1 if need.expected_runs else 0
        return self._rates.estimate(need._replace(runs=runs, expected_runs=expected_runs))

    def afford(self, need: Need) -> None:
        """Raises `Blocked` if the call is not to spend."""
        self.harness.afford(self.estimate(need), can_resume=self._can_resume)

    # 1. What costs no run.

    def reuse(self, slots: Collection[Slot], listings: Mapping[str, Entries]) -> bool:
        """Takes one step that costs no run, if there is one: reads the cache, or finds out who would answer.

        Each step can change which runs are wanted.
        """
        if self.load(slots):
            return True
        if self._is_identified:
            return False
        if not self._ledger and (expected := agents.expected_agent(self.harness.settings)):
            # So a call that the cache answers does not wait for the import of an SDK.
            self._use(self._with_its_last_model(expected))
            return True
        self._ledger = None
        listing = next(iter(slots)).listings[-1]
        try:
            agent = self.harness.identify(listings[listing])
        except Blocked as blocked:
            if not _is_of_the_listing(blocked.obstacle):
                self.halt(blocked.obstacle)
                return True
            self._preflights[listing] = blocked.obstacle
        else:
            self._preflights[listing] = None
            self._use(self._with_its_last_model(agent))
            self._is_identified = True
        self._given_up |= self._unlisted(slots)
        return True

    def load(self, slots: Iterable[Slot]) -> bool:
        """Takes them from the cache, and says whether it held any."""
        if not self._reuses or not self._ledger:
            return False
        return self._ledger.load(slots)

    def _with_its_last_model(self, agent: Agent) -> Agent:
        """Assumes the model that answered last time, so that a call which the cache answers needs no control."""
        last = self.cache.read(_MODELS).get(self._name_of(agent))
        if not isinstance(last, str):
            return agent
        return agent._replace(answered_by=last)

    def _name_of(self, agent: Agent) -> str:
        return digest([self.harness.settings.runner, agent.version, agent.model, agent.settings])

    def _use(self, agent: Agent) -> None:
        """Starts an empty ledger for this agent. Runs that were loaded for another are dropped."""
        self._ledger = Ledger(agent, self.harness.settings.runner, self.cache)
        self._rates = Rates(self.harness.settings.runner, agent, self.cache)

    # 2. The first control.

    def open(self, need: Need) -> None:
        """Before the first run, says what the call will cost, and proves the agent with the control."""
        assert self._ledger
        try:
            self.afford(need)
            self.cache.drop_old()
            model = self.harness.control().model
        except Blocked as blocked:
            self.halt(blocked.obstacle)
            return
        self.is_controlled = True
        for caveat in self.harness.runner.caveats:
            self.harness.progress.notice(f"{caveat.text} {caveat.mend}")
        if model != self._ledger.agent.answered_by:
            # What the cache gave so far was another model's.
            self._use(self._ledger.agent._replace(answered_by=model))
        self.cache.add(_MODELS, self._name_of(self._ledger.agent), model)

    # 3. The runs.

    def spend(self, due: Mapping[Slot, str], ahead: Mapping[Slot, str], listings: Mapping[str, Entries]) -> None:
        """Starts these runs, and returns once there is news of one and a worker is idle. The others stay in flight."""
        assert self._ledger
        try:
            self._prove([*due, *ahead], listings)
        except Blocked as blocked:
            self.halt(blocked.obstacle)
            return
        if unlisted := self._unlisted(due):
            self._given_up |= unlisted
            return
        unlisted = self._unlisted(ahead)
        self.load(ahead)
        if not self._batch:
            self._batch = Batch(self.harness, self._ledger, self._given_up, self.inconclusive)
            self._learnt = self.harness.budget.runs
            self.harness.budget.meter.lap()
        pool, scheduler = self.harness.start(), self._batch.scheduler
        self._batch.add(due, {slot: skill for slot, skill in ahead.items() if slot not in unlisted}, listings)
        while True:
            self._batch.turn()
            needs_a_control = self._ledger.unconfirmed >= max(_MOST_UNCONFIRMED, 2 * pool.workers)
            if needs_a_control and not scheduler.stop and self.harness.budget.runs_left >= _ROOM_TO_GO_ON:
                self._confirm()
            if scheduler.stop:
                self.halt(scheduler.stop)
            if self._stop or scheduler.room > 0:
                return

    def _prove(self, slots: Iterable[Slot], listings: Mapping[str, Entries]) -> None:
        """Gives a preflight to each of their listings that has had none. Raises `Blocked` if the call cannot go on."""
        used = dict.fromkeys(listing for slot in slots for listing in slot.listings)
        new = [listing for listing in used if listing not in self._preflights]
        found = self.harness.start().identify(listings[listing] for listing in new)
        for listing, agent in zip(new, found, strict=True):
            obstacle = Obstacle(Stop.AGENT, agent) if isinstance(agent, Failure) else None
            if obstacle and not _is_of_the_listing(obstacle):
                raise Blocked(obstacle)
            self._preflights[listing] = obstacle

    def _unlisted(self, slots: Iterable[Slot]) -> dict[Slot, Obstacle]:
        """Those of them that have a listing which the agent does not show."""
        return {slot: why for slot in slots for listing in slot.listings if (why := self._preflights.get(listing))}

    def expect(self, need: Need) -> None:
        """Updates the total that progress shows. `need` is what the questions still lack, with the runs in flight."""
        self._learn()
        spent = Amount(self._finished, self.harness.budget.meter.total)
        self.harness.progress.expect(spent.plus(self.estimate(need).expected))

    @property
    def _finished(self) -> int:
        return self.harness.budget.runs - (self._batch.scheduler.busy if self._batch else 0)

    def _learn(self) -> None:
        if self._batch:
            self._rates.learn(Amount(self._finished - self._learnt, self.harness.budget.meter.lap()))
            self._learnt = self._finished

    # 4. The end.

    def finish(self) -> None:
        """Waits for the runs in flight, wanted or not, so that the bill is whole. Then it confirms the misses."""
        if self._batch:
            scheduler = self._batch.scheduler
            while scheduler.busy:
                scheduler.waiting.clear()
                self._batch.turn()
            self._learn()
            self._batch = None
        self._confirm()

    def _confirm(self) -> None:
        """Runs a control for the misses that no later run vouches for. If it fails, they are dropped."""
        ledger = self._ledger
        if not ledger or not ledger.unconfirmed:
            return
        started = ledger.clock
        if obstacle := self._second_control(ledger):
            ledger.drop_unconfirmed()
            self.halt(obstacle)
        else:
            ledger.confirm(started)

    def _second_control(self, ledger: Ledger) -> Obstacle | None:
        """Why the misses cannot be confirmed, if they cannot."""
        if self._stop and self._stop.stop is Stop.CONTROL_LOST:
            return self._stop
        if self._stop and self._stop.failure and self._stop.failure.cause in (Cause.BILLING, Cause.RATE_LIMIT):
            return self._stop
        try:
            run = self.harness.control(confirms=True)
        except Blocked as blocked:
            if blocked.obstacle.is_limit:
                return blocked.obstacle
            return blocked.obstacle._replace(stop=Stop.CONTROL_LOST)
        if other := ledger.other_model(run):
            return Obstacle(Stop.CONTROL_LOST, failure(Cause.CONTEXT_CHANGED, other))
        return None

    @property
    def lacks_the_need(self) -> bool:
        """Whether a limit was reached, and it has not been worked out yet what is left to do."""
        if not self._stop:
            return False
        return self._stop.is_limit and not self._stop.estimate

    def state_the_need(self, need: Need) -> None:
        """Adds what is left to do to the limit that was reached, so that a report can say what would be enough."""
        assert self._stop
        self.harness.unmet = self.estimate(need)
        self._stop = self._stop._replace(estimate=self.harness.budget.in_all(self.harness.unmet))


def _is_of_the_listing(obstacle: Obstacle) -> bool:
    """Whether the agent only fails to show one listing, which leaves the others to be measured."""
    return bool(obstacle.failure and obstacle.failure.cause.reach is Reach.LISTING)
