"""The difference between two texts, in words and in phrases that can be undone one by one."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from skillgate.skills.words import STOP_WORDS

# Chinese and Japanese have no spaces, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WIDE_MARKS = "，。；：、！？"
_MARKS = ",;:.!?"
# A token holds the space before it. A mark in mid-word, as in `.pdf` or `v1.2`, is part of the word.
_TOKEN = rf" ?(?:[{_MARKS}]+(?= |$)|[{_WIDE_MARKS}{_UNSPACED}]|\S+?(?=[{_MARKS}]*(?: |$)|[{_WIDE_MARKS}{_UNSPACED}]))"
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
        places = [place for place, token in enumerate(self.tokens) if not _is_mark(token)]
        if not places:
            return "".join(self.tokens[:1]).strip()
        return "".join(self.tokens[places[0] : places[-1] + 1]).strip()


def difference(old: str, new: str) -> list[Piece]:
    """Of two texts whose spaces are single. The pieces of either, joined, are that text after one space."""
    before = _tokens(old)
    after = _tokens(new)
    # Most edits are small, and the search for matches is slow.
    head = _common_length(before, after)
    tail = _common_length(before[head:][::-1], after[head:][::-1])
    middle = _differing(before[head : len(before) - tail], after[head : len(after) - tail])
    pieces = [Piece(Kind.KEPT, after[:head]), *middle, Piece(Kind.KEPT, after[len(after) - tail :])]
    return [piece for piece in pieces if piece.tokens]


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(re.findall(_TOKEN, f" {text}"))


def _common_length(one: Sequence[str], other: Sequence[str]) -> int:
    length = 0
    for token, counterpart in zip(one, other, strict=False):
        if token != counterpart:
            break
        length += 1
    return length


def _differing(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[Piece]:
    old_done = new_done = 0
    for match in _kept(old, new):
        yield Piece(Kind.REMOVED, old[old_done : match.a])
        yield Piece(Kind.ADDED, new[new_done : match.b])
        old_done = match.a + match.size
        new_done = match.b + match.size
        yield Piece(Kind.KEPT, new[match.b : new_done])
    yield Piece(Kind.REMOVED, old[old_done:])
    yield Piece(Kind.ADDED, new[new_done:])


def _kept(old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[difflib.Match]:
    """The stretches that both have, without those that say little and stand amid a rewrite."""
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    replaced = {index for index, step in enumerate(steps) if step[0] == "replace"}
    for index, (step, old_start, _, start, end) in enumerate(steps):
        if step != "equal":
            continue
        is_amid_a_rewrite = {index - 1, index + 1} <= replaced
        if not is_amid_a_rewrite or _has_content(new[start:end]):
            yield difflib.Match(old_start, start, end - start)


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
    phrases: list[list[str]] = [[]]
    for index, token in enumerate(tokens):
        phrase = phrases[-1]
        may_end = _is_joint(tokens, index) or _is_full(phrase, token)
        if may_end and _has_content(phrase) and _has_content(tokens[index:]):
            phrases.append([])
        phrases[-1].append(token)
    return phrases


def _is_joint(tokens: Sequence[str], index: int) -> bool:
    """Whether a conjunction or a mark sets this token off from those before it."""
    if tokens[index].lower() in _CONJUNCTIONS:
        return True
    marks_lead = _is_mark(tokens[0])
    if marks_lead:
        return _is_mark(tokens[index])
    return _is_mark(tokens[index - 1])


def _is_full(phrase: Sequence[str], next_token: str) -> bool:
    words = sum(token.startswith(" ") for token in phrase)
    return words >= _MOST_WORDS and next_token.startswith(" ")


def _has_content(tokens: Sequence[str]) -> bool:
    return not all(map(_says_little, tokens))


def with_undone(pieces: Sequence[Piece], undone: Collection[int]) -> str:
    """The new text, with the pieces at these places put back or taken out."""
    tokens: list[str] = []
    last = -1
    for place, piece in enumerate(pieces):
        if not _is_present(piece, is_undone=place in undone):
            continue
        follows_what_it_replaced = piece.kind is Kind.ADDED and pieces[last].kind is Kind.REMOVED
        if tokens and follows_what_it_replaced:
            tokens += _mark_between(pieces, last, place)
        _join(tokens, piece.tokens, were_apart=_were_apart(pieces, last, place))
        last = place
    return "".join(tokens).strip()


def _is_present(piece: Piece, *, is_undone: bool) -> bool:
    if piece.kind is Kind.REMOVED:
        return is_undone
    if piece.kind is Kind.ADDED:
        return not is_undone
    return True


def _mark_between(pieces: Sequence[Piece], removed: int, added: int) -> list[str]:
    """A clause and its replacement share the marks around them. Side by side, they need one more."""
    if _is_mark(pieces[removed].tokens[-1]) or _is_mark(pieces[added].tokens[0]):
        return []
    later_in_old = _tokens_without(Kind.ADDED, pieces[removed + 1 :])
    closing = next(iter(later_in_old), ".")
    earlier_in_new = _tokens_without(Kind.REMOVED, pieces[:added])
    opening = next(reversed(earlier_in_new), closing)
    if _is_mark(opening) and _is_mark(closing):
        return [opening]
    return []


def _tokens_without(kind: Kind, pieces: Sequence[Piece]) -> list[str]:
    tokens: list[str] = []
    for piece in pieces:
        if piece.kind is not kind:
            tokens += piece.tokens
    return tokens


def _were_apart(pieces: Sequence[Piece], first: int, second: int) -> bool:
    """Whether neither text has the one right after the other. Before the first piece stands the text's start."""
    present = {pieces[place].kind for place in (first, second) if place >= 0}
    between = {piece.kind for piece in pieces[first + 1 : second]}
    are_neighbours_in_old = Kind.ADDED not in present and Kind.REMOVED not in between
    are_neighbours_in_new = Kind.REMOVED not in present and Kind.ADDED not in between
    return not are_neighbours_in_old and not are_neighbours_in_new


def _join(tokens: list[str], more: Sequence[str], *, were_apart: bool) -> None:
    """Pieces that never stood side by side may each bring a mark, of which one is enough."""
    needs_no_mark = not tokens or _is_mark(tokens[-1])
    has_a_spare_mark = were_apart and needs_no_mark and _is_mark(more[0])
    if not has_a_spare_mark:
        tokens += more
    elif tokens and tokens[-1] in (",", ";", "，", "、"):
        tokens[-1:] = more
    else:
        tokens += more[1:]
