"""The changed words of a text, with a little context."""

from collections.abc import Iterator

from skillgate.skills.phrases import Kind, Piece, difference

# Tokens that are shown on either side of a change.
_CONTEXT = 8
_MARKS = {Kind.KEPT: ("", ""), Kind.REMOVED: ("[-", "-]"), Kind.ADDED: ("{+", "+}")}


def pieces(old: str, new: str) -> Iterator[tuple[Kind, str]]:
    found = difference(old, new)
    is_at_the_start = True
    for piece in found:
        text = piece.text
        if piece.kind is Kind.KEPT:
            text = _shortened(piece, is_first=piece is found[0], is_last=piece is found[-1])
        yield piece.kind, text.lstrip() if is_at_the_start else text
        # What takes the place of the first words is at the start too.
        is_at_the_start = piece is found[0] and [other.kind for other in found[:2]] == [Kind.REMOVED, Kind.ADDED]


def marked(old: str, new: str) -> str:
    """As `git diff --word-diff` marks them."""
    return "".join(f"{_MARKS[kind][0]}{text}{_MARKS[kind][1]}" for kind, text in pieces(old, new))


def _shortened(piece: Piece, *, is_first: bool, is_last: bool) -> str:
    after_a_change = () if is_first else piece.tokens[:_CONTEXT]
    before_a_change = () if is_last else piece.tokens[-_CONTEXT:]
    # A mark for a few words would save nothing.
    if len(piece.tokens) <= len(after_a_change) + len(before_a_change) + _CONTEXT // 2:
        return piece.text
    return f"{''.join(after_a_change)} ...{''.join(before_a_change)}"
