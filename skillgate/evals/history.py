"""Reading a case's history: the turns of a conversation before its query."""

import hashlib
import json
import re
from collections.abc import Sequence

from skillgate.evals.cases import as_query
from skillgate.evals.prompts import ASSISTANT, NO_HISTORY, USER, Dialogue, Utterance
from skillgate.skills.nested import as_map, one_or_many

# In turns.
_LONGEST_HISTORY = 200
_MOST_CHARACTERS = 100_000
_NAME_LENGTH = 60
# Some APIs refuse turns that do not alternate, and others would join the user's last turn to the query.
_GREETING = Utterance(USER, "Hello.")
_ANSWER = Utterance(ASSISTANT, "OK.")


class BadHistory(Exception):
    """Its text says what is wrong with the history."""


def read(written: object) -> Dialogue:
    """Reads a list of turns, or one turn. A table's cell has the list as JSON."""
    if written in (None, ""):
        return NO_HISTORY
    if isinstance(written, str) and re.match(r'\s*\[\s*["{\]]', written):
        try:
            written = json.loads(written)
        except (ValueError, RecursionError) as error:
            raise BadHistory("it starts as a list does, and is not valid JSON") from error
    return of_turns([_turn(turn, number) for number, turn in enumerate(one_or_many(written), start=1)])


def _turn(written: object, number: int) -> Utterance:
    role, content = USER, written
    if isinstance(written, dict):
        role, content = str(written.get("role")).lower(), written.get("content")
    if role not in (USER, ASSISTANT):
        raise BadHistory(f'turn {number} needs the role "user" or "assistant"')
    if isinstance(content, list):
        # The APIs' own form: a list of blocks.
        texts = [as_query(as_map(block).get("text")) for block in content]
        content = "\n\n".join(texts) if all(texts) else None
    if not (text := as_query(content)):
        raise BadHistory(f"turn {number} is empty, or holds something else than text")
    return Utterance(role, text)


def of_turns(given: Sequence[Utterance]) -> Dialogue:
    """Makes the roles alternate, from the user's to the assistant's, and names the history."""
    if not given:
        return NO_HISTORY
    if sum(len(turn.content) for turn in given) > _MOST_CHARACTERS:
        raise BadHistory(f"it has over {_MOST_CHARACTERS:,} characters")
    turns = [_GREETING] if given[0].role == ASSISTANT else []
    for turn in given:
        if not turns or turns[-1].role != turn.role:
            turns.append(turn)
        elif turn.role == USER:
            turns += [_ANSWER, turn]
        else:
            turns[-1] = Utterance(ASSISTANT, f"{turns[-1].content}\n\n{turn.content}")
        if len(turns) > _LONGEST_HISTORY:
            raise BadHistory(f"it has over {_LONGEST_HISTORY} turns")
    if turns[-1].role == USER:
        turns.append(_ANSWER)

    last = next((turn for turn in reversed(given) if turn.role == USER), given[-1])
    words = " ".join(last.content.split())
    if len(words) > _NAME_LENGTH:
        words = f"{words[:_NAME_LENGTH].rstrip()}..."
    digest = hashlib.sha256(json.dumps(turns).encode()).hexdigest()[:12]
    return Dialogue(f"{words} #{digest}", tuple(turns))
