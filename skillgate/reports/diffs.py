"""The changed words of a text, with a little context."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from skillgate.skills import alignment
from skillgate.skills.words import STOP_WORDS


class Fate(Enum):
    KEPT = auto()
    REMOVED = auto()
    ADDED = auto()


class _Piece(NamedTuple):
    fate: Fate
    tokens: Sequence[str]


# Chinese and Japanese have no spaces, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WIDE_STOPS = "，。；：、！？"
_STOPS = ",;:.!?"
# A token holds the space before it. A stop in mid-word, as in `.pdf` or `v1.2`, is part of the word.
_TOKEN = rf" ?(?:(?:[^ {_STOPS}{_WIDE_STOPS}{_UNSPACED}]|[{_STOPS}]++(?! |$))++|[{_STOPS}]++|.)"
# Tokens that are shown on either side of a change.
_CONTEXT = 8
_MARKS = {Fate.KEPT: "{}", Fate.REMOVED: "[-{}-]", Fate.ADDED: "{{+{}+}}"}


def marked(old: str, new: str) -> str:
    """The changed words, as `git diff --word-diff` marks them."""
    return "".join(_MARKS[fate].format(text) for fate, text in pieces(old, new))


def pieces(old: str, new: str) -> Iterator[tuple[Fate, str]]:
    """What was kept, removed and added between two texts whose spaces are single."""
    found = _difference(old, new)
    for place, piece in enumerate(found):
        text = "".join(piece.tokens)
        if piece.fate is Fate.KEPT:
            text = _shortened(piece.tokens, is_first=place == 0, is_last=place == len(found) - 1)
        # Where the first words are replaced, the second piece starts the new text.
        if place == 0 or (place == 1 and found[0].fate is Fate.REMOVED and piece.fate is Fate.ADDED):
            text = text.lstrip()
        yield piece.fate, text


# Each format of one call asks for the same.
@lru_cache(maxsize=64)
def _difference(old: str, new: str) -> Sequence[_Piece]:
    before = re.findall(_TOKEN, f" {old}")
    after = re.findall(_TOKEN, f" {new}")
    steps = list(alignment.gaps(alignment.common(before, after), len(before), len(after)))
    telling = []
    for (olds, news, match), (next_olds, next_news, _) in pairwise(steps):
        is_amid_a_rewrite = olds and news and next_olds and next_news
        if not is_amid_a_rewrite or not all(map(_says_little, after[match.b : match.b + match.size])):
            telling.append(match)

    found = []
    for olds, news, match in alignment.gaps(telling, len(before), len(after)):
        found.append(_Piece(Fate.REMOVED, before[olds.start : olds.stop]))
        found.append(_Piece(Fate.ADDED, after[news.start : news.stop]))
        found.append(_Piece(Fate.KEPT, after[match.b : match.b + match.size]))
    return [piece for piece in found if piece.tokens]


def _says_little(token: str) -> bool:
    """Whether it is a token that two unlike sentences share by chance."""
    return not token.strip(f" {_STOPS}{_WIDE_STOPS}") or token.strip().lower() in STOP_WORDS


def _shortened(tokens: Sequence[str], *, is_first: bool, is_last: bool) -> str:
    after_a_change = () if is_first else tokens[:_CONTEXT]
    before_a_change = () if is_last else tokens[-_CONTEXT:]
    left_out = len(tokens) - len(after_a_change) - len(before_a_change)
    # A mark for a few words would save nothing.
    if left_out <= _CONTEXT // 2:
        return "".join(tokens)
    return f"{''.join(after_a_change)} ...{''.join(before_a_change)}"
