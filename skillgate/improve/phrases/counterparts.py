"""Which sentences of two texts stand for each other, and which items of two such sentences.

Parts are paired by equality first, and then by likeness. Whatever is left without a counterpart can come and go by
itself, so the rules here keep together the words that would make no sense apart.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import Match
from itertools import pairwise, zip_longest
from typing import TypeVar

from skillgate.improve.phrases.sentences import ListItem, Sentence, run_together
from skillgate.skills import alignment
from skillgate.skills.words import STOP_WORDS, stems

# Sentences or items that have more pairs than this are not searched for those that are alike.
_MOST_PAIRS = 2500
# An item that starts so belongs to the one before it.
_DEPENDENT = r"(?i) ?(which|who|where|when|while|that|then|so|as|if|even|because|including|such|like|with|e\.g|i\.e)\b"
# An item that has this governs those after it.
_GOVERNING = (
    r"(?i)[;:；：—–→]| -- |\b(?:not|no|never|but|except|without|unless|instead|rather|including|such as)\b|n't\b"
)
# In a sentence that starts so, the last item may be the main clause, which it cannot lose.
_LEADING_CLAUSE = r"(?i)(when|whenever|if|unless|for|to|before|after|once|given|in|on|with)\b"
_FEW_WORDS = 3

Part = TypeVar("Part", ListItem, Sentence)
# What the old text and the new one have at the same place.
_Stretch = tuple[Sequence[Part], Sequence[Part]]
_Pairs = list[tuple[ListItem | None, ListItem | None]]


def of_sentences(old: Sequence[Sentence], new: Sequence[Sentence]) -> Iterator[tuple[Sentence | None, Sentence | None]]:
    """All of both in order, each with its counterpart if it has one."""
    for stretch in _by_equals(old, new):
        for olds, news in _by_likeness(*stretch):
            if _are_alike(olds, news):
                yield olds[0], news[0]
                continue
            # By turns, so that each keeps its place among the others.
            for removed, added in zip_longest(olds, news):
                if removed:
                    yield removed, None
                if added:
                    yield None, added


def key(part: ListItem | Sentence) -> str:
    return part.text.strip().casefold()


def _by_equals(old: Sequence[Part], new: Sequence[Part]) -> Iterator[_Stretch[Part]]:
    """All of both in order: each pair that is equal, and the stretches between them."""
    matches = alignment.common(list(map(key, old)), list(map(key, new)))
    for olds, news, match in alignment.gaps(matches, len(old), len(new)):
        if olds or news:
            yield old[olds.start : olds.stop], new[news.start : news.stop]
        for step in range(match.size):
            yield [old[match.a + step]], [new[match.b + step]]


def _by_likeness(old: Sequence[Part], new: Sequence[Part]) -> Iterator[_Stretch[Part]]:
    """The two that are most alike are a pair, and then the same on either side of them."""
    pairs: list[Match] = []
    if len(old) * len(new) <= _MOST_PAIRS:
        old_stems = [stems(part.text) for part in old]
        new_stems = [stems(part.text) for part in new]
        scores = {(a, b): _likeness(one, other) for a, one in enumerate(old_stems) for b, other in enumerate(new_stems)}
        for a, b in sorted(filter(scores.get, scores), key=lambda places: -scores[places]):
            if all((a - pair.a) * (b - pair.b) > 0 for pair in pairs):
                pairs.append(Match(a, b, 1))
    for olds, news, pair in alignment.gaps(sorted(pairs), len(old), len(new)):
        if olds or news:
            yield old[olds.start : olds.stop], new[news.start : news.stop]
        if pair.size:
            yield [old[pair.a]], [new[pair.b]]


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """Zero unless most of what the shorter says is in the longer."""
    shared = len(one & other)
    if 2 * shared <= min(len(one), len(other)):
        return 0
    return shared / len(one | other)


def _are_alike(old: Sequence[Part], new: Sequence[Part]) -> bool:
    if len(old) != 1 or len(new) != 1:
        return False
    return key(old[0]) == key(new[0]) or bool(_likeness(stems(old[0].text), stems(new[0].text)))


def of_new_items(items: Sequence[ListItem]) -> _Pairs:
    """As `of_items`, for a sentence that was added. Its start stays, so it is its own counterpart."""
    first, *others = _separable(items, is_whole=True)
    if re.match(_LEADING_CLAUSE, first.text):
        return []
    return [(first, first), *((None, item) for item in others)]


def of_items(old: Sequence[ListItem], new: Sequence[ListItem]) -> _Pairs:
    """The items of a sentence's two wordings. One that has no counterpart can come and go by itself."""
    has_a_leading_clause = any(re.match(_LEADING_CLAUSE, items[0].text) for items in (old, new))
    rows = _rows(old, new)
    pairs: _Pairs = []
    for place, row in enumerate(rows):
        olds = [item for items, _ in row for item in items]
        news = [item for _, items in row for item in items]
        if not olds or not news:
            pairs += _apart(olds, news)
            continue
        found = _around_shared_words(olds, news)
        may_be_a_list = not found and len(row) == 1 and not _are_alike(olds, news)
        if may_be_a_list and has_a_leading_clause:
            # The last item may be the main clause, so the two stay a pair.
            if place and (listed := _as_list(olds[:-1], news[:-1])):
                found = [*listed, (olds[-1], news[-1])]
        elif may_be_a_list and place:
            found = _as_list(olds, news)
        elif may_be_a_list and len(rows) > 1 and all(rows[1][0]):
            # The sentence's start was reworded, and both sides go on with a further item.
            found = _as_start_of_a_list(olds, news)
        elif not found and len(olds) == len(news) == 1:
            found = _between_changes(olds[0], news[0])
        # Failing all that, the one wording replaces the other as a whole.
        pairs += found or [(run_together(olds), run_together(news))]
    return pairs


def _between_changes(old: ListItem, new: ListItem) -> _Pairs:
    """An item that was reworded in places some words apart, cut between them."""
    changed = set(key(old).split()) ^ set(key(new).split())
    # A small word or a new ending, as in "a" or "forms", may have to agree with a change further on.
    changes_grammar = len(stems(" ".join(changed))) < len(changed)
    if not changed or changes_grammar or _governors([old]) != _governors([new]):
        return []
    cuts = [(0, 0)]
    for match in alignment.common(old.words, new.words):
        # Characters without spaces are not counted, as a few of them are less than a word.
        if sum(word.startswith(" ") for word in new.words[match.b : match.b + match.size]) >= _FEW_WORDS:
            cuts.append((match.a + 1, match.b + 1))
    pairs: _Pairs = []
    for (a, b), (next_a, next_b) in pairwise([*cuts, (len(old.words), len(new.words))]):
        joints = ("", "") if pairs else (old.joint, new.joint)
        pairs.append((ListItem(joints[0], old.words[a:next_a]), ListItem(joints[1], new.words[b:next_b])))
    return pairs


def _rows(old: Sequence[ListItem], new: Sequence[ListItem]) -> list[list[_Stretch[ListItem]]]:
    """The stretches of a sentence, in rows of those that depend on each other."""
    stretches: list[_Stretch[ListItem]] = []
    for olds, news in _by_equals(old, new):
        stretches += [(olds, news)] if _around_shared_words(olds, news) else _by_likeness(olds, news)
    if not all(stretches[0]):
        # A sentence needs a start, so these belong with the pair that follows.
        (olds, news), (more_olds, more_news) = stretches[:2]
        stretches[:2] = [([*olds, *more_olds], [*news, *more_news])]
        if not _around_shared_words(*stretches[0]):
            return [stretches]
    rows = [stretches[:1]]
    is_recast = False
    for previous, stretch in pairwise(stretches):
        # Once a colon or a "not" has come or gone, the rest of the sentence means something else.
        is_recast = is_recast or (all(previous) and _governors(previous[0]) != _governors(previous[1]))
        if is_recast or _are_one_rewording(previous, stretch):
            rows[-1].append(stretch)
        else:
            rows.append([stretch])
    return rows


def _governors(items: Sequence[ListItem]) -> list[str]:
    """The words and marks among them, such as "not" or a colon, that change the meaning of what follows."""
    return re.findall(_GOVERNING, run_together(items).text.lower())


def _are_one_rewording(one: _Stretch[ListItem], other: _Stretch[ListItem]) -> bool:
    """Whether words went from the one to the other, or they are the halves of "reads and writes", both reworded."""
    old, new, next_old, next_new = (" ".join(map(key, items)) for items in (*one, *other))
    if old == new or next_old == next_new:
        return False
    for items in filter(None, other):
        if items[0].has_bare_conjunction and (all(other) or len(items[0].words) > 1):
            return True
    went_on = (stems(old) - stems(new)) & (stems(next_new) - stems(next_old))
    went_back = (stems(new) - stems(old)) & (stems(next_old) - stems(next_new))
    return bool(went_on or went_back)


def _as_start_of_a_list(old: Sequence[ListItem], new: Sequence[ListItem]) -> _Pairs:
    """In "Fills forms, scans" and "Fills leases, scans", the first item of a list starts after the shared words."""
    head, _ = alignment.shared_ends(old[0].words, new[0].words)
    firsts = [ListItem("", items[0].words[head:]) for items in (old, new)]
    are_plain = all(
        0 < len(first.words) <= _FEW_WORDS and STOP_WORDS.isdisjoint(first.text.lower().split()) for first in firsts
    )
    if head and are_plain and (listed := _as_list([firsts[0], *old[1:]], [firsts[1], *new[1:]])):
        shared = ListItem("", new[0].words[:head])
        return [(shared, shared), *listed]
    return []


def _as_list(old: Sequence[ListItem], new: Sequence[ListItem]) -> _Pairs:
    """Takes the items apart, if the old ones can stand beside the new. Empty otherwise."""
    for item in (*old, *new):
        if re.search(_GOVERNING, item.text) or re.match(_DEPENDENT, item.text):
            return []
    return _apart(old, new)


def _around_shared_words(old: Sequence[ListItem], new: Sequence[ListItem]) -> _Pairs:
    """For a list that shrank to one item, as "Fill, flatten and sign forms" to "Fill forms", or grew from one."""
    if len(new) > len(old):
        return [(one, other) for other, one in _around_shared_words(new, old)]
    if len(new) != 1 or len(old) == 1:
        return []
    first, *middle, last = old
    [item] = new
    first_keys, last_keys, keys = ([word.strip().casefold() for word in part.words] for part in (first, last, item))

    cut = len(keys) - len(first_keys)
    if 0 < cut < len(last_keys) and keys == first_keys + last_keys[-cut:]:
        tail = ListItem("", item.words[-cut:])
        more = _apart([*middle, ListItem(last.joint, last.words[:-cut])], [])
        return [(first, ListItem(item.joint, item.words[:-cut])), *more, (tail, tail)]
    cut = len(keys) - len(last_keys)
    if 0 <= cut < len(first_keys) and keys == first_keys[:cut] + last_keys and (cut or not item.joint):
        head: _Pairs = (
            [(ListItem(first.joint, first.words[:cut]), ListItem(item.joint, item.words[:cut]))] if cut else []
        )
        more = _apart([ListItem("", first.words[cut:]), *middle], [])
        return [*head, *more, (last, ListItem("", item.words[cut:]))]
    return []


def _apart(old: Sequence[ListItem], new: Sequence[ListItem]) -> _Pairs:
    """The old items as removed and the new ones as added, none with a counterpart."""
    return [*((item, None) for item in _separable(old)), *((None, item) for item in _separable(new))]


def _separable(items: Sequence[ListItem], *, is_whole: bool = False) -> list[ListItem]:
    """The same, with those run together that make no sense apart."""
    rows: list[list[ListItem]] = []
    is_governed = False
    for place, item in enumerate(items):
        # "flatten and sign" ends a list. "writes and runs tests" is one item, as is any such pair before the end.
        is_short = len(item.words) == 1 or len(item.words) == 2 <= len(items[place - 1].words) <= _FEW_WORDS
        ends_a_list = is_short and place == len(items) - 1
        is_dependent = bool(re.match(_DEPENDENT, item.text))
        if rows and (is_governed or is_dependent or (item.has_bare_conjunction and not ends_a_list)):
            rows[-1].append(item)
        else:
            rows.append([item])
        # The start of a whole sentence is always there to govern the rest.
        if len(rows) > 1 or not is_whole:
            is_governed = is_governed or is_dependent or bool(re.search(_GOVERNING, item.text))
    return list(map(run_together, rows))
