import pytest

from tests.evidence.coverage.measured import MeasuredTree


@pytest.fixture
def tree(tmp_path, at_home, monkeypatch):
    return MeasuredTree(tmp_path, monkeypatch)
