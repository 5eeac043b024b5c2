"""The one queue of runs and drafts: started side by side, tried again where they failed, and stopped at a limit.

A `Scheduler` takes any jobs. A `Batch` gives it the runs of slots, and takes their outcomes to the ledger.
"""

import zlib
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from skillgate.agents.causes import Cause, Failure, Reach, failure
from skillgate.agents.run import Entries, Hunch, Run, has_chosen_all
from skillgate.evals.prompts import NO_CONTEXT, query_of
from skillgate.measure.cache import Ledger
from skillgate.measure.cost import Amount
from skillgate.measure.evidence import Blocked, Obstacle, Slot, Stop
from skillgate.measure.harness import Harness

if TYPE_CHECKING:
    from asyncio import Future

Key = TypeVar("Key", bound=Hashable)
Done = TypeVar("Done")

# After this many failures in a row, one more job is started alone. If that fails too, it is an outage.
_OUTAGE = 8
_ATTEMPTS_OF_A_RUN = 3
# A run that is started early may be thrown away, so none is once the limits leave fewer than these.
_ROOM_TO_START_EARLY = 40


class Job(NamedTuple, Generic[Key, Done]):
    # What the caller knows it by.
    key: Key
    skill: str
    work: Callable[[], Awaitable[Done | Failure]]


class Scheduler(Generic[Key, Done]):
    def __init__(self, harness: Harness, *, attempts: int, reserved: Callable[[], int] = lambda: 0) -> None:
        """`reserved` gives the runs that have to be left over once the next job has started."""
        self.waiting: deque[Job[Key, Done]] = deque()
        # Once it is set, no further job is started.
        self.stop: Obstacle | None = None
        self._harness = harness
        self._pool = harness.start()
        self._attempts = attempts
        self._reserved = reserved
        self._tries: Counter[Key] = Counter()
        self._failures_in_a_row = 0
        # Each with whether it was started alone, to tell an outage.
        self._flying: dict[Future[Done | Failure], tuple[Job[Key, Done], bool]] = {}
        self._alarm = self._pool.loop.alarm()

    @property
    def busy(self) -> int:
        return len(self._flying)

    @property
    def has_work(self) -> bool:
        """Whether a turn would do anything. After a stop, those in flight are waited for, as they are paid for."""
        return bool(self._flying or (self.waiting and not self.stop))

    @property
    def room(self) -> int:
        """The workers that no job is waiting for."""
        return self._pool.workers - self.busy - len(self.waiting)

    def turn(self) -> Iterator[tuple[Job[Key, Done], Done | Failure]]:
        """Starts what it may, and gives the jobs that finish next. After `wake`, that may be none."""
        budget = self._harness.budget
        is_alone = self._failures_in_a_row >= _OUTAGE
        while self.waiting and self.busy < (1 if is_alone else self._pool.workers) and not self.stop:
            if limit := budget.limit(in_flight=self.busy, reserved=self._reserved()):
                # Those in flight may cost less than is feared, so the limit is final only once there are none.
                if not self.busy:
                    self.stop = limit
                break
            job = self.waiting.popleft()
            self._harness.charge()
            self._flying[self._pool.start(job.work)] = job, is_alone
        if not self._flying:
            return
        finished = self._pool.loop.finished(self._flying, self._alarm)
        self._alarm = self._pool.loop.alarm()
        for task in finished:
            job, was_alone = self._flying.pop(task)
            try:
                result = task.result()
            except Blocked as blocked:
                self.stop = self.stop or blocked.obstacle
                continue
            self._harness.progress.advance(job.skill, Amount(budget.runs - self.busy, budget.meter.total))
            if isinstance(result, Failure) and result.cause.reach is not Reach.QUERY:
                self._failures_in_a_row += 1
                if was_alone or result.cause.reach is Reach.CALL:
                    self.stop = self.stop or Obstacle(Stop.OUTAGE, result)
            else:
                self._failures_in_a_row = 0
            yield job, result

    def wake(self) -> None:
        """Ends the wait of `turn`, for a job in flight that has news."""
        if not self._alarm.done():
            self._alarm.set_result(None)

    def again(self, job: Job[Key, Done], problem: Failure | None = None) -> bool:
        """Queues it for another attempt, if it has one left. One that the rate limit turned away used none."""
        if not problem or problem.cause is not Cause.RATE_LIMIT:
            self._tries[job.key] += 1
        if self._tries[job.key] >= self._attempts:
            return False
        self.waiting.append(job)
        return True


class _Half(NamedTuple):
    slot: Slot
    # Which of the slot's listings it is for.
    side: int


class _Answered(NamedTuple):
    run: Run
    # The ledger's time when it started.
    started: int


class Batch:
    """Runs on their way from the agent to their slots."""

    def __init__(
        self, harness: Harness, ledger: Ledger, given_up: dict[Slot, Obstacle], inconclusive: Counter[str]
    ) -> None:
        """It fills the ledger, and adds its failures to the last two."""
        self._given_up = given_up
        self._inconclusive = inconclusive
        self.scheduler: Scheduler[_Half, _Answered] = Scheduler(
            harness, attempts=_ATTEMPTS_OF_A_RUN, reserved=self._reserved
        )
        self._harness = harness
        self._ledger = ledger
        # The runs so far, by side, of each slot that is not filled yet.
        self._halves: dict[Slot, dict[int, Run]] = {}
        # What runs in flight look like coming to.
        self._hunches: dict[_Half, Run] = {}
        # The prompts that have missed, or are about to. Only for those is a weak hunch likelier right than wrong.
        self._missed: set[str] = set()

    @property
    def hunches(self) -> dict[Slot, tuple[Run, ...]]:
        """The slots that those runs would fill. They may decide what starts early, and nothing else."""
        found = {}
        for slot, _ in self._hunches:
            halves, sides = self._halves[slot], range(len(slot.listings))
            runs = tuple(filter(None, (halves.get(side) or self._hunches.get(_Half(slot, side)) for side in sides)))
            if len(runs) == len(sides):
                found[slot] = runs
        return found

    def add(self, due: Mapping[Slot, str], ahead: Mapping[Slot, str], listings: Mapping[str, Entries]) -> None:
        """Queues the slots' runs, each for the skill that wants it. Those `ahead` get only idle workers."""
        scheduler = self.scheduler
        for slot, skill in due.items():
            self._add(slot, skill, listings)
        for slot, skill in ahead.items():
            under_way = scheduler.busy + len(scheduler.waiting)
            limit = self._harness.budget.limit(in_flight=scheduler.busy, reserved=under_way + _ROOM_TO_START_EARLY)
            if limit or scheduler.room <= 0:
                return
            self._add(slot, skill, listings)

    def _add(self, slot: Slot, skill: str, listings: Mapping[str, Entries]) -> None:
        if slot in self._halves or slot in self._ledger.runs or slot in self._given_up:
            return
        self._halves[slot] = {}
        halves = [_Half(slot, side) for side in range(len(slot.listings))]
        # A toss decides which half of a pair starts first, so that going first favours neither side.
        if zlib.crc32(repr(slot._replace(context=NO_CONTEXT)).encode(errors="replace")) % 2:
            halves.reverse()
        for half in halves:
            listing = listings[slot.listings[half.side]]
            self.scheduler.waiting.append(Job(half, skill, partial(self._run, half, listing)))

    def _reserved(self) -> int:
        """The runs to keep for the control that confirms the misses. With none to confirm, the last run may have it.

        So at a limit the run before the last starts alone too: if it hits, it confirms all before it.
        """
        if self.scheduler.busy:
            return 2
        return int(len(self.scheduler.waiting) > 1 or self._ledger.unconfirmed > 0)

    async def _run(self, half: _Half, listing: Entries) -> _Answered | Failure:
        slot = half.slot
        started = self._ledger.clock
        watched = [entry.name for entry in listing if entry.name in slot.watched]
        on_hunch = partial(self._note_a_hunch, half)
        run = await self._harness.runner.run(listing, query_of(slot.prompt), watched, slot.context, on_hunch)
        if isinstance(run, Failure):
            if run.cause is Cause.AUTH and run.status == HTTPStatus.FORBIDDEN:
                # The control has proved the login. So a 403 comes from a filter on inputs, whatever its words.
                return run._replace(cause=Cause.FORBIDDEN)
            return run
        if other := self._ledger.other_model(run):
            return failure(Cause.MODEL_FALLBACK, other)
        if not has_chosen_all(watched, run.chosen):
            self._missed.add(slot.prompt)
        return _Answered(run, started)

    def _note_a_hunch(self, half: _Half, hunch: Hunch) -> None:
        if hunch.is_strong:
            self._missed.add(half.slot.prompt)
        if half.slot.prompt in self._missed and self._hunches.get(half) != Run(hunch.chosen):
            self._hunches[half] = Run(hunch.chosen)
            self.scheduler.wake()

    def turn(self) -> None:
        """Starts what it may, and waits until a run has finished, or there is a new hunch."""
        for job, result in self.scheduler.turn():
            slot, side = job.key
            self._hunches.pop(job.key, None)
            if isinstance(result, Failure):
                self._inconclusive[slot.prompt] += 1
                if slot not in self._given_up and not self.scheduler.again(job, result):
                    self._give_up(slot, result)
                continue
            if result.run.chosen:
                self._ledger.confirm(result.started)
            halves = self._halves[slot]
            halves[side] = result.run
            if len(halves) == len(slot.listings):
                self._ledger.add(slot, tuple(run for _, run in sorted(self._halves.pop(slot).items())))

    def _give_up(self, dead: Slot, problem: Failure) -> None:
        """Gives a slot up, with its query's other slots on these listings."""
        for slot in self._halves:
            if (slot.listings, slot.prompt) == (dead.listings, dead.prompt):
                self._given_up[slot] = Obstacle(Stop.INCONCLUSIVE, problem, slot.prompt)
        waiting = self.scheduler.waiting
        for job in [job for job in waiting if job.key.slot in self._given_up]:
            waiting.remove(job)
