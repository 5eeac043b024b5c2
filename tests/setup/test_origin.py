import sys

from skillgate.origin import install_line


def test_adding_an_extra_with_uv_names_those_that_are_installed_too(tmp_path, monkeypatch):
    """uv would take the others out. The tests' own environment has all three."""
    (tmp_path / "uv-receipt.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    line = install_line("openai")
    assert "uv tool install" in line
    assert "[anthropic,mcp,openai]" in line
