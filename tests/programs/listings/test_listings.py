"""skillgate's groups against each agent's own listing. For more seeds, see compare.py."""

import pytest

from tests.programs import users
from tests.programs.listings.compare import differences

pytestmark = pytest.mark.programs

# The slower an agent starts, the fewer it gets.
SEEDS = {"claude": 10, "codex": 6, "copilot": 4, "gemini": 3, "opencode": 2}


@pytest.mark.parametrize(("name", "seed"), [(name, seed) for name, count in SEEDS.items() for seed in range(count)])
def test_a_generated_repository_has_the_groups_that_the_agent_lists(tmp_path, name, seed):
    users.put_on_path()
    assert differences(seed, name, tmp_path) == []


def test_copilot_is_given_a_command_and_the_skills_of_its_other_folders(repo, api):
    users.set_up("copilot", api)
    repo.describe("Forms.", ".github/skills/pdf").describe("Documents.", ".claude/skills/docx")
    repo.write(".claude/commands/bake.md", "# Bake\n\nBake some fresh bread.\n")
    done = repo.run("try", "some fresh bread", "--runs", "1", "--runner", "copilot")
    assert (done.code, "bake" in done.out) == (0, True)
    assert api.openings[-1].listing == {"bake": "Bake some fresh bread.", "docx": "Documents.", "pdf": "Forms."}
