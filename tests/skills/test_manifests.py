"""What skillgate reads from manifests, with no agent. tests/programs/test_manifests.py holds it to the agents."""

import pytest

from skillgate.catalog.project import whole_project
from tests.manifests import MARKETPLACE, PLUGIN, entry, marketplace, plugin


def plugins(repo, files):
    for path, text in files.items():
        repo.write(path, text)
    return whole_project(str(repo.path)).found.plugins


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({PLUGIN: plugin()}, "commands"),
        ({PLUGIN: plugin(commands="./more/")}, "more"),
        ({PLUGIN: plugin(commands=[])}, ""),
        ({PLUGIN: plugin(commands=["./one.md", "./one.txt", "./gone"])}, "one.md"),
        ({PLUGIN: plugin(commands={"a": {"source": "./one.md"}, "b": {"content": "Hello."}})}, "one.md"),
        ({MARKETPLACE: marketplace(entry(commands="./more"))}, "commands more"),
        ({MARKETPLACE: marketplace(entry(commands="./more")), PLUGIN: plugin(commands="./one.md")}, "one.md more"),
    ],
)
def test_where_a_plugins_commands_lie(repo, files, commands):
    [found] = plugins(repo, files | dict.fromkeys(["commands/x.md", "more/y.md", "one.md", "one.txt"], "Text.")).found
    assert found.commands == tuple(commands.split())
