"""Runs in daemon threads, so that an interrupt never waits for a slow reply."""

import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from skillgate.agents.causes import Failure
from skillgate.agents.run import Run

Ticket = TypeVar("Ticket")


class Workers(Generic[Ticket]):
    def __init__(self) -> None:
        self.busy = 0
        self._done: queue.Queue[tuple[Ticket, Run | Failure | Exception]] = queue.Queue()

    def start(self, ticket: Ticket, work: Callable[[], Run | Failure]) -> None:
        def job() -> None:
            try:
                self._done.put((ticket, work()))
            except Exception as error:
                self._done.put((ticket, error))

        self.busy += 1
        threading.Thread(target=job, daemon=True).start()

    def next_finished(self) -> tuple[Ticket, Run | Failure]:
        while True:
            try:
                # Windows delivers Ctrl-C only between waits.
                ticket, run = self._done.get(timeout=0.2)
            except queue.Empty:
                continue
            self.busy -= 1
            if isinstance(run, Exception):
                raise run
            return ticket, run
