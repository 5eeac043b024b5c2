"""From tokens to dollars. List prices come from the copy that `genai-prices` ships, and nothing is fetched."""

import contextlib
import ipaddress
import re
from urllib.parse import urlsplit

from skillgate.agents.network import LOCAL_SERVERS
from skillgate.agents.run import Tokens
from skillgate.measure.cost import Cost

# None stands for the model's maker. Bedrock has names of its own.
_PROVIDERS = (None, "aws")
# Models whose weights are not public, and the names that Mistral's API and Bedrock give to those that are.
_HOSTED = re.compile(r"(?i)^(claude|gemini|grok|gpt-\d|o\d)|-latest$|:\d+$")
# How a gateway names the host that it passes a request on to.
_ROUTED = re.compile(r"(?i)(azure|bedrock|cerebras|fireworks|groq|openrouter|together|vertex)\w*/")
_SIZE = r"(\d+x)?\d+(\.\d+)?b\b"
# Ollama's tags, and the formats of downloaded weights.
_DOWNLOADED = re.compile(rf"(?i):(latest|{_SIZE})|\b(gguf|mlx|awq|gptq|\dbit|i?q\d_\w+)\b")
_PRIVATE_NAME = re.compile(r"^[^.]+$|\.(localhost|local|lan|internal)$")
# The library remembers the models that it has found, but searches all of them again for one that it has not.
_unknown_models: set[str] = set()


def cost_of(tokens: Tokens, address: str = "") -> Cost:
    """Prices one reply, if it has a price. `address` is the base URL of the API that answered."""
    unpriced = Cost(tokens.input, tokens.output, usd=None)
    # With no input, the server does not count.
    if not tokens.input or tokens.model in _unknown_models or is_local(tokens.model, address):
        return unpriced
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
            price = genai_prices.calc_price(usage, model, provider_id=provider)
            return Cost(tokens.input, tokens.output, float(price.total_price))
    _unknown_models.add(tokens.model)
    return unpriced


def is_local(model: str, address: str) -> bool:
    """Whether a model runs on the user's own machines, where the price of its hosted namesake does not hold.

    The address alone cannot tell, as a gateway on loopback passes its requests on to a paid API. In doubt a model
    counts as hosted, so that max-cost stops it.
    """
    name = model.rpartition("/")[2]
    if _HOSTED.search(name) or _ROUTED.match(model):
        return False
    if _DOWNLOADED.search(name):
        return True
    try:
        server = urlsplit(address)
        host, port = server.hostname or "", server.port
    except ValueError:
        return False
    is_a_known_server = any(port == urlsplit(known).port for known in LOCAL_SERVERS.values())
    has_a_size = bool(re.search(rf"(?i)\b{_SIZE}", name))
    return _is_private(host) and (is_a_known_server or has_a_size)


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return bool(_PRIVATE_NAME.search(host))
