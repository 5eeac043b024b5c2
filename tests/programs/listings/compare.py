"""Compares skillgate's groups with what the pinned agents list, in generated repositories.

python -m tests.programs.listings.compare FIRST_SEED COUNT [AGENT]
"""

import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from fixtures import sandbox
from skillgate.skills.policies import BanKind
from tests.programs import users
from tests.programs.listings import agents
from tests.programs.listings.layouts import FOLDERS, Layout
from tests.repo import Repo
from tests.skills.listed import catalog_for, staged


def lines(catalog, path, agent):
    """What skillgate would stage for that group, under the names that the agent shows."""
    if path not in catalog.groups.members:
        return []
    entries = staged(catalog, path)
    return [(entry.listed_name if agent == "claude" else entry.declared_name, entry.text) for entry in entries]


def _group_of(project, catalog, agent):
    """Of the project's groups, the one in which every member is measured. Any other is that of hidden namesakes."""
    groups = catalog.groups
    for folder in (*FOLDERS[agent], ".claude/commands"):
        path = project + folder
        members = groups.members.get(path, {}).values()
        if members and path not in groups.guessed and all(path in groups.of(member) for member in members):
            return path
    return None


def _unlike(ours, theirs, catalog, agent):
    if agent in ("codex", "opencode"):
        # Of namesakes, Codex lists all and OpenCode any. skillgate can stage only one.
        counts = Counter(skill.names[-1] for skill in catalog.skills())
        ours, theirs = ({(name, counts[name] > 1 or text) for name, text in side} for side in (ours, theirs))
    for line in sorted(set(ours) - set(theirs)):
        yield f"only skillgate lists {line}"
    for line in sorted(set(theirs) - set(ours)):
        yield f"only the agent lists {line}"


def _wrong_bans(project, theirs, catalog, agent):
    """Each skill that the agent finds in the project is shown, or else it has a ban that says why not."""
    tops = [project + folder for folder in FOLDERS[agent]]
    shown = {text for _, text in theirs}
    descriptions = Counter(catalog.as_written(folder).entry.description for folder in catalog.files)
    for folder in catalog.files:
        skill = catalog.skill(folder)
        mounts = catalog.groups.mounts.get(folder, ())
        if not any(mount.group in tops and agent in mount.agents for mount in mounts):
            continue
        is_left_out_anyway = skill.dropped or (skill.disabled and not skill.is_off)
        is_a_copy_or_cut = descriptions[skill.entry.description] != 1
        # A link may bring a project's skill into one below it, where it comes under other settings.
        if is_left_out_anyway or is_a_copy_or_cut or len({mount.group.rsplit(".", 1)[0] for mount in mounts}) > 1:
            continue
        kinds = {ban.kind for ban in catalog.bans(folder) if ban.agent == agent} - {BanKind.BLOCKED}
        has_namesake = sum(other.names[-1] == skill.names[-1] for other in catalog.skills()) > 1
        if bool(kinds) == (skill.entry.text in shown) and not (agent == "opencode" and has_namesake):
            yield f"{folder} has the bans {kinds}, and is {'shown' if kinds else 'not shown'}"


def differences(seed, agent, folder):
    """In one project of the seed's repository, and in its plugin."""
    repo = Repo.create(folder / "repo")
    layout = Layout(seed, agent, repo)
    catalog = catalog_for(repo, agent)
    # The quick agents are asked in every project.
    projects = layout.projects if agent in ("claude", "codex") else [layout.random.choice(layout.projects)]
    found = []
    for project in projects:
        theirs = agents.shown(agent, repo.path / project)
        ours = lines(catalog, _group_of(project, catalog, agent), agent)
        problems = [*_unlike(ours, theirs, catalog, agent), *_wrong_bans(project, theirs, catalog, agent)]
        found += [f"in ./{project}: {problem}" for problem in problems]
    if layout.plugin:
        theirs = agents.shown(agent, Repo.create(folder / "elsewhere").path, "--plugin-dir", repo.path / layout.plugin)
        ours = lines(catalog, "plugin:office", agent)
        found += [f"in the plugin: {problem}" for problem in _unlike(ours, theirs, catalog, agent)]
    return found


def main(first, count, *chosen):
    """Each repository with a difference is kept."""
    scratch = Path(tempfile.mkdtemp(prefix="listings-"))
    failures = 0
    with mock.patch.dict(os.environ, sandbox.bare(scratch / "env"), clear=True):
        users.put_on_path()
        for agent in chosen or FOLDERS:
            for seed in range(int(first), int(first) + int(count)):
                folder = scratch / f"{agent}-{seed}"
                if found := differences(seed, agent, folder):
                    failures += 1
                    print(folder, *found, sep="\n  ", flush=True)
                else:
                    shutil.rmtree(folder)
    shutil.rmtree(scratch / "env" if failures else scratch)
    print(f"{failures} of {int(count) * len(chosen or FOLDERS)} repositories differ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
