import re
import subprocess
import sys
from typing import get_args

import click
import pytest

from earnest.core import events as ev
from earnest.core.agent_results import Finding, Judged, Review
from earnest.core.summary import ACTIVE, EndState, Summary
from earnest.core.usage import Usage
from earnest.reports.advice import local_time, next_action, next_in_short
from earnest.views.summaries import summaries_text
from tests.support.stories import HOSTILE, HOSTILE_AS_SHOWN, Story, journal_of

MANY = [
    Summary("1", HOSTILE, "ready", "READY_FOR_MERGE", pr="https://example.com/pull/9", cost_usd=1.5),
    Summary("2", "Two", "blocked", "GAVE_UP", detail="No such API."),
    Summary("3", "Three", "halted", "USAGE_LIMIT", resume_at=60),
    Summary("4", "Four", "halted", "COST_BUDGET"),
    Summary("5", "Five", "running", step="exec", executor="ada", activity=HOSTILE, branch="feature/5"),
]


def lines_of(summaries):
    return [re.sub(" +", " ", line).strip() for line in click.unstyle(summaries_text(summaries)).splitlines()]


def test_many_issues_are_a_table_with_the_cause_and_the_next_action():
    assert lines_of(MANY)[:9] == [
        "Issue State Cost Next",
        f"#1 {HOSTILE_AS_SHOWN} ready $1.50 review PR 9",
        "#2 Two blocked (GAVE_UP) earnest status 2",
        "└ No such API.",
        f"#3 Three halted (USAGE_LIMIT) resume from {local_time(60)}",
        "#4 Four halted (COST_BUDGET) earnest status 4",
        "#5 Five running (exec) earnest logs -f 5",
        "",
        "2 halted, 1 ready, 1 blocked, 1 running.",
    ]


@pytest.mark.parametrize(
    ("state", "reason"),
    [("failed", "agent_error"), ("failed", "timeout"), ("blocked", "CONFLICT"), ("halted", "USAGE_LIMIT")],
)
def test_the_way_on_keeps_the_issues_flags_and_works_whether_it_is_due_or_not(state, reason):
    assert "`earnest resume 7`" in next_action(Summary("7", "Seven", state, reason))


def reviewed(project, *findings):
    story = Story(journal_of(project)).call("spec").call("exec").check().begin("qa", "bo")
    review = Review((Judged("AC-1", "met"),), findings)
    story.add(ev.Called("qa", "bo", review, story.revision, Usage(), 1)).end(reason="AC_MET_BUT_NOT_A_PLUS")
    return story.journal.summaries.of("1")


def test_open_findings_stand_under_the_state_and_json_keeps_its_reason(at_home):
    remark = Finding("A long name.", recommended_action="document")
    summary = reviewed(at_home, remark, Finding(HOSTILE, "greet.py:3"))
    finding = f"Should be fixed, says qa: {HOSTILE_AS_SHOWN} (greet.py:3)"
    assert lines_of([summary])[:2] == ["#1 Greet by name ready (with open findings)", finding]
    assert lines_of([summary] * 4)[2] == f"└ {finding}"
    assert summary.as_json()["reason"] == "AC_MET_BUT_NOT_A_PLUS" and len(summary.open_findings) == 1


def test_findings_that_need_no_fix_are_called_remarks(at_home):
    summary = reviewed(at_home, Finding("A long name.", recommended_action="document"))
    assert lines_of([summary])[0] == "#1 Greet by name ready (with remarks)"


def test_many_open_findings_are_counted(at_home):
    summary = reviewed(at_home, *(Finding(f"Fault {n}.") for n in range(7)))
    assert lines_of([summary])[5:7] == ["Should be fixed, says qa: Fault 4.", "And 2 more in the report."]


def test_one_issue_is_shown_in_full():
    assert lines_of(MANY[4:]) == [
        "#5 Five running (exec)",
        f"Agent ada: {HOSTILE_AS_SHOWN}",
        "Branch feature/5",
        "Next: `earnest logs 5 --follow` shows its progress.",
    ]


@pytest.mark.parametrize("state", [*get_args(EndState), *sorted(ACTIVE), "interrupted"])
def test_the_tables_command_is_the_full_advices_or_leads_to_it(state):
    summary = Summary("7", "Seven", state, branch="feature/7")
    command = next_in_short(summary).replace("-f 7", "7 --follow")
    assert command in ("", "earnest status 7") or f"`{command}`" in next_action(summary)
    assert "None" not in next_action(summary)


def test_a_few_issues_keep_their_cause():
    assert "No such API." in lines_of(MANY[:3])


def test_status_imports_nothing_heavy(project):
    with journal_of(project) as journal:
        for issue in "1234":
            Story(journal, issue).end()
    code = (
        "import sys; from earnest.cli.main import earnest; earnest(['status'], standalone_mode=False);"
        "print({'rich', 'msgspec', 'anyio', 'markdown_it', 'httpx', 'click.shell_completion'}"
        " & sys.modules.keys())"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=project.repo, env=project.env, text=True
    )
    assert "4 ready." in output
    assert output.endswith("set()\n")


def test_a_worktree_that_was_cleaned_away_is_not_spoken_of(tmp_path):
    there = Summary("1", "One", "merged", worktree=str(tmp_path))
    assert lines_of([there])[1:] == [
        f"Worktree {tmp_path}",
        "Next: Nothing; `earnest clean` removes its worktree.",
    ]
    assert lines_of([there._replace(worktree=str(tmp_path / "gone"))])[1:] == ["Next: Nothing."]
