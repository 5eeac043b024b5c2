"""Adding one case to a skill's eval set, for `try --save` and `learn`."""

import codecs
import contextlib
import json
import os
from collections import Counter
from itertools import count
from typing import Any, NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.evals import appending, evalsets
from skillgate.evals.cases import Case, EvalFile
from skillgate.evals.finder import Place
from skillgate.evals.items import ItemReader
from skillgate.gate import drafting
from skillgate.improve import draft
from skillgate.repo import files
from skillgate.repo.snapshot import join
from skillgate.reports.plain import argument
from skillgate.skills.faults import Unreadable, quoted


class Saving(NamedTuple):
    """What would be written, and where."""

    path: str
    # None if the set has the case already.
    content: bytes | None

    def write(self, root: str) -> None:
        if self.content is not None:
            files.write(files.inside(root, self.path), self.content)


def refuse_if_not_ready(catalog: Catalog, folder: str) -> None:
    evals = catalog.eval_set(folder)
    for path, fault in evals.faults:
        if path in evals.unreadable:
            raise SkillgateError(f"nothing was saved, as {path} cannot be read, at line {fault.line}: {fault.message}")
    skill = catalog.skill(folder)
    if catalog.settings.on_no_evals == "draft" and skill.listed and not draft.existing(catalog, folder):
        raise SkillgateError(
            f"nothing was saved. Edits of {skill.name} are judged on drafted cases, and would be on this one alone. "
            f"Save a draft first: skillgate draft {argument(folder or '.')}"
        )


def plan(catalog: Catalog, folder: str, case: Case) -> Saving:
    """Finds a place for the case, and writes nothing: one of the skill's files that can hold it, or else a new one."""
    refuse_if_not_ready(catalog, folder)
    evals = catalog.eval_set(folder)
    skill = catalog.as_written(folder)
    labels = {other.should_trigger for other in (*evals.cases, *evals.conflicts) if other.prompt == case.prompt}
    if case.should_trigger in labels:
        return Saving(evals.files[0], None)
    if labels:
        label = "negative" if case.should_trigger else "positive"
        where = " or ".join(evals.files)
        raise SkillgateError(f"{quoted(case.query)} is a {label} of {skill.name}. Change its label in {where}.")

    root = catalog.snapshot.root
    places = catalog.finder.places(folder, skill.names)
    for place in sorted(places, key=lambda place: place.reach != evalsets.OWN):
        # A link's file may be other skills' too, and a suite is another tool's.
        if os.path.islink(os.path.join(root, place.path)) or catalog.finder.suite_with(place.path):
            continue
        with contextlib.suppress(Unreadable):
            if content := _appended(catalog, folder, place, case):
                return Saving(place.path, content)

    path = drafting.target(folder)
    if drafting.is_taken(root, folder):
        paths = (join(folder, f"evals/triggers_{number}.json") for number in count(2))
        path = next(path for path in paths if not os.path.lexists(os.path.join(root, path)))
    item: dict[str, Any] = {"query": case.query, "should_trigger": case.should_trigger}
    if messages := case.context.history.messages:
        item["history"] = messages
    return Saving(path, (json.dumps([item], indent=2, ensure_ascii=False) + "\n").encode())


def _appended(catalog: Catalog, folder: str, place: Place, case: Case) -> bytes | None:
    """The file with the case in it, if that then reads as before but for this one case of this one skill."""

    def cases_in(file: EvalFile, owner: str) -> Counter[Case]:
        names = catalog.as_written(owner).names
        return Counter(row.case for row in evalsets.rows_for(file, names, place.reach, catalog.is_skill_name))

    old = catalog.finder.read_place(place)
    own = cases_in(old, folder)
    if not own:
        return None
    others = [] if place.reach == evalsets.OWN else [other for other in catalog.files if other != folder]
    addition = appending.Addition(
        case=case,
        skill_names=catalog.as_written(folder).names,
        labels={other.query: other.should_trigger for other in own},
        reader=ItemReader(catalog.finder.keys, catalog.is_skill_name),
    )
    mark = codecs.BOM_UTF8 if catalog.snapshot.read(place.path, 3) == codecs.BOM_UTF8 else b""
    for text in appending.texts(place.path, old.text, addition):
        content = mark + text.encode()
        new = catalog.finder.parse(place.path, content, required=True)
        is_as_before = (len(new.faults), new.unlabelled, new.skipped) == (len(old.faults), old.unlabelled, old.skipped)
        has_gained_it = len(new.rows) == len(old.rows) + 1 and cases_in(new, folder) == own + Counter([case])
        if is_as_before and has_gained_it and all(cases_in(new, other) == cases_in(old, other) for other in others):
            return content
    return None
