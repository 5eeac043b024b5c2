"""Whether a model runs on the user's own machines, where the price of its hosted namesake does not hold.

The address alone cannot tell, as a gateway on loopback passes its requests on to a paid API. In doubt a model counts
as hosted, so that max-cost stops it.
"""

import ipaddress
import re
from urllib.parse import urlsplit

from skillgate.agents.network import LOCAL_SERVERS

# Models whose weights are not public, and the names that Mistral's API and Bedrock give to those that are.
_HOSTED = re.compile(r"(?i)^(claude|gemini|grok|gpt-\d|o\d)|-latest$|:\d+$")
# How a gateway names the host that it passes a request on to.
_ROUTED = re.compile(r"(?i)(azure|bedrock|cerebras|fireworks|groq|openrouter|together|vertex)\w*/")
_SIZE = r"(\d+x)?\d+(\.\d+)?b\b"
# Ollama's tags, and the formats of downloaded weights.
_DOWNLOADED = re.compile(rf"(?i):(latest|{_SIZE})|\b(gguf|mlx|awq|gptq|\dbit|i?q\d_\w+)\b")
_PRIVATE_NAME = re.compile(r"^[^.]+$|\.(localhost|local|lan|internal)$")


def is_local(model: str, address: str) -> bool:
    """`address` is the base URL of its API, or empty."""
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
