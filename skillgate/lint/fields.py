"""The rules for a skill's frontmatter. They are checked only where it could be parsed."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from skillgate.evals.keys import normal_key
from skillgate.lint.checks import Checks, error, warning
from skillgate.skills import triggers
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.frontmatter import Frontmatter
from skillgate.skills.globs import glob
from skillgate.skills.nodes import Node
from skillgate.skills.skill import ENTRY_CAP, FALSE_WORDS, TRUE_WORDS, Skill, js_length, reflow
from skillgate.skills.words import can_match

FRONTMATTER = Checks[[Skill], Fault]()
# Only with `--strict`.
UPLOAD = Checks[[Skill], Fault]()

MOST_NAME = 64
MOST_DESCRIPTION = 1024
MOST_TRIGGER_TEXT = 5000
ENTRY_TEXTS = ("description", "when_to_use")

_TYPE_NAMES = {"bool": "a boolean", "int": "a number", "float": "a number", "timestamp": "a date", "null": "null"}


def _type_name(node: Node) -> str:
    return _TYPE_NAMES.get(node.type, f"a {node.type}")


def _shown(node: Node, width: int = 70) -> str:
    """A value as a message names it."""
    return quoted(node.text, width) if node.kind == "scalar" else _type_name(node)


@FRONTMATTER.check(error("duplicate-key", "A key stands twice"))
def _duplicate_keys(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key in skill.block.root.repeated_keys():
        message = f"{key.text} stands twice, and agents read only the last. Remove one."
        yield skill.block.fault("duplicate-key", message, key, key.text)


# The name and the description


@FRONTMATTER.check(
    error("name-missing", "No name"),
    error("name-invalid", "The name is not 1 to 64 lower-case letters, digits and single hyphens"),
    error("name-mismatch", "The name is not the folder's"),
)
def _name(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    # `skill_name` is reported as a near miss, and one mistake needs one finding.
    node = block.fields.get("name") or block.fields.get("skill_name")
    folder = skill.names[0]
    if node is None or node.is_blank:
        yield block.fault("name-missing", f"there is no name. Add: name: {folder}", node)
        return
    written = unicodedata.normalize("NFKC", node.text)
    if not is_name(written):
        problem = f"the name is {_shown(node)}, not 1 to {MOST_NAME} lower-case letters, digits and single hyphens."
        mend = f"Write: name: {folder}" if is_name(folder) else "Rename it, and its folder."
        yield block.fault("name-invalid", f"{problem} {mend}", node)
    elif skill.folder and written != unicodedata.normalize("NFKC", folder):
        message = f"the name is {quoted(written)}, but the folder is {quoted(folder)}. Make them the same."
        yield block.fault("name-mismatch", message, node)


def is_name(text: str) -> bool:
    if len(text) > MOST_NAME or text != text.lower():
        return False
    # The spec allows letters of any script, and those may carry combining marks.
    text = "".join(letter for letter in text if not unicodedata.category(letter).startswith("M"))
    return all(map(str.isalnum, text.split("-")))


@FRONTMATTER.check(
    error("description-missing", "No description, or an empty one"),
    error("description-not-text", "The description is a list, map, number, date or boolean"),
    error("description-too-long", "The description is over 1,024 characters"),
)
def _description(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    node = block.fields.get("description")
    if node and comment_after(block, node):
        # What is left of it says nothing of what was meant, and `description-cut` reports that.
        return
    if node is None or node.is_blank:
        message = "there is no description, so agents have nothing to choose by. Say what it does and when."
        yield block.fault("description-missing", message, node)
    elif node.type != "str":
        message = f"YAML reads the description as {_type_name(node)}. Write it as text, in quotes."
        yield block.fault("description-not-text", message, node)
    elif (length := len(node.text.strip())) > MOST_DESCRIPTION:
        excess = length - MOST_DESCRIPTION
        message = f"the description has {length:,} characters; the most is {MOST_DESCRIPTION:,}. Cut {excess:,}."
        yield block.fault("description-too-long", message, node)


@FRONTMATTER.check(warning("entry-truncated", "The entry is over the listing's cap of 1,536 characters"))
def _entry_cap(skill: Skill) -> Iterator[Fault]:
    if skill.listed is None:
        return
    # Claude Code escapes angle brackets, and then counts as JavaScript does.
    length = js_length(skill.listed.text.replace("<", "&lt;").replace(">", "&gt;"))
    if length > ENTRY_CAP:
        message = (
            f"description and when_to_use come to {length:,} characters, and Claude Code lists "
            f"the first {ENTRY_CAP:,}. Cut {length - ENTRY_CAP:,}."
        )
        yield skill.fault_at_description("entry-truncated", message)


# Valid YAML that agents read otherwise than its author meant

_BEFORE_A_COMMENT = re.compile(r"[ \t]+(?=#)|[ \t]*\r?\n[ \t]+(?=#\w)")
# Losing one of these changes what Claude Code does.
_WEIGHTY_KEYS = ("name", *ENTRY_TEXTS, "disable-model-invocation", "paths", "allowed-tools", "user-invocable", "hooks")


@FRONTMATTER.check(error("description-cut", "Agents see only part of `description` or `when_to_use`"))
def _lost_words(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    mend = "Put it in quotes: skillgate lint --fix"
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node is None:
            continue
        if comment := comment_after(block, node):
            message = f'" #" starts a comment, so {key} ends there. {_what_is_left(node.text)} {mend}'
            yield block.fault("description-cut", message, comment, f"{key} #")
        elif loses_prefix(block, node):
            message = f"YAML drops the first word of {key}, {node.prefix}. {_what_is_left(node.text)} {mend}"
            yield block.fault("description-cut", message, node, f"{key} prefix")


def comment_after(block: Frontmatter, node: Node) -> int | None:
    """Where the comment that cuts an unquoted value starts, on its own line or on a wrapped one."""
    if node.is_plain and (found := _BEFORE_A_COMMENT.match(block.text, node.end)):
        return found.end()
    return None


def loses_prefix(block: Frontmatter, node: Node) -> bool:
    """Whether a first word such as `&foo` or `!foo` is taken as an anchor or a tag."""
    if not node.prefix or not node.is_plain:
        return False
    is_standard_tag = node.prefix.startswith("tag:")
    has_alias = f"*{node.prefix[1:]}" in block.text
    return not is_standard_tag and not has_alias


def _what_is_left(text: str) -> str:
    text = reflow(text)
    if not text:
        return "Agents see none."
    if len(text) > 200:
        text = f"...{text[-200:]}"
    return f'Agents see only "{text}".'


@FRONTMATTER.check(error("frontmatter-invalid", "The frontmatter is not valid YAML, or agents cannot read it"))
def _unindented_quotes(skill: Skill) -> Iterator[Fault]:
    """Finds the valid YAML that Claude Code cannot read. The parser reports what is not valid."""
    block = skill.block
    for key, node in block.fields.items():
        if node.style in ('"', "'") and (at_margin := re.search(r"\n(?=\S)", block.written(node))):
            message = f"Claude Code cannot read {key}, as its quoted text goes on unindented. Indent this line."
            yield block.fault("frontmatter-invalid", message, node.start + at_margin.end(), key)


@FRONTMATTER.check(error("frontmatter-cut", "A `---` hides later fields from Claude Code"))
def _dashes(skill: Skill) -> Iterator[Fault]:
    """Finds a `---` inside the block. In the description, it is a `description-cut`."""
    block = skill.block
    cut = block.cut
    if cut is None:
        return
    seen = block.as_claude_reads()
    problem = 'Claude Code ends the frontmatter at this "---".'
    for key in ENTRY_TEXTS:
        node = block.fields.get(key)
        if node and node.start <= cut < node.end:
            left = _what_is_left(seen.string(key)) if seen.string(key) else "Agents see a line of what follows instead."
            message = f"{problem} {left} Reword it, or escape it: skillgate lint --fix"
            yield block.fault("description-cut", message, cut, f"{key} ---")
            return
    written = [key for key in _WEIGHTY_KEYS if key in block.fields]
    if lost := [key for key in written if key not in seen.fields or block.fields[key].end > cut + 1]:
        yield block.fault("frontmatter-cut", f"{problem} It loses {', '.join(lost)}. Remove the dashes.", cut)


# The optional fields

# What a field may hold: a test, and how a message says it.
_Allowed = tuple[Callable[[Node], bool], str]


def _one_of(*choices: str) -> _Allowed:
    return lambda node: node.text in choices, " or ".join(choices)


_TEXT: _Allowed = (lambda node: node.kind == "scalar", "text, in quotes if it starts with a bracket")
_TEXTS: _Allowed = (
    lambda node: node.kind != "map" and all(item.kind == "scalar" for item in node.items),
    "text or a list of texts",
)
_FLAG: _Allowed = (lambda node: node.text.lower() in TRUE_WORDS + FALSE_WORDS, "true or false")
_MAP: _Allowed = (lambda node: node.kind == "map", "a map")
_OPTIONAL_FIELDS: dict[str, _Allowed] = {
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
_KNOWN_KEYS = {"name", "description", "triggers", "trigger_files", "trigger_keywords", *_OPTIONAL_FIELDS}
_NEAR_MISSES = {normal_key(key): key for key in _KNOWN_KEYS} | {
    "skillname": "name",
    "desc": "description",
    "descripton": "description",
    "desciption": "description",
    "discription": "description",
    "decription": "description",
    "userinvokable": "user-invocable",
}


@FRONTMATTER.check(warning("field-value", "A known field has a wrong type or value"))
def _values(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key, value in skill.block.root.pairs:
        if key.text in _OPTIONAL_FIELDS and value.type != "null":
            allows, wording = _OPTIONAL_FIELDS[key.text]
            if not allows(value):
                message = f"{key.text} is {_shown(value, 30)}. Make it {wording}."
                yield skill.block.fault("field-value", message, value, key.text)


@FRONTMATTER.check(warning("near-miss-key", "A key that is almost one that agents read"))
def _near_misses(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key, _ in skill.block.root.pairs:
        if key.text not in _KNOWN_KEYS and (meant := _NEAR_MISSES.get(normal_key(key.text))):
            yield skill.block.fault("near-miss-key", f"agents ignore {key.text}. Write: {meant}", key, key.text)


# The trigger fields


@FRONTMATTER.check(
    error("trigger-too-large", "The globs, the keywords or `paths` come to over 5,000 characters"),
    error("trigger-type", "A trigger field or one of its items has the wrong type"),
    error("trigger-empty", "An empty glob or keyword"),
    error("trigger-glob-invalid", "A glob that cannot match"),
    warning("trigger-glob-everything", "A glob that matches every file"),
    warning("trigger-keyword-unmatchable", "A keyword that is a stop word or only punctuation"),
    warning("trigger-repeated", "A glob or keyword is repeated"),
)
def _trigger_fields(skill: Skill) -> Iterator[Fault]:
    block = skill.block
    fields = triggers.fields(block)
    by_sort = {"globs": [], "keywords": [], "paths": triggers.items(block.fields.get("paths"))}
    for field in fields:
        by_sort["globs" if field.holds_globs else "keywords"] += field.items
    # Their size is bounded, as each item is tried on every case of the skill's group.
    is_too_large = False
    for sort, items in by_sort.items():
        size = len(",".join(item.text or "" for item in items))
        if size > MOST_TRIGGER_TEXT:
            is_too_large = True
            message = f"the {sort} come to {size:,} characters; the most is {MOST_TRIGGER_TEXT:,}. Write fewer."
            yield block.fault("trigger-too-large", message, items[0].node, sort)
    if is_too_large:
        return

    seen_globs: set[str] = set()
    seen_keywords: set[str] = set()
    for field in fields:
        seen = seen_globs if field.holds_globs else seen_keywords
        for item in field.items:
            if problem := _trigger_problem(field, item.text, item.node, seen):
                yield block.fault(*problem, item.node, f"{field.name} {item.text or item.node.text}")
            if item.text:
                seen.add(item.text.casefold())


def _trigger_problem(field: triggers.Field, text: str | None, node: Node, seen: set[str]) -> tuple[str, str] | None:
    """The first rule that a glob or a keyword breaks, and the message."""
    if text is None:
        return "trigger-type", f"{field.name} holds {_type_name(node)}. Write a list of texts, in quotes."
    if not text:
        return "trigger-empty", f"{field.name} has an empty item. Remove it."
    if text.casefold() in seen:
        return "trigger-repeated", f"{quoted(text)} is repeated. Remove the repeat."
    if field.holds_globs:
        pattern = glob(text)
        if flaw := pattern.flaw():
            return "trigger-glob-invalid", f"{quoted(text)} cannot match: {flaw}."
        if pattern.matches_everything():
            return "trigger-glob-everything", f"{quoted(text)} matches every file. Narrow it."
    elif not can_match(text):
        message = f"{quoted(text)} is a stop word or only punctuation, so it never matches. Use a more telling word."
        return "trigger-keyword-unmatchable", message
    return None


# Uploads to claude.ai


@UPLOAD.check(error("upload-key", "With `--strict`: a key that claude.ai refuses"))
def _upload_keys(skill: Skill) -> Iterator[Fault]:
    assert skill.block.root
    for key, _ in skill.block.root.pairs:
        if key.text not in ("name", "description", "license", "compatibility", "metadata", "allowed-tools"):
            message = f"claude.ai refuses the key {key.text}. Move it under metadata, or remove it."
            yield skill.block.fault("upload-key", message, key, key.text)


@UPLOAD.check(error("upload-name", "With `--strict`: a name that claude.ai refuses"))
def _upload_name(skill: Skill) -> Iterator[Fault]:
    if re.search(r"anthropic|claude|[^\x00-\x7f]", skill.block.string("name")):
        message = 'claude.ai refuses a name with "claude", "anthropic" or letters beyond a-z. Rename the skill.'
        yield skill.block.fault("upload-name", message, skill.block.fields["name"])


@UPLOAD.check(error("upload-tag", "With `--strict`: an XML tag in the description"))
def _upload_tag(skill: Skill) -> Iterator[Fault]:
    if tag := re.search(r"</?[A-Za-z][^<>]*>", skill.block.string("description")):
        message = f"claude.ai refuses the tag {quoted(tag[0])}. Write it without angle brackets."
        yield skill.fault_at_description("upload-tag", message)
