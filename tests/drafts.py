"""A scripted model that also drafts cases: a positive for each topic of the description that it is shown."""

import json
import re

from fixtures.scripted_api import Reply
from tests import topics

PRICED = "claude-sonnet-4-6"


def is_draft(request):
    return not request.listing


def shown_topics(prompt):
    """Those of the skill's description, or else of its body."""
    return re.search(r"Handles (.*?)\.", prompt.partition("</skill>")[0])[1].split()


def cases(*about, each=4):
    """The topics take turns, and come last, where `topics.choice` looks for them."""
    positives = {f"job {number} on topic:{about[number % len(about)]}": True for number in range(each)}
    return positives | {f"chore {number} on topic:none{about[0]}": False for number in range(each)}


def model(drafted=None, each=4):
    """`drafted` stands in for the cases that it would write."""
    choose = topics.model()

    def answer(request):
        if not is_draft(request):
            return choose(request)
        written = drafted or cases(*shown_topics(request.query), each=each)
        return Reply(json.dumps([{"query": query, "should_trigger": label} for query, label in written.items()]))

    return answer


def prompts(api):
    return [request.query for request in api.requests if is_draft(request)]
