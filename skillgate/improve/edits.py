"""An edit of an entry, as phrases that can be undone one by one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from skillgate.lint.entry import ENTRY_TEXTS, MOST_DESCRIPTION
from skillgate.skills import phrases
from skillgate.skills.phrases import Kind, Piece
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


class Phrase(NamedTuple):
    field: str
    # Among that field's pieces.
    place: int
    piece: Piece


class Edit:
    """A phrase's number is its index in `phrases`."""

    def __init__(self, old: Entry, new: Entry) -> None:
        self._new = new
        self._pieces: dict[str, Sequence[Piece]] = {}
        # Those that the edit removed or added.
        self.phrases: list[Phrase] = []
        for field in ENTRY_TEXTS:
            pieces = phrases.in_phrases(phrases.difference(getattr(old, field), getattr(new, field)))
            self._pieces[field] = pieces
            for place, piece in enumerate(pieces):
                if piece.kind is not Kind.KEPT:
                    self.phrases.append(Phrase(field, place, piece))

    def likeliest_first(self, query: str) -> list[int]:
        """Where either of two phrases would do, the search takes the earlier: the nearer one, and then the shorter."""

        def distance(number: int) -> tuple[int, int]:
            text = self.phrases[number].piece.text
            return -len(stems(text) & stems(query)), len(text)

        return sorted(range(len(self.phrases)), key=distance)

    def entry(self, undone: Collection[int]) -> Entry:
        """The new entry with these undone, and any that have to make room for them."""
        return self._entry([*undone, *self.to_make_room(undone)])

    def to_make_room(self, undone: Collection[int]) -> list[int]:
        """The added phrases, from the last, that have to go for the description to keep within its limit."""
        most = max(MOST_DESCRIPTION, len(self._new.description))
        room: list[int] = []
        for number, phrase in reversed(list(enumerate(self.phrases))):
            is_added_to_the_description = phrase.field == "description" and phrase.piece.kind is Kind.ADDED
            if not is_added_to_the_description or number in undone:
                continue
            if len(self._entry([*undone, *room]).description) > most:
                room.append(number)
        return room

    def _entry(self, undone: Collection[int]) -> Entry:
        texts = {}
        for field, pieces in self._pieces.items():
            places = {self.phrases[number].place for number in undone if self.phrases[number].field == field}
            texts[field] = phrases.with_undone(pieces, places)
        return self._new._replace(**texts)
