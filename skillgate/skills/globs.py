"""Globs over paths, for trigger fields and for settings."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

_CLASS = r"\[[!^]?\]?(?:\[:\w+:\]|[^\]])*+\]"
_WILD = re.compile(_CLASS + r"|\{.*\}|\\.?|[*?/\[\]{}]")
# Most globs are of this form, which can have no flaw but `..`.
_SIMPLE = re.compile(r"(?!/)[\w*?/.-]+")


def normal_path(path: str) -> str:
    return re.sub(r"^(\.?/)+", "", path.replace("\\", "/"))


class Glob:
    def __init__(self, text: str) -> None:
        # Some authors escape a slash, as they would in a regular expression.
        self.text = text.strip().replace("\\/", "/")

    @cached_property
    def literal(self) -> str:
        """Every match holds this text. Most paths lack it, so most globs are never compiled."""
        return max(_WILD.split(self.text.removeprefix("./").lower()), key=len)

    @cached_property
    def _regex(self) -> re.Pattern[str] | None:
        from wcmatch import glob

        pattern = self.text.removeprefix("./")
        if "/" not in self.text.rstrip("/"):
            pattern = "**/" + pattern
        if pattern.endswith("/"):
            pattern += "**"
        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
        try:
            return re.compile("|".join(glob.translate(pattern, flags=flags)[0]))
        except Exception:  # wcmatch does not export the error that it raises for too many braces
            return None

    def matches(self, path: str) -> bool:
        if self.literal not in path.lower() or self._regex is None:
            return False
        return bool(self._regex.fullmatch(path))

    def flaw(self) -> str | None:
        """Why it can never match, if that is so."""
        if _SIMPLE.fullmatch(self.text) and ".." not in self.text:
            return None
        if re.match(r"/|~/|[A-Za-z]:[/\\]", self.text):
            return "it is absolute. Write it relative to the project's root"
        unescaped = re.sub(r"\\.", "", self.text)
        if ".." in unescaped.split("/"):
            return "it holds `..`. Write it relative to the project's root"
        if not _is_balanced(unescaped):
            return "its brackets or braces are unbalanced. Close them, or escape them with a backslash"
        if _may_expand_far(unescaped) and self._regex is None:
            return "its braces give over 1,000 patterns. Use a wildcard"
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


def _is_balanced(text: str) -> bool:
    depth = 0
    for character in re.sub(_CLASS, "", text):
        if character == "{":
            depth += 1
        elif character == "}":
            depth -= 1
        if depth < 0 or character in "[]":
            return False
    return depth == 0


def _may_expand_far(text: str) -> bool:
    """Only many commas or a range can, so other globs need not be compiled to know."""
    if "{" not in text:
        return False
    return text.count(",") > 9 or ".." in text
