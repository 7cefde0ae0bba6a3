"""What an executor's settings and the roster's commands do to a real run."""

import pytest

from tests.support.project import BIN, PLAN, error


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


@pytest.mark.parametrize("priority", [1, 2])
def test_a_stand_in_uses_its_own_model_and_not_the_phases(project, priority):
    project.configure({"id": "a"}, {"id": "b", "priority": priority, "model": "own"})
    project.script({"a:spec": [error("usage_limit")]})
    assert project.run("--models", "big")["state"] == "ready"
    served = [(call["executor"], call["env"]["EARNEST_MODEL"]) for call in project.calls()]
    assert served == [("a", "big"), ("b", "own"), ("b", "own"), ("b", "own")]


def test_a_reviewer_that_is_chosen_for_not_being_the_coder_is_no_stand_in(project):
    project.configure({"id": "a"}, {"id": "b", "priority": 2, "model": "own"})
    project.run("--models", "qa=big")
    [call] = project.calls("qa")
    assert (call["executor"], call["env"]["EARNEST_MODEL"]) == ("b", "big")
