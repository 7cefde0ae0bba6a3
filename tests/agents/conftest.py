import pytest

from tests.agents.bench import Bench
from tests.support.model_server import ModelServer


@pytest.fixture
def bench(at_home):
    with ModelServer() as model:
        yield Bench(at_home, model)
