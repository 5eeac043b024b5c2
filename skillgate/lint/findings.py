"""Findings, and the table of rules."""

from collections.abc import Iterable
from typing import NamedTuple

from skillgate.errors import SkillgateError
from skillgate.settings import Settings, nearest
from skillgate.skills.faults import Fault

ERROR = "error"
WARNING = "warning"

# By name: its severity, and what it finds.
RULES: dict[str, tuple[str, str]] = {
    "not-utf8": (ERROR, "The file is not UTF-8 text"),
    "frontmatter-missing": (ERROR, "No frontmatter at the very top, or no closing fence"),
    "frontmatter-invalid": (ERROR, "The frontmatter is not valid YAML, or agents cannot read it"),
    "frontmatter-too-large": (ERROR, "Over 64 KiB, nested over 40 deep, or with aliases that blow up"),
    "frontmatter-cut": (ERROR, "A `---` hides later fields from Claude Code"),
    "duplicate-key": (ERROR, "A key stands twice"),
    "description-missing": (ERROR, "No description, or an empty one"),
    "description-not-text": (ERROR, "The description is a list, map, number, date or boolean"),
    "description-too-long": (ERROR, "The description is over 1,024 characters"),
    "description-cut": (ERROR, "Agents see only part of `description` or `when_to_use`"),
    "name-missing": (ERROR, "No name"),
    "name-invalid": (ERROR, "The name is not 1 to 64 lower-case letters, digits and single hyphens"),
    "name-mismatch": (ERROR, "The name is not the folder's"),
    "file-name-case": (ERROR, "The file is not spelt `SKILL.md`"),
    "skill-misplaced": (ERROR, "Too deep or too shallow in `.claude/skills` to be listed"),
    "agent-drops-skill": (ERROR, "One of `agents` would not list the file"),
    "broken-link": (ERROR, "A link leads nowhere, or out of the repository"),
    "trigger-type": (ERROR, "A trigger field or one of its items has the wrong type"),
    "trigger-empty": (ERROR, "An empty glob or keyword"),
    "trigger-glob-invalid": (ERROR, "A glob that cannot match"),
    "trigger-too-large": (ERROR, "The globs, the keywords or `paths` come to over 5,000 characters"),
    "evals-unreadable": (ERROR, "An eval file cannot be read"),
    "evals-too-large": (ERROR, "An eval file or a suite is past a limit on its size"),
    "query-empty": (ERROR, "A case has no query"),
    "query-conflict": (ERROR, "A query has both labels"),
    "label-invalid": (ERROR, "A label is missing, or is neither true nor false"),
    "history-invalid": (ERROR, "A case's history is too long, or holds more than turns of text"),
    "workspace-invalid": (ERROR, "A case's workspace is missing, too large, or holds a file that is not allowed"),
    "upload-key": (ERROR, "With `--strict`: a key that claude.ai refuses"),
    "upload-name": (ERROR, "With `--strict`: a name that claude.ai refuses"),
    "upload-tag": (ERROR, "With `--strict`: an XML tag in the description"),
    "byte-order-mark": (WARNING, "The file starts with a byte-order mark"),
    "near-miss-key": (WARNING, "A key that is almost one that agents read"),
    "field-value": (WARNING, "A known field has a wrong type or value"),
    "entry-truncated": (WARNING, "The entry is over the listing's cap of 1,536 characters"),
    "listing-too-long": (WARNING, "Siblings together outgrow the listing's 8,000 characters"),
    "description-shared": (WARNING, "Two siblings have the same description"),
    "linked-file": (WARNING, "`SKILL.md` is itself a link, which Codex skips"),
    "name-built-in": (WARNING, "An agent has a built-in skill or command of that name"),
    "manifest-invalid": (WARNING, "An agent refuses a plugin's manifest, or a path in it"),
    "group-empty": (WARNING, "A glob in `groups` matches no skill"),
    "trigger-repeated": (WARNING, "A glob or keyword is repeated"),
    "trigger-keyword-unmatchable": (WARNING, "A keyword that is a stop word or only punctuation"),
    "trigger-glob-everything": (WARNING, "A glob that matches every file"),
    "query-repeated": (WARNING, "A query is repeated"),
    "required-invalid": (WARNING, "A case's `required` is neither true nor false"),
    "query-in-description": (WARNING, "The description quotes a whole positive query of eight words or more"),
    "evals-one-sided": (WARNING, "An eval set has no positive or no negative"),
    "evals-are-results": (WARNING, "A file named as a trigger set holds results"),
    "evals-left-behind": (WARNING, "In `check`: a rename left the eval set behind"),
    "reference-stale": (WARNING, "In `check`: instructions still name a skill that was renamed, moved or deleted"),
    "skill-unloaded": (WARNING, "In `check`: a plugin or an agent no longer loads a skill, and that is no regression"),
    "settings-loosened": (WARNING, "In `check`: the change makes the gate easier to pass"),
}


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    severity: str
    message: str
    subject: str = ""


def finding(path: str, fault: Fault) -> Finding:
    severity, _ = RULES[fault.rule]
    return Finding(
        path=path,
        line=fault.line,
        column=fault.column,
        rule=fault.rule,
        severity=severity,
        message=fault.message,
        subject=fault.subject,
    )


def select(findings: Iterable[Finding], settings: Settings) -> list[Finding]:
    """In order, each once, without the rules that the settings ignore."""
    for rule in settings.ignore:
        if rule not in RULES:
            hint = nearest(rule, RULES)
            raise SkillgateError(f'{settings.source}: ignore names no rule "{rule}". Did you mean "{hint}"?')
    return sorted({found for found in findings if found.rule not in settings.ignore})
