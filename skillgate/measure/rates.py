"""From the runs that a call needs to their cost."""

from typing import Any, NamedTuple

from skillgate.agents.run import Agent
from skillgate.agents.tokens import Tokens
from skillgate.measure.cache import Cache
from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.measure.digests import digest
from skillgate.runners import RUNNERS

# Until runs have been made: the tokens that a model is taken to write.
_OUTPUT_OF_A_RUN = 300
_OUTPUT_OF_A_COMPLETION = 800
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
        self._own = Amount()
        self._earlier = _amount_of(cache.read(_RATES).get(self._slot))

    @property
    def _measured(self) -> Amount:
        if self._own.runs >= _ENOUGH:
            return self._own
        return self._own.plus(self._earlier)

    def learn(self, spent: Amount) -> None:
        if spent.cost.tokens:
            self._own = self._own.plus(spent)
            self._cache.add(_RATES, self._slot, self._measured)

    def estimate(self, need: Need) -> Estimate:
        run = self._cost_of_a_run(need)
        completions = Amount()
        for length in need.prompts:
            completions = completions.plus(Amount(1, self._by_size(length, _OUTPUT_OF_A_COMPLETION)))
        planned = completions.plus(Amount(need.runs, run.times(need.runs)))
        expected = completions.plus(Amount(need.expected_runs, run.times(need.expected_runs)))
        return Estimate(
            least_runs=planned.runs - need.spare,
            planned=planned,
            expected=expected,
            models=(self._model,),
            is_from_runs=bool(self._measured.runs),
        )

    def _cost_of_a_run(self, need: Need) -> Cost:
        runs, cost = self._measured
        if runs:
            return cost.times(1 / runs)
        return self._by_size(need.characters, _OUTPUT_OF_A_RUN)

    def _by_size(self, characters: int, output: int) -> Cost:
        # A call that the cache answers does not pay for this import.
        from skillgate.measure.prices import cost_of

        tokens = RUNNERS[self._runner].preamble + characters // _CHARACTERS_A_TOKEN
        return cost_of(Tokens(self._model, tokens, output))


def _amount_of(cached: Any) -> Amount:
    """A line that is missing, or was spoilt, leaves the size of the requests to go by."""
    try:
        runs, (input_tokens, output_tokens, usd) = cached
        if usd is not None:
            usd = float(usd)
        return Amount(int(runs), Cost(int(input_tokens), int(output_tokens), usd))
    except (TypeError, ValueError):
        return Amount()
