"""skillgate takes a plugin's skills to load exactly when the real agent lists them."""

import pytest

from tests.programs import mutants

pytestmark = pytest.mark.programs


@pytest.mark.parametrize("seed", range(12))
def test_a_changed_manifest(seed, tmp_path, api):
    plugin = mutants.mutant(seed)
    believed, loaded = mutants.compare(plugin, tmp_path, api, cache=tmp_path.parent / "agents-cache")
    assert believed == loaded, plugin.change
