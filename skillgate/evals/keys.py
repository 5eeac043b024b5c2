"""What a key means. Keys are compared without letter case, spaces, `_` and `-`."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from skillgate.evals.documents import normal_key
from skillgate.skills.faults import Unreadable
from skillgate.skills.skill import FALSE_WORDS, TRUE_WORDS

# The keys that play each role. Where an item has several of one role, the earlier spelling wins.
SPELLINGS = {
    "query": "query prompt q user_prompt user_query input question utterance request text phrase user_message",
    "label": "should_trigger should_fire should_activate expected_trigger triggers_skill trigger",
    "loose label": "expect expected label",
    "files": "files file",
    "workspace": "workspace",
    "required": "required",
    "skill": "skill skill_name",
    "expected skill": "expected_skill expected_skills",
    "unexpected skill": "expected_not_skills not_skills",
    "outcome": "trigger_rate pass passed triggered did_trigger actual actual_skill actual_trigger",
    "positives": "should_trigger should_trigger_prompts should_trigger_queries positive positives",
    "negatives": "should_not_trigger should_not_trigger_prompts should_not_trigger_queries shouldnt_trigger "
    "negative negatives near_neighbor near_miss near_misses",
    "wrapper": "queries eval_queries cases test_cases tests evals eval_set trigger_evals trigger_tests triggers "
    "triggering prompts items data skills",
}
KEYS = {role: [normal_key(key) for key in keys.split()] for role, keys in SPELLINGS.items()}
_VALUES = {
    **dict.fromkeys((*TRUE_WORDS, "y", "t", "trigger", "fire", "activate", "invoke", "positive"), True),
    **dict.fromkeys((*FALSE_WORDS, "n", "f", "negative"), False),
}
_LONGEST_LABEL = 39

# Any other key is read by its parts: skill_should_not_be_invoked, expect_activation, must_fire_queries.
_SKILL = r"(?:the|this)?skills?"
_ITEMS = r"(?:prompts?|quer(?:y|ies)|cases|examples|phrases|inputs|tests|requests|utterances|evals|samples)"
_WISH = r"should|must|shall|expect(?:s|ed)?|want(?:s|ed)?"
_NOT = r"(?:do|does)?n[o'’]?t|never|non?|anti"
_CHOOSING = r"(?:trigger|fir|activat|invok|dispatch|engag)(?:e|es|s|ed|ing)?|activations?|invocations?"
# These are said of tools and outputs too.
_DOING = r"(?:load|us|select|match|rout|call|pick|choos|launch)(?:e|es|s|ed)?|appl(?:y|ies|ied)|chosen|run"
_SENTENCE = (
    rf"(?P<subject>{_SKILL})?{_ITEMS}?(?:that)?(?P<early_not>{_NOT})?(?P<wish>{_WISH})?(?P<late_not>{_NOT})?"
    rf"(?P<inner>{_SKILL})?(?:to)?(?:be|get)?(?:auto)?(?:(?P<choosing>{_CHOOSING})|{_DOING})(?:to)?"
    rf"(?P<object>{_SKILL})?(?P<late_wish>expected)?(?:{_ITEMS}|on|for|when)?"
)
_SIDE = (
    rf"(?:{_CHOOSING})?{_ITEMS}?(?:(?P<positive>(?:true)?positives?)|(?:hard|true|shared)?negatives?"
    rf"|near(?:miss(?:es)?|neighbou?rs?))(?:{_CHOOSING})?{_ITEMS}?"
)
_WANTED_SKILLS = r"(?:expect(?:s|ed)?|target|want(?:ed)?|correct)(?:skills?|skillnames?)"
_BANNED = r"forbid(?:s|den)?|reject(?:s|ed)?|unexpected|(?:not|never)expect(?:ed)?|expect(?:ed)?not|(?:must|should)not"
_OUTPUT_CHECK = r"expect.+|assert.*|graders?|rubrics?|checks|criteria"


class Meaning(NamedTuple):
    should_trigger: bool
    # False where the words might be about something else than choosing a skill.
    is_certain: bool = True
    # `triggers` alone names the positives only beside a list of negatives.
    is_bare: bool = False


@lru_cache(maxsize=4096)
def _sentence(key: str) -> Meaning | None:
    """What a key such as `skill_should_not_fire` says when it is true."""
    found = re.fullmatch(_SENTENCE, normal_key(key))
    if not found:
        return None
    parts = {name for name, text in found.groupdict().items() if text}
    negations = parts & {"early_not", "late_not"}
    if len(negations) > 1:
        return None
    should_trigger = not negations
    if parts & {"wish", "late_wish"}:
        is_about_skills = bool(parts & {"choosing", "subject", "inner", "object"})
        return Meaning(should_trigger, is_certain=is_about_skills)
    # With no wish in it, a past tense tells what happened.
    if "choosing" not in parts or found["choosing"].endswith("ed"):
        return None
    return Meaning(should_trigger, is_bare=should_trigger)


def list_meaning(key: str) -> Meaning | None:
    """Of a key that holds a list of queries."""
    if side := re.fullmatch(_SIDE, normal_key(key)):
        return Meaning(bool(side["positive"]), is_certain=False)
    return _sentence(key)


def name_meaning(name: str, is_skill_name: Callable[[str], bool]) -> Meaning | None:
    """Of a text file's name, which may start or end with a skill's: `pdf.should-not-trigger.txt`."""
    if not name.lower().endswith(".txt"):
        return None
    words = re.findall(r"[^\W_]+", name.rpartition(".")[0].lower())
    for end, rest in _ends(words):
        meaning = list_meaning("".join(end))
        if meaning is None:
            continue
        if _still_holds(meaning, rest, is_skill_name):
            return meaning
        return None
    return None


def _ends(words: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The last words and the first words, the longest first, each with the rest."""
    for size in range(len(words), 0, -1):
        yield words[-size:], words[:-size]
        yield words[:size], words[size:]


def _still_holds(meaning: Meaning, other_words: list[str], is_skill_name: Callable[[str], bool]) -> bool:
    if not other_words or is_skill_name("-".join(other_words)):
        return True
    is_negated = any(re.fullmatch(_NOT, word) for word in other_words)
    # `negative-review.txt` is more likely a fixture.
    return meaning.is_certain and not is_negated


def label(value: Any) -> bool | None:
    """The label that a value such as `yes`, `0` or `no-trigger` stands for."""
    if isinstance(value, bool):
        return value
    if not isinstance(value, str | int):
        return None
    text = normal_key(str(value))
    if text in _VALUES:
        return _VALUES[text]
    if len(text) > _LONGEST_LABEL:
        return None
    meaning = _sentence(text)
    if meaning is None or meaning.is_bare:
        return None
    return meaning.should_trigger


class Layout(NamedTuple):
    """What the keys of one item mean."""

    # The key that plays each role.
    roles: dict[str, str]
    # Keys that are a label by their parts.
    labels: dict[str, Meaning]
    # Keys that may list skills, each with the role that it then plays: "expected skill" or "unexpected skill".
    skill_lists: dict[str, str]


@lru_cache(maxsize=1024)
def layout(keys: tuple[str, ...]) -> Layout:
    """Most items of a file have the same keys, so this is worked out once."""
    written = {normal_key(key): key for key in keys}
    if len(written) < len(keys):
        raise Unreadable(f"two keys differ only in spelling, among: {', '.join(keys)}")
    result = Layout(roles=_roles(written), labels={}, skill_lists={})
    for normal, key in written.items():
        if normal in ("expect", "expected", *KEYS["label"]):
            result.skill_lists[key] = "expected skill"
        elif key not in result.roles.values() or normal in KEYS["negatives"]:
            _add_by_parts(result, normal, key)
    return result


def _roles(written: dict[str, str]) -> dict[str, str]:
    """`written` holds an item's keys, by their normal spelling."""
    roles: dict[str, str] = {}
    for role, spellings in KEYS.items():
        for spelling in spellings:
            if spelling in written:
                roles.setdefault(role, written[spelling])
    return roles


def _add_by_parts(result: Layout, normal: str, key: str) -> None:
    meaning = _sentence(normal)
    if meaning and not meaning.is_bare:
        result.labels[key] = meaning
        result.skill_lists[key] = "expected skill" if meaning.should_trigger else "unexpected skill"
    elif re.fullmatch(_WANTED_SKILLS, normal):
        result.skill_lists[key] = "expected skill"
    elif re.fullmatch(rf"(?:{_BANNED})(?:skills?)?", normal):
        result.skill_lists[key] = "unexpected skill"
    elif re.fullmatch(_OUTPUT_CHECK, normal):
        result.roles.setdefault("expected output", key)
