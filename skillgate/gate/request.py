"""What a call of `check` or `record` asks for."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple


class Mode(StrEnum):
    AUTO = "auto"
    REPLAY = "replay"
    LIVE = "live"


class Request(NamedTuple):
    paths: tuple[str, ...] = ()
    staged: bool = False
    base: str | None = None
    head: str | None = None
    all: bool = False
    mode: Mode = Mode.AUTO
    shard: tuple[int, int] | None = None
    # Settings given as flags.
    flags: Mapping[str, Any] = {}
    # Whether recordings are written, and to which folder if not the work tree.
    save: bool = False
    save_to: str | None = None
    # Set by `record`, which also measures unchanged skills and added cases.
    complete: bool = False
    accept: str | None = None
    # Set by `record --fresh`.
    fresh: bool = False

    @property
    def reuses(self) -> bool:
        return self.mode is not Mode.LIVE and not self.fresh
