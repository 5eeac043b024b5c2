"""Skills that compete for queries, and a scripted model whose choice a test can work out for itself.

A query names one topic. It goes to the skill whose description names that topic most often.
"""

import random
import re
import threading

from fixtures.scripted_api import CONTROL, Reply, load


def query(topic):
    return f"help with topic:{topic}"


def description(*topics):
    return f"Handles {' '.join(topics)}."


def cases(*positives, negatives=()):
    return {query(topic): True for topic in positives} | {query(topic): False for topic in negatives}


def choice(listing, asked, synonyms=()):
    """`listing` holds descriptions by name. Of equals, the first name wins."""
    topic = asked.partition("topic:")[2]
    spellings = {topic, dict(synonyms).get(topic)}
    counts = {name: sum(word in spellings for word in re.findall(r"\w+", listing[name])) for name in sorted(listing)}
    best = max(counts, key=counts.get, default=None)
    if best and counts[best]:
        return best
    return None


def model(synonyms=()):
    def answer(request):
        if request.turn:
            return Reply("Done.")
        if request.is_control:
            return load(CONTROL)
        chosen = choice(request.listing, request.query, synonyms)
        return load(chosen) if chosen else Reply("Done.")

    return answer


def noisy(chance, seed):
    """The same model, which follows its choice only with `chance(request)`. Use one worker to keep it seeded."""
    generator, lock, reliable = random.Random(seed), threading.Lock(), model()

    def answer(request):
        if request.is_control or request.turn:
            return reliable(request)
        with lock:
            follows = generator.random() < chance(request)
        return reliable(request) if follows else Reply("Done.")

    return answer


def add(repo, folder, *topics, negatives=()):
    """A skill that names these topics, with a positive case for each."""
    repo.skill(description(*topics), folder, cases(*topics, negatives=negatives))
