"""Proof that the agent shows each listing, before a run is spent on it."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain

from skillgate.agents.causes import Failure, Reach
from skillgate.agents.run import Agent, Entries
from skillgate.measure.evidence import Blocked, Obstacle, Slot, Stop
from skillgate.measure.harness import Harness


class Preflights:
    """A listing that the agent does not show leaves the others to be measured. Any other fault raises `Blocked`."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        # By listing: None if the agent shows it, or else why not.
        self._obstacles: dict[str, Obstacle | None] = {}

    def first(self, listing: str, entries: Entries) -> Agent | None:
        """Who would answer, if they show this listing."""
        try:
            agent = self._harness.identify(entries)
        except Blocked as blocked:
            self._note(listing, blocked.obstacle)
            return None
        self._note(listing, None)
        return agent

    def further(self, slots: Iterable[Slot], listings: Mapping[str, Entries]) -> None:
        """Of those of their listings that have had none, side by side."""
        harness = self._harness
        used = dict.fromkeys(chain.from_iterable(slot.listings for slot in slots))
        new = [listing for listing in used if listing not in self._obstacles]
        work = [partial(harness.preflight, listings[listing]) for listing in new]
        for listing, found in zip(new, harness.loop.run_all(work, harness.workers), strict=True):
            self._note(listing, Obstacle(Stop.AGENT, found) if isinstance(found, Failure) else None)

    def failed(self, slots: Iterable[Slot]) -> dict[Slot, Obstacle]:
        """Those of them that have a listing which the agent does not show."""
        return {slot: why for slot in slots for listing in slot.listings if (why := self._obstacles.get(listing))}

    def _note(self, listing: str, obstacle: Obstacle | None) -> None:
        is_of_the_listing = obstacle and obstacle.failure and obstacle.failure.cause.reach is Reach.LISTING
        if obstacle and not is_of_the_listing:
            raise Blocked(obstacle)
        self._obstacles[listing] = obstacle
