"""One item of an eval file, by what its keys mean."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any

from skillgate.evals import keys
from skillgate.evals.cases import without_plugin
from skillgate.evals.documents import normal_key
from skillgate.evals.keys import Keys

# An item's values by role, such as "query" or "label". `keys.SPELLINGS` has the roles.
Item = dict[str, Any]

# In place of a skill's name: that no skill is to be chosen, and that any choice will do.
NO_SKILL = ""
ANY_CHOICE = "any"
_STANDS_FOR = {
    **dict.fromkeys(["none", "null", "nil", "neither", "nothing", "noskill", "nomatch", "abstain", "false"], NO_SKILL),
    **dict.fromkeys(["any", "either", "both", "ambiguous", "unclear", "maybe", "optional"], ANY_CHOICE),
}
_OR = re.compile(r"\|| or ")
# Maps that are a part of the item.
_EXPECTATIONS = ("expect", "expects", "expected", "expectation", "expectations", "expectedskill", "expectedskills")
_INPUTS = ("input", "inputs", "vars")


def listed(value: Any) -> list[str]:
    """The texts in a list, or in one text with commas or semicolons between them."""
    if not value:
        return []
    if not isinstance(value, list):
        value = str(value).replace(";", ",").split(",")
    texts = [text.strip() for text in value if isinstance(text, str)]
    return [text for text in texts if text]


def is_a_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.:/-]*", text))


def is_sentence(value: Any) -> bool:
    """Whether it may be a query where no key says so. Some languages have no spaces."""
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


def sentences(written: dict[str, Any]) -> list[str]:
    """Those of a map's values that may be queries."""
    return [value for key, value in written.items() if is_sentence(value) and not keys.is_remark(key)]


class ItemReader:
    """For one file."""

    def __init__(self, spellings: Keys, is_skill_name: Callable[[str], bool]) -> None:
        self.keys = spellings
        self.is_skill_name = is_skill_name
        # The keys that have named a skill so far. In a later list, they may say only that none is expected.
        self._known_columns: set[str] = set()

    def of_list(self, data: Sequence[Any]) -> list[Item]:
        """They are read together, as `expect` may name skills, or hold the words of an answer."""
        data = list(map(flat, data))
        names: dict[str, list[str]] = {}
        for written in data:
            if isinstance(written, dict):
                for key in self.keys.layout(tuple(written)).maybe_skills:
                    if keys.label(written[key]) is None:
                        names.setdefault(key, []).extend(self.skill_names(written[key]))
        columns = {key for key, found in names.items() if self.are_skills(found, is_known=key in self._known_columns)}
        self._known_columns |= columns
        return [self._item(written, columns) for written in data]

    def one(self, written: Any) -> Item:
        return self.of_list([written])[0]

    def skill_names(self, value: Any) -> list[str]:
        parts = (part.strip() for text in listed(value) for part in _OR.split(text))
        return [self.skill_name(part) for part in parts if part.lower() not in ("", "-", "n/a")]

    def skill_name(self, written: str) -> str:
        """People type `/pdf`, `PDF.` or `Pdf Forms`. Some words stand for `NO_SKILL` or `ANY_CHOICE`."""
        name = unicodedata.normalize("NFKC", written).strip(" /$@`'\"()<>.")
        for spelling in (name, name.lower(), re.sub(r"[\s_]+", "-", name.lower())):
            if self.is_skill_name(without_plugin(spelling)):
                return spelling
        return _STANDS_FOR.get(normal_key(name), name)

    def are_skills(self, names: Collection[str], *, is_known: bool = False) -> bool:
        if not all(map(is_a_name, names)):
            return False
        return is_known or any(name and self.is_skill_name(without_plugin(name)) for name in names)

    def _item(self, written: Any, columns: Collection[str]) -> Item:
        """Anything but a map is a bare query. `columns` are the keys that turned out to name skills."""
        if not isinstance(written, dict):
            return {"query": written}
        layout = self.keys.layout(tuple(written))
        naming = dict(layout.skills)
        for key, role in layout.maybe_skills.items():
            # An empty cell is a missing label. An empty list says that no skill is expected.
            if key in columns and written[key] != "" and keys.label(written[key]) is None:
                naming[key] = role
        found = {role: written[key] for role, key in layout.roles.items() if key not in naming}
        for key, role in naming.items():
            is_a_choice = role == "expect" and isinstance(written[key], str) and _OR.search(written[key])
            found.setdefault("allow" if is_a_choice else role, []).extend(self.skill_names(written[key]))
        if found.get("skill") and isinstance(found["skill"], str):
            found["skill"] = self.skill_name(found["skill"]) or found["skill"]
        if "loose query" in found and _may_be_the_query(found["loose query"], written, layout, naming):
            found.setdefault("query", found["loose query"])
        if "label" not in found:
            found |= _label_by_parts(written, layout, naming)
        return found


def flat(written: Any) -> Any:
    """`expected: {skill: pdf}` is `expected_skill: pdf`, and `input: {prompt: ...}` is `prompt: ...`."""
    if not isinstance(written, dict) or dict not in map(type, written.values()):
        return written
    own: dict[str, Any] = {}
    inner: dict[str, Any] = {}
    for key, value in written.items():
        if isinstance(value, dict) and normal_key(key) in _EXPECTATIONS:
            inner |= {keys.inside_expected(name): part for name, part in value.items()}
        elif isinstance(value, dict) and normal_key(key) in _INPUTS:
            inner |= value
        else:
            own[key] = value
    taken = set(map(normal_key, own))
    return own | {key: value for key, value in inner.items() if normal_key(key) not in taken}


def _may_be_the_query(text: Any, written: dict[str, Any], layout: keys.Layout, naming: Collection[str]) -> bool:
    """An `intent` may as well be a heading over a list of queries, or one word that says what a query is about."""
    holders = [*layout.labels, *(layout.roles.get(role) for role in ("queries", "positives", "negatives", "wrapper"))]
    if any(key and key not in naming and isinstance(written[key], list) for key in holders):
        return False
    return is_sentence(text) or not sentences({key: value for key, value in written.items() if key not in naming})


def _label_by_parts(written: dict[str, Any], layout: keys.Layout, naming: Collection[str]) -> Item:
    """From the first key such as `must_not_fire` that holds one. A misspelt label is kept, to be reported."""
    for key, meaning in layout.labels.items():
        value = written[key]
        label = keys.label(value)
        if label is not None:
            return {"label": label == meaning.should_trigger}
        if meaning.is_certain and not naming and not isinstance(value, list | dict):
            return {"label": value}
    return {}


def has_query(found: Item) -> bool:
    query = found.get("query")
    return isinstance(query, str) and bool(query.strip())


def queries(found: Item) -> list[Any]:
    """An item may give one label to a list of them."""
    more = found.get("queries")
    if not isinstance(more, list) or not all(isinstance(query, str) for query in more):
        more = []
    return [found["query"], *more] if "query" in found else more


def written_label(found: Item) -> Any:
    """`type: negative` is one only in words, and only where the item checks no answer."""
    if "label" in found or "loose label" in found:
        return found.get("label", found.get("loose label"))
    kind = found.get("kind")
    if isinstance(kind, str) and len(kind) > len("false") and keys.label(kind) is not None:
        is_about_answers = "expected output" in found and found["expected output"] != kind
        return None if is_about_answers and normal_key(kind) in ("positive", "negative") else kind
    return None


def is_labelled(found: Item) -> bool:
    """Whether it shows that its list is one of cases. The label itself may be wrong."""
    if not queries(found):
        # A list under `should_trigger` holds the queries.
        return "label" in found and not isinstance(found["label"], list)
    return "label" in found or is_labelled_by_skills(found) or keys.label(written_label(found)) is not None


def has_plain_label(found: Item) -> bool:
    """The stricter test for a map that stands in no list, where `expected: true` may be any fixture's."""
    if "label" in found:
        return keys.label(found["label"]) is not None
    return "expect" in found or bool(found.get("allow"))


def is_labelled_by_skills(found: Item) -> bool:
    """Whether it names the skills that should or should not be chosen, in place of true or false."""
    if "label" in found:
        return False
    if "expect" in found:
        return True
    return ("forbid" in found or bool(found.get("allow"))) and keys.label(written_label(found)) is None
