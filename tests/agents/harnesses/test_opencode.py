import pytest

from tests.agents.bench import REVIEW
from tests.support.agents import OPENCODE
from tests.support.model_server import Use

pytestmark = [pytest.mark.programs, pytest.mark.slow]


def test_a_reviewer_that_starts_outside_the_tree_can_still_read_it(bench):
    bench.use_sandbox()
    bench.plant({"opencode.json": "{}", "shop.py": "PRICE = 17"})
    read = Use("read", {"filePath": str(bench.tree / "shop.py")})
    assert bench.call(OPENCODE, read, OPENCODE.result(REVIEW), writes=False).result == REVIEW
    assert f"The repository is at {bench.tree}" in bench.model.requests[0].text
    assert "PRICE = 17" in bench.model.requests[1].text
