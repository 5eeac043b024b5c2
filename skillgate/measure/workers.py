"""Runs in daemon threads, so that an interrupt never waits for a slow reply."""

import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Ticket = TypeVar("Ticket")
Answer = TypeVar("Answer")


class Workers(Generic[Ticket, Answer]):
    def __init__(self) -> None:
        self.busy = 0
        self._done: queue.Queue[tuple[Ticket, Answer | Exception]] = queue.Queue()

    def start(self, ticket: Ticket, work: Callable[[], Answer]) -> None:
        def job() -> None:
            try:
                self._done.put((ticket, work()))
            except Exception as error:
                self._done.put((ticket, error))

        self.busy += 1
        threading.Thread(target=job, daemon=True).start()

    def next_finished(self) -> tuple[Ticket, Answer]:
        while True:
            try:
                # Windows delivers Ctrl-C only between waits.
                ticket, answer = self._done.get(timeout=0.2)
            except queue.Empty:
                continue
            self.busy -= 1
            if isinstance(answer, Exception):
                raise answer
            return ticket, answer
