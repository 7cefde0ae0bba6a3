import pytest

from earnest.forges import api


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0, 0))
