import pytest

from tests.support.daemons import LABEL, greeting
from tests.support.project import review
from tests.support.steering import judged

pytestmark = [pytest.mark.programs, pytest.mark.slow]


def test_from_a_label_through_a_round_of_feedback_on_another_worker_to_a_merge(project, gitea):
    def once():
        return [(issue["id"], issue["state"]) for issue in project.json("daemon", "--once")[1]["issues"]]

    project.script({"loop": [greeting("Ada Lovelace")], "qa": [review(), judged(R_1="met")]})
    [first] = project.hire()
    gitea.issue(labels=LABEL)
    assert (once(), once()) == ([("1", "ready")], [])
    first.process.terminate()
    first.process.wait()
    [second] = project.hire()
    project.user_config.unlink()  # The daemon's own machine needs no agent.

    gitea.review(gitea.pulls()[0].number, "Use her full name.")
    assert once() == [("1", "ready")]
    [fix], [pull] = project.calls("loop"), gitea.pulls()
    assert second.made(fix) and "Use her full name." in fix["prompt"]
    assert pull.head == project.status(1)["head"]

    gitea.merge(pull.number)
    assert (once(), project.private_refs()) == ([("1", "merged")], [])
    assert project.phases() == ["spec", "exec", "qa", "loop", "qa"]
