"""What two sequences of words have in common, in time that grows no faster than they do.

The matches are difflib's, but its own loop over them has no bound: 500 repetitive words take over a second.
"""

import bisect
import difflib
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from difflib import Match

# difflib's work is cubic at worst, so its steps are counted. A real description takes a fraction of what a word allows.
_STEPS_A_WORD = 150
_STEPS_A_WORD_PAST_LONG = 20
# What it costs to count and index a word, in such steps.
_OVERHEAD = 5
# Longer texts are first cut where they share this many words in a row.
_LONG = 2000
_LANDMARK = 4


def common(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """The stretches that both have, in order. What would cost too much to search counts as rewritten."""
    words = len(old) + len(new)
    steps_left = _STEPS_A_WORD * min(words, _LONG) + _STEPS_A_WORD_PAST_LONG * max(words - _LONG, 0)
    found = _landmarks(old, new) if words > _LONG else []
    open_gaps = deque((olds, news) for olds, news, _ in gaps(found, len(old), len(new)))
    while open_gaps:
        olds, news = open_gaps.popleft()
        if not olds or not news:
            continue
        before = old[olds.start : olds.stop]
        after = new[news.start : news.stop]
        head, tail = shared_ends(before, after)
        if head or tail:
            found += [Match(olds.start, news.start, head), Match(olds.stop - tail, news.stop - tail, tail)]
            open_gaps.append((olds[head : len(olds) - tail], news[head : len(news) - tail]))
            continue
        counts = Counter(after)
        steps = _OVERHEAD * (len(olds) + len(news)) + sum(counts[word] for word in before)
        if steps > steps_left:
            continue
        steps_left -= steps
        a, b, size = difflib.SequenceMatcher(None, before, after, autojunk=False).find_longest_match()
        if size:
            found.append(Match(olds[a], news[b], size))
            open_gaps += [(olds[:a], news[:b]), (olds[a + size :], news[b + size :])]
    return _joined(found)


def shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many words they share at the start, and how many of the others at the end."""
    most = min(len(one), len(other))
    head = 0
    while head < most and one[head] == other[head]:
        head += 1
    tail = 0
    while head + tail < most and one[-1 - tail] == other[-1 - tail]:
        tail += 1
    return head, tail


def gaps(matches: Sequence[Match], old_length: int, new_length: int) -> Iterator[tuple[range, range, Match]]:
    """Each match, after the places on either side that lead up to it. An empty one stands for the end."""
    old_done = new_done = 0
    for match in [*matches, Match(old_length, new_length, 0)]:
        yield range(old_done, match.a), range(new_done, match.b), match
        old_done = match.a + match.size
        new_done = match.b + match.size


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """Patience diff: of the rows of words that each side has once, the most that stand in the same order."""
    in_new = _unique_rows(new)
    shared = [Match(place, in_new[row], 1) for row, place in _unique_rows(old).items() if row in in_new]
    # For each length, the end of the chain that leaves most room after it.
    ends: list[Match] = []
    previous: dict[Match, Match | None] = {}
    for match in shared:
        length = bisect.bisect(ends, match.b, key=lambda end: end.b)
        previous[match] = ends[length - 1] if length else None
        ends[length : length + 1] = [match]
    chain = ends[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]


def _unique_rows(words: Sequence[str]) -> dict[tuple[str, ...], int]:
    rows = list(zip(*(words[start:] for start in range(_LANDMARK)), strict=False))
    counts = Counter(rows)
    return {row: place for place, row in enumerate(rows) if counts[row] == 1}


def _joined(matches: Sequence[Match]) -> list[Match]:
    joined: list[Match] = []
    for match in sorted(match for match in matches if match.size):
        if joined and (joined[-1].a + joined[-1].size, joined[-1].b + joined[-1].size) == (match.a, match.b):
            joined[-1] = Match(joined[-1].a, joined[-1].b, joined[-1].size + match.size)
        else:
            joined.append(match)
    return joined
