import html
import re
import time
from datetime import date, timedelta

import httpx
import pytest

from earnest.core import events as ev
from earnest.core.evidence import CheckResult, Evidence, Observation
from earnest.core.steps import Call, Ending
from earnest.journal.agent_stream import add_to_stream
from tests.support.browser import dashboard
from tests.support.commands import output_of
from tests.support.stories import Story, journal_of


@pytest.fixture
def journal(project):
    with journal_of(project) as journal:
        yield journal


@pytest.fixture
def read(project):
    """A page's text, without its tags."""
    with dashboard(project) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as web:
        yield lambda path: " ".join(html.unescape(re.sub("<.*?>", " ", web.get(path).text)).split())


def test_each_issue_that_needs_a_person_has_its_cause_and_its_next_step(journal, read):
    red = Evidence("failed", "base", "head", findings=(Observation("test_failing", "failure", "test_sum"),))
    Story(journal, "1").add(ev.Checked(red)).end("blocked", "LOOP_NO_DIFF", detail="No change.")
    Story(journal, "2").end("failed", "auth", detail="The key has expired.")
    Story(journal, "3").begin("exec")
    Story(journal, "4").end("planned", "AWAITING_APPROVAL", detail="It waits.")
    board = read("/")
    assert "Needs you 4" in board
    assert "Failing test: test_sum. No change. Next Read the report. Edit" in board
    assert "The key has expired. Next Sign the agent in" in board
    assert "Its run was stopped during exec. Next earnest resume 3" in board
    assert "It waits. Next Read the plan. Then earnest approve 4" in board


def test_the_queue_is_listed_in_its_order_after_what_runs(journal, read):
    stories = [Story(journal, issue).held() for issue in "123"]
    stories[0].begin("exec")
    assert re.findall(r"#(\d)", read("/")) == ["1", "2", "3"]


def test_a_silent_agent_is_warned_of_and_its_time_leaves_out_the_queue(journal, read):
    story = Story(journal, at=time.time() - 5 * 3600).held()
    story.at += 3 * 3600
    story.add(ev.Started(Call("exec")))
    assert re.search(r"Silent for 2h0\dm.*running 2h0\dm", read("/"))
    assert "Silent for" in read("/issues/1")
    add_to_stream(journal, "1", "Edit login.py")
    assert "Silent for" not in read("/")


def test_a_merged_issue_is_not_headed_by_how_its_last_run_ended(journal, read, tmp_path):
    (report := tmp_path / "report.md").write_text("## Blocked\n\nThe test fails.")
    Story(journal).end("blocked", "GAVE_UP", report).add(ev.Ended(Ending("merged")))
    assert "Merged This is the report of its last run, which ended as “Blocked”." in read("/issues/1")


def test_each_red_check_has_its_round_and_a_way_to_its_output(journal, read, tmp_path):
    story = Story(journal).call("spec").call("exec")
    for name in ("first", "second"):
        (log := tmp_path / name).write_text(name)
        story.check("failed", log).call("loop")
    assert re.findall(r"red tests check round (\d) \d\d:", read("/issues/1/logs")) == ["1", "2"]
    assert "red tests Output" in read("/issues/1")
    gone = CheckResult("tests", False, output="It broke.", log=str(tmp_path / "rotated"))
    story.add(ev.Checked(Evidence("failed", "base", "head", (gone,))))
    assert "red tests The end of its output It broke." in read("/issues/1/evidence")


def test_long_lists_of_evidence_are_there_in_full(journal, read):
    changed = [Observation("test_changed", "review", f"test_{n}", "x" * 600 + "end") for n in range(8)]
    evidence = Evidence("needs_review", "base", "head", findings=tuple(changed), omitted={"flaky": 3})
    Story(journal).add(ev.Checked(evidence))
    page = read("/issues/1/evidence")
    assert (page.count("xend"), "3 more of flaky" in page) == (8, True)


def test_a_period_names_the_command_that_gives_its_figures(journal, read, at_home):
    for issue, days in (("1", 6), ("2", 7)):
        noon = time.mktime((date.today() - timedelta(days)).timetuple()) + 12 * 3600
        Story(journal, issue, at=noon).deliver()
    page = read("/stats?since=7d")
    since = re.search(r"earnest stats --since (\S+)", page)[1]
    assert "Issues 1 1 finished" in page
    assert "1: 1 ready" in output_of(at_home, "stats", "--since", since)
