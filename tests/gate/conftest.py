import shutil

import pytest


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(repo, build)` gives the repository the state that `build(repo)` does. Only the first call pays for it."""
    copies = {}

    def prepare(repo, build):
        if build in copies:
            shutil.rmtree(repo.path / ".git")
            shutil.copytree(copies[build], repo.path, symlinks=True, dirs_exist_ok=True)
        else:
            build(repo)
            copies[build] = shutil.copytree(repo.path, tmp_path_factory.mktemp("built") / "repo", symlinks=True)
        return repo

    return prepare
