"""A child process whose output is read under a deadline, and whose whole tree can be ended."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import psutil

_MOST_OUTPUT = 32 * 1024 * 1024
_MOST_ERRORS = 32 * 1024
# How long output may still arrive once the process has gone, while a grandchild holds its pipe.
_LAST_WORDS = 0.5


class Flood(Exception):
    pass


class Process:
    """Pipes are read by threads, because Windows cannot poll them."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        folder: str,
        environment: Mapping[str, str],
        text: str,
        output: IO[bytes] | None = None,
    ) -> None:
        """With a file as `output`, there are no `lines`."""
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.pid = self._child.pid
        # Once it has ended: every process that was part of it.
        self.pids = [self.pid]
        self.environment = environment
        self._errors = b""
        self._lines: queue.Queue[bytes | Flood | None] = queue.Queue()
        self._ending = threading.Lock()
        self._ended = False
        self._error_reader = threading.Thread(target=self._read_errors, args=(self._child.stderr,), daemon=True)
        self._error_reader.start()
        if self._child.stdout:
            threading.Thread(target=self._read_output, args=(self._child.stdout,), daemon=True).start()
        threading.Thread(target=self._write, args=(self._child.stdin, text), daemon=True).start()

    @staticmethod
    def _write(pipe: IO[bytes], text: str) -> None:
        with contextlib.suppress(OSError), pipe:
            pipe.write(text.encode(errors="replace"))

    def _read_output(self, pipe: IO[bytes]) -> None:
        left = _MOST_OUTPUT
        with pipe:
            while left > 0 and (line := pipe.readline(left)):
                # Short lines cost more memory than their length.
                left -= len(line) + 100
                self._lines.put(line if left > 0 else Flood())
        self._lines.put(None)

    def _read_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self._errors = (self._errors + chunk)[-_MOST_ERRORS:]

    @property
    def errors(self) -> str:
        """The end of its standard error so far."""
        return self._errors.decode(errors="replace")

    def lines(self, timeout: float, *, with_orphans: bool = False) -> Iterator[bytes]:
        """Its output until it ends, with an empty line for each pause. Raises TimeoutError or Flood.

        `with_orphans` also waits for the children that outlive it.
        """
        deadline = time.monotonic() + timeout
        gone = False
        while (left := deadline - time.monotonic()) > 0:
            try:
                line = self._lines.get(timeout=min(left, _LAST_WORDS))
            except queue.Empty:
                if not gone:
                    gone = not with_orphans and self._child.poll() is not None
                    yield b""
                    continue
                line = None
            if isinstance(line, Flood):
                raise line
            if line is None:
                self._error_reader.join(_LAST_WORDS)
                return
            yield line
        raise TimeoutError

    def wait(self, timeout: float) -> int:
        """Its exit code. Raises TimeoutError."""
        try:
            code = self._child.wait(timeout)
        except subprocess.TimeoutExpired as error:
            raise TimeoutError from error
        self._error_reader.join(_LAST_WORDS)
        return code

    def interrupt(self) -> bool:
        """As Ctrl-C does. False where that cannot be sent."""
        if sys.platform == "win32":
            return False
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGINT)
        return True

    def _freeze(self) -> None:
        """So that it starts and sends nothing while its children are looked up. Its next request is moments away."""
        if sys.platform == "win32":
            psutil.Process(self.pid).suspend()
        else:
            os.kill(self.pid, signal.SIGSTOP)

    def end(self) -> None:
        """SIGKILL, as after SIGTERM Claude Code still sends its next request."""
        with self._ending:
            if self._ended:
                return
            descendants = []
            if self._child.returncode is None:
                with contextlib.suppress(psutil.Error, OSError):
                    self._freeze()
                    descendants = psutil.Process(self.pid).children(recursive=True)
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._child.kill()
            for descendant in descendants:
                self.pids.append(descendant.pid)
                with contextlib.suppress(psutil.Error):
                    descendant.kill()
            self._child.wait()
            self._ended = True
