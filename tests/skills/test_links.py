"""Where a link leads, on disk and in git alike."""

import pytest

from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder

LEADS_TO = {
    "skills/beside": ("./pdf/", "skills/pdf"),
    "skills/round": ("../skills/beside/../pdf", "skills/pdf"),
    "skills/root": ("..", ""),
    # These would come to a skill if the way out were overlooked.
    "skills/above": ("../../skills/pdf", None),
    "absolute": ("/skills/pdf", None),
    "skills/itself": ("itself", None),
    "skills/gone": ("nowhere", None),
    **{f"chain/{n}": (str(n - 1), "skills/pdf" if n <= 16 else None) for n in range(2, 18)},
    "chain/1": ("../skills/pdf", "skills/pdf"),
}


@pytest.mark.parametrize("is_in_git", [False, True])
def test_up_to_sixteen_links_are_followed_and_never_out_of_the_repository(repo, is_in_git):
    for link, (target, _) in LEADS_TO.items():
        repo.link(link, target)
    repo.describe("Forms.").commit()
    with Repository(str(repo.path)) as repository:
        snapshot = repository.tree(repository.head) if is_in_git else Folder(str(repo.path))
        assert {link: snapshot.resolve(link) for link in LEADS_TO} == {link: to for link, (_, to) in LEADS_TO.items()}


def test_a_content_stands_in_for_a_file_behind_a_linked_folder(repo):
    repo.write("kept/pdf.json", "in conflict").link(".skillgate", "kept").commit()
    with Repository(str(repo.path)) as repository:
        tree = repository.tree(repository.head).with_contents({".skillgate/pdf.json": b"joined"})
        assert tree.read(".skillgate/pdf.json") == b"joined"
