"""The variables that lead to an API, and which of them is at fault when it cannot be reached."""

import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillgate.agents.causes import Cause, Failure, failure

ANTHROPIC_URL = "ANTHROPIC_BASE_URL"
OPENAI_URL = "OPENAI_BASE_URL"
# Programs that serve a downloaded model, by the names that agents know them by, and where they listen by default.
LOCAL_SERVERS = {"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
# What each client adds to its base URL.
_ADDED = {ANTHROPIC_URL: "/v1(/messages)?$", OPENAI_URL: "/chat/completions$"}


def bad_address(url_variable: str, environment: Mapping[str, str] = os.environ) -> Failure | None:
    """Names a URL or a proxy that is no address. The HTTP client would only say that some port is wrong."""
    for name, value in _values_of(url_variable, *_PROXIES, environment=environment).items():
        try:
            # urllib checks a port only when it is asked for one.
            _ = urlsplit(value if "://" in value else f"//{value}").port
        except ValueError:
            # Not the error's own words: where a password holds a slash, they quote it as the port.
            return failure(Cause.BAD_VARIABLE, f"{name} has no valid host and port")
    return None


def of_client_error(error: Exception, url_variable: str) -> Failure:
    """Why an SDK's client could not be made. Its errors name no variable and no file."""
    files = _values_of(*_CERTIFICATES)
    if isinstance(error, OSError) and files:
        named = " and ".join(f"{name} names {path}" for name, path in files.items())
        return failure(Cause.BAD_VARIABLE, f"{named}: {error.strerror}")
    socks = [name for name, value in _values_of(*_PROXIES).items() if value.lower().startswith("socks")]
    if isinstance(error, ImportError) and socks:
        return failure(Cause.BAD_VARIABLE, f"{socks[0]} names a SOCKS proxy, which needs the package socksio")
    suspects = " or ".join(sorted(_values_of(url_variable, *_PROXIES, "NO_PROXY")))
    return failure(Cause.BAD_VARIABLE, f"{suspects or url_variable}: {error}")


def wrong_path(url_variable: str, environment: Mapping[str, str] = os.environ) -> Failure | None:
    """Explains a 404 by the end of the base URL, if it can. Otherwise a 404 is taken for an unknown model."""
    address = environment.get(url_variable, "").rstrip("/")
    if not address:
        return None
    if twice := re.search(_ADDED[url_variable], address):
        mend = f"take {twice[0]} off the end of {url_variable}, as the client adds it"
        return failure(Cause.BAD_VARIABLE, f"HTTP 404; {mend}")
    if url_variable == OPENAI_URL and not urlsplit(address).path:
        return failure(Cause.BAD_VARIABLE, f"HTTP 404; most servers need /v1 at the end of {url_variable}")
    return None


def _values_of(*names: str, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The values of those variables that are set. Proxies are named in either case."""
    return {name: value for name, value in environment.items() if value and name.upper() in names}
