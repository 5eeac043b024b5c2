"""`reference-stale`: a change takes a skill's name or path away, and instructions for an agent still use it."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes.changes import Changes
from skillgate.lint.checks import Finding
from skillgate.lint.rules import finding
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.skills import mentions, names
from skillgate.skills.discovery import is_installed
from skillgate.skills.faults import Fault, first_few

# With more names than this, as where a whole catalog moves, the skills' own files are not searched.
MOST_SEARCHED = 200

_INSTRUCTIONS = re.compile(
    r"""(?:\A|/) (?:
        (?:claude|agents?|gemini|copilot-instructions) (?:\.local|\.override)? \.md
        | \.(?:cursor|windsurf|cline)rules (?:/.*)?
        | \.[\w-]+/ (?:rules|instructions|prompts|steering|workflows|agent) /.*\.mdc?
        | (?:agents|commands) /.*\.(?:md|toml)
    ) \Z""",
    re.VERBOSE | re.IGNORECASE,
)
# As in `@docs/routing.md`, which makes that file a part of the instructions.
_IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.md)\b")


def stale(changes: Changes) -> Iterator[Finding]:
    """One finding for each file and each lost name or path in it."""
    after = changes.after
    lost_names, lost_places = _lost(changes)
    if not lost_names and not lost_places:
        return

    words = {name.rpartition(":")[2] for name in lost_names} | set(map(basename, lost_places))
    # By file, what it names and that skill's old folder: the lines and columns.
    found: dict[tuple[str, str, str], list[tuple[int, int]]] = {}
    # A skill may have one of the names in its frontmatter alone.
    declared: set[str] = set()
    for file, text in _texts(changes, words):
        if after.files.get(parent(file)) == file:
            declared.update(after.as_written(parent(file)).names)
        for name, line, column in mentions.of_names(text, lost_names):
            found.setdefault((file, name, lost_names[name]), []).append((line, column))
        for path, line, column in mentions.of_paths(text, words):
            if place := _lost_place(changes, file, path, lost_places):
                found.setdefault((file, place, lost_places[place]), []).append((line, column))

    new_folders = {old: new for new, old in changes.renames.items()}
    for (file, named, old), positions in found.items():
        if named not in declared:
            message = _message(after, named, new_folders.get(old, old), {line for line, _ in positions})
            yield finding(file, Fault("reference-stale", message, *min(positions), subject=named))


def _lost(changes: Changes) -> tuple[dict[str, str], dict[str, str]]:
    """The names and the places that lead to a skill no more, each with that skill's old folder."""
    before, after, snapshots = changes.before, changes.after, changes.snapshots
    edited = before.files.keys() & map(parent, filter(names.is_skill_file, snapshots.changed))
    for new, old in changes.renames.items():
        # It declares the name that it did, so a bulk move has no file read.
        if snapshots.baseline.has_same_file(before.listable[old], snapshots.candidate, after.listable[new]):
            edited.discard(old)
    suspects = before.files.keys() if snapshots.may_regroup else edited | (before.files.keys() - after.files.keys())

    lost_names: dict[str, str] = {}
    lost_places: dict[str, str] = {}
    for folder in sorted(suspects):
        if folder not in after.files and after.snapshot.resolve(before.files[folder]):
            # It is only excluded.
            continue
        lost = _names(before, folder, is_read=folder in edited) - _names(after, folder, is_read=folder in edited)
        lost_names |= dict.fromkeys(lost, folder)
        places = [folder, *(mount.place for mount in before.lineups.mounts.by_folder.get(folder, ()))]
        lost_places |= {place: folder for place in places if after.snapshot.resolve(place) is None}
    if lost_names:
        kept = set().union(*(_names(after, folder) for folder in after.listable))
        lost_names = {name: folder for name, folder in lost_names.items() if name not in kept}
    return lost_names, lost_places


def _names(catalog: Catalog, folder: str, *, is_read: bool = False) -> set[str]:
    """Those that its paths and its plugins give it. With `is_read`, its frontmatter's too."""
    found: set[str] = set()
    if folder in catalog.files:
        found.update(catalog.as_written(folder).names if is_read else [catalog.found.name(folder)])
    for mount in catalog.lineups.mounts.by_folder.get(folder, ()):
        name = mount.own_name or catalog.found.name(folder)
        found.update([name, f"{mount.prefix}:{name}"] if mount.prefix else [name])
    return found


def _texts(changes: Changes, words: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each file that an agent follows and that may hold one of the words, with its text."""
    tree, found = changes.snapshots.candidate, changes.after.found
    waiting = [path for path, _ in tree.walk("") if _INSTRUCTIONS.search(path)]
    if len(words) <= MOST_SEARCHED:
        holders = tree.grep(words, "*.md", every=False)
        waiting += [file for file in changes.after.listable.values() if holders is None or file in holders]
    tree.expect(set(waiting).__contains__)
    seen = set()
    while waiting:
        file = tree.resolve(waiting.pop())
        if not file or file in seen or is_installed(file) or found.is_excluded(file):
            continue
        seen.add(file)
        text = tree.text(file)
        waiting += [join(parent(file), path) for path in _IMPORT.findall(text)]
        yield file, text


def _lost_place(changes: Changes, file: str, written: str, lost_places: Collection[str]) -> str | None:
    """A path may count from the file's folder, its plugin's or the root. It has to have led somewhere before."""
    paths = [posixpath.normpath(join(folder, written)) for folder in above(file)]
    if any(map(changes.after.snapshot.resolve, paths)):
        return None
    reached = (place for path in filter(changes.before.snapshot.resolve, paths) for place in (path, *above(path)))
    return next((place for place in reached if place in lost_places), None)


def _message(after: Catalog, named: str, folder: str, lines: Iterable[int]) -> str:
    _, *others = sorted(lines)
    again = f" It is also on line {first_few(list(map(str, others)), 5)}." if others else ""
    if folder not in after.files:
        return f"this names {named}, a skill that the change removes. Remove or replace that.{again}"
    name = max(sorted(_names(after, folder)), key=len)
    return f"this names {named}, a skill that is now {name} in {folder or '.'}. Write that instead.{again}"
