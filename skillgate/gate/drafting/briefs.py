"""What the model is told about the skill whose cases it writes."""

from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.changes.group import Group
from skillgate.gate.listings import Listings
from skillgate.measure.digests import digest
from skillgate.skills.skill import Entry

# Of each label.
WANTED = 10
_BODY_CHARACTERS = 6000
_SIBLING_CHARACTERS = 8000
_PROMPT = """\
An agent decides whether to load a skill from a listing of names and descriptions. Write test queries for \
this skill:

{entry}

The start of its instructions:
<skill>
{body}
</skill>

The other skills in the listing:
{siblings}

Write {wanted} queries that should load it and {wanted} that should not.
- Make them what people really type: some terse, some long, some casual or with a typo, some with file names \
and background.
- The first kind must be tasks that need the skill. Do not name the skill or reuse phrases of its description.
- The second kind must be near misses: they share its words or its field but need something else, such as one \
of the other skills.

Reply with a JSON list alone: [{{"query": "...", "should_trigger": true}}, ...]"""


class Brief(NamedTuple):
    entry: Entry
    # Of the entry and the body. The siblings are no part of it, so that their edits leave a draft as it is.
    key: str
    prompt: str


class Briefs:
    def __init__(self) -> None:
        self._listings: dict[tuple[Catalog, str], Listings] = {}

    def of(self, catalog: Catalog, folder: str, entry: Entry) -> Brief:
        body = catalog.body(folder)[:_BODY_CHARACTERS]
        listings = self._listings_of(catalog, catalog.groups.of(folder)[0])
        others = (listings.group.member(name).new for name in listings.siblings(entry, ()))
        siblings = "\n".join(other.line for other in others if other) or "(none)"
        prompt = _PROMPT.format(entry=entry.line, body=body, siblings=siblings, wanted=WANTED)
        return Brief(entry, digest([entry.line, body]), prompt)

    def of_body(self, catalog: Catalog, folder: str, entry: Entry) -> Brief:
        """The description is what is to be tested, so the model sees it only where the skill has nothing else."""
        return self.of(catalog, folder, Entry(entry.name, "") if catalog.body(folder) else entry)

    def _listings_of(self, catalog: Catalog, group: str) -> Listings:
        if (catalog, group) not in self._listings:
            self._listings[catalog, group] = Listings(Group(group, catalog), most_probes=0, budget=_SIBLING_CHARACTERS)
        return self._listings[catalog, group]
