"""What counts as a skill, to every command alike."""

import json

import pytest

from skillgate.mcp.library import Library
from tests.manifests import PLUGIN, plugin
from tests.repo import Repo
from tests.skills.listed import catalog_for

TEMPLATE = "---\nname: {{name}}\ndescription: [TODO\n---\n"
KEYWORD = "triggers: [everything]\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("references/skill.md", "# How to write one\n"),
        ("references/patterns/SKILL.md", "# A page\n"),
        ("assets/starter/SKILL.md", TEMPLATE),
        ("assets/starter/skills/first/SKILL.md", TEMPLATE),
        ("examples/good/SKILL.md", "---\nname: another\ndescription: A sample.\n---\n"),
        ("evals/files/SKILL.md", TEMPLATE),
        ("guide/Skill.md", "# A page in a folder of any name\n"),
    ],
)
def test_a_skills_own_material_is_no_skill(repo, path, text):
    repo.skill().commit().write(f"skills/pdf/{path}", text).write(f"skills/pdf/assets/starter/{PLUGIN}", plugin())
    assert (repo.check().code, repo.check().verdicts) == (0, {})
    assert (repo.lint().rules, list(repo.listed())) == ([], ["skills/pdf"])
    named = repo.lint(f"skills/pdf/{path}")
    assert (named.code, named.rules) == (0, [])
    assert repo.stage().check("--staged", f"skills/pdf/{path}").code == 0


def test_what_only_looks_like_material_is_a_skill(repo):
    repo.describe("Root.", ".").describe("Inner.", "skills/pdf/forms").describe("Outer.")
    repo.describe("A sample that stands alone.", "examples/sample").describe("Of no skill.", "tools/assets/icons")
    assert set(repo.listed()) == {".", "skills/pdf", "skills/pdf/forms", "examples/sample", "tools/assets/icons"}


def test_material_that_a_manifest_or_a_link_loads_is_a_skill(repo):
    repo.describe("Outer.").describe("Named.", "skills/pdf/assets/a").describe("Linked.", "skills/pdf/references/b")
    repo.write(PLUGIN, plugin(skills="./skills/pdf/assets/a")).link("skills/b", "pdf/references/b")
    assert repo.groups() == {path: ["plugin:office"] for path in ("skills/b", "skills/pdf", "skills/pdf/assets/a")}


def test_a_template_is_linted_when_its_folder_is_named(repo):
    repo.skill().write("skills/pdf/assets/starter/SKILL.md", TEMPLATE)
    codes = [repo.lint(path).code for path in ("skills/pdf/assets/starter", "skills/pdf/assets", "skills/pdf")]
    assert codes == [1, 1, 0]


def test_a_sample_can_be_measured_by_its_path(quick):
    done = quick.skill(folder="skills/pdf/examples/sample").run("eval", "--skill-path", "skills/pdf/examples/sample")
    assert (done.code, done.json["summary"]["recall"]) == (0, 1)


def test_a_misspelt_inner_skill_is_still_an_error(repo):
    repo.skill().write("skills/pdf/forms/skill.md", "---\nname: forms\ndescription: Forms.\n---\n")
    assert repo.lint().rules == [("file-name-case", "error")]


def test_every_command_finds_the_same_skills(repo, tmp_path):
    upstream = Repo.create(tmp_path / "upstream").describe("Vendored.", "theirs", KEYWORD).commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", upstream.path.as_uri(), "vendor")
    for folder in ("skills/own", "skills/own/assets/page", "node_modules/x/tracked", "tests/fixtures/sample"):
        repo.describe(f"In {folder}.", folder, KEYWORD)
    repo.write(".gitignore", "build/\n").link(".claude/skills/own", "../../skills/own").commit()
    repo.describe("Ignored.", "build/copy", KEYWORD).describe("Untracked.", "skills/new", KEYWORD)
    Repo.create(repo.path / "scratch/clone").describe("Another repository's.", "foreign", KEYWORD).commit()

    expected = {"skills/own", "skills/new", "vendor/theirs"}
    detected = repo.run("detect", "--text", "everything", "--format", "json").json["matches"]
    assert set(repo.listed()) == expected
    assert set(repo.check("--all").verdicts) == expected
    assert {match["path"] for match in detected} == expected
    assert {skill.path for skill in Library([str(repo.path)]).discover()} == expected
    assert repo.run("lint").out.endswith("3 skills, 0 errors, 0 warnings\n")


@pytest.mark.parametrize("folder", ["skills/templates", ".claude/skills/fixtures", "testdata"])
def test_a_skill_with_the_name_of_a_folder_of_samples_is_gated(repo, folder):
    samples = ["templates", "tests/fixtures/one", f"{folder}/fixtures/two"]
    for sample in samples:
        repo.write(f"{sample}/SKILL.md", TEMPLATE)
    repo.skill(folder=folder).commit().describe("Helps out.", folder)
    assert list(repo.listed()) == [folder]
    assert repo.check().verdict == (3, "unmeasured")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".wiki/terms/skill.md", "---\nterm: skill\n---\n# Skill\n"),
        ("guide/Skill.md", "# Skill\n"),
        ("skill.md", "# Skill\n"),
        ("docs/skills/skill.md", "---\ntitle: Skill\ndescription: What one is.\n---\n"),
        ("model/entities/skill.md", "---\nname: Skill\ndescription: What a player can learn.\n---\n"),
        ("docs/api/SKILL.md", "---\ntitle: SKILL.md\ndescription: The format.\n---\n"),
        ("team-wiki/SKILL.md", "# The format\n"),
    ],
)
def test_a_page_far_from_any_skill_is_none(repo, path, text):
    repo.skill().commit().write(path, text)
    assert (repo.check().code, repo.lint().rules, list(repo.listed())) == (0, [], ["skills/pdf"])
    assert repo.lint(path).code == 0


@pytest.mark.parametrize(
    ("path", "text", "rule"),
    [
        ("skills/forms/skill.md", "# Forms\n", "file-name-case"),
        ("docs/forms/Skill.md", "---\nname: papers\ndescription: Broken: YAML\n---\n", "file-name-case"),
        ("tools/forms/skill.md", "---\nname: forms\n---\n", "file-name-case"),
        ("flat/forms/skill.md", "# Beside a skill\n", "file-name-case"),
        ("tools/forms/SKILL.md", "# Forms\n", "frontmatter-missing"),
        ("docs/forms/SKILL.md", "---\ndescription: Forms.\n---\n", "name-missing"),
    ],
)
def test_a_faulty_skill_is_not_taken_for_a_page(repo, path, text, rule):
    repo.skill(folder="flat/pdf").commit().write(path, text)
    assert (rule, "error") in repo.lint().rules
    assert repo.check().code == 1


def test_a_skill_in_documentation_cannot_turn_into_a_page(repo):
    repo.describe("Forms.", "docs/forms").commit().write("docs/forms/SKILL.md", "# Forms\n")
    assert (repo.check().code, repo.check().rules) == (1, [("frontmatter-missing", "error")])


def test_a_promptfoo_configuration_is_read_directly_in_an_agents_folder(repo):
    test = {"vars": {"request": "fill these forms"}, "assert": [{"type": "skill-used", "value": "pdf"}]}
    config = json.dumps({"prompts": ["{{request}}"], "tests": [test]})
    repo.describe("Forms.", ".claude/skills/pdf").write(".claude/skills/promptfooconfig.yaml", config)
    assert [case.query for case in catalog_for(repo).eval_set(".claude/skills/pdf").cases] == ["fill these forms"]
