"""An edit of an entry, as phrases that can be undone one by one."""

import bisect
from collections.abc import Collection
from typing import NamedTuple

from skillgate.lint.entry import ENTRY_TEXTS, MOST_DESCRIPTION
from skillgate.skills.phrases import Revision
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


class Phrase(NamedTuple):
    field: str
    # Among that field's phrases.
    place: int
    removed: str
    added: str


class Edit:
    """A phrase's number is its index in `phrases`."""

    def __init__(self, old: Entry, new: Entry) -> None:
        self._new = new
        self._revisions = {field: Revision(getattr(old, field), getattr(new, field)) for field in ENTRY_TEXTS}
        self.phrases: list[Phrase] = []
        for field, revision in self._revisions.items():
            self.phrases += [Phrase(field, place, *words) for place, words in enumerate(revision.phrases)]

    def likeliest_first(self, query: str) -> list[int]:
        """Where either of two phrases would do, the search takes the earlier: the nearer one, and then the shorter."""

        def distance(number: int) -> tuple[int, int]:
            text = f"{self.phrases[number].removed} {self.phrases[number].added}"
            return -len(stems(text) & stems(query)), len(text)

        return sorted(range(len(self.phrases)), key=distance)

    def entry(self, undone: Collection[int]) -> Entry:
        """The new entry with these undone, and any that have to make room for them."""
        return self._entry([*undone, *self.to_make_room(undone)])

    def to_make_room(self, undone: Collection[int]) -> list[int]:
        """The phrases that lengthened the description, from the last, that have to go for it to keep to its limit."""
        most = max(MOST_DESCRIPTION, len(self._new.description))
        longer = []
        for number in sorted(set(range(len(self.phrases))).difference(undone), reverse=True):
            phrase = self.phrases[number]
            if phrase.field == "description" and len(phrase.added) > len(phrase.removed):
                longer.append(number)

        def fits(count: int) -> bool:
            return len(self._entry([*undone, *longer[:count]]).description) <= most

        return longer[: bisect.bisect_left(range(len(longer)), True, key=fits)]

    def _entry(self, undone: Collection[int]) -> Entry:
        texts = {}
        for field, revision in self._revisions.items():
            places = [self.phrases[number].place for number in undone if self.phrases[number].field == field]
            texts[field] = revision.with_undone(places)
        return self._new._replace(**texts)
