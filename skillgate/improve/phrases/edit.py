"""An edit, as phrases that can be undone one by one and still leave sentences.

A phrase is a whole sentence or, in a sentence that both texts have, an item of a list or a clause. Other words cannot
stand beside those that replaced them, so the two are one phrase.

`sentences` cuts each text up, `counterparts` pairs the parts of the two, and here each pair that differs gets a number.
"""

import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, NamedTuple

from skillgate.improve.phrases import counterparts, sentences
from skillgate.improve.phrases.counterparts import Part, key
from skillgate.improve.phrases.sentences import ListItem, Sentence
from skillgate.lint.fields import ENTRY_TEXTS, MOST_DESCRIPTION
from skillgate.skills import alignment
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


class Phrase(NamedTuple):
    """The words that the edit removed, and those that it added in their place. Either may be empty."""

    removed: str
    added: str


class Edit:
    """The edit of an entry, over all its texts. A phrase's number is its index in `phrases` and in `fields`."""

    def __init__(self, old: Entry, new: Entry) -> None:
        self._new = new
        self._revisions = {field: Revision(getattr(old, field), getattr(new, field)) for field in ENTRY_TEXTS}
        self.phrases = [phrase for revision in self._revisions.values() for phrase in revision.phrases]
        self.fields = [field for field, revision in self._revisions.items() for _ in revision.phrases]

    def likeliest_first(self, query: str) -> list[int]:
        """The numbers, with the phrases nearest to the query first, and of those the shortest.

        Where either of two phrases would do, the search takes the earlier.
        """

        def distance(number: int) -> tuple[int, int]:
            text = " ".join(self.phrases[number])
            return -len(stems(text) & stems(query)), len(text)

        return sorted(range(len(self.phrases)), key=distance)

    def entry(self, undone: Collection[int]) -> Entry:
        """The new entry with these undone, and any that have to make room for them."""
        return self._with_undone([*undone, *self.to_make_room(undone)])

    def to_make_room(self, undone: Collection[int]) -> list[int]:
        """The phrases that lengthened the description, from the last, that have to go for it to keep to its limit."""
        most = max(MOST_DESCRIPTION, len(self._new.description))
        longer = []
        for number in sorted(set(range(len(self.phrases))).difference(undone), reverse=True):
            removed, added = self.phrases[number]
            if self.fields[number] == "description" and len(added) > len(removed):
                longer.append(number)

        def fits(count: int) -> bool:
            return len(self._with_undone([*undone, *longer[:count]]).description) <= most

        return longer[: bisect.bisect_left(range(len(longer)), True, key=fits)]

    def _with_undone(self, undone: Collection[int]) -> Entry:
        texts = {}
        first = 0
        for field, revision in self._revisions.items():
            texts[field] = revision.with_undone([number - first for number in undone if self.fields[number] == field])
            first += len(revision.phrases)
        return self._new._replace(**texts)


@dataclass(frozen=True)
class _Spot(Generic[Part]):
    """A place in the text, with what either side has there."""

    old: Part | None
    new: Part | None
    # Its number. None where the sides agree.
    phrase: int | None = None

    def shown(self, undone: Collection[int]) -> Part | None:
        return self.old if self.phrase in undone else self.new


class Revision:
    """The edit of one text, whose spaces are single. A phrase's number is its index in `phrases`."""

    def __init__(self, old: str, new: str) -> None:
        self._old = old
        self._new = new
        self.phrases: list[Phrase] = []
        # The numbers of the phrases that were only removed or only added.
        self._one_sided: dict[Phrase, int] = {}
        # Each sentence, with its items if they are undone one by one.
        self._sentences: list[tuple[_Spot[Sentence], list[_Spot[ListItem]]]] = []
        for before, after in counterparts.of_sentences(sentences.split(old), sentences.split(new)):
            if before and after:
                spot = _Spot(before, after)
                items = [self._spot(*pair) for pair in counterparts.of_items(before.items, after.items)]
                if before.text != after.text and all(item.phrase is None for item in items):
                    # Only its capitals or its commas differ.
                    spot = _Spot(before, after, len(self.phrases))
                    self.phrases.append(_phrase(before.text, after.text))
            else:
                spot = self._spot(before, after)
                items = [self._spot(*pair) for pair in counterparts.of_new_items(after.items)] if after else []
            self._sentences.append((spot, items))
        if old != new and not self.phrases:
            self.phrases.append(_phrase(old, new))

    def _spot(self, old: Part | None, new: Part | None) -> _Spot[Part]:
        """Gives these two a number, if they differ."""
        if old and new and key(old) == key(new):
            return _Spot(old, new)
        phrase = _phrase(old.text if old else "", new.text if new else "")
        if not (old and new):
            # What was moved comes and goes at both its places at once, so that it never stands twice.
            number = self._one_sided.pop(Phrase(phrase.added, phrase.removed), None)
            if number is not None:
                moved = phrase.removed or phrase.added
                self.phrases[number] = Phrase(moved, moved)
                return _Spot(old, new, number)
            self._one_sided[phrase] = len(self.phrases)
        self.phrases.append(phrase)
        return _Spot(old, new, len(self.phrases) - 1)

    def with_undone(self, numbers: Collection[int]) -> str:
        """The new text, with these phrases put back or taken out."""
        undone = set(numbers)
        if not undone:
            return self._new
        if len(undone) == len(self.phrases):
            return self._old
        shown = []
        for spot, items in self._sentences:
            sentence = spot.shown(undone)
            are_undone = [item.phrase in undone for item in items if item.phrase is not None]
            if any(are_undone) and all(are_undone) and spot.old:
                sentence = spot.old
            elif any(are_undone) and sentence:
                sentence = _partly_undone(sentence, items, undone)
            if sentence:
                shown.append(sentence)
        return sentences.join(shown, like=self._new or self._old)


def _phrase(removed: str, added: str) -> Phrase:
    """What differs between the two, without the words at either end that stay."""
    sides = [sentences.words_of(f" {text.strip()}".rstrip()) for text in (removed, added)]
    head, tail = alignment.shared_ends(*sides)
    return Phrase(*("".join(words[head : len(words) - tail]).strip(" ,;") for words in sides))


def _partly_undone(new: Sentence, spots: Sequence[_Spot[ListItem]], undone: Collection[int]) -> Sentence:
    """The sentence with some of its phrases undone, and its commas, conjunctions and capital set to fit."""

    def is_in_a_changed_list(place: int) -> bool:
        spot, previous = spots[place], spots[place - 1]
        follows_a_change = spot.new and spot.new.joint and not (previous.old and previous.new)
        return bool(follows_a_change) or not _keeps_its_joint(spot)

    items: list[ListItem] = []
    for is_list, places in groupby(range(len(spots)), key=is_in_a_changed_list):
        row = [spots[place] for place in places]
        if is_list:
            items += _listed(row, undone)
        else:
            items += filter(None, (spot.shown(undone) for spot in row))
    if len(items) > 1 and items[1].has_conjunction and items[1] not in new.items[1:2]:
        # Two items need no comma.
        items[1] = ListItem(items[1].joint.lstrip(","), items[1].words)
    start = sentences.capitalised(items[0].text.lstrip(), like=new.text)
    return new._replace(items=(ListItem("", (start,)), *items[1:]))


def _keeps_its_joint(spot: _Spot[ListItem]) -> bool:
    return bool(spot.old and spot.new and spot.old.joint == spot.new.joint)


def _listed(spots: Sequence[_Spot[ListItem]], undone: Collection[int]) -> list[ListItem]:
    """The items that are shown, joined as one list: by commas, and by its conjunction before the last."""
    olds = [spot.old for spot in spots if spot.old]
    news = [spot.new for spot in spots if spot.new]
    are_undone = [spot.phrase in undone for spot in spots if spot.phrase is not None]
    if not any(are_undone):
        return news
    if all(are_undone):
        return olds

    lasts = [*news[-1:], *olds[-1:]]
    closing = next((item.joint for item in lasts if item.has_conjunction), "")
    comma = next((item.joint for item in (*news, *olds) if item.joint and not item.has_conjunction), ",")
    has_its_start = not (news or olds)[0].joint
    shown = [(spot, item) for spot in spots if (item := spot.shown(undone))]
    items = []
    for place, (spot, item) in enumerate(shown):
        is_last = place == len(shown) - 1
        closed_its_list = item.has_conjunction and item in lasts and not _keeps_its_joint(spot)
        if has_its_start and not place:
            joint = ""
        elif is_last and closing and not item.has_conjunction:
            joint = closing
        elif not item.joint or (closed_its_list and not is_last):
            joint = comma
        else:
            joint = item.joint
        if spot.phrase is None and spot.old and bool(joint) != bool(item.joint):
            # It is spelt as on the side where it has this place, with or without a capital.
            item = spot.old
        items.append(item.after(joint))
    return items
