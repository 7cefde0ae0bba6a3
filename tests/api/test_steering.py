import pytest

import earnest
from tests.support.project import PLAN, review
from tests.support.steering import ASKS, QUESTION, judged


def test_an_issue_is_answered_approved_and_revised(at_home):
    at_home.script({"spec": [ASKS, PLAN], "qa": [review(), judged(R_1="met")]})
    here, events = {"repository": at_home.repo}, []

    [asking] = earnest.run(at_home.issue(), settings={"run": {"approve_plan": True}}, **here)
    assert asking.questions == (QUESTION,) and earnest.status(1, **here) == [asking]
    with pytest.raises(earnest.EarnestError, match="open questions"):
        earnest.approve(1, **here)
    assert earnest.answer(1, "The full name.", **here)[0].reason == "AWAITING_APPROVAL"
    assert earnest.approve(1, on_event=events.append, **here)[0].state == "ready"
    assert earnest.revise(at_home.issue(), "Keep it short.", **here)[0].state == "ready"

    assert at_home.phases() == ["spec", "spec", "exec", "qa", "loop", "qa"]
    assert events[0].event == "plan_approved"
