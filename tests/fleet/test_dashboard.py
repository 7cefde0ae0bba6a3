import httpx
import pytest

from tests.support.browser import dashboard
from tests.support.project import eventually

pytestmark = pytest.mark.programs


def test_an_approval_on_the_dashboard_reaches_the_issues_fleet(project, at_home):
    assert project.run("--approve-plan")["reason"] == "AWAITING_APPROVAL"
    with dashboard(project, "key") as address:
        headers = {"Earnest-Key": "key", "Origin": address.rstrip("/")}
        response = httpx.post(f"{address}issues/1/approve", headers=headers, trust_env=False, timeout=150)
    assert response.status_code == 204, response.text
    eventually(lambda: project.locally("status", 1).stdout.splitlines()[0].endswith("ready"))
    assert project.phases() == ["spec", "exec", "qa"]
