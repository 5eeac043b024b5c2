"""Globs over paths, for trigger fields and for settings.

Libraries write a glob's braces out and make regular expressions of the results, so a short one can take minutes. Here
each part of a glob is applied once, to all the positions in the path that the parts before it can reach. A set of
positions is a number: bit `i` stands for the position before character `i`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial

MOST_DEPTH = 20
# No system has a longer one.
LONGEST_PATH = 4096

_TOKEN = re.compile(
    r"""(?P<folders> (?<![^/{,]) (?:\*\*/)++ )
      | (?P<anything> (?<![^/{,]) \*\* (?![^},]) )
      | (?P<star> \*+ )
      | (?P<one> \? )
      | (?P<set> \[ [!^]?+ \]?+ (?:\[:\w+:\]|\\.|[^\]])*+ \] )
      | (?P<numbers> \{ -?[0-9]{1,9} \.\. -?[0-9]{1,9} (?:\.\.-?[0-9]{1,9})? \} )
      | (?P<letters> \{ [a-z] \.\. [a-z] \} )
      | (?P<mark> [\[\]{},] )
      | (?P<text> (?:\\.?|[^\\*?\[\]{},])++ )""",
    re.VERBOSE | re.DOTALL,
)
_NAMED_SETS = {
    "alnum": "a-z0-9",
    "alpha": "a-z",
    "ascii": "\0-\x7f",
    "blank": " \t",
    "cntrl": "\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": "!-/:-@[-`{-~",
    "space": " \t-\r",
    "upper": "a-z",
    "word": "a-z0-9_",
    "xdigit": "0-9a-f",
}
_UNBALANCED = "its brackets or braces are unbalanced. Close them, or escape them with a backslash"

# Plain text, or a function from the positions before it to those behind it.
_Part = str | Callable[["_Path", int], int]


class _Malformed(Exception):
    pass


class Glob:
    def __init__(self, text: str) -> None:
        # Some authors escape a slash, as they would in a regular expression.
        self.text = text.strip().replace("\\/", "/")

    @cached_property
    def _parsed(self) -> list[_Part] | _Malformed:
        pattern = re.sub("//+", "/", self.text.lower()).removeprefix("./")
        if "/" not in self.text.rstrip("/"):
            pattern = "**/" + pattern
        if pattern.endswith("/"):
            pattern += "**"
        try:
            return _parse(pattern)
        except _Malformed as error:
            return error

    @cached_property
    def literal(self) -> str:
        """Every match holds this text. Most paths lack it, and need no closer look."""
        if isinstance(self._parsed, _Malformed):
            return self.text.lower()
        texts = [part for part in self._parsed if isinstance(part, str)]
        return max("/".join(texts).split("/"), key=len)

    def matches(self, path: str) -> bool:
        path = path.lower()
        if self.literal not in path or isinstance(self._parsed, _Malformed):
            return False
        if not 0 < len(path) <= LONGEST_PATH or "/../" in f"/{path}/":
            return False
        prepared = _prepared(path)
        # A folder may be given with its slash.
        return _through(self._parsed, prepared, 1) >> len(path.removesuffix("/")) != 0

    def flaw(self) -> str | None:
        """Why it can never match, if that is so."""
        if re.match(r"/|~/|[A-Za-z]:[/\\]", self.text):
            return "it is absolute. Write it relative to the project's root"
        if ".." in self.text.split("/"):
            return "it holds `..`. Write it relative to the project's root"
        if isinstance(self._parsed, _Malformed):
            return str(self._parsed)
        return None

    def matches_everything(self) -> bool:
        is_all_wild = not self.text.strip("*./")
        if not is_all_wild or self.text == "./*":
            return False
        return bool(re.fullmatch(r"(\./)?(\*\*/)*(\*+(\.\*)?|\*\*/)", self.text))


@cache
def glob(text: str) -> Glob:
    return Glob(text)


def any_matches(globs: Iterable[str], path: str) -> bool:
    return any(glob(text).matches(path) for text in globs)


def name_matches(pattern: str, name: str) -> bool:
    """As agents' settings match a name: with `*` and `?` alone, and minding the letters' case."""
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    if len(name) > LONGEST_PATH:
        return False
    # A slash is a character like any other here.
    prepared = _prepared(name.replace("/", "\0"))
    texts = re.findall(r"\*+|\?|[^*?]+", pattern.replace("/", "\0"))
    parts = ({"*": _star, "?": _one}.get(text[0], text) for text in texts)
    return _through(parts, prepared, 1) >= prepared.end


def normal_path(path: str) -> str:
    return re.sub(r"^(\.?/)+", "", re.sub(r"[\\/]+", "/", path))


def _parse(pattern: str) -> list[_Part]:
    # The whole glob, and then each brace that is open, with its options so far.
    levels: list[list[list[_Part]]] = [[[]]]
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if text == "{":
            if len(levels) > MOST_DEPTH:
                raise _Malformed(f"its braces are nested over {MOST_DEPTH} deep. Write it as several globs")
            levels.append([[]])
        elif text == "," and len(levels) > 1:
            levels[-1].append([])
        elif text == "}" and len(levels) > 1:
            options = levels.pop()
            # Without a comma they are plain text, as in `{{name}}`.
            levels[-1][-1] += [partial(_choice, options)] if len(options) > 1 else ["{", *options[0], "}"]
        elif text in ("[", "]", "}"):
            raise _Malformed(_UNBALANCED)
        else:
            levels[-1][-1].append(_part(token.lastgroup or "", text))
    if len(levels) > 1:
        raise _Malformed(_UNBALANCED)
    return levels[0][0]


def _part(kind: str, text: str) -> _Part:
    match kind:
        case "text" | "mark":
            return re.sub(r"\\(.?)", r"\1", text)
        case "set":
            return _set(text[1:-1])
        case "letters":
            return _set("-".join(sorted(text[1:-1].split(".."))))
        case "numbers":
            return _numbers(text[1:-1])
    return {"folders": _folders, "anything": _anything, "star": _star, "one": _one}[kind]


# Matching


class _Path:
    def __init__(self, text: str) -> None:
        self.text = text
        self.end = 1 << len(text)
        self._starts: dict[str, int] = {}
        self.before_a_slash = self.starts_of("/")
        self.in_a_name = (self.end - 1) ^ self.before_a_slash

    def starts_of(self, part: str) -> int:
        if part not in self._starts:
            starts = 0
            index = self.text.find(part)
            while index >= 0:
                starts |= 1 << index
                index = self.text.find(part, index + 1)
            self._starts[part] = starts
        return self._starts[part]

    @cached_property
    def numbers(self) -> set[str]:
        """Every stretch that could be one of a range."""
        longest = re.findall(r"(?=(-?[0-9]{1,9}))", self.text)
        return {number[:length] for number in longest for length in range(1, len(number) + 1)} - {"-"}


# Many globs are tried on one path.
_prepared = lru_cache(maxsize=256)(_Path)


def _through(parts: Iterable[_Part], path: _Path, positions: int) -> int:
    for part in parts:
        positions = part(path, positions) if callable(part) else (positions & path.starts_of(part)) << len(part)
        if not positions:
            break
    return positions


def _anything(path: _Path, positions: int) -> int:
    first = positions & -positions
    return 2 * path.end - first


def _folders(path: _Path, positions: int) -> int:
    return positions | (_anything(path, positions) & path.before_a_slash) << 1


def _star(path: _Path, positions: int) -> int:
    # The sum's carry runs from each position to the end of its name.
    return positions | ((positions & path.in_a_name) + path.in_a_name) ^ path.in_a_name


def _one(path: _Path, positions: int) -> int:
    return (positions & path.in_a_name) << 1


def _choice(options: Iterable[Sequence[_Part]], path: _Path, positions: int) -> int:
    reached = 0
    for parts in options:
        reached |= _through(parts, path, positions)
    return reached


def _set(written: str) -> _Part:
    """`written` stands between the brackets."""
    is_negated = written.startswith(("!", "^"))
    members = re.sub(r"\[:(\w+):\]", lambda name: _NAMED_SETS.get(name[1], name[0]), written[is_negated:])
    spans = {(low, high or low) for low, high in re.findall(r"\\?(.)(?:-\\?(.))?", members, re.DOTALL)}

    @cache
    def holds(character: str) -> bool:
        return any(low <= character <= high for low, high in spans) != is_negated

    return lambda path, positions: _one(path, positions & sum(map(path.starts_of, filter(holds, set(path.text)))))


def _numbers(written: str) -> _Part:
    """As a shell reads `1..9`, `01..10` and `0..10..2`."""
    first, last, step = [*written.split(".."), "1"][:3]
    direction = 1 if int(first) <= int(last) else -1
    values = range(int(first), int(last) + direction, direction * (abs(int(step)) or 1))
    is_padded = any(re.match("-?0.", end) for end in (first, last))
    width = max(len(first), len(last)) if is_padded else 0

    def part(path: _Path, positions: int) -> int:
        found = [[text] for text in path.numbers if int(text) in values and text == str(int(text)).zfill(width)]
        return _choice(found, path, positions)

    return part
