"""What an executor's settings and the roster's commands do to a real run."""

import pytest

from tests.support.project import BIN, PLAN


@pytest.mark.parametrize(
    ("contract", "expected"), [("full", [True, True]), ("minimal", [True, False]), ("off", [False, False])]
)
def test_the_contract_decides_the_coders_ground_rules(project, contract, expected):
    project.configure({"id": "a", "contract": contract})
    project.run("--phases", "exec")
    [call] = project.calls()
    assert [rule in call["prompt"] for rule in ("Never get to green", "smallest change")] == expected


def test_a_pause_from_another_process_moves_the_next_phase(project):
    project.configure({"id": "a"}, {"id": "b", "priority": 2})
    project.script({"spec": [{**PLAN, "sh": f"{BIN / 'earnest'} roster pause a"}]})
    assert project.run()["state"] == "ready"
    assert [call["executor"] for call in project.calls()] == ["a", "b", "b"]


def test_an_executor_whose_model_is_gone_gives_way(project):
    project.configure({"id": "a"}, {"id": "b", "priority": 2})
    project.script({"a:spec": [{"say": {"error": "The model `gone` does not exist."}}]})
    assert project.run()["state"] == "ready"
    assert [call["executor"] for call in project.calls()] == ["a", "b", "b", "b"]
