"""What a key means. Keys are compared without letter case, spaces, `_` and `-`."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from skillgate.skills.faults import Unreadable, first_few
from skillgate.skills.skill import FALSE_WORDS, TRUE_WORDS

# The keys that play each role. Where an item has several of one role, the earlier spelling wins.
SPELLINGS = {
    "query": "query prompt q user_prompt user_query input question utterance request text phrase user_message "
    "user_input user_request user_question user_utterance user_text user_says query_text prompt_text input_text "
    "test_query test_prompt trigger_query trigger_prompt trigger_phrase task_prompt",
    # The query, of an item that has no other and is no heading over more.
    "loose query": "message user_intent intent task",
    "queries": "queries prompts phrases utterances paraphrases",
    "label": "should_trigger should_fire should_activate expected_trigger triggers_skill trigger",
    "loose label": "expect expected label",
    "kind": "expectation expected_result expected_outcome expected_behavior polarity kind type category",
    "files": "files file",
    "workspace": "workspace",
    "history": "history",
    "required": "required",
    "skill": "skill skill_name skill_id skill_under_test",
    "expect": "expected_skill expected_skills",
    "forbid": "expected_not_skills not_skills",
    "allow": "acceptable_skills",
    "outcome": "trigger_rate pass passed triggered did_trigger actual actual_skill actual_trigger",
    "positives": "should_trigger should_trigger_prompts should_trigger_queries positive positives",
    "negatives": "should_not_trigger should_not_trigger_prompts should_not_trigger_queries shouldnt_trigger "
    "negative negatives near_neighbor near_miss near_misses",
    "wrapper": "queries eval_queries cases test_cases tests evals eval_set trigger_evals trigger_tests triggers "
    "triggering prompts items data skills",
}
# The roles of keys that name skills: those that should be chosen, those that must not, and those that may be instead.
SKILL_ROLES = ("expect", "forbid", "allow")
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
_NAMES = r"(?:skills?(?:names?|ids?)?|routes?|routing)"
_ALLOWED = r"accept(?:s|ed|able)?|allow(?:s|ed)?|permitted|tolerated?|ok(?:ay)?"
_OTHER = r"alt(?:ernat(?:e|ive))?s?"
# Keys that play a role if what they hold are the names of skills. The first that fits counts.
_MAY_NAME_SKILLS = {
    "forbid": r"(?:expect(?:s|ed)?)?(?:forbid(?:s|den)?|reject(?:s|ed)?|unexpected|unwanted|avoid|exclude[ds]?|absent"
    r"|ban(?:s|ned)?|den(?:y|ied)|disallow(?:ed)?|prohibit(?:ed)?|blocked|wrong|incorrect|anti|negative"
    rf"|(?:must|should)?(?:not|never)(?:expect(?:ed)?)?|no(?=skill)){_NAMES}?",
    "allow": rf"(?:expect(?:s|ed)?)?(?:skills?)?(?:(?:{_ALLOWED})(?:{_OTHER})?|{_OTHER}|any(?:of)?|oneof|either|or"
    rf"|may(?:{_CHOOSING})){_NAMES}?",
    "expect": rf"(?:expect(?:s|ed)?|target|want(?:ed)?|correct|intended|desired|gold|primary|required|best){_NAMES}"
    rf"|(?:expect(?:s|ed)?)?(?:routes?(?:to)?|winner|gold)|expect(?:s|ed)?primary{_NAMES}?",
}
_OUTPUT_CHECK = r"expect.+|assert.*|graders?|rubrics?|checks|criteria"
# What stands under such a key is about the cases or the answers, and is no query.
_REMARK = re.compile(
    r"^(?:id|why|how|doc|tag|meta|about|todo|expect)|^[$#/]|name|title|descr|note|comment|reason|rationale|purpose|summar"
    r"|instruction|usage|method|keyword|rubric|criteri|assert|check|grad|scor|config|setting|source|changelog|author"
)


def normal_key(key: str) -> str:
    return "".join(key.split()).replace("_", "").replace("-", "").lower()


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
    """What a key says of the list of queries that it holds."""
    if side := re.fullmatch(_SIDE, normal_key(key)):
        return Meaning(bool(side["positive"]), is_certain=False)
    return _sentence(key)


def name_meaning(name: str, is_skill_name: Callable[[str], bool]) -> Meaning | None:
    """What a text file's name says of its lines. It may start or end with a skill's: `pdf.should-not-trigger.txt`."""
    if not name.lower().endswith(".txt"):
        return None
    words = re.findall(r"[^\W_]+", name.rpartition(".")[0].lower())
    for size in range(len(words), 0, -1):
        for end, rest in ((words[-size:], words[:-size]), (words[:size], words[size:])):
            meaning = list_meaning("".join(end))
            if meaning is None:
                continue
            if not rest or is_skill_name("-".join(rest)):
                return meaning
            is_negated = any(re.fullmatch(_NOT, word) for word in rest)
            # `negative-review.txt` is more likely a fixture.
            return meaning if meaning.is_certain and not is_negated else None
    return None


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


def is_remark(key: str) -> bool:
    return bool(_REMARK.search(normal_key(key)))


def is_negating(key: str) -> bool:
    """Guesses whether a key that is not known is a ban. That is good enough for a proposal."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).lower())
    return any(re.fullmatch(rf"{_NOT}|nope|out|off|bad|skip|quiet|silent|ignored?|avoid", word) for word in words)


def inside_expected(key: str) -> str:
    """Respells a key of an item's map of what is expected, so that it means the same on the item itself."""
    return key if re.match(_WISH, normal_key(key)) else f"expected_{key}"


class Layout(NamedTuple):
    """What the keys of one item mean."""

    # The key that plays each role, but for the roles that name skills.
    roles: dict[str, str]
    # Keys that are a label by their parts.
    labels: dict[str, Meaning]
    # Keys that name skills, each with its role. Those of `maybe_skills` do so only if their values are such names.
    skills: dict[str, str]
    maybe_skills: dict[str, str]
    # The keys of the query and the label, if no other has a meaning.
    plain: tuple[str, str] | None


class Keys:
    """The known spellings, and before them those of the `eval-keys` setting, which lose any other meaning."""

    def __init__(self, given: Mapping[str, Sequence[str]]) -> None:
        self.given = given
        # By normal spelling: each role that it plays, with its rank among that role's spellings.
        self._ranks: dict[str, dict[str, int]] = {}
        for role, spellings in SPELLINGS.items():
            for rank, key in enumerate(spellings.split()):
                self._ranks.setdefault(normal_key(key), {})[role] = rank
        for role, keys in given.items():
            for rank, key in enumerate(keys, start=-len(keys)):
                self._ranks[normal_key(key)] = {role: rank}
        # Most items of a file have the same keys.
        self.layout = lru_cache(maxsize=1024)(self._layout)

    def plays(self, key: str, *roles: str) -> bool:
        return not self._ranks.get(normal_key(key), {}).keys().isdisjoint(roles)

    def is_header(self, row: Sequence[str]) -> bool:
        return any(self.plays(cell, "query", "loose query") for cell in row)

    def _layout(self, keys: tuple[str, ...]) -> Layout:
        """Gives each key its role: by its spelling if that is known, and otherwise by its parts."""
        written = {normal_key(key): key for key in keys}
        if len(written) < len(keys):
            raise Unreadable(f"two keys differ only in spelling, among: {first_few(list(keys), 10)}")
        ranks = {key: self._ranks.get(normal, {}) for normal, key in written.items()}
        roles: dict[str, str] = {}
        skills = {}
        played = [(rank, role, key) for key in keys for role, rank in ranks[key].items()]
        for _, role, key in sorted(played):
            if role in SKILL_ROLES:
                skills[key] = role
            else:
                roles.setdefault(role, key)

        labels = {}
        maybe_skills = {}
        for normal, key in written.items():
            if normal == "label" and roles.get("label", key) != key:
                # Beside a true or false, it is a title.
                continue
            if "label" in ranks[key] or "loose label" in ranks[key]:
                maybe_skills[key] = "expect"
                continue
            is_in_settings = min(ranks[key].values(), default=0) < 0
            if is_in_settings or not ranks[key].keys() <= {"negatives", "kind", "wrapper"}:
                continue
            parts = re.sub(r"^(?:also|other)", "", normal)
            if meaning := _sentence(parts):
                labels[key] = meaning._replace(is_certain=meaning.is_certain and not meaning.is_bare)
                maybe_skills[key] = "expect" if meaning.should_trigger else "forbid"
            elif fitting := [role for role, pattern in _MAY_NAME_SKILLS.items() if re.fullmatch(pattern, parts)]:
                maybe_skills[key] = fitting[0]
            elif re.fullmatch(_OUTPUT_CHECK, parts):
                roles.setdefault("expected output", key)

        is_plain = roles.keys() >= {"query", "label"} and len({*roles.values(), *skills, *maybe_skills}) == 2
        return Layout(roles, labels, skills, maybe_skills, (roles["query"], roles["label"]) if is_plain else None)


KNOWN = Keys({})
