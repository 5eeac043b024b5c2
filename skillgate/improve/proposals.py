"""Asking a model for a better description, for `tune`."""

import re
from collections.abc import Iterable, Sequence

from skillgate.improve.attempts import Attempt
from skillgate.lint import rules
from skillgate.lint.entry import MOST_DESCRIPTION
from skillgate.measure.digests import digest
from skillgate.measure.source import Source
from skillgate.skills import frontmatter, skill
from skillgate.skills.skill import Entry

_PROMPT = """\
An agent decides whether to load a skill from its name and description alone. Write a better description for \
the skill "{name}". Say what it does and when to use it. Cover the intent behind the failures below, and do \
not copy their wording or claim anything new for the skill. Keep under {most} characters.

Present description:
{description}

Requests that should load the skill, and did not:
{missed}

Requests that loaded it, and should not:
{stray}

Tried already:
{tried}

Reply with the new description between <description> and </description>."""


def expected_prompt_size(original: Entry) -> int:
    """The description stands in it twice: as the present one, and as one that was tried."""
    return len(_PROMPT) + 2 * len(original.description)


def propose(start: Attempt, history: Sequence[Attempt], source: Source) -> Entry:
    """A rewording of `start`. Its description is empty if the model's reply holds none."""
    reply = _reply(_prompt(start, history), history[0].entry, source)
    descriptions = re.findall(r"<description>(.*?)</description>", reply, re.DOTALL)
    if not descriptions:
        return start.entry._replace(description="")
    return start.entry._replace(description=" ".join(descriptions[-1].split()))


def _prompt(start: Attempt, history: Sequence[Attempt]) -> str:
    return _PROMPT.format(
        name=start.entry.name,
        most=MOST_DESCRIPTION,
        description=start.entry.description,
        missed=_listed(failure.query for failure in start.failures if failure.should_load),
        stray=_listed(failure.query for failure in start.failures if not failure.should_load),
        tried=_listed(attempt.entry.description[:MOST_DESCRIPTION] for attempt in history),
    )


def _listed(texts: Iterable[str]) -> str:
    return "\n".join(f"- {text}" for text in texts) or "(none)"


def _reply(prompt: str, original: Entry, source: Source) -> str:
    """It is cached, so that a second call makes the same proposals and can reuse their runs."""
    agent = source.evidence.agent
    assert agent
    key = digest(["proposals", source.harness.settings.runner, agent.model, original])
    slot = digest(prompt)
    cached = source.cache.read(key).get(slot)
    if isinstance(cached, str):
        return cached
    reply = source.harness.complete(prompt)
    source.cache.add(key, slot, reply)
    return reply


def lint(entry: Entry) -> str | None:
    """The first finding in a SKILL.md with these texts."""
    lines = [
        "---",
        "name: proposal",
        f"description: {frontmatter.quote(entry.description)}",
        f"when_to_use: {frontmatter.quote(entry.when_to_use)}",
        "---",
    ]
    proposal = skill.load("proposal/SKILL.md", "\n".join(lines).encode(errors="replace"))
    findings = list(rules.of_frontmatter(proposal))
    if not findings:
        return None
    return f"{findings[0].rule}: {findings[0].message}"
