"""Keeping keys out of what is printed or saved."""

import os
import re
from collections.abc import Mapping


def redact(text: str, environment: Mapping[str, str] = os.environ) -> str:
    """Servers and proxies quote the key back in their errors."""
    for name, value in environment.items():
        if len(value) >= 5 and re.search("KEY|TOKEN|SECRET|PASSWORD|HEADERS|_PAT$", name):
            text = text.replace(value, "[hidden]")
    return re.sub(
        r"\b(sk-|AIza|gh[opsu]_|github_pat_)[\w*-]{8,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)", "[hidden]", text
    )
