"""A test repository's groups and bans, as one runner has them."""

from skillgate.catalog.project import whole_project
from skillgate.changes.group import Group


def catalog_for(repo, runner="claude"):
    catalog = whole_project(str(repo.path))
    return catalog.for_runner(catalog.settings.for_runner(runner))


def skills(repo, *folders):
    for folder in folders:
        repo.describe(f"Lies in {folder}", folder)
    return repo


def members(repo, runner="claude"):
    """By group: the folders and files."""
    return {path: sorted(found.values()) for path, found in catalog_for(repo, runner).groups.members.items()}


def staged(catalog, path):
    """The entries that a run in that group would be given."""
    group = Group(path, catalog)
    return tuple(group.as_listed(name, group.member(name).new) for name in group.names if group.member(name).new)


def texts(repo, path=".claude/skills", runner="claude"):
    return {entry.listed_name: entry.text for entry in staged(catalog_for(repo, runner), path)}


def bans(repo, folder):
    return [(ban.agent, ban.file, ban.key, ban.kind.name) for ban in whole_project(str(repo.path)).bans(folder)]
