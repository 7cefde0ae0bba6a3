import pytest

from tests.evidence.runners.programs import Tree


@pytest.fixture
def tree(tmp_path, at_home, monkeypatch):
    return Tree(tmp_path, monkeypatch)
