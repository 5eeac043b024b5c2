import pytest

from skillgate import settings
from skillgate.repo.snapshot import Folder


def load(repo):
    return settings.load(Folder(str(repo.path)))


@pytest.mark.parametrize("content", ["workers = 2\n", "\ufeffworkers = 2\r\n", "\n\n# 設定\nworkers=2"])
def test_the_file_as_people_save_it(repo, content):
    assert load(repo.write("skillgate.toml", content)).workers == 2


def test_pyproject_is_read_unless_there_is_a_file_of_its_own(repo):
    assert load(repo.write("pyproject.toml", "[tool.skillgate]\nmin-recall = 0.5\n")).min_recall == 0.5
    assert load(repo.write("skillgate.toml", "")).min_recall == 0


def test_a_pyproject_that_is_not_about_skillgate_is_not_parsed(repo):
    assert load(repo.write("pyproject.toml", "not toml at all")) == settings.Settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("max_runs = 3", 'Did you mean "max-runs"'),
        ("Workers = 3", 'Did you mean "workers"'),
        ('claude = "/bin/sh"', 'unknown setting "claude"'),
        ("workers = true", "workers must be a whole number"),
        ("min-recall = 80", "from 0 to 1"),
        ("timeout = nan", "timeout must be"),
        ('runner = "gpt"', '"claude", "codex"'),
        ('model = "--settings=x"', "a model's name"),
        ('model = "a & calc"', "a model's name"),
        ('evals = "a.json"', "a list of paths"),
        ('evals = ["../a.json"]', "inside the repository"),
        ('evals = ["/etc/a.json"]', "inside the repository"),
        ('evals = ["C:\\\\a.json"]', "inside the repository"),
        ('ignore = ["name-mismach"]', 'Did you mean "name-mismatch"'),
        ("[tool.skillgate]\nworkers = 1", "Remove the [tool] header"),
        ("workers = ", "not valid TOML"),
        ("workers = 2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_settings_are_named(repo, content, message):
    done = repo.skill().write("skillgate.toml", content).check()
    assert (done.code, done.out) == (2, "")
    assert "skillgate.toml" in done.err
    assert message in done.err


def test_flags_are_validated_too(repo):
    done = repo.check("--workers", "0")
    assert done.code == 2
    assert "--workers must be" in done.err
