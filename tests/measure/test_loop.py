"""The event loop: who pays for it, and what a signal does to it."""

import asyncio
import signal

import pytest

from skillgate.measure.pool import Loop
from tests.repo import FILL, HARMLESS


def imports_asyncio(repo, *args):
    """In a process of its own."""
    done = repo.using(PYTHONPROFILEIMPORTTIME="1").shell("skillgate", *args, "--format", "json")
    assert done.code == 0
    modules = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "skillgate.settings" in modules
    return "asyncio" in modules


def test_asyncio_is_imported_for_live_runs_alone(quick, api):
    quick.write("skillgate.toml", 'runner = "openai"\nmodel = "scripted"').commit()
    quick.describe(HARMLESS)
    assert imports_asyncio(quick, "check")
    api.requests.clear()

    assert not imports_asyncio(quick, "record")  # from the cache
    assert not imports_asyncio(quick, "check", "--mode", "replay")
    assert not imports_asyncio(quick, "lint")
    assert api.requests == []


def test_nor_for_the_replay_of_a_programs_runs(repo, api):
    repo.connect(api).skill(cases={FILL: True}).record()
    assert not imports_asyncio(repo, "check")


class Signalled(BaseException):
    pass


@pytest.fixture
def loop():
    def stop(number, frame):
        raise Signalled

    before = signal.signal(signal.SIGTERM, stop)
    yield Loop()
    signal.signal(signal.SIGTERM, before)


def test_a_signal_in_a_callback_reaches_the_caller_and_the_tasks_end_before_the_clean_up(loop):
    steps = []

    async def work():
        asyncio.get_running_loop().call_soon(signal.raise_signal, signal.SIGTERM)
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            await asyncio.sleep(0.01)
            steps.append("ended")

    async def clean_up():
        steps.append("cleaned up")

    with pytest.raises(Signalled):
        loop.run(work)
    loop.close(clean_up)
    assert steps == ["ended", "cleaned up"]


def test_a_signal_does_not_cut_the_clean_up_short(loop):
    steps = []

    async def clean_up():
        signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(0)
        steps.append("cleaned up")

    with pytest.raises(Signalled):
        loop.close(clean_up)
    assert steps == ["cleaned up"]
