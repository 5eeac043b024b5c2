"""An edit of a text, as phrases that can be undone one by one and still leave sentences.

A phrase is a whole sentence or, in a sentence that both texts have, an item of a list or a clause. Other words cannot
stand beside those that replaced them, so the two are one phrase.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, NamedTuple

from skillgate.skills import alignment, counterparts, sentences
from skillgate.skills.counterparts import Part, key
from skillgate.skills.sentences import Item, Sentence


class Phrase(NamedTuple):
    """The words that the edit removed, and those that it added in their place. Either may be empty."""

    removed: str
    added: str


@dataclass(frozen=True)
class _Slot(Generic[Part]):
    """A place in the text, with what either side has there."""

    old: Part | None
    new: Part | None
    # Its number. None where the sides agree.
    phrase: int | None = None

    def shown(self, undone: Collection[int]) -> Part | None:
        return self.old if self.phrase in undone else self.new


class Revision:
    """Of two texts whose spaces are single. A phrase's number is its index in `phrases`."""

    def __init__(self, old: str, new: str) -> None:
        self._old = old
        self._new = new
        self.phrases: list[Phrase] = []
        # Of the phrases that were only removed or only added.
        self._numbers: dict[Phrase, int] = {}
        # Each sentence, with its items if they are undone one by one.
        self._sentences: list[tuple[_Slot[Sentence], list[_Slot[Item]]]] = []
        for before, after in counterparts.of_sentences(sentences.split(old), sentences.split(new)):
            if before and after:
                self._add_pair(before, after)
                continue
            slot = self._slot(before, after)
            items = counterparts.of_new_items(after.items) if after else []
            self._sentences.append((slot, [self._slot(*pair) for pair in items]))
        if old != new and not self.phrases:
            self.phrases.append(_phrase(old, new))

    def _add_pair(self, old: Sentence, new: Sentence) -> None:
        items = [self._slot(*pair) for pair in counterparts.of_items(old.items, new.items)]
        slot = _Slot(old, new)
        if old.text != new.text and all(item.phrase is None for item in items):
            # Only its capitals or its commas differ.
            slot = _Slot(old, new, len(self.phrases))
            self.phrases.append(_phrase(old.text, new.text))
        self._sentences.append((slot, items))

    def _slot(self, old: Part | None, new: Part | None) -> _Slot[Part]:
        if old and new and key(old) == key(new):
            return _Slot(old, new)
        phrase = _phrase(old.text if old else "", new.text if new else "")
        # What was moved comes and goes at both its places at once, so that it never stands twice.
        opposite = Phrase(phrase.added, phrase.removed)
        if not (old and new) and opposite in self._numbers:
            number = self._numbers.pop(opposite)
            self.phrases[number] = Phrase(max(phrase), max(phrase))
            return _Slot(old, new, number)
        if not (old and new):
            self._numbers[phrase] = len(self.phrases)
        self.phrases.append(phrase)
        return _Slot(old, new, len(self.phrases) - 1)

    def with_undone(self, numbers: Collection[int]) -> str:
        """The new text, with these phrases put back or taken out."""
        undone = set(numbers)
        if not undone:
            return self._new
        if len(undone) == len(self.phrases):
            return self._old
        shown = []
        for slot, items in self._sentences:
            sentence = slot.shown(undone)
            are_undone = {item.phrase in undone for item in items if item.phrase is not None}
            if are_undone == {True} and slot.old:
                sentence = slot.old
            elif sentence and True in are_undone:
                sentence = _mixed(sentence, items, undone)
            if sentence:
                shown.append(sentence)
        return sentences.join(shown, like=self._new or self._old)


def _phrase(removed: str, added: str) -> Phrase:
    """Without the words at either end that stay."""
    sides = [sentences.words_of(f" {text.strip()}".rstrip()) for text in (removed, added)]
    head, tail = alignment.shared_ends(*sides)
    return Phrase(*("".join(words[head : len(words) - tail]).strip(" ,;") for words in sides))


def _mixed(new: Sentence, slots: Sequence[_Slot[Item]], undone: Collection[int]) -> Sentence:
    """A sentence that has some of its phrases undone."""
    items: list[Item] = []
    for is_list, places in groupby(range(len(slots)), key=lambda place: _is_in_a_changed_list(slots, place)):
        row = [slots[place] for place in places]
        if is_list:
            items += _listed(row, undone)
        else:
            items += filter(None, (slot.shown(undone) for slot in row))
    if len(items) > 1 and items[1].has_conjunction and items[1] not in new.items[1:2]:
        # Two items need no comma.
        items[1] = Item(items[1].joint.lstrip(","), items[1].words)
    start = sentences.capitalised(items[0].text.lstrip(), like=new.text)
    return new._replace(items=(Item("", (start,)), *items[1:]))


def _is_in_a_changed_list(slots: Sequence[_Slot[Item]], place: int) -> bool:
    slot, previous = slots[place], slots[place - 1]
    follows_a_change = slot.new and slot.new.joint and not (previous.old and previous.new)
    return bool(follows_a_change) or not _keeps_its_joint(slot)


def _keeps_its_joint(slot: _Slot[Item]) -> bool:
    return bool(slot.old and slot.new and slot.old.joint == slot.new.joint)


def _listed(slots: Sequence[_Slot[Item]], undone: Collection[int]) -> list[Item]:
    """The items that are shown, joined as one list: by commas, and by its conjunction before the last."""
    olds = [slot.old for slot in slots if slot.old]
    news = [slot.new for slot in slots if slot.new]
    are_undone = {slot.phrase in undone for slot in slots if slot.phrase is not None}
    if True not in are_undone:
        return news
    if False not in are_undone:
        return olds

    lasts = [*news[-1:], *olds[-1:]]
    closing = next((item.joint for item in lasts if item.has_conjunction), "")
    comma = next((item.joint for item in (*news, *olds) if item.joint and not item.has_conjunction), ",")
    has_its_start = not (news or olds)[0].joint
    shown = [(slot, item) for slot in slots if (item := slot.shown(undone))]
    items = []
    for place, (slot, item) in enumerate(shown):
        is_last = place == len(shown) - 1
        closed_its_list = item.has_conjunction and item in lasts and not _keeps_its_joint(slot)
        if has_its_start and not place:
            joint = ""
        elif is_last and closing and not item.has_conjunction:
            joint = closing
        elif not item.joint or (closed_its_list and not is_last):
            joint = comma
        else:
            joint = item.joint
        if slot.phrase is None and slot.old and bool(joint) != bool(item.joint):
            # It is spelt as on the side where it has this place, with or without a capital.
            item = slot.old
        items.append(item.after(joint))
    return items
