import pytest

from tests import topics
from tests.walk.walk import Walk


@pytest.mark.parametrize("seed", [2, 3])
def test_a_random_walk_agrees_with_the_oracle(repo, api, seed):
    api.model = topics.model()
    seen = Walk(repo.connect(api), seed).go(steps=20)
    assert all(seen[kind] for kind in ("pass", "regression", "accept", "merge"))
