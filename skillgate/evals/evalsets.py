"""Where a skill's eval files lie, and which of their cases are its own."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from skillgate.evals import shapes
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, Case, EvalFile, Row
from skillgate.repo.snapshot import Snapshot, join
from skillgate.skills import names
from skillgate.skills.faults import Fault, quoted
from skillgate.skills.globs import glob
from skillgate.skills.skill import Skill


class Place(NamedTuple):
    path: str
    # Whether it must be an eval set, by its name or because the settings spell it out.
    required: bool
    # "own": it lies with the skill. "given": the settings give it to every skill. "shared": it is only
    # for the skills that it names.
    reach: str = "own"


class EvalSet(NamedTuple):
    cases: tuple[Case, ...] = ()
    files: tuple[str, ...] = ()
    faults: tuple[tuple[str, Fault], ...] = ()
    # Files whose cases are unknown. While there is one, the set cannot be measured.
    unreadable: tuple[str, ...] = ()

    @property
    def positives(self) -> int:
        return sum([case.should_trigger for case in self.cases])

    @property
    def negatives(self) -> int:
        return len(self.cases) - self.positives


class Finder:
    def __init__(self, snapshot: Snapshot, patterns: Iterable[str], is_skill_name: Callable[[str], bool]) -> None:
        self._snapshot = snapshot
        self._patterns = [pattern.replace("\\", "/") for pattern in patterns]
        self._is_skill_name = is_skill_name
        self._shared_files: dict[str, EvalFile] = {}

    def places(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        own = [path for path in self._data(folder) if names.hints_at_evals(path[len(folder) :])]
        own += self._data(join(folder, "evals"))
        found: list[Place] = []
        for name in skill_names:
            own += self._top_evals.get(name, [])
            for pattern in self._patterns:
                reach = "own" if "{name}" in pattern or "{dir}" in pattern else "given"
                parts = [part for part in pattern.split("/") if part not in ("", ".")]
                spelt_out = bool(parts) and names.is_data(parts[-1]) and "*" not in parts[-1]
                paths = self._expand("", parts, {"{name}": name, "{dir}": folder})
                found += [Place(path, spelt_out or names.is_trigger_set(path), reach) for path in paths]
        found += [Place(path, names.is_trigger_set(path)) for path in own]
        found += [Place(path, names.is_trigger_set(path), "shared") for path in self._top_evals.get("", [])]
        first: dict[str, Place] = {}
        for place in found:
            first.setdefault(place.path, place)
        return sorted(first.values())

    def eval_set(self, skill: Skill) -> EvalSet:
        parts = []
        for place in self.places(skill.folder, skill.names):
            file = self._shared_files.get(place.path) or self.read(place.path, required=place.required)
            if place.reach != "own":
                self._shared_files[place.path] = file
            own = cases_for(file, skill.names, place.reach, self._is_skill_name)
            if own or file.faults or (place.required and place.reach == "own"):
                parts.append((file, own))
        return combine(parts)

    def read(self, path: str, *, required: bool) -> EvalFile:
        content = self._snapshot.read(path, shapes.MOST_BYTES + 1)
        if content is not None:
            return shapes.read(path, content, required=required)
        file = EvalFile(path)
        if required:
            file.refuse(Fault("broken-link", "this link leads nowhere, or out of the repository. Mend it."))
        return file

    @cached_property
    def _top_evals(self) -> dict[str, list[str]]:
        """The repository's `evals/`, by the skill that a folder or file is named after. "" is for all."""
        by_name: dict[str, list[str]] = {}
        for name in self._snapshot.children("evals"):
            path = f"evals/{name}"
            if not names.is_data(name):
                by_name.setdefault(name, []).extend(self._data(path))
            elif self._is_skill_name(stem := name.partition(".")[0]):
                by_name.setdefault(stem, []).append(path)
            elif names.hints_at_evals(name):
                by_name.setdefault("", []).append(path)
        return by_name

    def _data(self, folder: str) -> list[str]:
        children = self._snapshot.children(folder).items()
        return [join(folder, name) for name, kind in children if kind != "folder" and names.is_data(name)]

    def _expand(self, folder: str, parts: list[str], values: dict[str, str]) -> Iterator[str]:
        if not parts:
            real = self._snapshot.resolve(folder)
            if real is not None:
                yield from self._data(folder) if self._snapshot.kind(real) == "folder" else [folder]
            return
        part, *rest = parts
        if part == "**":
            yield from self._expand(folder, rest, values)
            for name, kind in self._snapshot.children(folder).items():
                if kind == "folder" and name != ".git":
                    yield from self._expand(join(folder, name), parts, values)
            return
        is_glob = re.search(r"[*?\[]|\{[^}]*,", part)
        for mark, value in values.items():
            part = part.replace(mark, re.sub(r"([*?\[\]{}])", r"\\\1", value) if is_glob else value)
        for name in filter(glob(part).matches, self._snapshot.children(folder)) if is_glob else [part]:
            if rest or not is_glob or names.is_data(name):
                yield from self._expand(join(folder, name) if name else folder, rest, values)


def cases_for(
    file: EvalFile, skill_names: tuple[str, ...], reach: str, is_skill_name: Callable[[str], bool]
) -> list[Case]:
    if reach == "own" and not any(row.skill for row in file.rows):
        return [row.case for row in file.rows]
    keys = {row.skill[1:] for row in file.rows if row.skill and row.skill.startswith(UNKNOWN_KEY)}
    keyed_by_skill = any(key in skill_names or is_skill_name(key) for key in keys)

    def owner(row: Row) -> str | None:
        if row.skill and row.skill.startswith(UNKNOWN_KEY):
            return row.skill[1:] if keyed_by_skill else None
        return row.skill or (None if reach == "own" else file.skill)

    owners = [(row, owner(row)) for row in file.rows]
    takes_part = reach != "shared" or any(name in skill_names for _, name in owners)
    own = [
        row.case
        for row, name in owners
        if name in skill_names or (name is None and reach != "shared") or (name == EVERY_SKILL and takes_part)
    ]
    if reach == "own":
        known = {case.query for case in own}
        elsewhere = [row.case for row, name in owners if row.routed and row.case.query not in known]
        own += dict.fromkeys(case._replace(should_trigger=False) for case in elsewhere)
    return own


def combine(parts: list[tuple[EvalFile, list[Case]]]) -> EvalSet:
    """Several files add up. A repeat counts once, and a query with both labels not at all."""
    faults = [(file.path, fault) for file, _ in parts for fault in file.faults]
    kept: dict[tuple[str, tuple[str, ...]], Case] = {}
    torn = set()
    every = tuple(case for _, own in parts for case in own)
    has_repeats = len({case.query for case in every}) < len(every)
    for file, own in parts if has_repeats else ():
        for case in own:
            key = case.query, case.files
            if key not in kept:
                kept[key] = case
                continue
            if kept[key] == case:
                rule, problem = "query-repeated", "is repeated, and counts once. Remove the repeat."
            else:
                rule, problem = "query-conflict", "is both a positive and a negative. Keep one."
                torn.add(key)
            faults.append((file.path, file.fault(rule, f"{quoted(case.query)} {problem}", case.query, last=True)))
    return EvalSet(
        tuple(case for key, case in kept.items() if key not in torn) if has_repeats else every,
        tuple(file.path for file, own in parts if own or file.unreadable or not file.faults),
        tuple(faults),
        tuple(file.path for file, _ in parts if file.unreadable),
    )
