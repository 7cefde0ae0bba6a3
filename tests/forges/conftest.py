import pytest

from earnest.forges import http


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(http, "PAUSES", (0, 0))


@pytest.fixture
async def forge(site):
    async with site.connect() as forge:
        yield forge
