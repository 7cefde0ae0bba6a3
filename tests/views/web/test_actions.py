import httpx
import pytest

from earnest.core.summary import Summary
from earnest.views.web.actions import actions_for
from tests.support.browser import dashboard
from tests.support.stories import Story, journal_of

KEY = "the-key"


@pytest.fixture
def web(at_home):
    """A dashboard with one ready issue, and a client that sends what its pages send."""
    with journal_of(at_home) as journal:
        Story(journal).deliver()
    with dashboard(at_home, KEY) as address:
        headers = {"Earnest-Key": KEY, "Origin": address.rstrip("/")}
        with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=120) as client:
            yield client


@pytest.mark.parametrize(
    ("state", "reason", "offered"),
    [
        ("running", None, "abort"),
        ("planned", "AWAITING_APPROVAL", "approve revise"),
        ("needs_review", "TOKEN_BUDGET", "revise"),
        ("blocked", "LOOP_NO_DIFF", "revise"),
        ("blocked", "CONFLICT", "resume"),
        ("interrupted", None, "resume"),
        ("halted", "COST_BUDGET", ""),
        ("merged", None, ""),
    ],
)
def test_an_issue_is_offered_what_can_move_it_on(state, reason, offered):
    assert actions_for(Summary("1", "One", state, reason)) == tuple(offered.split())


def test_a_request_that_is_not_in_order_starts_nothing(web, at_home):
    def refusal(path="/issues/1/revise", headers=None, **body):
        response = web.post(path, headers=headers, **(body or {"json": {"text": "More."}}))
        return f"{response.status_code} {response.json()['error']}"

    for key in ("", KEY[:-1], "é".encode()):
        assert refusal(headers={"Earnest-Key": key}).startswith("403 This browser does not have")
    for origin in ("", "null", "http://127.0.0.1", str(web.base_url).rstrip("/") + "0"):
        assert refusal(headers={"Origin": origin}).startswith("403 Only the dashboard's own")
    assert refusal("/issues/--help/abort").startswith("404 Earnest has not run")
    assert refusal(json={"text": "More.", "seen": 1}).startswith("409 The issue has changed")
    assert refusal(json={"text": "x" * 70_000}).startswith("413 The text is too long")
    for content in (b"text=More", b'{"text": 1}', b'{"text": "\xff"}'):
        assert refusal(content=content).startswith("400 The request cannot be read")
    assert not (at_home.repo / ".git/earnest/logs").exists()


def test_the_commands_own_refusal_is_passed_on_and_no_module_of_the_repository_runs(web, at_home):
    at_home.run(issue=at_home.issue("2.md"))
    (at_home.repo / "click.py").write_text("raise SystemExit('Not the real click.')")
    response = web.post("/issues/2/answer", json={"text": "Yes."})
    assert response.status_code == 409
    assert response.json()["error"].startswith("Issue 2 has no open question: it is ready.")
    assert "has no open question" in (at_home.repo / ".git/earnest/logs/2/earnest answer.log").read_text()
