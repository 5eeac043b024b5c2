"""What a recording holds, and where it lies."""

from collections.abc import Mapping
from typing import NamedTuple

from skillgate.measure.measurement import Measurement, Question, Tally, digest
from skillgate.skills.names import RECORDINGS


class Acceptance(NamedTuple):
    reason: str
    # HEAD when it was given, which tells it from an earlier one with the same words.
    commit: str
    # Digests of the baselines that it was given against.
    against: tuple[str, ...]
    # What the lost cases had fallen to. A further fall is not covered.
    cases: tuple[tuple[Question, Tally], ...] = ()
    # Positive queries that the skill is now hidden from.
    hidden: tuple[str, ...] = ()
    under_min_recall: bool = False


class Zero(NamedTuple):
    """An entry that measured zero. It is no baseline; this only lets a replay judge its repair as new."""

    entry: str
    positives: tuple[str, ...]


class Track(NamedTuple):
    """One runner's part of a recording. No runner's figures stand in for another's."""

    current: Measurement | None = None
    # What `current` answers to when the stored pair is judged again.
    baseline: Measurement | None = None
    # HEAD's and the merge base's, where they are other entries.
    others: tuple[Measurement, ...] = ()
    zeros: tuple[Zero, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    # The skill's `paths` when it was recorded.
    paths: tuple[str, ...] = ()

    @property
    def measurements(self) -> list[Measurement]:
        return [measurement for measurement in (self.current, self.baseline, *self.others) if measurement]


# By runner.
Recording = Mapping[str, Track]


def path_of(folder: str) -> str:
    """One flat, visible file a skill. No two folders share a name."""
    name = folder.replace("%", "%25").replace("+", "%2B").replace("/", "+")
    name = f"_{name}" if name.startswith((".", "_")) else name or "_root"
    if len(name.encode(errors="replace")) > 200:
        name = f"{digest(folder)}{name[-40:]}"
    return f"{RECORDINGS}/{name}.json"


def name_in(path: str) -> str:
    """The name of the folder that `path_of` was given, where it needed no escape."""
    return path.removeprefix(f"{RECORDINGS}/").removesuffix(".json").rpartition("+")[2]
