"""What a call of `check` or `record` asks for."""

import os
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from skillgate.changes.snapshots import NOTHING

# Stands for the reason in a printed command.
NO_REASON = "REASON"
# The name of the call's own baseline, among its bases.
OWN_BASE = ""


class Mode(StrEnum):
    AUTO = "auto"
    REPLAY = "replay"
    LIVE = "live"


class Selected(NamedTuple):
    """A skill that the call is about."""

    folder: str
    # Whether the user pointed at it.
    is_named: bool = False
    # Whether it is checked against its recording if its entry is the same.
    is_rechecked: bool = False
    # Set where it is in the call only because of another skill, so that `--accept` is not for it.
    is_drawn_in: bool = False
    # Whether this call has joined the sides of a conflict in its recording.
    is_mended: bool = False
    # Whether a commit brings its recording up to date, though its entry is the same.
    is_completed: bool = False
    # The name of the base that decides its verdict.
    base: str = OWN_BASE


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
    dry_run: bool = False
    # Set by `mend` and `tune`: the verdicts are to be those that a check of the whole change would give.
    is_thorough: bool = False
    # Whether the GitHub Action made the call. Its limits are inputs there.
    in_action: bool = False
    # A folder that takes the place of the clone's cache, and whose runs count in live mode too.
    cache: str | None = None
    # Whether the branch is someone else's, so that its user is told the price before a limit is spent.
    is_foreign: bool = False
    # Whether git's commit hook made the call.
    in_commit: bool = False
    # Whether that commit takes the place of HEAD.
    amends: bool = False
    # With `save`, by `record-on-commit`: the files are written only if the commit passes, and go into it.
    stages: bool = False

    @property
    def reuses(self) -> bool:
        """Whether recorded and cached runs may be used."""
        return self.mode is not Mode.LIVE and not self.fresh

    @property
    def can_resume(self) -> bool:
        """Whether to spend up to max-cost even if that gives no verdict, and leave the rest to a next call."""
        return self.reuses and not self.in_action and not self.is_foreign

    @property
    def saves_in_place(self) -> bool:
        return self.save and not self.save_to

    @property
    def covers_earlier_commits(self) -> bool:
        """A plain `record` also records what the branch's earlier commits changed."""
        if self.paths or self.base or self.accept:
            return False
        return self.complete

    @property
    def is_narrowed(self) -> bool:
        """A hook passes whatever its pattern matched, so its paths narrow nothing."""
        return bool(self.paths) and not self.staged and not self.all

    @property
    def leads(self) -> bool:
        """Whether this call reports what belongs to no one skill."""
        if self.is_narrowed:
            return False
        return not self.shard or self.shard[0] == 1

    @property
    def is_of_work_tree(self) -> bool:
        return not self.staged and not self.head


def under_pre_commit(request: Request) -> Request:
    """pre-commit passes a range in variables, and its work tree need not be the commit that is pushed."""
    if request.base or request.head:
        return request
    base = os.environ.get("PRE_COMMIT_FROM_REF")
    head = os.environ.get("PRE_COMMIT_TO_REF")
    if base and head:
        return request._replace(base=base, head=head)
    if pushed := os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        # It gives no range for a push that holds the root commit.
        return request._replace(base=NOTHING, head=pushed)
    return request
