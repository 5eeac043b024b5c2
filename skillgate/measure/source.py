"""Where wanted runs come from: the cache, then the agent."""

from collections import Counter
from collections.abc import Mapping, Sequence

from skillgate.agents.causes import Cause, Reach, failure
from skillgate.agents.run import Agent, Entries
from skillgate.measure.batch import Batch
from skillgate.measure.cache import Cache
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Evidence, Slot
from skillgate.measure.harness import Harness
from skillgate.measure.ledger import Ledger
from skillgate.measure.obstacle import Blocked, Obstacle, Stop

# One before the first run, and one after the last miss.
_CONTROLS = 2
# With this many misses and no hit after them, a control shows whether it is worth going on.
_MOST_UNCONFIRMED = 16
_MODELS = "models"


class Source:
    def __init__(self, harness: Harness, cache: Cache, *, reuses: bool = True) -> None:
        """Without `reuses`, the cache is only written."""
        self.harness = harness
        self.cache = cache
        self.inconclusive: Counter[str] = Counter()
        self._reuses = reuses
        self._ledger: Ledger | None = None
        self._given_up: dict[Slot, Obstacle] = {}
        self._stop: Obstacle | None = None
        self._is_controlled = False

    @property
    def evidence(self) -> Evidence:
        if not self._ledger:
            return Evidence(given_up=self._given_up, stop=self._stop)
        return Evidence(self._ledger.agent, self._ledger.runs, self._given_up, self._stop)

    def fetch(self, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> None:
        """Take one step towards these runs. Each step can change which are wanted, so the caller asks again."""
        try:
            if not self._ledger:
                self._identify(slots, listings)
            elif self._reuses and self._ledger.load(slots):
                return
            elif not self._is_controlled:
                self._afford(slots)
                self._open(self._ledger)
            elif self._shows(slots, listings):
                self._run(self._ledger, slots, listings)
        except Blocked as blocked:
            self._stop = blocked.obstacle

    def confirm(self) -> None:
        """Before a verdict: misses that no later run vouches for need a control, or they are dropped."""
        ledger = self._ledger
        if not ledger or not ledger.unconfirmed:
            return
        started = ledger.clock
        if obstacle := self._second_control(ledger.agent):
            ledger.drop_unconfirmed()
            self._stop = self._stop or obstacle
        else:
            ledger.confirm(started)

    def _second_control(self, agent: Agent) -> Obstacle | None:
        if self._stop and self._stop.stop is Stop.CONTROL_LOST:
            return self._stop
        try:
            model = self.harness.control().model
        except Blocked as blocked:
            if blocked.obstacle.stop is Stop.MAX_RUNS:
                return blocked.obstacle
            return blocked.obstacle._replace(stop=Stop.CONTROL_LOST)
        if model and agent.answered_by and model != agent.answered_by:
            return Obstacle(Stop.CONTROL_LOST, failure(Cause.CONTEXT_CHANGED, f"{model}, not {agent.answered_by}"))
        return None

    def _identify(self, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> None:
        """The model that answered last time is assumed, so that a call which the cache answers needs no control."""
        if agent := self._agent_for(slots[0].listings[-1], slots, listings):
            last = self.cache.read(_MODELS).get(self._name_of(agent))
            self._use(agent._replace(answered_by=last if isinstance(last, str) else ""))

    def _name_of(self, agent: Agent) -> str:
        return digest([self.harness.settings.runner, agent.version, agent.model])

    def _use(self, agent: Agent) -> None:
        self._ledger = Ledger(agent, self.harness.settings.runner, self.cache)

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
        used = dict.fromkeys(listing for slot in slots for listing in slot.listings)
        return all(self._agent_for(listing, slots, listings) for listing in used)

    def _afford(self, slots: Sequence[Slot]) -> None:
        """Say what the call will cost at the least, and refuse at once if that is too much."""
        runs = self.harness.spent + sum(len(slot.listings) for slot in slots)
        limit = self.harness.settings.max_runs
        if runs + _CONTROLS > limit:
            raise Blocked(Obstacle(Stop.TOO_MANY_RUNS, needed=runs + _CONTROLS, limit=limit))
        # The second control needs its room, but a late hit can make it needless.
        self.harness.progress.announce(runs + 1, limit)
        self.cache.drop_old()

    def _open(self, ledger: Ledger) -> None:
        model = self.harness.control().model
        self._is_controlled = True
        if model != ledger.agent.answered_by:
            # What the cache gave so far was another model's.
            self._use(ledger.agent._replace(answered_by=model))
        self.cache.add(_MODELS, self._name_of(ledger.agent), model)

    def _run(self, ledger: Ledger, slots: Sequence[Slot], listings: Mapping[str, Entries]) -> None:
        self.harness.progress.expect(sum(len(slot.listings) for slot in slots))
        batch = Batch(self.harness, ledger, slots, listings)
        for _ in batch.work():
            if ledger.unconfirmed >= _MOST_UNCONFIRMED and not batch.stop and self.harness.runs_left > _CONTROLS:
                self.confirm()
                batch.stop = self._stop
        self.inconclusive += batch.inconclusive
        self._given_up |= batch.given_up
        self._stop = self._stop or batch.stop
