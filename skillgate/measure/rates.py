"""From the runs that a call needs to their cost."""

import contextlib
from typing import NamedTuple

from skillgate.agents.run import Agent
from skillgate.agents.tokens import Tokens
from skillgate.measure.cache import Cache
from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.measure.digests import digest
from skillgate.runners import RUNNERS

# Until runs have been made: the tokens that a model is taken to write.
_OUTPUT_OF_A_RUN, _OUTPUT_OF_A_COMPLETION = 300, 800
_CHARACTERS_A_TOKEN = 4
# With this many runs of its own, a call no longer looks to earlier ones.
_ENOUGH = 20
_RATES = "rates"


class Need(NamedTuple):
    """What is still to be asked of the model."""

    # If every run is good, and with a model as noisy as real ones are.
    runs: int = 0
    expected_runs: int = 0
    # Of a run's listing and query, on average.
    characters: int = 0
    # The length of each prompt for a plain completion.
    prompts: tuple[int, ...] = ()
    # How many of `runs` and `prompts` may turn out needless.
    spare: int = 0


class Rates:
    """What one of this model's runs costs in this repository."""

    def __init__(self, runner: str, agent: Agent, cache: Cache) -> None:
        self._runner = runner
        self._model = agent.shown_model
        self._cache = cache
        self._slot = digest([runner, agent.model])
        self._own = self._earlier = Amount()
        # A line that is missing, or was spoilt, leaves the size of the requests to go by.
        with contextlib.suppress(KeyError, TypeError, ValueError):
            runs, (read, written, usd) = cache.read(_RATES)[self._slot]
            self._earlier = Amount(int(runs), Cost(int(read), int(written), usd if usd is None else float(usd)))

    @property
    def _measured(self) -> Amount:
        return self._own if self._own.runs >= _ENOUGH else self._own.plus(self._earlier)

    def learn(self, spent: Amount) -> None:
        if spent.cost.tokens:
            self._own = self._own.plus(spent)
            self._cache.add(_RATES, self._slot, self._measured)

    def estimate(self, need: Need) -> Estimate:
        measured = self._measured
        if measured.runs:
            run = measured.cost.times(1 / measured.runs)
        else:
            run = self._by_size(need.characters, _OUTPUT_OF_A_RUN)
        completions = Amount()
        for length in need.prompts:
            completions = completions.plus(Amount(1, self._by_size(length, _OUTPUT_OF_A_COMPLETION)))
        planned = completions.plus(Amount(need.runs, run.times(need.runs)))
        expected = completions.plus(Amount(need.expected_runs, run.times(need.expected_runs)))
        return Estimate(planned.runs - need.spare, planned, expected, (self._model,), is_from_runs=bool(measured.runs))

    def _by_size(self, characters: int, output: int) -> Cost:
        # A call that the cache answers does not pay for this import.
        from skillgate.measure.prices import cost_of

        tokens = RUNNERS[self._runner].preamble + characters // _CHARACTERS_A_TOKEN
        return cost_of(Tokens(self._model, tokens, output))
