"""Rules for the optional fields, the trigger fields, and claude.ai's uploads."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skillgate.evals.keys import normal_key
from skillgate.lint.entry import shown, type_name
from skillgate.skills import triggers
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.globs import glob
from skillgate.skills.nodes import Node
from skillgate.skills.skill import FALSE_WORDS, TRUE_WORDS, Skill
from skillgate.skills.words import can_match

MOST_TRIGGER_TEXT = 5000


class _Kind(NamedTuple):
    """What a field may hold, and how a message says so."""

    allows: Callable[[Node], bool]
    wording: str


def _is_texts(node: Node) -> bool:
    return node.kind != "map" and all(item.kind == "scalar" for item in node.items)


def _one_of(*choices: str) -> _Kind:
    return _Kind(lambda node: node.text in choices, " or ".join(choices))


_TEXT = _Kind(lambda node: node.kind == "scalar", "text, in quotes if it starts with a bracket")
_TEXTS = _Kind(_is_texts, "text or a list of texts")
_FLAG = _Kind(lambda node: node.text.lower() in TRUE_WORDS + FALSE_WORDS, "true or false")
_MAP = _Kind(lambda node: node.kind == "map", "a map")

_KINDS = {
    "when_to_use": _TEXT,
    "disable-model-invocation": _FLAG,
    "user-invocable": _FLAG,
    "background": _FLAG,
    "paths": _TEXTS,
    "arguments": _TEXTS,
    "allowed-tools": _TEXTS,
    "disallowed-tools": _TEXTS,
    "argument-hint": _TEXT,
    "model": _TEXT,
    "agent": _TEXT,
    "license": _TEXT,
    "effort": _one_of("low", "medium", "high", "xhigh", "max"),
    "context": _one_of("fork"),
    "shell": _one_of("bash", "powershell"),
    "hooks": _MAP,
    "metadata": _MAP,
    "compatibility": _Kind(lambda node: 0 < len(node.text.strip()) <= 500, "text of 1 to 500 characters"),
}
_READ = {"name", "description", "triggers", "trigger_files", "trigger_keywords", *_KINDS}
_NEAR_MISSES = {normal_key(key): key for key in _READ} | {
    "skillname": "name",
    "desc": "description",
    "descripton": "description",
    "desciption": "description",
    "discription": "description",
    "decription": "description",
    "userinvokable": "user-invocable",
}
_UPLOAD_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")


def values(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    if skill.block.fields.keys().isdisjoint(_KINDS):
        return
    for key, value in skill.block.root.pairs:
        kind = _KINDS.get(key.text)
        if kind is None or value.type == "null":
            continue
        if not kind.allows(value):
            message = f"{key.text} is {shown(value, 30)}. Make it {kind.wording}."
            yield skill.block.fault("field-value", message, value, key.text)


def near_misses(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    if skill.block.fields.keys() <= _READ:
        return
    for key, _ in skill.block.root.pairs:
        meant = _NEAR_MISSES.get(normal_key(key.text))
        if meant and key.text not in _READ:
            yield skill.block.fault("near-miss-key", f"agents ignore {key.text}. Write: {meant}", key, key.text)


class _Problem(NamedTuple):
    rule: str
    message: str


def trigger_fields(skill: Skill) -> Iterator[Fault]:
    fields = triggers.fields(skill.block)
    if too_large := list(_too_large(skill.block, fields)):
        yield from too_large
        return
    seen_globs: set[str] = set()
    seen_keywords: set[str] = set()
    for field in fields:
        seen = seen_globs if field.holds_globs else seen_keywords
        for item in field.items:
            if problem := _trigger_problem(field, item, seen):
                subject = f"{field.name} {item.text or item.node.text}"
                yield skill.block.fault(problem.rule, problem.message, item.node, subject)
            if item.text:
                seen.add(item.text.casefold())


def _too_large(block: Frontmatter, fields: list[triggers.Field]) -> Iterator[Fault]:
    """Each item is tried on every case of the skill's group."""
    sorts = {"globs": [], "keywords": [], "paths": triggers.items(block.fields.get("paths"))}
    for field in fields:
        sorts["globs" if field.holds_globs else "keywords"] += field.items
    for sort, items in sorts.items():
        size = sum(len(item.text or "") + 1 for item in items) - 1
        if size > MOST_TRIGGER_TEXT:
            message = f"the {sort} come to {size:,} characters; the most is {MOST_TRIGGER_TEXT:,}. Write fewer."
            yield block.fault("trigger-too-large", message, items[0].node, sort)


def _trigger_problem(field: triggers.Field, item: triggers.Item, seen: set[str]) -> _Problem | None:
    text = item.text
    if text is None:
        return _Problem("trigger-type", f"{field.name} holds {type_name(item.node)}. Write a list of texts, in quotes.")
    if not text:
        return _Problem("trigger-empty", f"{field.name} has an empty item. Remove it.")
    if text.casefold() in seen:
        return _Problem("trigger-repeated", f"{quoted(text)} is repeated. Remove the repeat.")
    if field.holds_globs:
        return _glob_problem(text)
    if not can_match(text):
        message = f"{quoted(text)} is a stop word or only punctuation, so it never matches. Use a more telling word."
        return _Problem("trigger-keyword-unmatchable", message)
    return None


def _glob_problem(text: str) -> _Problem | None:
    pattern = glob(text)
    if flaw := pattern.flaw():
        return _Problem("trigger-glob-invalid", f"{quoted(text)} cannot match: {flaw}.")
    if pattern.matches_everything():
        return _Problem("trigger-glob-everything", f"{quoted(text)} matches every file. Narrow it.")
    return None


def upload(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    assert block.root
    for key, _ in block.root.pairs:
        if key.text not in _UPLOAD_KEYS:
            message = f"claude.ai refuses the key {key.text}. Move it under metadata, or remove it."
            yield block.fault("upload-key", message, key, key.text)
    if re.search(r"anthropic|claude|[^\x00-\x7f]", block.string("name")):
        message = 'claude.ai refuses a name with "claude", "anthropic" or letters beyond a-z. Rename the skill.'
        yield block.fault("upload-name", message, block.fields["name"])
    if tag := re.search(r"</?[A-Za-z][^<>]*>", block.string("description")):
        message = f"claude.ai refuses the tag {quoted(tag[0])}. Write it without angle brackets."
        yield block.fault("upload-tag", message, block.fields["description"])
