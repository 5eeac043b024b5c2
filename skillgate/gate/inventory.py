"""Each skill with its eval set and the state of its recording, for `list` and `doctor`."""

from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.gate import fixed
from skillgate.gate.pairs import stored_pair
from skillgate.gate.renames import Shelf
from skillgate.gate.result import Judgement, Verdict
from skillgate.measure import store


class Item(NamedTuple):
    name: str
    path: str
    evals: tuple[str, ...]
    positives: int
    negatives: int
    # "current", "incomplete" (it lacks cases), "stale" (it is of another entry or model), "corrupt" or "none".
    recording: str
    recall: float | None = None
    model: str | None = None
    # Eval files that cannot be read, or why the recording cannot.
    problem: str | None = None


def inventory(catalog: Catalog, shelf: Shelf) -> list[Item]:
    return [_item(catalog, folder, shelf.path(folder)) for folder in catalog.files]


def _item(catalog: Catalog, folder: str, recording: str) -> Item:
    skill, evals, settings = catalog.skill(folder), catalog.eval_set(folder), catalog.settings
    problem = f"{evals.unreadable[0]} cannot be read. See why: skillgate lint" if evals.unreadable else None
    item = Item(skill.name, skill.path, evals.files, evals.positives, evals.negatives, "none", problem=problem)
    try:
        track = store.read(catalog.snapshot, recording).get(settings.runner)
    except SkillgateError as error:
        return item._replace(recording="corrupt", problem=str(error))
    if not track or not track.current:
        return item
    current = track.current
    if current.entry != skill.entry or not current.context.suits(settings.model):
        state = "stale"
    else:
        state = "incomplete" if current.lacks(fixed.questions(fixed.as_they_are(evals.cases))) else "current"
    figures = Judgement(Verdict.PASS, "", stored_pair(current, None).cases()).candidate
    return item._replace(recording=state, recall=figures.recall if figures else None, model=current.context.model)
