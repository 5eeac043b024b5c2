"""What every way of running the hooks has to do, tried with real commits and pushes."""

from tests.repo import GOOD, HARMLESS, RECORDING


def said(done):
    return done.out + done.err


def with_keywords(repo, keywords):
    return repo.describe(GOOD, extra=f"triggers: [{keywords}]\n")


def commit(repo, *args):
    return repo.shell("git", "commit", "-m", "edit", *args)


def gated_by_keywords(repo):
    """The matcher needs no agent."""
    return with_keywords(repo.skill().configure('runner = "triggers"'), "forms, lease")


def assert_commits_are_judged(repo):
    assert "ok    hook" in repo.run("doctor").out
    refused = commit(with_keywords(repo, "forms"), "-a")
    assert (refused.code, "regression" in said(refused)) == (1, True)
    assert commit(with_keywords(repo, "forms, lease, seal"), "-a").code == 0


def assert_carried(repo, done, base="HEAD~1", *, left=""):
    """The commit passed, `left` is all that `git status` has, and a machine with no agent replays the range."""
    assert done.code == 0, said(done)
    assert "skillgate record" not in said(done)
    assert repo.git("status", "--porcelain") == left
    replayed = repo.offline.check("--base", base, "--head", "HEAD", "--mode", "replay")
    assert (replayed.code, {skill["source"] for skill in replayed.json["skills"]}) == (0, {"replay"})


def assert_commits_are_recorded(repo):
    """With a partly staged file, which some managers put aside while the hooks run."""
    repo.describe(HARMLESS).stage().describe(f"{HARMLESS} Later.")
    done = commit(repo)
    assert_carried(repo, done, left="M skills/pdf/SKILL.md")
    assert f"Added to the commit: {RECORDING}\n" in said(done).replace("\r", "")
    assert_carried(repo, commit(repo, "skills/pdf/SKILL.md"))


def assert_pushes_are_judged(repo):
    remote = str(repo.path.with_name("remote"))
    repo.git("init", "--bare", remote)
    repo.git("remote", "add", "origin", remote)
    first = repo.shell("git", "push", "--set-upstream", "origin", "main")
    assert (first.code, "1 pass" in said(first)) == (0, True)
    repo.git("switch", "-c", "topic")
    with_keywords(repo, "forms").commit().commit().git("switch", "main")
    refused = repo.shell("git", "push", "origin", "topic")
    assert (refused.code, "regression" in said(refused)) == (1, True)
    with_keywords(repo, "forms, lease, stamp").commit()
    assert repo.shell("git", "push", "origin", "main", "main:copy").code == 0
    assert repo.shell("git", "push", "origin", ":copy").code == 0
