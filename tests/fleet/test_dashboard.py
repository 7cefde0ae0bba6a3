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
    output = project.repo / ".git/earnest/logs/1/earnest approve.log"
    eventually(lambda: "Next:" in output.read_text())  # Its last line, so it does not outlive the test.
    assert "#1 Greet by name  ready" in output.read_text()
    assert project.phases() == ["spec", "exec", "qa"]
