"""The difference between two texts, in words and in phrases that can be undone one by one."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from skillgate.skills.words import STOP_WORDS

# Chinese and Japanese have no spaces, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WIDE_MARKS = "，。；：、！？"
_MARKS = ",;:.!?"
# A token holds the space before it. A mark in mid-word, as in `.pdf` or `v1.2`, is part of the word.
_TOKEN = re.compile(
    rf" ?(?:[{_MARKS}]+(?= |$)|[{_WIDE_MARKS}{_UNSPACED}]|\S+?(?=[{_MARKS}]*(?: |$)|[{_WIDE_MARKS}{_UNSPACED}]))"
)
_CONJUNCTIONS = (" and", " or")
_MOST_WORDS = 8


class Kind(Enum):
    KEPT = auto()
    REMOVED = auto()
    ADDED = auto()


class Piece(NamedTuple):
    kind: Kind
    tokens: tuple[str, ...]

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    @property
    def words(self) -> str:
        """Without the marks that join it to its neighbours."""
        places = [place for place, token in enumerate(self.tokens) if not _is_mark(token)] or [0]
        return "".join(self.tokens[places[0] : places[-1] + 1]).strip()


def difference(old: str, new: str) -> list[Piece]:
    """Of two texts whose spaces are single. The pieces of either, joined, are that text after one space."""
    before, after = _tokens(old), _tokens(new)
    # Most edits are small, and the search for matches is slow.
    head = _common_length(before, after)
    tail = _common_length(before[head:][::-1], after[head:][::-1])
    middle = _differing(before[head : len(before) - tail], after[head : len(after) - tail])
    pieces = [Piece(Kind.KEPT, after[:head]), *middle, Piece(Kind.KEPT, after[len(after) - tail :])]
    return [piece for piece in pieces if piece.tokens]


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(f" {text}"))


def _common_length(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _differing(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[Piece]:
    if not old or not new:
        yield from (Piece(Kind.REMOVED, old), Piece(Kind.ADDED, new))
        return
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    old_done = new_done = 0
    for index, (step, old_start, old_end, new_start, new_end) in enumerate(steps):
        if step != "equal":
            continue
        is_amid_a_rewrite = 0 < index < len(steps) - 1 and steps[index - 1][0] == steps[index + 1][0] == "replace"
        if is_amid_a_rewrite and all(map(_says_little, new[new_start:new_end])):
            continue
        yield Piece(Kind.REMOVED, old[old_done:old_start])
        yield Piece(Kind.ADDED, new[new_done:new_start])
        yield Piece(Kind.KEPT, new[new_start:new_end])
        old_done, new_done = old_end, new_end
    yield from (Piece(Kind.REMOVED, old[old_done:]), Piece(Kind.ADDED, new[new_done:]))


def _is_mark(token: str) -> bool:
    return not token.strip(f" {_MARKS}{_WIDE_MARKS}")


def _says_little(token: str) -> bool:
    """Two unlike sentences share such tokens by chance."""
    return _is_mark(token) or token.strip().lower() in STOP_WORDS


def in_phrases(pieces: Sequence[Piece]) -> list[Piece]:
    """The same, with what was removed or added cut at its marks and conjunctions."""
    phrases: list[Piece] = []
    for piece in pieces:
        if piece.kind is Kind.KEPT:
            phrases.append(piece)
        else:
            phrases += [Piece(piece.kind, tuple(tokens)) for tokens in _cut(piece.tokens)]
    return phrases


def _cut(tokens: Sequence[str]) -> list[list[str]]:
    """A phrase takes along the mark that joins it to the text, which is on the side where the piece has one."""
    marks_lead = _is_mark(tokens[0])
    phrases: list[list[str]] = [[]]
    for index, token in enumerate(tokens):
        is_at_a_mark = _is_mark(token if marks_lead else tokens[index - 1])
        is_long = sum(word.startswith(" ") for word in phrases[-1]) >= _MOST_WORDS and token.startswith(" ")
        is_a_break = is_at_a_mark or is_long or token.lower() in _CONJUNCTIONS
        if is_a_break and _has_content(phrases[-1]) and _has_content(tokens[index:]):
            phrases.append([])
        phrases[-1].append(token)
    return phrases


def _has_content(tokens: Sequence[str]) -> bool:
    return not all(map(_says_little, tokens))


def with_undone(pieces: Sequence[Piece], undone: Collection[int]) -> str:
    """The new text, with the pieces at these places put back or taken out."""
    tokens: list[str] = []
    last = -1
    for place, piece in enumerate(pieces):
        if piece.kind is Kind.KEPT or (piece.kind is Kind.REMOVED) == (place in undone):
            if tokens and pieces[last].kind is Kind.REMOVED and piece.kind is Kind.ADDED:
                tokens += _mark_between(pieces, last, place)
            _join(tokens, piece.tokens, were_apart=_were_apart(pieces, last, place))
            last = place
    return "".join(tokens).strip()


def _mark_between(pieces: Sequence[Piece], removed: int, added: int) -> list[str]:
    """A clause and its replacement share the marks around them. Side by side, they need one more."""
    if _is_mark(pieces[removed].tokens[-1]) or _is_mark(pieces[added].tokens[0]):
        return []
    later_in_old = (piece.tokens[0] for piece in pieces[removed + 1 :] if piece.kind is not Kind.ADDED)
    closing = next(later_in_old, ".")
    earlier_in_new = (piece.tokens[-1] for piece in reversed(pieces[:added]) if piece.kind is not Kind.REMOVED)
    opening = next(earlier_in_new, closing)
    return [opening] if _is_mark(opening) and _is_mark(closing) else []


def _were_apart(pieces: Sequence[Piece], first: int, second: int) -> bool:
    """Whether neither text has the one right after the other. Before the first piece stands the text's start."""
    present = {pieces[place].kind for place in (first, second) if place >= 0}
    between = {piece.kind for piece in pieces[first + 1 : second]}
    are_neighbours_in_old = Kind.ADDED not in present and Kind.REMOVED not in between
    are_neighbours_in_new = Kind.REMOVED not in present and Kind.ADDED not in between
    return not are_neighbours_in_old and not are_neighbours_in_new


def _join(tokens: list[str], more: Sequence[str], *, were_apart: bool) -> None:
    """Pieces that never stood side by side may each bring a mark, of which one is enough."""
    has_a_spare_mark = were_apart and _is_mark(more[0]) and (not tokens or _is_mark(tokens[-1]))
    if not has_a_spare_mark:
        tokens += more
    elif tokens and tokens[-1] in (",", ";", "，", "、"):
        tokens[-1:] = more
    else:
        tokens += more[1:]
