"""What promptfoo's `skill-used` and `not-skill-used` assertions expect."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from skillgate.evals import templates
from skillgate.evals.promptfoo_files import one_or_many
from skillgate.evals.scenarios import Expectation, Unusable
from skillgate.skills.nested import as_map

_TYPES = ("skill-used", "not-skill-used")


def is_about_skills(assertion: dict[str, Any]) -> bool:
    """One with no weight cannot fail its test."""
    return assertion.get("type") in _TYPES and str(assertion.get("weight")) != "0"


def is_set_of_required(assertion: dict[str, Any]) -> bool:
    """A set with a lower threshold may pass without any one of its members."""
    return assertion.get("type") == "assert-set" and str(assertion.get("threshold", 1)) in ("1", "1.0")


def expectations(assertion: dict[str, Any], variables: Mapping[str, Any]) -> Iterator[Expectation]:
    """Its value is a name, a map with a name or a pattern and bounds on the calls, or a list of those."""
    for value in one_or_many(assertion.get("value")) or [""]:
        name = templates.render(_name_in(value), variables).strip()
        if not name:
            raise Unusable(f"its {assertion['type']} names no skill")
        bounds = as_map(value)
        label = _label(assertion["type"], bounds)
        if label is None:
            continue
        if "pattern" in bounds:
            yield _of_pattern(name, should_trigger=label)
        else:
            yield Expectation(label, name)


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
