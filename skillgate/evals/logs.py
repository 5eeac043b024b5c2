"""Claude Code's log of a conversation: a line of JSON for each step. `learn` and `history_file` both read it here."""

import codecs
import io
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import IO, Any, NamedTuple

import msgspec

from skillgate.evals.cases import as_query
from skillgate.evals.prompts import ASSISTANT, USER, Utterance
from skillgate.skills.nested import as_map

# A longer line is passed over, so that memory stays bounded.
LONGEST_LINE = 8 * 1024 * 1024
# Claude Code logs its own notes under the user's role: reminders, a command's output, the file that is open.
_NOTE = re.compile(r"<[a-z]+[-_][\w-]+>.*</[a-z]+[-_][\w-]+>|\[Request interrupted[^\]]*\]", re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>(?:.*?<command-args>(.*)</command-args>)?", re.DOTALL)
_USERS_LINE = re.compile(rb'"role": ?"user", ?"content": ?(?:"|\[\{"type": ?"(?!tool_result))')


class Act(Enum):
    # The user typed this text.
    PROMPT = auto()
    # The user called a skill or a command: its name, and then any arguments.
    COMMAND = auto()
    # The model said this, which is nothing if it only called a tool.
    REPLY = auto()
    # The model loaded the skill of this name.
    CHOICE = auto()
    # This text takes the place of all that came before.
    SUMMARY = auto()
    # What follows may be about something else than the last prompt.
    BREAK = auto()


class Logged(NamedTuple):
    act: Act
    text: str = ""
    # A prompt came with a pasted text, a picture or a document.
    has_attachment: bool = False


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Any = None


class _Content(msgspec.Struct):
    content: str | list[_Block] = ""
    model: str = ""


class _Attachment(msgspec.Struct):
    type: str = ""
    prompt: str | list[_Block] = ""


class LogLine(msgspec.Struct, rename="camel"):
    type: str = ""
    uuid: str = ""
    # None at the start of a conversation.
    parent_uuid: str | None = ""
    session_id: str = ""
    timestamp: str = ""
    cwd: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    message: _Content | None = None
    attachment: _Attachment | None = None


_DECODER = msgspec.json.Decoder(LogLine)


def read(file: IO[bytes]) -> Iterator[tuple[LogLine, list[Logged]]]:
    """Reads each line of the main conversation, with what happened in it. A broken line is passed over."""
    last = LogLine()
    may_lack_a_prompt = False
    while text := file.readline(LONGEST_LINE):
        try:
            line = _DECODER.decode(text.removeprefix(codecs.BOM_UTF8))
        except (ValueError, RecursionError):
            may_lack_a_prompt |= bool(_USERS_LINE.search(text, 0, 1000))
            while text and not text.endswith(b"\n"):
                text = file.readline(LONGEST_LINE)
            continue
        if line.is_sidechain or not (line.uuid or line.type in (USER, ASSISTANT)):
            continue
        happened = list(_acts(line))
        if line.session_id != last.session_id or (may_lack_a_prompt and line.parent_uuid != last.uuid):
            happened.insert(0, Logged(Act.BREAK))
        yield line, happened
        last, may_lack_a_prompt = line, False


def _acts(line: LogLine) -> Iterator[Logged]:
    role, message = line.type, line.message
    if line.attachment and line.attachment.type == "queued_command":
        # The user wrote more while the agent worked.
        role, message = USER, _Content(line.attachment.prompt)
    if not message or line.is_meta:
        return
    blocks = message.content
    if isinstance(blocks, str):
        blocks = [_Block("text", blocks)]
    texts = [text for block in blocks if (text := as_query(block.text))]

    # Claude Code puts a synthetic reply in the place of one that failed.
    if role == ASSISTANT and message.model != "<synthetic>":
        yield Logged(Act.REPLY, "\n\n".join(texts))
        for block in blocks:
            if block.type == "tool_use" and block.name == "Skill":
                yield Logged(Act.CHOICE, str(as_map(block.input).get("skill", "")).strip().removeprefix("/"))
    if role != USER or any(block.type == "tool_result" for block in blocks):
        return

    typed = "\n\n".join(text for text in texts if not _NOTE.fullmatch(text))
    has_attachment = "<pasted_content" in typed or any(block.type != "text" for block in blocks)
    notes = "\n".join(texts)
    if line.is_compact_summary:
        yield Logged(Act.SUMMARY, notes)
    elif typed or has_attachment:
        yield Logged(Act.PROMPT, typed, has_attachment)
    elif command := _COMMAND.search(notes):
        yield Logged(Act.COMMAND, " ".join(filter(None, command.groups())))
    elif notes.startswith("<task-notification>"):
        yield Logged(Act.BREAK)


def turns(content: bytes) -> list[Utterance]:
    """The words of the conversation as it stood at the end: without tools' calls, or turns that were taken back."""
    lines = list(read(io.BytesIO(content)))
    places = {line.uuid: place for place, (line, _) in enumerate(lines) if line.uuid}
    place = max((place for place, (line, _) in enumerate(lines) if line.message), default=-1)
    found = []
    while place >= 0:
        line, happened = lines[place]
        for act, text, _ in happened:
            if act is Act.COMMAND:
                found.append(Utterance(USER, f"/{text}"))
            elif text and act in (Act.PROMPT, Act.SUMMARY, Act.REPLY):
                found.append(Utterance(ASSISTANT if act is Act.REPLY else USER, text))
        if line.is_compact_summary or line.parent_uuid is None:
            break
        # A line whose parent is not known, as in a log that was written by hand, follows the one before it.
        place = min(places.get(line.parent_uuid, place), place - 1)
    return found[::-1]
