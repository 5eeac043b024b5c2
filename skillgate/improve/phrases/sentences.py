"""A text as sentences, each a row of items that commas and conjunctions join, and such sentences as a text again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WIDE_STOPS = "。！？"
_STOPS = f".!?…؟।{_WIDE_STOPS}"
_COMMAS = ",،，、"
_SEMICOLONS = (";", "；")
_CLOSERS = "\"'”’»)]*」』）"
# Nothing is cut inside brackets or quotes, as a part of them would leave them open.
_ENCLOSED = "|".join(
    [
        r"\((?:[^()]|\([^()]*+\))*+\)",
        r"(?<![A-Za-z0-9])'(?:[^']|(?<=[A-Za-z])'(?=[A-Za-z]))*+'",
        r'(?<!\d)"[^"]*+"',
        *(
            rf"\{one}[^\{one}\{other}]*+\{other}"
            for one, other in ("[]", "{}", "``", "“”", "«»", "「」", "『』", "（）")
        ),
    ]
)
# A word holds the space before it, and any full stop after it. Each character of Chinese or Japanese is a word.
_WORD = rf" ?(?:(?:{_ENCLOSED}|[^ ；{_COMMAS}{_WIDE_STOPS}{_UNSPACED}]|,(?! |$))++|[{_WIDE_STOPS}]++|.)"
_CONJUNCTIONS = ("and", "or", "and/or", "&")
_BULLETS = ("-", "*", "•")
# A full stop after these ends no sentence, even before a capital: initials, such forms as e.g., and a few words.
_ABBREVIATION = r"(?:[A-Z]|(?:[^\W\d]\.)+[^\W\d]|(?i:vs|cf|eg|ie|incl|excl|esp|approx|resp|fig|dr|mrs?|prof|bzw|ca))\."


class ListItem(NamedTuple):
    # What sets it off from the item before, such as "," or ", and". Empty for the first.
    joint: str
    # Each with the space before it.
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return "".join(self.words)

    def after(self, joint: str) -> "ListItem":
        """With another joint, and the space that goes with that."""
        if joint == self.joint:
            return self
        space = "" if joint.endswith(("，", "、")) else " "
        return ListItem(joint, (space + self.words[0].lstrip(), *self.words[1:]))

    @property
    def has_conjunction(self) -> bool:
        return self.joint.endswith(_CONJUNCTIONS)

    @property
    def has_bare_conjunction(self) -> bool:
        """With no comma before it."""
        return self.joint.strip() in _CONJUNCTIONS


class Sentence(NamedTuple):
    """A sentence, or a part of one that a semicolon sets off, which can stand as a sentence."""

    # Before it. None at the start of a text.
    space: str | None
    items: tuple[ListItem, ...]
    # The marks that end it, if any.
    stop: str
    follows_a_semicolon: bool

    @property
    def text(self) -> str:
        """Without its stop."""
        return run_together(self.items).text


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text)


def run_together(items: Sequence[ListItem]) -> ListItem:
    """Makes one item of several, with their joints as words of it."""
    words = list(items[0].words)
    for item in items[1:]:
        words += [*words_of(item.joint), *item.words]
    return ListItem(items[0].joint, tuple(words))


def split(text: str) -> list[Sentence]:
    """Cuts a text whose spaces are single into sentences. No character is lost."""
    sentences: list[Sentence] = []
    for written in _sentences(words_of(text)):
        space = " " if written.startswith(" ") else ""
        body = written.strip().rstrip(f" ;:；：{_STOPS}{_COMMAS}") or written.strip()
        items = tuple(_items(words_of(body)))
        stop = written.strip()[len(body) :]
        follows_a_semicolon = bool(sentences) and sentences[-1].stop.endswith(_SEMICOLONS)
        sentences.append(Sentence(space if sentences else None, items, stop, follows_a_semicolon))
    return sentences


def _sentences(words: Sequence[str]) -> Iterator[str]:
    """Each sentence as it is written, with the space before it and its stop."""
    start = 0
    # Of the sentence's last numbered point, as in "Steps: 1. Fill 2. Sign".
    point = 0
    # After a colon, semicolons part the items of a list.
    has_a_colon = False
    is_capitalised = True
    for place, spaced in enumerate(words):
        word = spaced.strip()
        following = words[place + 1] if place + 1 < len(words) else ""
        if place == start and not (place and words[place - 1].endswith(_SEMICOLONS)):
            is_capitalised = not _is_lower_case(word)
        has_a_colon = has_a_colon or word.endswith((":", "："))
        may_start_a_list = place == start or words[place - 1].endswith(":")
        if re.fullmatch(r"[0-9]{1,2}\.", word) and (may_start_a_list or (point and word == f"{point + 1}.")):
            point = int(word[:-1])
            ends = False
        elif word.endswith(_SEMICOLONS):
            ends = not has_a_colon and (word[-1] == "；" or following.startswith(" "))
        else:
            ends = _ends_before(word, following, is_capitalised=is_capitalised)
        if ends or not following:
            yield "".join(words[start : place + 1])
            start = place + 1
            point = 0
            has_a_colon = False


def _ends_before(word: str, following: str, *, is_capitalised: bool) -> bool:
    """Whether a sentence ends between the two words. In one that began with a capital, so must the next."""
    if word[-1] in _WIDE_STOPS:
        return True
    if not _is_finished(word) or not following.startswith(" ") or re.fullmatch(_ABBREVIATION, word):
        return False
    if word[-1] in _CLOSERS:
        # More often than not, the stop is that of a quotation or an aside.
        return following[1].isupper() and following.strip().lower() not in _CONJUNCTIONS
    return not (is_capitalised and _is_lower_case(following))


def _items(words: Sequence[str]) -> Iterator[ListItem]:
    """Cuts a sentence at its commas, conjunctions and bullets."""
    # One bullet alone is a dash.
    bullets = [bullet for bullet in _BULLETS if words.count(f" {bullet}") > 1]
    joining = {*_COMMAS, *_CONJUNCTIONS, *bullets}
    joint = ""
    item: list[str] = []
    for place, word in enumerate(words):
        joins = word.strip() in joining and place < len(words) - 1
        if joins and item and not item[-1].endswith(":"):
            yield ListItem(joint, tuple(item))
            joint = word
            item = []
        elif joins and joint and not item:
            joint += word
        else:
            item.append(word)
    yield ListItem(joint, tuple(item))


def _is_finished(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(tuple(_STOPS))


def _is_lower_case(text: str) -> bool:
    """Whether it starts with a plain word in small letters, unlike `iOS` or `pdf.js`."""
    word = text.lstrip().partition(" ")[0].rstrip(".,;:")
    return word.isalpha() and word.islower()


def capitalised(text: str, *, like: str) -> str:
    if like[:1].isupper() and _is_lower_case(text):
        return text[0].upper() + text[1:]
    return text


def join(sentences: Iterable[Sentence], *, like: str) -> str:
    """Makes a text of them in the style of `like`, with the stops and capitals that their new places need."""
    parts: list[str] = []
    for sentence in sentences:
        text = sentence.text + sentence.stop
        if sentence.follows_a_semicolon and parts and parts[-1].endswith(_SEMICOLONS):
            parts += [sentence.space or "", text]
            continue
        if sentence.space is None or sentence.follows_a_semicolon:
            text = capitalised(text, like=like)
        if parts:
            parts[-1] = _finished(parts[-1])
            parts.append((sentence.space or "") if parts[-1][-1] in _WIDE_STOPS else " ")
        parts.append(text)
    if parts and (_is_finished(like) or parts[-1].endswith(_SEMICOLONS)):
        parts[-1] = _finished(parts[-1])
    return "".join(parts)


def _finished(text: str) -> str:
    if _is_finished(text):
        return text
    text = text.rstrip(f" ;:；：{_COMMAS}")
    if re.search(f"[{_UNSPACED}]", text[-10:]):
        return f"{text}。"
    return f"{text}."
