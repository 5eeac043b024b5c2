"""Made-up catalogs of any size, and a scripted model for them that also drafts cases and proposes descriptions.

A query goes to the skill whose description has its term. It spells the term backwards, so that skillgate gets no hint
from the words. Every length and chance here is an assumption.
"""

import json
import random
import re
import zlib
from collections import Counter
from typing import NamedTuple

from fixtures.metered_api import CHARACTERS_A_TOKEN
from fixtures.scripted_api import CONTROL, Request

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
# One term in so many is chosen only at this rate.
FLAKY_ONE_IN, FLAKY_RATE = 8, 0.7


class Skill(NamedTuple):
    name: str
    # One for each positive case, and for each negative one.
    terms: list[str]
    others: list[str]

    def description(self, without=(), verb="Plans and checks"):
        uses = " ".join(f"Use it for {term} work." for term in self.terms if term not in without)
        return f"{verb} whatever the {self.name} team has to hand in, and keeps to that team's own templates. {uses}"

    def cases(self):
        return [case(term, True) for term in self.terms] + [case(term, False) for term in self.others]


def case(term, should_trigger):
    return {"query": f"Before Friday, get the {term[::-1]} thing ready for review", "should_trigger": should_trigger}


def catalog(sizes):
    """A skill for each pair of numbers of positives and negatives. Half of its negatives are its siblings' queries."""
    generator = random.Random(len(sizes))

    def term():
        return "".join(generator.choices(SYLLABLES, k=4))

    terms = [[term() for _ in range(positives)] for positives, _ in sizes]
    skills = []
    for own, (_, negatives) in zip(terms, sizes, strict=True):
        near = generator.sample([word for theirs in terms if theirs is not own for word in theirs], negatives // 2)
        skills.append(Skill(f"{term()}-desk", own, near + [term() for _ in range(negatives - len(near))]))
    return skills


def model():
    """A script for `MeteredAPI`. A hit is 60 tokens of thought and the call, and an answer has 200 to 600 tokens."""
    asked = Counter()

    def step(body):
        request = Request(body, key=None)
        if request.is_control:
            return {"text": "Done."} if request.turn else _loading(CONTROL, thought=20)
        if "Write test queries" in request.query:
            drafted = [case(f"draft{number}", number % 2 == 0) for number in range(20)]
            return {"thinking": words(200), "text": json.dumps(drafted)}
        if "Write a better description" in request.query:
            return {"thinking": words(200), "text": f"<description>{_proposal(request.query)}</description>"}

        term = _terms_in(request.query)[0]
        lot = zlib.crc32(term.encode())
        owner = next((name for name, said in request.listing.items() if f" {term} " in said), None)
        if owner and not request.turn:
            asked[key := (term, request.listing[owner])] += 1
            if lot % FLAKY_ONE_IN or random.Random(repr((key, asked[key]))).random() < FLAKY_RATE:
                return _loading(owner, thought=60)
        return {"thinking": words(60), "text": words(200 + lot % 5 * 100)}

    return step


def words(tokens):
    """No stretch is like another, or Gemini CLI would take the reply for a loop."""
    return " ".join(f"word{number}" for number in range(tokens))[: tokens * CHARACTERS_A_TOKEN]


def _loading(name, thought):
    return {"thinking": words(thought), "tools": [["Skill", {"skill": name}]]}


def _terms_in(text):
    return [backwards[::-1] for backwards in re.findall(r"get the (\w+) thing", text)]


def _proposal(prompt):
    """It mends one of the misses that it is shown."""
    present = re.search(r"Present description:\n(.*)", prompt)[1]
    missed = _terms_in(prompt.partition("Requests that loaded it")[0])
    return present + "".join(f" Use it for {term} work." for term in missed[:1])
