"""Keeping keys out of what is printed or saved."""

import os
import re
from collections.abc import Mapping

_LIKE_A_KEY = (
    r"-----BEGIN |[A-Za-z0-9]{32}|\b(?:A[KS]IA|eyJ|xox[a-z]-|glpat-|hf_|npm_|pypi-|[rs]k_(?:live|test)_)[\w-]{12}"
    r"|(?i:pass(?:word|wd|phrase)|secret|token|(?:api ?|[_-])key)['\"]?(?: *[:=] *\S{4}| (?:is )?(?=\S*\d)\S{6})"
)


def redact(text: str, environment: Mapping[str, str] = os.environ) -> str:
    """Servers and proxies quote the key back in their errors."""
    for name, value in environment.items():
        if len(value) >= 5 and re.search("KEY|TOKEN|SECRET|PASSWORD|HEADERS|_PAT$", name):
            text = text.replace(value, "[hidden]")
    return re.sub(
        r"\b(sk-|AIza|gh[opsu]_|github_pat_)[\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)", "[hidden]", text
    )


def may_hold_a_key(text: str) -> bool:
    """A wide guess, for text that is better left out than leaked."""
    if redact(text) != text or re.search(_LIKE_A_KEY, text):
        return True
    # Random characters change often between digits, small letters and capitals. Words and paths do not.
    words = re.findall(r"[\w+/=-]{16,}", text, re.ASCII)
    return any(len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", word)) >= 6 for word in words)
