"""Which skills a path or a shard stands for."""


def test_a_path_counts_from_the_current_folder_before_the_root(repo):
    repo.describe("Forms.", "skills/pdf")
    repo.describe("Letters.", "skills/docx")
    repo.describe("Other forms.", "tools/skills/pdf")

    assert list(repo.check("skills/pdf", cwd="tools").verdicts) == ["tools/skills/pdf"]
    assert list(repo.check("skills/docx", cwd="tools").verdicts) == ["skills/docx"]


def test_mirrors_meet_in_one_shard(repo):
    for number in range(12):
        repo.describe(f"Number {number}.", f"skills/s{number}")
        repo.describe(f"Number {number}.", f"mirror/s{number}")

    paths = set(repo.check("--shard", "1/3").verdicts)

    originals = {path.removeprefix("skills/") for path in paths if path.startswith("skills/")}
    mirrors = {path.removeprefix("mirror/") for path in paths if path.startswith("mirror/")}
    assert 0 < len(originals) < 12
    assert mirrors == originals
