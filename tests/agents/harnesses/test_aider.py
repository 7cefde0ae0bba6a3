import pytest

from tests.agents.bench import REVIEW
from tests.support.agents import AIDER
from tests.support.model_server import Say

pytestmark = [pytest.mark.programs, pytest.mark.slow]


def test_it_never_writes_a_name_into_the_users_repository(bench):
    config = bench.project.repo / ".git/config"
    before = config.read_text()
    (bench.project.home / ".gitconfig").unlink()
    assert bench.call(AIDER, AIDER.create("greeting.txt", "Bye\n")).failure is None
    assert (bench.changes(), config.read_text()) == (["M greeting.txt"], before)


def test_an_edit_that_never_applies_is_a_failure(bench):
    edit = Say("greeting.txt\n```\n<<<<<<< SEARCH\nNo such line\n=======\nHi\n>>>>>>> REPLACE\n```\n")
    assert bench.call(AIDER, edit).failure.kind == "agent_error"


def test_a_reviewer_sees_the_files_that_the_prompt_names_but_no_hidden_ones(bench):
    bench.plant({"src/shop.py": "PRICE = 17", ".env": "PASSWORD=swordfish"})
    bench.call(AIDER, AIDER.result(REVIEW), writes=False, prompt="+++ b/src/shop.py\n.env src/../.env")
    assert "PRICE = 17" in bench.model.requests[0].text
    assert "swordfish" not in bench.model.requests[0].text
