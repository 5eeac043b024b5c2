"""The stems of a text, and the keywords in it."""

import re
import unicodedata
from functools import cached_property, lru_cache

from Stemmer import Stemmer

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could did
    do does doing each for from had has have having he her here him his how i if in into is it its just me
    might more most must my need no nor not of on only or other our over please shall she should so some such
    than that the their them then there these they this those to too until us very want was we were what when
    where which while who whom why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Scripts in which words are not set off by spaces, or carry their particles with them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = rf"{_LETTER}+(?:[+#]+(?!{_LETTER}))?"
_GAP = r"[\s_\u2010-\u2015-]+"
_STEMMER = Stemmer("english")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _tokens(text: str) -> list[str]:
    return re.findall(_WORD, _fold(text))


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    # A short stem would make `go` match "going", and a stop word must not stand for a real one.
    if word in STOP_WORDS:
        return f"'{word}"
    root: str = _STEMMER.stemWord(word)
    if len(root) < 3:
        return word
    return root


@lru_cache(maxsize=50_000)
def stems(text: str) -> frozenset[str]:
    """What a text is about: the stems of its words, and pairs of characters in unspaced scripts."""
    words = (stem(token) for token in _tokens(text) if len(token) >= 3 and token not in STOP_WORDS)
    return frozenset(words).union(re.findall(f"(?=([{_UNSPACED}]{{2}}))", text))


def can_match(keyword: str) -> bool:
    """A stop word counts only within a phrase."""
    return keyword.strip().lower() not in STOP_WORDS and any(map(str.isalnum, keyword))


class Text:
    """A text, prepared once for many keywords."""

    def __init__(self, text: str) -> None:
        self.spelling = re.sub(_GAP, " ", _fold(text))
        sequence = [stem(token) for token in _tokens(text)]
        self.stems = set(sequence)
        self.sequence = f" {' '.join(sequence)} "


class Keyword:
    def __init__(self, text: str) -> None:
        self.text = text
        self._parts = [part for part in re.split(_GAP, _fold(text)) if part]
        self._spelling = " ".join(self._parts)

    @cached_property
    def _stems(self) -> list[str]:
        """Empty for a keyword that is spelt out (`.net`, `node.js`, `数据库`) and so matched as written."""
        is_of_words = all(re.fullmatch(_WORD, part) for part in self._parts)
        if not is_of_words or not can_match(self.text):
            return []
        return [stem(part) for part in self._parts]

    @property
    def first_stem(self) -> str:
        """A text without it cannot hold the keyword. Empty for one that is spelt out."""
        return self._stems[0] if self._stems else ""

    def found_in(self, text: Text) -> bool:
        if self._stems:
            return f" {' '.join(self._stems)} " in text.sequence
        start = text.spelling.find(self._spelling)
        while start >= 0 and can_match(self.text):
            if not any(_is_inside_a_word(text.spelling, end) for end in (start, start + len(self._spelling))):
                return True
            start = text.spelling.find(self._spelling, start + 1)
        return False


def _is_inside_a_word(text: str, offset: int) -> bool:
    return offset > 0 and bool(re.match(_LETTER * 2, text[offset - 1 : offset + 1]))
