"""Globs over paths, for trigger fields and for settings."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

_CLASS = r"\[[!^]?\]?(?:\[:\w+:\]|[^\]])*+\]"
_WILD = re.compile(_CLASS + r"|\{.*\}|\\.?|[*?/\[\]{}]")
_SIMPLE = re.compile(r"(?!/)(?:[\w*?/-]|\.(?!\.))+")


def normal_path(path: str) -> str:
    return re.sub(r"^(\.?/)+", "", path.replace("\\", "/"))


class Glob:
    def __init__(self, text: str) -> None:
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
        return self.literal in path.lower() and bool(self._regex and self._regex.fullmatch(path))

    def flaw(self) -> str | None:
        """Why it can never match, if that is so."""
        if _SIMPLE.fullmatch(self.text):
            return None
        bare = re.sub(r"\\.", "", self.text)
        outside_classes = re.sub(_CLASS, "", bare)
        if re.match(r"/|~/|[A-Za-z]:[/\\]", self.text):
            return "it is absolute. Write it relative to the project's root"
        if ".." in bare.split("/"):
            return "it holds `..`. Write it relative to the project's root"
        if "[" in outside_classes or "]" in outside_classes or not _balanced(outside_classes):
            return "its brackets or braces are unbalanced. Close them, or escape them with a backslash"
        if "{" in bare and (bare.count(",") > 9 or ".." in bare) and not self._regex:
            return "its braces give over 1,000 patterns. Use a wildcard"
        return None

    def matches_everything(self) -> bool:
        is_wild = not self.text.strip("*./")
        return is_wild and self.text != "./*" and bool(re.fullmatch(r"(\./)?(\*\*/)*(\*+(\.\*)?|\*\*/)", self.text))


@cache
def glob(text: str) -> Glob:
    return Glob(text)


def any_matches(globs: Iterable[str], path: str) -> bool:
    return any(glob(text).matches(path) for text in globs)


def _balanced(text: str) -> bool:
    depth = 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            return False
    return depth == 0
