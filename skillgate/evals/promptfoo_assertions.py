"""What promptfoo's `skill-used` and `not-skill-used` assertions expect."""

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from skillgate.evals.promptfoo_files import one_or_many
from skillgate.evals.scenarios import Expectation, Unusable
from skillgate.evals.templates import Renderer
from skillgate.skills.nested import as_map

_TYPES = ("skill-used", "not-skill-used")
_LONGEST_NAME = 200


class Assertion(NamedTuple):
    """One about skills."""

    written: dict[str, Any]
    is_one_of_several: bool = False

    @property
    def is_positive(self) -> bool:
        return any(_label(self.written["type"], as_map(value)) for value in _values(self.written))


class Member(NamedTuple):
    """An assertion of any type, or a set of them, in the list of a test or of a set."""

    weight: float
    about_skills: Sequence[Assertion]


def member(written: dict[str, Any], members: Sequence[Member] = ()) -> Member:
    """`members` are those of a set."""
    weight = max(_number(written.get("weight"), 1), 0)
    if written.get("type") in _TYPES:
        return Member(weight, [Assertion(written)])
    return Member(weight, wanted(members, written.get("threshold"), is_a_set=True) if members else ())


def wanted(members: Sequence[Member], threshold: Any, *, is_a_set: bool = False) -> list[Assertion]:
    """With a threshold, a weighted share of them is enough to pass. If one skill or another makes it, either may fire.

    A test's other assertions about skills stay labels, since they say what its author wants. A set has a threshold to
    make its members optional.
    """
    may_fail = sum(found.weight for found in members) * (1 - _number(threshold, 1)) + 1e-9
    positives: list[Member] = []
    others: list[Member] = []
    for found in members:
        if found.weight:
            is_positive = any(assertion.is_positive for assertion in found.about_skills)
            (positives if is_positive else others).append(found)
    of_positives = sum(found.weight for found in positives)
    enough = [found for found in positives if of_positives - found.weight <= may_fail]
    if is_a_set:
        others = [found for found in others if found.weight > may_fail]
        if of_positives <= may_fail:
            positives = enough = []
    assertions = [assertion for found in enough or positives for assertion in found.about_skills]
    if len(enough) > 1:
        assertions = [assertion._replace(is_one_of_several=True) for assertion in assertions]
    return assertions + [assertion for found in others for assertion in found.about_skills]


def _number(written: Any, default: float) -> float:
    """YAML gives it as text."""
    try:
        number = default if written is None else float(written)
    except (TypeError, ValueError, OverflowError):
        return default
    return number if math.isfinite(number) else default


def _values(assertion: dict[str, Any]) -> list[Any]:
    """Each is a name, or a map with a name or a pattern and bounds on the calls."""
    return one_or_many(assertion.get("value")) or [""]


def expectations(assertion: Assertion, renderer: Renderer) -> Iterator[Expectation]:
    kind = assertion.written["type"]
    for value in _values(assertion.written):
        name = renderer.render(_name_in(value)).strip()
        if not name or len(name) > _LONGEST_NAME:
            raise Unusable(f"its {kind} names no skill")
        bounds = as_map(value)
        label = _label(kind, bounds)
        if label is not None:
            found = _of_pattern(name, should_trigger=label) if "pattern" in bounds else Expectation(label, name)
            yield found._replace(is_one_of_several=True) if assertion.is_one_of_several else found


def _name_in(value: Any) -> str:
    bounds = as_map(value)
    if not bounds:
        return str(value)
    return str(bounds.get("pattern") or bounds.get("name") or "")


def _label(assertion_type: str, bounds: dict[str, Any]) -> bool | None:
    """None where a call is allowed and not required."""
    if assertion_type == "not-skill-used" or str(bounds.get("max")) == "0":
        return False
    default_min = 0 if "max" in bounds else 1
    if str(bounds.get("min", default_min)) == "0":
        return None
    return True


def _of_pattern(pattern: str, *, should_trigger: bool) -> Expectation:
    is_any_skill = not pattern.strip("*")
    if is_any_skill:
        return Expectation(should_trigger)
    return Expectation(should_trigger, pattern, lambda called: fnmatchcase(called.lower(), pattern.lower()))
