"""The variables that lead to an API, and which of them is at fault when it cannot be reached."""

import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillgate.agents.causes import Cause, Failure, failure

ANTHROPIC_URL, OPENAI_URL = "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
# What each client adds to its base URL.
_ADDED = {ANTHROPIC_URL: "/v1(/messages)?$", OPENAI_URL: "/chat/completions$"}


def _set(*names: str, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Proxies are named in either case."""
    return {name: value for name, value in environment.items() if value and name.upper() in names}


def bad_address(base_url: str, environment: Mapping[str, str] = os.environ) -> Failure | None:
    """`base_url` is the variable's name. The HTTP client would only say that some port is wrong."""
    for name, value in _set(base_url, *_PROXIES, environment=environment).items():
        try:
            _ = urlsplit(value if "://" in value else f"//{value}").port
        except ValueError:
            # Not the error's own words: where a password holds a slash, they quote it as the port.
            return failure(Cause.BAD_VARIABLE, f"{name} has no valid host and port")
    return None


def of_client_error(error: Exception, base_url: str) -> Failure:
    """Why an SDK's client could not be made. Its errors name no variable and no file."""
    if isinstance(error, OSError) and (files := _set(*_CERTIFICATES)):
        named = " and ".join(f"{name} names {path}" for name, path in files.items())
        return failure(Cause.BAD_VARIABLE, f"{named}: {error.strerror}")
    socks = [name for name, value in _set(*_PROXIES).items() if value.lower().startswith("socks")]
    if isinstance(error, ImportError) and socks:
        return failure(Cause.BAD_VARIABLE, f"{socks[0]} names a SOCKS proxy, which needs the package socksio")
    suspects = " or ".join(sorted(_set(base_url, *_PROXIES, "NO_PROXY")))
    return failure(Cause.BAD_VARIABLE, f"{suspects or base_url}: {error}")


def wrong_path(base_url: str, environment: Mapping[str, str] = os.environ) -> Failure | None:
    """For a 404, which is otherwise taken for an unknown model."""
    address = environment.get(base_url, "").rstrip("/")
    if twice := re.search(_ADDED[base_url], address):
        return failure(
            Cause.BAD_VARIABLE, f"HTTP 404; take {twice[0]} off the end of {base_url}, as the client adds it"
        )
    if base_url == OPENAI_URL and address and not urlsplit(address).path:
        return failure(Cause.BAD_VARIABLE, f"HTTP 404; most servers need /v1 at the end of {base_url}")
    return None
