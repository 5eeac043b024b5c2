"""The changed words of a text, with a little context."""

from collections.abc import Iterator, Sequence

from skillgate.skills.phrases import Kind, Piece, difference

# Tokens that are shown on either side of a change.
_CONTEXT = 8
_MARKS = {Kind.KEPT: "{}", Kind.REMOVED: "[-{}-]", Kind.ADDED: "{{+{}+}}"}


def marked(old: str, new: str) -> str:
    """As `git diff --word-diff` marks them."""
    return "".join(_MARKS[kind].format(text) for kind, text in pieces(old, new))


def pieces(old: str, new: str) -> Iterator[tuple[Kind, str]]:
    found = difference(old, new)
    for place, piece in enumerate(found):
        text = piece.text
        if piece.kind is Kind.KEPT:
            text = _shortened(piece, is_first=place == 0, is_last=place == len(found) - 1)
        if _starts_a_text(found, place):
            text = text.lstrip()
        yield piece.kind, text


def _starts_a_text(found: Sequence[Piece], place: int) -> bool:
    """Where the first words are replaced, the second piece starts the new text."""
    if place == 1:
        return found[0].kind is Kind.REMOVED and found[1].kind is Kind.ADDED
    return place == 0


def _shortened(piece: Piece, *, is_first: bool, is_last: bool) -> str:
    after_a_change = () if is_first else piece.tokens[:_CONTEXT]
    before_a_change = () if is_last else piece.tokens[-_CONTEXT:]
    left_out = len(piece.tokens) - len(after_a_change) - len(before_a_change)
    # A mark for a few words would save nothing.
    if left_out <= _CONTEXT // 2:
        return piece.text
    return f"{''.join(after_a_change)} ...{''.join(before_a_change)}"
