"""A child process whose output is read line by line, and whose whole tree can be ended."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Mapping, Sequence
from typing import IO, cast

import psutil

from skillgate.encoding import decode

_STDIN, _STDOUT, _STDERR = range(3)
_MOST_OUTPUT = 32 * 1024 * 1024
_MOST_ERRORS = 32 * 1024
# Counted for each line beside its bytes, so that a flood of short lines ends as soon as one of long lines.
_COST_OF_A_LINE = 100
# Seconds of silence that count as a pause. Output may arrive for so long after the process has gone.
_PAUSE = 0.5
_SHELL = "/bin/sh"
# Its input ends when skillgate does, even by SIGKILL. Linux's signal for a parent's death would spare grandchildren.
_GUARD = 'read -r _; kill -s KILL -- "-$0"'


class Process(asyncio.SubprocessProtocol):
    """Not the one that `create_subprocess_exec` gives, which cannot let go of pipes that a grandchild keeps open."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        # Once it has been ended: also those of its descendants.
        self.pids: list[int] = []
        self._transport: asyncio.SubprocessTransport | None = None
        self._guard: subprocess.Popen[bytes] | None = None
        self._output = asyncio.StreamReader(limit=_MOST_OUTPUT)
        self._room = _MOST_OUTPUT
        self._errors = b""
        self._errors_ended = asyncio.Event()
        self._exited = asyncio.Event()

    async def start(self, command: Sequence[str], *, folder: str, text: str, output: IO[bytes] | None = None) -> None:
        """`text` is its standard input. With a file as `output`, it has no lines to read. Call `end` in any case."""
        starting = asyncio.get_running_loop().subprocess_exec(
            lambda: self,
            *command,
            cwd=folder,
            env=self.environment,
            stdout=output or subprocess.PIPE,
            start_new_session=True,
        )
        await _uninterrupted(starting)
        # Before it has its query, so that it never spends unguarded.
        self._guard = _guard(self._child.get_pid())
        self._stdin.write(text.encode(errors="replace"))
        self._stdin.close()

    @property
    def errors(self) -> str:
        """The end of its standard error so far."""
        return decode(self._errors, lossy=True)

    @property
    def has_flooded(self) -> bool:
        """Whether it printed so much that its output was cut off."""
        return self._room <= 0

    async def next_line(self, *, with_orphans: bool = False) -> bytes | None:
        """An empty line stands for a pause, and None for the end. `with_orphans` waits for children that outlive it."""
        is_last_wait = self._exited.is_set() and not with_orphans
        try:
            async with asyncio.timeout(_PAUSE):
                line = await self._output.readline()
        except TimeoutError:
            if not is_last_wait:
                return b""
            line = b""
        if line:
            return line
        await self._last_errors()
        return None

    async def wait(self) -> int | None:
        """Its exit code."""
        await self._exited.wait()
        await self._last_errors()
        return self._child.get_returncode()

    async def _last_errors(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PAUSE):
                await self._errors_ended.wait()

    def interrupt(self) -> bool:
        """Sends what Ctrl-C sends. False where that cannot be sent."""
        if sys.platform == "win32":
            return False
        with contextlib.suppress(OSError):
            os.killpg(self._child.get_pid(), signal.SIGINT)
        return True

    async def end(self) -> None:
        """Kills the whole tree. With SIGKILL, as after SIGTERM Claude Code still sends its next request."""
        if self._transport:
            await _uninterrupted(self._end())

    async def _end(self) -> None:
        descendants = await self._freeze()
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.get_pid(), signal.SIGKILL)
        if self._guard:
            with self._guard:
                self._guard.kill()
        for descendant in descendants:
            self.pids.append(descendant.pid)
            with contextlib.suppress(psutil.Error):
                descendant.kill()
        # Closed any sooner, the transport would race asyncio for the exit code, and the loser prints a warning.
        await self._exited.wait()
        if self._stdin.get_write_buffer_size():
            self._stdin.abort()
        self._child.close()

    async def _freeze(self) -> list[psutil.Process]:
        """Stops the process, as its next request is moments away, and looks its descendants up."""
        if self._exited.is_set():
            return []
        try:
            process = psutil.Process(self._child.get_pid())
            process.suspend()
            # Meanwhile other runs may have to be stopped as quickly.
            return await asyncio.to_thread(process.children, recursive=True)
        except (psutil.Error, OSError):
            return []

    @property
    def _child(self) -> asyncio.SubprocessTransport:
        assert self._transport
        return self._transport

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self._child.get_pipe_transport(_STDIN))

    # asyncio calls the rest.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.pids.append(self._transport.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDERR:
            self._errors = (self._errors + data)[-_MOST_ERRORS:]
            return
        self._room -= len(data) + _COST_OF_A_LINE * data.count(b"\n")
        if self.has_flooded:
            self._output.feed_eof()
        else:
            self._output.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._output.feed_eof()
        elif fd == _STDERR:
            self._errors_ended.set()

    def process_exited(self) -> None:
        self._exited.set()


def _guard(group: int) -> subprocess.Popen[bytes] | None:
    """A shell that kills the group if skillgate is killed. It has a session of its own, so as not to die with it."""
    if sys.platform == "win32" or not os.path.exists(_SHELL):
        return None
    return subprocess.Popen(
        [_SHELL, "-c", _GUARD, str(group)],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


async def _uninterrupted(work: Awaitable[object]) -> None:
    """A cancellation takes effect only after `work`. A process that was half started or half ended would be left."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
    task.result()
