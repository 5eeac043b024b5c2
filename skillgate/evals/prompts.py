"""A prompt is what a run is given: a query and its context. Runs, cases and recordings are keyed by it.

It is one text, so that it can be a key anywhere. With no context, it is the query itself.
"""

from typing import NamedTuple

USER = "user"
ASSISTANT = "assistant"


class Workspace(NamedTuple):
    """The files in a run's folder."""

    # It names some of the files, and ends with a digest of them all.
    name: str = ""
    # Each path with its content.
    files: tuple[tuple[str, bytes], ...] = ()


class Utterance(NamedTuple):
    role: str
    content: str


class Dialogue(NamedTuple):
    """A case's history: the turns before its query."""

    # It starts as the user's last turn does, and ends with a digest of them all.
    name: str = ""
    # The roles alternate, from the user's to the assistant's.
    turns: tuple[Utterance, ...] = ()

    @property
    def messages(self) -> list[dict[str, str]]:
        """As an eval file and both APIs spell them."""
        return [turn._asdict() for turn in self.turns]


NO_WORKSPACE = Workspace()
NO_HISTORY = Dialogue()


class Context(NamedTuple):
    workspace: Workspace = NO_WORKSPACE
    history: Dialogue = NO_HISTORY

    def prompt(self, query: str) -> str:
        return prompt_of(query, self.workspace.name, self.history.name)


NO_CONTEXT = Context()


class Parts(NamedTuple):
    """A query, and the names of its context's parts. Reports and recordings have no more of a case."""

    query: str
    workspace: str = ""
    history: str = ""

    @property
    def names(self) -> dict[str, str]:
        """Those that it has, by their key in a case."""
        return {key: name for key, name in (("workspace", self.workspace), ("history", self.history)) if name}


def prompt_of(query: str, workspace: str, history: str) -> str:
    """Joins the parts. No query ends with a line break, and no name holds one, so they can be split again."""
    if history:
        return f"{query}\n{workspace}\n{history}\n\n"
    if workspace:
        return f"{query}\n{workspace}\n"
    return query


def split_prompt(prompt: str) -> Parts:
    if prompt.endswith("\n\n"):
        return Parts(*prompt[:-2].rsplit("\n", 2))
    if prompt.endswith("\n"):
        return Parts(*prompt[:-1].rsplit("\n", 1))
    return Parts(prompt)


def with_history(prompt: str) -> str:
    """The query, and enough of any history to tell what it is about."""
    query, _, history = split_prompt(prompt)
    return f"{query} (after: {history})" if history else query


def query_of(prompt: str) -> str:
    return split_prompt(prompt).query
