"""`draft`: writing a first eval set for skills that have none. The author reviews it."""

import os
from collections.abc import Iterator, Mapping

from skillgate.catalog.catalog import Catalog
from skillgate.errors import SkillgateError
from skillgate.gate import drafting
from skillgate.gate.drafting import Brief, Briefs, Draft
from skillgate.measure.cache import Cache
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Blocked
from skillgate.measure.harness import CONTROL, Harness
from skillgate.measure.rates import Need, Rates
from skillgate.repo import files
from skillgate.repo.git import Repository


def committed(catalog: Catalog, repository: Repository | None) -> Catalog:
    """HEAD's skills. Cases drafted from the edit under test would be sure to suit it."""
    if not repository or not os.path.samefile(repository.root, catalog.snapshot.root):
        return catalog
    return Catalog(repository.tree(repository.head), catalog.settings)


def existing(catalog: Catalog, folder: str) -> str | None:
    """The path of an eval set that the skill has, or of a file that is in the way of one."""
    if not catalog.lacks_own_cases(folder):
        return catalog.eval_set(folder).files[0]
    if drafting.is_taken(catalog.snapshot.root, folder):
        return drafting.target(folder)
    return None


def brief(catalog: Catalog, folder: str, head: Catalog, briefs: Briefs) -> Brief:
    """What the model is told of the skill. It raises before anything is spent, if the set could not be written."""
    if found := existing(catalog, folder):
        raise SkillgateError(f"{found} exists already, and draft never overwrites a set")
    source = catalog
    if folder in head.files and head.skill(folder).entry:
        source = head
    entry = source.skill(folder).entry
    if not entry:
        raise SkillgateError(f"{catalog.files[folder]} has no description to draft from. Run: skillgate lint")
    # It raises if a link would lead the file out of the project.
    files.inside(catalog.snapshot.root, drafting.target(folder))
    return briefs.of(source, folder, entry)


def estimate(briefs: Mapping[str, Brief], harness: Harness) -> Estimate:
    if not briefs:
        return Estimate()
    rates = Rates(harness.settings.runner, harness.identify((CONTROL,)), Cache(None, harness.progress.notice))
    return rates.estimate(Need(prompts=tuple(len(found.prompt) for found in briefs.values())))


def draft(root: str, briefs: Mapping[str, Brief], harness: Harness) -> Iterator[tuple[str, Draft]]:
    """Asks for the sets, and writes each as it comes in.

    So the next call goes on where a limit stopped this one, and a call that will not fit its limits still starts.
    """
    if not briefs:
        return
    whole = estimate(briefs, harness)
    harness.announce(whole)
    try:
        for folder, drafted in drafting.ask(briefs, harness):
            if drafting.is_taken(root, folder):
                drafted = Draft(problem="a set was written meanwhile, and draft never overwrites one")
            elif drafted.cases:
                drafting.write(root, folder, drafted.cases)
            yield folder, drafted
    except Blocked as blocked:
        raise Blocked(blocked.obstacle._replace(estimate=whole)) from blocked
