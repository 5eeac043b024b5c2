"""Where wanted runs come from: the cache, then the agent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

from skillgate import agents
from skillgate.agents.causes import Cause, Reach, failure
from skillgate.agents.run import Agent, Entries, Run
from skillgate.measure.cache import Cache, Ledger
from skillgate.measure.cost import Amount, Estimate
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Blocked, Evidence, Obstacle, Slot, Stop
from skillgate.measure.harness import Harness
from skillgate.measure.jobs import Batch
from skillgate.measure.rates import Need, Rates

# A control in mid-round must leave room for a run, and for the control after that.
_ROOM_TO_GO_ON = 3
# With this many misses and no hit after them, a control shows whether it is worth going on.
_MOST_UNCONFIRMED = 16
_MODELS = "models"


class Source:
    def __init__(self, harness: Harness, cache: Cache, *, reuses: bool = True, can_resume: bool = True) -> None:
        """Without `reuses`, the cache is only written. `can_resume` is whether a next call would read it."""
        self.harness = harness
        self.cache = cache
        self.inconclusive: Counter[str] = Counter()
        self._reuses = reuses
        self._can_resume = can_resume
        self._ledger: Ledger | None = None
        self._rates = Rates(harness.settings.runner, Agent(harness.settings.model or "", ""), cache)
        self._given_up: dict[Slot, Obstacle] = {}
        self._stop: Obstacle | None = None
        # Whether the ledger's agent is one that the runner has named, and not one that is only expected.
        self._is_identified = False
        self._is_controlled = False

    @property
    def runs(self) -> dict[Slot, tuple[Run, ...]]:
        if not self._ledger:
            return {}
        return self._ledger.runs

    @property
    def evidence(self) -> Evidence:
        evidence = Evidence(runs=self.runs, given_up=self._given_up, stop=self._stop)
        if not self._ledger:
            return evidence
        return evidence._replace(agent=self._ledger.agent)

    def halt(self, obstacle: Obstacle) -> None:
        self._stop = self._stop or obstacle

    def reuse(self, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> bool:
        """Whether a step could be taken for free. Each step can change which runs are wanted."""
        if self.load(slots):
            return True
        if self._is_identified:
            return False
        if not self._ledger and self._expect_an_agent():
            return True
        try:
            self._identify(slots, listings)
        except Blocked as blocked:
            self.halt(blocked.obstacle)
        return True

    def load(self, slots: Sequence[Slot]) -> bool:
        """Whether the cache held any of them."""
        if not self._reuses or not self._ledger:
            return False
        return self._ledger.load(slots)

    def spend(self, slots: Mapping[Slot, str], listings: Mapping[str, Entries], need: Need) -> None:
        """One step towards these runs, each with the skill that wants it. `need` takes in the rounds after them."""
        assert self._ledger
        try:
            if not self._is_controlled:
                self.afford(need)
                self._first_control(self._ledger)
            elif self._shows(list(slots), listings):
                self.harness.progress.expect(self.harness.budget.spent.plus(self.estimate(need).expected))
                self._run(self._ledger, slots, listings)
        except Blocked as blocked:
            self.halt(blocked.obstacle)

    def estimate(self, need: Need) -> Estimate:
        """With the controls. A late hit can make the second one needless."""
        opening = int(not self._is_controlled)
        if need.runs:
            need = need._replace(runs=need.runs + opening)
        if need.expected_runs:
            need = need._replace(expected_runs=need.expected_runs + opening + 1)
        return self._rates.estimate(need)

    def afford(self, need: Need) -> None:
        """Raises `Blocked` if the call is not to spend."""
        self.harness.afford(self.estimate(need), can_resume=self._can_resume)

    @property
    def lacks_the_need(self) -> bool:
        """Whether a limit was reached, and it has not been worked out yet what is left to do."""
        if not self._stop:
            return False
        return self._stop.is_limit and not self._stop.estimate

    def state_the_need(self, need: Need) -> None:
        assert self._stop
        self.harness.unmet = self.estimate(need)
        self._stop = self._stop._replace(estimate=self.harness.budget.in_all(self.harness.unmet))

    def confirm(self) -> None:
        """Before a verdict: misses that no later run vouches for need a control, or they are dropped."""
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
        if self._stop and self._stop.stop is Stop.CONTROL_LOST:
            return self._stop
        if self._stop and self._stop.failure and self._stop.failure.cause is Cause.BILLING:
            return self._stop
        try:
            run = self.harness.control(confirms=True)
        except Blocked as blocked:
            if blocked.obstacle.stop is Stop.MAX_RUNS:
                return blocked.obstacle
            return blocked.obstacle._replace(stop=Stop.CONTROL_LOST)
        if other := ledger.other_model(run):
            return Obstacle(Stop.CONTROL_LOST, failure(Cause.CONTEXT_CHANGED, other))
        return None

    def _expect_an_agent(self) -> bool:
        """So that a call which the cache answers does not wait for the import of an SDK."""
        agent = agents.expected_agent(self.harness.settings)
        if agent:
            self._use(self._with_its_last_model(agent))
        return bool(agent)

    def _identify(self, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> None:
        self._ledger = None
        if agent := self._agent_for(slots[0].listings[-1], slots, listings):
            self._use(self._with_its_last_model(agent))
            self._is_identified = True

    def _with_its_last_model(self, agent: Agent) -> Agent:
        """The model that answered last time is assumed, so that a call which the cache answers needs no control."""
        last = self.cache.read(_MODELS).get(self._name_of(agent))
        if not isinstance(last, str):
            return agent
        return agent._replace(answered_by=last)

    def _name_of(self, agent: Agent) -> str:
        return digest([self.harness.settings.runner, agent.version, agent.model, agent.settings])

    def _use(self, agent: Agent) -> None:
        self._ledger = Ledger(agent, self.harness.settings.runner, self.cache)
        self._rates = Rates(self.harness.settings.runner, agent, self.cache)

    def _agent_for(self, listing: str, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> Agent | None:
        """None if the agent does not show this listing, which leaves the others to be measured."""
        try:
            return self.harness.identify(listings[listing])
        except Blocked as blocked:
            problem = blocked.obstacle.failure
            if not problem or problem.cause.reach is not Reach.LISTING:
                raise
            self._given_up.update({slot: blocked.obstacle for slot in slots if listing in slot.listings})
            return None

    def _shows(self, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> bool:
        used = dict.fromkeys(chain.from_iterable(slot.listings for slot in slots))
        return all(self._agent_for(listing, slots, listings) for listing in used)

    def _first_control(self, ledger: Ledger) -> None:
        self.cache.drop_old()
        model = self.harness.control().model
        self._is_controlled = True
        for caveat in self.harness.runner.caveats:
            self.harness.progress.notice(f"{caveat.text} {caveat.mend}")
        if model != ledger.agent.answered_by:
            # What the cache gave so far was another model's.
            self._use(ledger.agent._replace(answered_by=model))
        self.cache.add(_MODELS, self._name_of(ledger.agent), model)

    def _run(self, ledger: Ledger, slots: Mapping[Slot, str], listings: Mapping[str, Entries]) -> None:
        budget = self.harness.budget
        runs_before = budget.runs
        budget.meter.lap()
        batch = Batch(self.harness, ledger, slots, listings)
        for _ in batch.work():
            needs_a_control = ledger.unconfirmed >= _MOST_UNCONFIRMED
            can_go_on = not batch.stop and budget.runs_left >= _ROOM_TO_GO_ON
            if needs_a_control and can_go_on:
                self.confirm()
                batch.stop = self._stop
        self._rates.learn(Amount(budget.runs - runs_before, budget.meter.lap()))
        self.inconclusive += batch.inconclusive
        self._given_up |= batch.given_up
        self._stop = self._stop or batch.stop
