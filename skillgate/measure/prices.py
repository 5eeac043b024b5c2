"""List prices, from the copy that `genai-prices` ships. Nothing is fetched."""

import contextlib

import genai_prices

from skillgate.agents.tokens import Tokens
from skillgate.measure.cost import Cost

# None stands for the model's maker. Bedrock has names of its own.
_PROVIDERS = (None, "aws")


def cost_of(tokens: Tokens) -> Cost:
    return Cost(tokens.input, tokens.output, _usd(tokens))


def _usd(tokens: Tokens) -> float | None:
    if not tokens.input:
        # The server does not count.
        return None
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
    )
    # Claude Code marks a long context in the model's name, and others put the provider before it.
    model = tokens.model.removesuffix("[1m]").rpartition("/")[2]
    for provider in _PROVIDERS:
        with contextlib.suppress(LookupError):
            return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
    return None
