"""From the runs that a call needs to their cost: by what earlier runs took, or else by the size of the requests."""

from functools import cached_property
from typing import NamedTuple

from skillgate import agents
from skillgate.agents.run import CHARACTERS_A_TOKEN, SHORTEST_CACHED, Agent, Tokens
from skillgate.measure.cache import Cache
from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.measure.digests import digest
from skillgate.measure.prices import cost_of, is_local
from skillgate.runners import RUNNERS

# Until runs have been made: the requests of a run, and the tokens that a model is taken to write.
_REQUESTS_OF_A_RUN = 1.5
_OUTPUT_OF_A_RUN = 300
_OUTPUT_OF_A_COMPLETION = 800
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
    # The share of the runs that are the first of their query in their listing, and the first of their listing.
    new_queries: float = 0.5
    new_listings: float = 0.05
    # How many of `characters` are the query's.
    of_the_query: int = 0


class Rates:
    """What one of this model's runs costs in this repository."""

    def __init__(self, runner: str, agent: Agent, cache: Cache) -> None:
        self._runner = runner
        self._agent = agent
        self._cache = cache
        self._own = Amount()

    @cached_property
    def _address(self) -> str:
        """Looked up late, as it imports the runner."""
        return agents.address(self._runner, self._agent.model)

    @cached_property
    def _slot(self) -> str:
        """Its line in the cache. One name can be a hosted model today, and a local one tomorrow."""
        return digest([self._runner, self._agent.model, is_local(self._agent.shown_model, self._address)])

    @cached_property
    def _earlier(self) -> Amount:
        """What earlier calls spent. A line that is missing, or has another shape, counts as nothing."""
        try:
            runs, (input_tokens, output_tokens, usd) = self._cache.read(_RATES)[self._slot]
            return Amount(int(runs), Cost(int(input_tokens), int(output_tokens), None if usd is None else float(usd)))
        except (KeyError, TypeError, ValueError):
            return Amount()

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
            request = RUNNERS[self._runner].preamble + length // CHARACTERS_A_TOKEN
            tokens = Tokens(self._agent.shown_model, request, _OUTPUT_OF_A_COMPLETION)
            completions = completions.plus(Amount(1, cost_of(tokens, self._address)))
        planned = completions.plus(Amount(need.runs, run.times(need.runs)))
        expected = completions.plus(Amount(need.expected_runs, run.times(need.expected_runs)))
        return Estimate(
            least_runs=planned.runs - need.spare,
            planned=planned,
            expected=expected,
            models=(self._agent.shown_model,),
            is_from_runs=self._goes_by_runs(need),
        )

    def _goes_by_runs(self, need: Need) -> bool:
        """Whether to go by the cost of earlier runs. They say nothing of a text that is longer than all they took."""
        runs, cost = self._measured
        fits = need.characters // CHARACTERS_A_TOKEN * runs <= cost.input_tokens
        return bool(runs) and (fits or self._own.runs >= _ENOUGH)

    def _cost_of_a_run(self, need: Need) -> Cost:
        if self._goes_by_runs(need):
            return self._measured.cost.times(1 / self._measured.runs)
        runner = RUNNERS[self._runner]
        listing = need.characters // CHARACTERS_A_TOKEN
        request = runner.preamble + listing
        sent = round(request * _REQUESTS_OF_A_RUN)
        read = written = 0
        if request >= SHORTEST_CACHED:
            # The agent's own prompt is written to the API's cache once. All that is not new to that is read from it.
            with_the_query = listing if runner.caches_with_the_query else need.of_the_query // CHARACTERS_A_TOKEN
            new = with_the_query * need.new_queries + (listing - with_the_query) * need.new_listings
            written = round(runner.preamble / max(need.expected_runs, 1) + new)
            read = sent - written
        tokens = Tokens(self._agent.shown_model, sent, _OUTPUT_OF_A_RUN, cache_read=read, cache_write=written)
        return cost_of(tokens, self._address)
