"""Clones that were made with --filter=blob:none."""

import pytest

from tests.repo import BREAD, FILL, GOOD, SIGN

CHECK = ("--base", "HEAD~1", "--head", "HEAD")


@pytest.fixture
def origin(repo):
    """Its last commit takes a keyword from each of 40 skills, and changes their cases and a file of no skill."""
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.configure('runner = "triggers"\nevals = ["qa/{name}.json"]')
    for keywords, query in (("forms, lease", "old"), ("forms", "new")):
        for number in range(40):
            extra = f"triggers: [{keywords}]\n"
            repo.skill(f"{GOOD} {number}", f"skills{number}/s{number}", {FILL: True, f"{SIGN} {number}": True}, extra)
            repo.write(f"qa/s{number}.json", f'{{"negatives": ["{query if number % 2 else BREAD} {number}"]}}')
        repo.write("video.bin", query).commit()
    return repo


def fetches(clone, tmp_path, *args):
    trace = tmp_path / "trace"
    done = clone.using(GIT_TRACE=str(trace)).check(*args)
    return done, trace.read_text().count("built-in: git upload-pack")


def test_what_is_lacking_is_fetched_at_once(origin, tmp_path):
    clone = origin.clone("--filter=blob:none")
    done, count = fetches(clone, tmp_path, *CHECK)
    assert (done.code, done.json, count) == (1, origin.check(*CHECK).json, 1)
    assert len(done.verdicts) == 40
    lacking = [line for line in clone.git("rev-list", "--objects", "--missing=print", "HEAD").split() if "?" in line]
    assert lacking == ["?" + origin.git("rev-parse", "HEAD~1:video.bin")]


@pytest.mark.parametrize("option", ["--sparse", "--no-checkout"])
def test_so_it_is_with_no_files_checked_out(origin, tmp_path, option):
    done, count = fetches(origin.clone("--filter=blob:none", option), tmp_path, *CHECK)
    assert done.json == origin.check(*CHECK).json
    # Sets that only the settings tell of may take a second.
    assert count <= 2


def test_a_commit_of_other_files_fetches_nothing(origin, tmp_path):
    clone = origin.clone("--filter=blob:none", "--sparse").write("notes.md", "x").stage()
    done, count = fetches(clone, tmp_path, "--staged")
    assert (done.code, count) == (0, 0)


def test_a_twin_that_is_not_checked_out_is_still_found(origin):
    origin.describe("Draw charts.", "skills0/far").commit()
    clone = origin.clone("--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "add", "skills0/near")
    assert ("description-shared", "warning") in clone.describe("Draw charts.", "skills0/near").stage().check(
        "--staged"
    ).rules


def test_a_remote_that_is_down_is_named(origin):
    clone = origin.clone("--filter=blob:none")
    clone.git("remote", "set-url", "origin", str(origin.path / "gone"))
    done = clone.check(*CHECK)
    assert (done.code, "partial clone" in done.err, "from origin" in done.err, "fsck" in done.err) == (
        2,
        True,
        True,
        False,
    )


def test_a_damaged_repository_is_not_called_partial(origin):
    object_id = origin.git("rev-parse", "HEAD~1:skills0/s0/SKILL.md")
    (origin.path / ".git/objects" / object_id[:2] / object_id[2:]).unlink()
    done = origin.check(*CHECK)
    assert (done.code, "git fsck" in done.err) == (2, True)
