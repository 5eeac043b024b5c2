"""One request to an API through its official SDK: the client, and what its errors mean."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from skillgate.agents import billing, network
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, event_of
from skillgate.agents.runner import timed_out
from skillgate.agents.signs import cause_of, status_in
from skillgate.agents.throttle import LONGEST_PAUSE, Throttle
from skillgate.skills.nested import as_map

# The start of the headers in which Anthropic tells of a subscription's limits.
_SUBSCRIPTION = "anthropic-ratelimit-unified-"


class Api:
    def __init__(
        self, sdk: Any, connect: Callable[[Any], Any], *, url_variable: str, model: str, timeout: float
    ) -> None:
        """Both SDKs name their parts alike. `connect` wraps an HTTP client in the SDK's own."""
        self._sdk = sdk
        self._url_variable = url_variable
        self._model = model
        self._timeout = timeout
        self.throttle = Throttle()
        if problem := network.bad_address(url_variable):
            raise NoAnswer(problem)
        try:
            # Not the SDK's default one: Anthropic's cannot be made with NO_PROXY=[::1].
            hooks: dict[str, list[Any]] = {"request": [self._before_a_try], "response": [self._after_a_try]}
            self.client = connect(httpx2.AsyncClient(follow_redirects=True, event_hooks=hooks))
        except NoAnswer:
            raise
        except Exception as error:
            # Its only input is the environment, and the HTTP client's errors share no base.
            raise NoAnswer(network.of_client_error(error, url_variable)) from error

    async def _before_a_try(self, request: httpx2.Request) -> None:
        await self.throttle.wait()

    async def _after_a_try(self, response: httpx2.Response) -> None:
        """The SDKs retry every 429, though one may be for an empty account or a cap. They obey `x-should-retry`."""
        if not cause_of(response.status_code).asks_to_back_off:
            return
        await response.aread()
        is_spent = _billing_failure(response)
        if not is_spent:
            self.throttle.back_off(_retry_after(response))
        if is_spent or self.throttle.pause > LONGEST_PAUSE:
            response.headers["x-should-retry"] = "false"

    async def answer(self, request: Awaitable[Any]) -> Event | Failure:
        """The JSON of the request's raw response. The SDKs' own types hide what a server really sent."""
        try:
            response = await request
        except self._sdk.APITimeoutError:
            return timed_out(self._timeout)
        except self._sdk.APIConnectionError as error:
            return failure(Cause.CONNECTION, str(error.__cause__ or error))
        except self._sdk.APIStatusError as error:
            return self._of_status(error.response, str(error))
        except (self._sdk.APIError, ValueError) as error:
            return failure(Cause.BAD_REQUEST, f"it could not be sent: {error}")
        return _body_of(response.http_response)

    def _of_status(self, response: httpx2.Response, message: str) -> Failure:
        if spent := _billing_failure(response):
            return spent
        status = response.status_code
        problem = failure(cause_of(status, response.text), message, status)
        may_be_the_address = status == 404 and self._model not in response.text
        if may_be_the_address:
            return network.wrong_path(self._url_variable) or problem
        return problem


def _body_of(response: httpx2.Response) -> Event | Failure:
    body = event_of(response.content)
    if body.get("error"):
        return of_embedded_error(body["error"])
    return body or not_a_reply(response.text)


def of_embedded_error(error: object) -> Failure:
    """A gateway has sent status 200 before the model behind it fails. The real status is then the error's code."""
    status = status_in(as_map(error).get("code"))
    cause = cause_of(status, str(error))
    if cause is Cause.BILLING:
        return billing.with_its_end(json.dumps(error), status)
    return failure(cause, str(as_map(error).get("message") or error), status)


def not_a_reply(answer: object) -> Failure:
    return failure(Cause.SERVER_ERROR, f"its answer is not a reply of this API: {answer}")


def _billing_failure(response: httpx2.Response) -> Failure | None:
    """A subscription's limit has the words of a rate limit, so only the headers tell the two apart."""
    status, headers = response.status_code, response.headers
    is_rejected = status == 429 and headers.get(f"{_SUBSCRIPTION}status") == "rejected"
    if is_rejected and f"{_SUBSCRIPTION}representative-claim" in headers:
        return billing.with_its_end(response.text, status, headers.get(f"{_SUBSCRIPTION}reset", ""))
    if cause_of(status, response.text) is Cause.BILLING:
        return billing.with_its_end(response.text, status)
    return None


def _retry_after(response: httpx2.Response) -> float | None:
    """In seconds, as the SDKs read it."""
    for header, a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return float(response.headers[header]) / a_second
    return None
