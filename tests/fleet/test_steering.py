import pytest

from tests.support.daemons import greeting
from tests.support.project import PLAN, review
from tests.support.steering import ASKS, QUESTION, judged, steer

pytestmark = pytest.mark.programs


def test_an_issue_waits_on_no_worker_and_is_answered_approved_and_revised(project):
    project.script({"spec": [ASKS, PLAN], "qa": [review(), judged(R_1="met")], "loop": [greeting("Grace")]})
    [first] = project.hire()
    assert project.run("--approve-plan")["questions"] == [QUESTION]
    first.process.kill()
    first.process.wait()
    assert "belongs to a fleet" in project.locally("answer", 1, "The full name.").stderr
    [second] = project.hire()

    assert steer(project, "answer", 1, "The full name.")["reason"] == "AWAITING_APPROVAL"
    assert steer(project, "approve", 1)["state"] == "ready"
    issue = steer(project, "revise", 1, "Greet Grace.")

    assert (issue["state"], project.git("show", f"{issue['branch']}:greeting.txt")) == (
        "ready",
        "Hello, Grace",
    )
    assert project.phases() == ["spec", "spec", "exec", "qa", "loop", "qa"]
    assert all(second.made(call) and "The full name." in call["prompt"] for call in project.calls()[1:])
