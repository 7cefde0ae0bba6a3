import pytest

from tests.engine.test_notifications import hook, told
from tests.support.project import eventually

pytestmark = pytest.mark.programs


def test_the_worker_that_delivers_an_issue_tells_of_it_once(project):
    project.configure(notify={"command": hook(project)})
    project.hire()

    assert [project.run()["state"] for _ in range(2)] == ["ready"] * 2

    [entry] = eventually(lambda: told(project))
    assert (entry["id"], entry["state"], entry["head"]) == ("1", "ready", project.status(1)["head"])


@pytest.mark.slow
def test_the_submitter_tells_when_no_worker_could_take_the_issue(project):
    project.hire()
    project.configure(notify={"command": hook(project)}, workspace={"setup": "true"})

    assert project.run()["state"] == "failed"

    assert [entry["state"] for entry in told(project)] == ["failed"]
