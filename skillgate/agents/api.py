"""One request to an API through its official SDK: the client, its deadline, and what its errors mean."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from skillgate.agents import network
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, event_of
from skillgate.agents.signs import cause_of, named_in
from skillgate.skills.nested import as_map


class Api:
    def __init__(self, sdk: Any, connect: Callable[[Any], Any], *, base_url: str, model: str, timeout: float) -> None:
        """Both SDKs name their parts alike. `connect` wraps an HTTP client, and `base_url` is a variable's name."""
        self._sdk = sdk
        self._base_url = base_url
        self._model = model
        self._timed_out = failure(Cause.TIMEOUT, f"after {timeout:g} s")
        if problem := network.bad_address(base_url):
            raise NoAnswer(problem)
        try:
            # Not the SDK's default one: Anthropic's cannot be made with NO_PROXY=[::1].
            hooks = {"response": [_forbid_useless_retries]}
            self.client = connect(httpx2.AsyncClient(follow_redirects=True, event_hooks=hooks))
        except NoAnswer:
            raise
        except Exception as error:
            # Its only input is the environment, and the HTTP client's errors share no base.
            raise NoAnswer(network.of_client_error(error, base_url)) from error
        # An SDK's timeout holds for each of its tries. Only a task can be stopped between them.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _hang_up(self) -> None:
        requests = asyncio.all_tasks() - {asyncio.current_task()}
        for request in requests:
            request.cancel()
        await asyncio.gather(*requests, return_exceptions=True)
        await self.client.close()

    def answer(self, send: Callable[[float], Awaitable[Any]], deadline: float) -> Event | Failure:
        """The JSON of the raw response that `send` gets. The SDKs' own types hide what a server really sent."""
        if (left := deadline - time.monotonic()) <= 0:
            return self._timed_out
        try:
            response = asyncio.run_coroutine_threadsafe(asyncio.wait_for(send(left), left), self._loop).result()
        except (TimeoutError, self._sdk.APITimeoutError):
            return self._timed_out
        except self._sdk.APIConnectionError as error:
            return failure(Cause.CONNECTION, str(error.__cause__ or error))
        except self._sdk.APIStatusError as error:
            return self._of_status(error.response, str(error))
        except (self._sdk.APIError, ValueError) as error:
            return failure(Cause.BAD_REQUEST, f"it could not be sent: {error}")
        body = event_of(response.http_response.content)
        if body.get("error"):
            return of_embedded_error(body["error"])
        return body or not_a_reply(response.http_response.text)

    def _of_status(self, response: httpx2.Response, message: str) -> Failure:
        status = response.status_code
        may_be_the_address = status == 404 and self._model not in response.text
        if may_be_the_address and (problem := network.wrong_path(self._base_url)):
            return problem
        return failure(cause_of(status, response.text), message, status)


def of_embedded_error(error: object) -> Failure:
    """A gateway has sent status 200 before the model behind it fails. The real status is then the error's code."""
    code = as_map(error).get("code")
    status = code if isinstance(code, int) else None
    return failure(cause_of(status, str(error)), str(as_map(error).get("message") or error), status)


def not_a_reply(answer: object) -> Failure:
    return failure(Cause.SERVER_ERROR, f"its answer is not a reply of this API: {answer}")


async def _forbid_useless_retries(response: httpx2.Response) -> None:
    """The SDKs retry every 429, though one may say that the account is empty. They obey this header."""
    if response.status_code == 429:
        await response.aread()
        if named_in(response.text, response.status_code) is Cause.BILLING:
            response.headers["x-should-retry"] = "false"
