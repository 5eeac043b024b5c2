"""A prompt is what a run is given: a query, and any workspace. Runs, cases and recordings are keyed by it.

It is one text, so that it can be a key anywhere. With no workspace, it is the query itself.
"""

from typing import NamedTuple


class Workspace(NamedTuple):
    """The files in a run's folder."""

    # It names some of the files, and ends with a digest of them all.
    name: str = ""
    # Each path with its content.
    files: tuple[tuple[str, bytes], ...] = ()


NO_WORKSPACE = Workspace()


def prompt_of(query: str, workspace_name: str) -> str:
    """No query ends with a line break, so the two kinds cannot be mixed up."""
    if not workspace_name:
        return query
    return f"{query}\n{workspace_name}\n"


def query_of(prompt: str) -> str:
    return _split(prompt)[0]


def workspace_name_of(prompt: str) -> str:
    return _split(prompt)[1]


def _split(prompt: str) -> tuple[str, str]:
    if not prompt.endswith("\n"):
        return prompt, ""
    query, _, name = prompt[:-1].rpartition("\n")
    return query, name
