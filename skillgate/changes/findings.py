"""Lint with a baseline: which errors are new, and the rules that compare two snapshots."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from skillgate.catalog.catalog import Catalog
from skillgate.changes import loosened, references
from skillgate.changes.change import Change
from skillgate.changes.changes import Changes
from skillgate.changes.unloading import describe
from skillgate.evals import filenames
from skillgate.lint import rules
from skillgate.lint.checks import ERROR, WARNING, Finding
from skillgate.lint.rules import finding, listed_descriptions, long_listing, of_siblings, of_twins, outgrows_listing
from skillgate.repo.snapshot import Folder, above, basename, join, parent
from skillgate.repo.tree import Tree
from skillgate.skills import names
from skillgate.skills.faults import Fault
from skillgate.skills.skill import FILE_NAME, Skill, load

# With more changed descriptions than this, a search for their twins would find nearly every file.
_MOST_SEARCHED = 99
# Fewer words let too many long bodies through, and each further one slows git.
_WORDS_OF_ONE = 5


def of_change(change: Change) -> list[Finding]:
    """The findings on one skill: on its files, and on the places that no longer load it."""
    if change.after.is_command:
        return []
    found = _of_files(change)
    of_others = change.catalog.settings.agents_of_others
    # Those that this runner's verdict, or another's, speaks of.
    judged = [loss for loss in change.losses if loss in change.hiding_losses or of_others.intersection(loss.agents)]
    if judged:
        # The verdict says the same of a misplaced skill, and can be accepted.
        found = [item._replace(severity=WARNING) if _is_about_its_place(item) else item for item in found]
    for loss in change.losses:
        if loss not in judged:
            path = loss.path if change.catalog.snapshot.kind(loss.path) == "file" else change.after.file
            message = f"{describe(loss, change.after.name)}."
            found.append(finding(path, Fault("skill-unloaded", message, subject=loss.where)))
    return rules.select(found, change.catalog.settings)


def _is_about_its_place(found: Finding) -> bool:
    return found.rule == "skill-misplaced" or (found.rule == "agent-drops-skill" and found.subject.startswith("place"))


def _of_files(change: Change) -> list[Finding]:
    catalog, before, after = change.catalog, change.before, change.after
    if change.is_only_moved and not rules.of_place(catalog, after):
        return []
    found = rules.of_skill(catalog, after.folder)
    if before and any(item.severity == ERROR for item in found):
        old = rules.of_skill(change.origin, before.folder)
        is_unreadable = not after.entry and not after.block.as_claude_reads().root
        if is_unreadable and after.block.text.split() != before.block.text.split():
            # An edit that cannot be read is never let through, as it could hold anything.
            old = [item for item in old if basename(item.path).lower() != FILE_NAME.lower()]
        excused = set(map(_identity, old))
        found = [_inherited(item) if _identity(item) in excused else item for item in found]

    if not change.is_renamed and not change.cases_changed:
        return found
    finder = catalog.finder
    for path in filter(catalog.snapshot.resolve, set(change.old_evals.files) - set(change.evals.files)):
        if change.is_renamed:
            message = f"the skill moved to {after.path}, and this set no longer counts. Move it along."
            found.append(finding(path, Fault("evals-left-behind", message)))
        if change.cases_changed and finder.can_read(path) and not finder.suite_with(path):
            # What is left of a file may no longer show that it was an eval set. The baseline does.
            file = finder.read(path, required=True)
            if file.unreadable and not finder.read(path, required=False).unlabelled:
                found += [finding(path, fault) for fault in file.faults]
    return found


def _identity(found: Finding) -> tuple[str, str, str]:
    """It stays the same when lines or folders move."""
    return basename(found.path).lower(), found.rule, found.subject


def _inherited(found: Finding) -> Finding:
    """An error that the change did not bring about does not stop it."""
    if found.severity != ERROR:
        return found
    return found._replace(severity=WARNING, message=f"{found.message} (It was there before this change.)")


def of_check(
    changes: Changes, folders: Iterable[str], of_skills: Iterable[Finding], *, everything: bool, leads: bool
) -> list[Finding]:
    """All the findings of a check of these skills, in order. Only a call that `leads` has those on no one skill."""
    after, settings = changes.after, changes.settings
    general: list[Finding] = []
    if not everything:
        changed = [change.after for change in map(changes.of, folders) if change.changes_listing]
        general += _of_siblings(changed, changes)
    elif leads:
        general += of_siblings(after, listed_descriptions(after.skills()))
    if not leads:
        return sorted({*of_skills, *rules.select(general, settings)})

    general += _of_strays(changes, everything=everything)
    general += _of_former_skills(changes)
    general += references.stale(changes)
    found = {*of_skills, *rules.select(general, settings), *loosened.findings(changes)}
    # These take the place of any other finding by their rule in their file.
    named = rules.select(_of_named_files(changes), settings)
    places = {(item.path, item.rule) for item in named}
    return sorted([*named, *(item for item in found if (item.path, item.rule) not in places)])


def _of_siblings(changed: Iterable[Skill], changes: Changes) -> Iterator[Finding]:
    """The two warnings about siblings that a change can bring about: a listing too long, and a shared description."""
    before, after = changes.before, changes.after
    edited = listed_descriptions(skill for skill in changed if skill.folder and not skill.is_command)
    by_group = defaultdict(list)
    for folder in edited:
        for group in after.groups.distinct(folder):
            by_group[group].append(folder)
    possible_twins = _files_that_may_hold(edited.values(), changes.snapshots.candidate)

    for group, folders in by_group.items():
        # The skills that the check has read anyway are often enough to pass the budget, so they come first.
        now = sorted(after.skills_in(group), key=after.is_read, reverse=True)
        if outgrows_listing(map(after.skill, now)):
            then = sorted(before.skills_in(group), key=after.is_read, reverse=True)
            if not outgrows_listing(map(changes.old_skill, then)):
                yield long_listing(after.skill(folders[0]), group)

        others = [folder for folder in after.skills_in(group) if folder not in edited]
        if possible_twins is not None:
            others = [folder for folder in others if after.files[folder] in possible_twins]
        # The changed skills come last, so that the finding falls on them.
        descriptions = listed_descriptions(map(after.skill, others)) | {folder: edited[folder] for folder in folders}
        yield from (found for found in of_twins(after, descriptions) if parent(found.path) in edited)


def _files_that_may_hold(descriptions: Collection[str], tree: Tree) -> set[str] | None:
    """Git searches the skills' files, so that few of a large catalog's are parsed. None stands for every file."""
    if not 0 < len(descriptions) <= _MOST_SEARCHED:
        return None
    longest = []
    for text in descriptions:
        # Words look the same under any quoting and wrapping. The empty one is in every file.
        words = dict.fromkeys(re.findall(r"\w{1,40}", text))
        longest.append(sorted(words, key=len, reverse=True)[:_WORDS_OF_ONE] or [""])
    if len(longest) == 1:
        return tree.grep(longest[0], f"*{FILE_NAME}", every=True)
    return tree.grep([words[0] for words in longest], f"*{FILE_NAME}", every=False)


def _of_strays(changes: Changes, *, everything: bool) -> Iterator[Finding]:
    once_skills = [*changes.before.found.aliases, *changes.before.files]
    found = list(rules.of_strays(changes.after, once_skills=once_skills))
    if not found:
        return
    old: set[tuple[str, str]] = set()
    for catalog in (changes.before, *changes.parents):
        old.update((item.path, item.subject) for item in rules.of_strays(catalog))
    for item in found:
        if (item.path, item.subject) not in old:
            yield item
        elif everything or item.path in changes.snapshots.changed:
            yield _inherited(item)


def _of_former_skills(changes: Changes) -> Iterator[Finding]:
    """A skill that loses its frontmatter can look like a page of documentation. The baseline shows that it is none."""
    before, after = changes.before, changes.after
    for file, owner in after.found.pages.items():
        if owner is None and parent(file) in changes.removed and before.as_written(parent(file)).listed:
            yield from rules.of_frontmatter(load(file, after.snapshot.read(file) or b""))


def _of_named_files(changes: Changes) -> Iterator[Finding]:
    """A file may have been unreadable all along. The error is new once a change names it in `evals`."""
    after = changes.after
    added = [pattern for pattern in changes.settings.evals if pattern not in changes.old_settings.evals]
    if not added:
        return
    for folder in after.files:
        evals = after.eval_set(folder)
        name = after.skill(folder).names[0]
        named = {place.path for pattern in added for place in after.finder.of_pattern(pattern, folder, name)}
        yield from (finding(path, fault) for path, fault in evals.faults if path in named and path in evals.unreadable)


def ignored_files(catalog: Catalog, ignored: Collection[str], folders: Iterable[str]) -> list[str]:
    """What git ignores of the skills beside the catalog's, and of the eval files of its skills in `folders`.

    No clone has those files, so no check may use them.
    """
    disk = Folder(catalog.snapshot.root)
    places = set(map(parent, catalog.files))
    found = set()
    for path in ignored:
        folder = parent(path) if names.is_skill_file(path) else path
        file = join(folder, FILE_NAME)
        # A link to a skill that is tracked is no other skill.
        if parent(folder) in places and folder not in catalog.files and disk.resolve(file) == file:
            found.add(file)

    tops = {pattern.removeprefix("./").partition("/")[0] for pattern in catalog.settings.evals}
    likely = [path for path in ignored if filenames.hints_at_evals(path) or path.partition("/")[0] in tops]
    if likely := [path for path in likely if not filenames.is_results(path) or catalog.owner(path) is None]:
        disk.skip = set(ignored).difference(likely)
        on_disk = Catalog(disk, catalog.settings)
        for folder in filter(on_disk.files.__contains__, folders):
            for file in on_disk.eval_set(folder).files:
                if any(path in ignored for path in (file, *above(file))):
                    found.add(file)
    return sorted(path for path in found if not catalog.found.is_excluded(path))
