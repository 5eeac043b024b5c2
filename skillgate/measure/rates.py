"""From tokens to dollars, and from the runs that a call needs to their cost.

List prices come from the copy that `genai-prices` ships. Nothing is fetched.
"""

import contextlib
from functools import cached_property
from typing import Any, NamedTuple

from skillgate import agents
from skillgate.agents.run import Agent
from skillgate.agents.tokens import CHARACTERS_A_TOKEN, SHORTEST_CACHED, Tokens
from skillgate.measure.cache import Cache
from skillgate.measure.cost import Amount, Cost, Estimate
from skillgate.measure.digests import digest
from skillgate.runners import RUNNERS

# None stands for the model's maker. Bedrock has names of its own.
_PROVIDERS = (None, "aws")


def _is_local(model: str, address: str) -> bool:
    # Like the prices, it is imported only by a call that spends.
    from skillgate.measure.local import is_local

    return is_local(model, address)


def cost_of(tokens: Tokens, address: str = "") -> Cost:
    """`address` is the base URL of the API that answered."""
    if _is_local(tokens.model, address):
        return Cost(tokens.input, tokens.output, usd=None)
    return Cost(tokens.input, tokens.output, _usd(tokens))


def _usd(tokens: Tokens) -> float | None:
    if not tokens.input:
        # The server does not count.
        return None
    # The prices take longer to import than a replay takes to run.
    import genai_prices

    # OpenAI's count of writes is not adjusted for reads, and parts that outgrow the whole cannot be priced.
    read = min(tokens.cache_read, tokens.input)
    written = min(tokens.cache_write, tokens.input - read)
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(tokens.cache_write_1h, written),
    )
    # Claude Code marks a long context in the model's name, and others put the provider before it.
    model = tokens.model.removesuffix("[1m]").rpartition("/")[2]
    for provider in _PROVIDERS:
        with contextlib.suppress(LookupError):
            return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    return None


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
        """Only a call that spends pays for the runner's imports."""
        return agents.address(self._runner, self._agent.model)

    @cached_property
    def _slot(self) -> str:
        """One name can be a hosted model today, and a local one tomorrow."""
        return digest([self._runner, self._agent.model, _is_local(self._agent.shown_model, self._address)])

    @cached_property
    def _earlier(self) -> Amount:
        return _amount_of(self._cache.read(_RATES).get(self._slot))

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
            completions = completions.plus(Amount(1, self._cost_of_a_completion(length)))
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
        """Earlier runs say nothing of a text that is longer than all they took."""
        runs, cost = self._measured
        fits = need.characters // CHARACTERS_A_TOKEN * runs <= cost.input_tokens
        return bool(runs) and (fits or self._own.runs >= _ENOUGH)

    def _cost_of_a_run(self, need: Need) -> Cost:
        if self._goes_by_runs(need):
            return self._measured.cost.times(1 / self._measured.runs)
        runner = RUNNERS[self._runner]
        listing = need.characters // CHARACTERS_A_TOKEN
        request = runner.preamble + listing
        tokens = Tokens(self._agent.shown_model, round(request * _REQUESTS_OF_A_RUN), _OUTPUT_OF_A_RUN)
        if request >= SHORTEST_CACHED:
            # The agent's own prompt is written to the API's cache once. All that is not new to that is read from it.
            written = runner.preamble / max(need.expected_runs, 1)
            with_the_query = listing if runner.caches_with_the_query else need.of_the_query // CHARACTERS_A_TOKEN
            written += with_the_query * need.new_queries + (listing - with_the_query) * need.new_listings
            tokens = tokens._replace(cache_write=round(written), cache_read=tokens.input - round(written))
        return cost_of(tokens, self._address)

    def _cost_of_a_completion(self, characters: int) -> Cost:
        tokens = RUNNERS[self._runner].preamble + characters // CHARACTERS_A_TOKEN
        return cost_of(Tokens(self._agent.shown_model, tokens, _OUTPUT_OF_A_COMPLETION), self._address)


def _amount_of(cached: Any) -> Amount:
    """A line that is missing, or was spoilt, leaves the size of the requests to go by."""
    try:
        runs, (input_tokens, output_tokens, usd) = cached
        if usd is not None:
            usd = float(usd)
        return Amount(int(runs), Cost(int(input_tokens), int(output_tokens), usd))
    except (TypeError, ValueError):
        return Amount()
