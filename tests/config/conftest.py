import os

import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes the repository's and the user's file, and gives the repository's root."""
    for name in [name for name in os.environ if name.startswith("EARNEST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "earnest").mkdir()
    (tmp_path / "repo").mkdir()

    def write(repository="", user=""):
        (tmp_path / "repo/earnest.toml").write_text(repository)
        (tmp_path / "earnest/config.toml").write_text(user)
        return tmp_path / "repo"

    return write
