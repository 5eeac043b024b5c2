"""`learn`: cases from the user's own Claude Code logs: what the agent missed, and what it chose."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import IO

from skillgate.agents.claude.isolation import config_folder
from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.evals import history, logs
from skillgate.evals.cases import Case
from skillgate.evals.logs import Act, Logged, LogLine
from skillgate.evals.prompts import ASSISTANT, USER, Context, Utterance
from skillgate.gate.drafting import names_the_skill
from skillgate.redaction import may_hold_a_key
from skillgate.repo.snapshot import holds
from skillgate.reports.proposals import ASKED_FOR, CHOSEN, KEY, PASTE, Learnt, Proposal
from skillgate.skills.words import stems

_LONGEST_QUERY = 1000
# Of each kind, for each skill. The newest are kept.
_MOST_PROPOSALS = 500
# Claude Code cuts the name of a longer folder here, and adds a digest.
_LONGEST_NAME = 200
_ASSENT = "yes yeah yep okay sure ahead now same one thanks try continue proceed good sounds great next right let"


def log_folder(root: str) -> Path:
    """Where Claude Code logs the conversations that start in `root`."""
    # It replaces each unit of UTF-16, and some characters take two.
    name = re.sub("[^a-zA-Z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", root)
    return config_folder() / "projects" / name[:_LONGEST_NAME]


def own_logs(root: str) -> list[Path]:
    """The logs of `root` and of the folders in it. Other projects' folders can have the same name, or start with it."""
    folder = log_folder(root)
    found = []
    for path in sorted(folder.parent.glob(f"{folder.name}*/*.jsonl")):
        with path.open("rb") as file:
            start = next((line.cwd for line, _ in logs.read(file) if line.cwd), "")
        was_moved_here = path.parent == folder and log_folder(start) != folder
        if holds(root, start) or was_moved_here:
            found.append(path)
    return found


def logs_at(paths: Iterable[Path]) -> list[Path]:
    found = []
    for path in paths:
        if not path.exists():
            raise SkillgateError(f"{path} does not exist")
        found += sorted(filter(Path.is_file, path.rglob("*.jsonl"))) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


@dataclass
class _Exchange:
    """A prompt, and what the agent made of it."""

    prompt: Logged
    time: str
    # The prompt before it, and the last words of the answer to that.
    earlier: tuple[Logged, str] | None
    reply: str = ""
    is_answered: bool = False
    chosen: set[str] = field(default_factory=set)
    # A command has followed it.
    is_over: bool = False


class Learner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._folder = lru_cache(maxsize=1024)(self._folder_of)
        self._known: dict[str, set[str]] = {}
        # By folder and kind, and then by prompt.
        self._found: dict[tuple[str, str], dict[str, Proposal]] = {}
        self._left_out: Counter[str] = Counter()
        self._conversations = 0

    def read(self, file: IO[bytes]) -> bool:
        """Takes the proposals out of one log, and says whether it holds a conversation."""
        lines = logs.read(file)
        first = next((line for line in lines if line[0].message), None)
        if first is None:
            return False
        self._conversations += 1
        for exchange, folder, why in self._uses(chain([first], lines)):
            self._propose(exchange, folder, why)
        return True

    def _uses(self, lines: Iterable[tuple[LogLine, list[Logged]]]) -> Iterator[tuple[_Exchange, str, str]]:
        """Each exchange that a skill was asked for after, or chosen in."""
        before: _Exchange | None = None
        current: _Exchange | None = None
        for line, happened in lines:
            for logged in happened:
                act = logged.act
                if act is Act.PROMPT:
                    before = current
                    current = _Exchange(logged, line.timestamp, (before.prompt, before.reply) if before else None)
                elif not current:
                    continue
                elif act is Act.COMMAND:
                    # One such as /model gets no reply, and the prompt is then still the turn before.
                    current.is_over = True
                    yield from _if_missed(current, self._folder(logged.text.partition(" ")[0]))
                elif current.is_over or act in (Act.BREAK, Act.SUMMARY):
                    before = current = None
                elif act is Act.REPLY:
                    current.is_answered = True
                    current.reply = logged.text or current.reply
                elif (folder := self._folder(logged.text)) is not None:
                    current.chosen.add(folder)
                    if names_the_skill(current.prompt.text, logged.text.rpartition(":")[2]):
                        # "Use the pdf skill" is a call by name too.
                        yield from _if_missed(before, folder)
                    else:
                        yield current, folder, CHOSEN

    def _folder_of(self, name: str) -> str | None:
        """Of the skill that goes by it, if a model may choose that. Of several, the first that has cases."""
        folders = [folder for folder in self._catalog.named(name) if self._catalog.skill(folder).listed]
        with_cases = [folder for folder in folders if self._catalog.eval_set(folder).cases]
        return next(iter(with_cases or folders), None)

    def _propose(self, exchange: _Exchange, folder: str, why: str) -> None:
        query = exchange.prompt.text
        prompts, reply = [exchange.prompt], ""
        if len(query) <= _LONGEST_QUERY and exchange.earlier and len(stems(query) - stems(_ASSENT)) <= 1:
            # "Ok, do it" means nothing without the turns before it.
            earlier, reply = exchange.earlier
            prompts.append(earlier)
        if any(prompt.has_attachment or len(prompt.text) > _LONGEST_QUERY for prompt in prompts):
            self._left_out[PASTE] += 1
            return
        if any(map(may_hold_a_key, [reply[-2 * _LONGEST_QUERY :], *(prompt.text for prompt in prompts)])):
            self._left_out[KEY] += 1
            return

        turns = [Utterance(USER, prompt.text) for prompt in prompts[1:]]
        if len(reply) > _LONGEST_QUERY:
            reply = "... " + reply[-_LONGEST_QUERY:].split(maxsplit=1)[-1]
        if reply:
            turns.append(Utterance(ASSISTANT, reply))
        case = Case(query, True, context=Context(history=history.of_turns(turns)))
        if folder not in self._known:
            evals = self._catalog.eval_set(folder)
            self._known[folder] = {_plain(other) for other in (*evals.cases, *evals.conflicts)}
        if self._known[folder] & {_plain(case), _plain(Case(query, True))}:
            return
        found = self._found.setdefault((folder, why), {})
        found.setdefault(_plain(case), Proposal(self._catalog.skill(folder).name, folder, case, why, exchange.time))
        if len(found) > 2 * _MOST_PROPOSALS:
            self._found[folder, why] = _newest(found)

    def learnt(self) -> Learnt:
        """Misses come first, and then the oldest, so that a conversation which goes on seldom changes a number."""
        proposals = []
        for (folder, why), found in self._found.items():
            # A query that is missed only at times is a miss.
            missed = self._found.get((folder, ASKED_FOR), {}) if why == CHOSEN else {}
            proposals += [proposal for prompt, proposal in _newest(found).items() if prompt not in missed]
        proposals.sort(key=lambda proposal: (proposal.why != ASKED_FOR, proposal.time))
        is_cut = any(len(found) >= _MOST_PROPOSALS for found in self._found.values())
        return Learnt(proposals, self._conversations, self._left_out, _MOST_PROPOSALS if is_cut else None)


def _if_missed(exchange: _Exchange | None, folder: str | None) -> Iterator[tuple[_Exchange, str, str]]:
    """A prompt that the model never answered, as in an outage, says nothing about a description."""
    if exchange and folder is not None and exchange.is_answered and folder not in exchange.chosen:
        yield exchange, folder, ASKED_FOR


def _plain(case: Case) -> str:
    """Two queries that differ in spacing or letter case are one."""
    return " ".join(case.prompt.casefold().split())


def _newest(found: dict[str, Proposal]) -> dict[str, Proposal]:
    return dict(sorted(found.items(), key=lambda item: item[1].time)[-_MOST_PROPOSALS:])
