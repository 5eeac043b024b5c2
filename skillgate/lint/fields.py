"""Rules for the optional fields, the trigger fields, and claude.ai's uploads."""

import re
from collections.abc import Callable, Iterator

from skillgate.evals.documents import normal_key
from skillgate.lint.entry import type_name
from skillgate.skills import triggers
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.globs import glob
from skillgate.skills.nodes import Node
from skillgate.skills.skill import FALSE_WORDS, TRUE_WORDS, Skill
from skillgate.skills.words import can_match

_Kind = tuple[Callable[[Node], bool], str]

_TEXT: _Kind = (lambda node: node.kind == "scalar", "text, in quotes if it starts with a bracket")
_TEXTS: _Kind = (
    lambda node: node.kind != "map" and all(item.kind == "scalar" for item in node.items),
    "text or a list of texts",
)
_FLAG: _Kind = (lambda node: node.text.lower() in TRUE_WORDS + FALSE_WORDS, "true or false")
_MAP: _Kind = (lambda node: node.kind == "map", "a map")


def _one_of(*choices: str) -> _Kind:
    return lambda node: node.text in choices, " or ".join(choices)


KNOWN: dict[str, _Kind] = {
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
    "compatibility": (lambda node: 0 < len(node.text.strip()) <= 500, "text of 1 to 500 characters"),
}
_READ = {"name", "description", "triggers", "trigger_files", "trigger_keywords", *KNOWN}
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


def keys(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key, value in skill.block.root.pairs:
        if key.text in KNOWN:
            valid, expected = KNOWN[key.text]
            if value.type != "null" and not valid(value):
                found = quoted(value.text, 30) if value.kind == "scalar" else type_name(value)
                yield skill.block.fault("field-value", f"{key.text} is {found}. Make it {expected}.", value, key.text)
        elif key.text not in _READ and (meant := _NEAR_MISSES.get(normal_key(key.text))):
            yield skill.block.fault("near-miss-key", f"agents ignore {key.text}. Write: {meant}", key, key.text)


def trigger_fields(skill: Skill) -> Iterator[Fault]:
    seen = set()
    for item in triggers.items(skill.block):
        key = item.is_glob, (item.text or "").casefold()
        problem = _trigger_problem(item, is_repeat=key in seen)
        seen.add(key)
        if problem:
            yield skill.block.fault(*problem, item.node, f"{item.field} {item.text or item.node.text}")


def _trigger_problem(item: triggers.Item, *, is_repeat: bool) -> tuple[str, str] | None:
    if item.text is None:
        return "trigger-type", f"{item.field} holds {type_name(item.node)}. Write a list of texts, in quotes."
    if not item.text:
        return "trigger-empty", f"{item.field} has an empty item. Remove it."
    if is_repeat:
        return "trigger-repeated", f"{quoted(item.text)} is repeated. Remove the repeat."
    if not item.is_glob:
        if can_match(item.text):
            return None
        problem = "is a stop word or only punctuation, so it never matches. Use a more telling word."
        return "trigger-keyword-unmatchable", f"{quoted(item.text)} {problem}"
    if flaw := glob(item.text).flaw():
        return "trigger-glob-invalid", f"{quoted(item.text)} cannot match: {flaw}."
    if glob(item.text).matches_everything():
        return "trigger-glob-everything", f"{quoted(item.text)} matches every file. Narrow it."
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
