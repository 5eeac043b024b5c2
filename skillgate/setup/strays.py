"""Eval sets that lie where skillgate does not look, as lines for the `evals` setting."""

import re
from collections.abc import Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.evals.cases import UNKNOWN_KEY
from skillgate.skills import names
from skillgate.skills.globs import any_matches
from skillgate.skills.skill import Skill


def proposals(catalog: Catalog) -> list[str]:
    known = {path for folder in catalog.files for path in catalog.eval_set(folder).files}
    skills = catalog.skills()
    found = set()
    for path, kind in catalog.snapshot.walk(""):
        if kind != "file" or not names.is_data(path) or path in known or path.startswith(names.RECORDINGS):
            continue
        if any_matches(catalog.settings.exclude, path):
            continue
        content = (catalog.snapshot.read(path, 20_000) or b"").lower()
        if (
            re.search(rb"trigger|expected_?skill|positive", content)
            and (file := catalog.finder.read(path, required=False)).rows
        ):
            named = {name.lstrip(UNKNOWN_KEY) for name in (file.skill, *(row.skill for row in file.rows)) if name}
            is_addressed = any(name in named for skill in skills for name in skill.names)
            found.update([*_patterns(path, catalog, skills)][:1] or [path] * (is_addressed or len(skills) == 1))
    return sorted(found)


def _patterns(path: str, catalog: Catalog, skills: list[Skill]) -> Iterator[str]:
    if owner := catalog.owner(path):
        yield "{dir}" + path[len(owner) :]
    for skill in sorted(skills, key=lambda skill: -len(skill.name)):
        pattern = re.sub(rf"(?<![^/]){re.escape(skill.name)}(?=[/._])", "{name}", path)
        if pattern != path:
            yield pattern
