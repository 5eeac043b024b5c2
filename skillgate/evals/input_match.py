"""A grader's `input_match`. A pull request controls it, and a short one can be written to run for ever."""

import json
import math
import re
import time
from collections.abc import Callable
from functools import cache

from skillgate.evals.scenarios import SuiteReading, Unusable
from skillgate.skills.faults import quoted

# In characters, once its repeats are written out, as the compiler does.
_MOST_SIZE = 20_000
_SECONDS_A_MATCH = 0.1
# An ordinary match takes a thousandth of this. Slower ones count towards their suite's limit.
_SLOW_SECONDS = 0.002
_STEPS_A_SECOND = 400_000


def matcher(pattern: str, reading: SuiteReading) -> Callable[[str], bool]:
    """Whether it is found in the JSON of the Skill tool's input, for a skill of that name."""
    key = ("input_match", pattern)
    if key not in reading.known:
        reading.known[key] = _compiled(pattern, reading)
    matches: Callable[[str], bool] = reading.known[key]
    return matches


def _compiled(pattern: str, reading: SuiteReading) -> Callable[[str], bool]:
    # Unlike the standard library's, it can be given a time limit.
    import regex

    named = f"its input_match {quoted(pattern)}"
    if re.search(r"\(\?(#|[\w-]*x[\w-]*[:)])", pattern):
        # They could hide a repeat from the count.
        raise Unusable(f"{named} has comments or free spacing, which JavaScript's regular expressions lack")
    size = len(pattern) if len(pattern) > _MOST_SIZE else _size(pattern)
    if size > _MOST_SIZE:
        raise Unusable(f"{named} has over {_MOST_SIZE:,} characters once its repeats are written out")
    reading.spend(size)
    try:
        compiled = regex.compile(pattern, regex.ASCII)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise Unusable(f"{named} is no regular expression: {error}") from error
    has_timed_out = False

    @cache
    def matches(name: str) -> bool:
        nonlocal has_timed_out
        call = json.dumps({"skill": name}, separators=(",", ":"), ensure_ascii=False)
        if not has_timed_out:
            start = time.thread_time()
            try:
                return bool(compiled.search(call, timeout=_SECONDS_A_MATCH))
            except TimeoutError:
                has_timed_out = True
            finally:
                if (seconds := time.thread_time() - start) > _SLOW_SECONDS:
                    reading.spend(seconds * _STEPS_A_SECOND)
        raise Unusable(f"{named} takes too long to match")

    return matches


def _size(pattern: str) -> int:
    """At most. Each repeated group is taken to hold all the others."""
    of_groups, of_characters = [1], [1]
    for group, fewest in re.findall(r"(\))?(?:\+|\{0*(\d{1,9}))", pattern):
        (of_groups if group else of_characters).append(int(fewest or 1) + 1)
    return len(pattern) * math.prod(of_groups) * max(of_characters)
