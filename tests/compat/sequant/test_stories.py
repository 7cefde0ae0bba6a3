"""`earnest import`: history."""

import httpx

from earnest.journal.journal import Journal
from earnest.journal.stats import stats
from tests.support import sequant
from tests.support.browser import dashboard
from tests.support.sequant import REJECTED, call, imported, logged, measured, phase, standings, tracked, when


def totals(project):
    with Journal(project.repo / ".git/earnest") as journal:
        return stats(journal)


def two_issues_told_three_times(project):
    first = [call("exec", 11, 20), call("qa", 21, 25, **REJECTED), call("loop", 26, 30), call("qa", 31, 35)]
    crash = call("exec", 11, 40, status="timeout", error="cut in an emoji \ud83d")
    log = sequant.put_log(
        project, 0, 50, logged(1, *first, labels=["bug"]), logged(2, crash, status="partial")
    )
    pull = {"number": 9, "url": "https://forge.example/pull/9"}
    sequant.put_state(
        project,
        tracked(1, "ready_for_merge", 37, phases={"exec": phase(10, 21), "qa": phase(30, 36)}, pr=pull),
        tracked(2, "in_progress", 42, phases={"exec": phase(10, 41, "failed")}),
    )
    sequant.put_metrics(project, measured(0, 51, [1, 2], "partial", tokensUsed=1001, outputTokens=100))
    return log


def test_logs_state_and_metrics_add_up_to_each_call_once_at_its_own_time(project):
    two_issues_told_three_times(project)
    imported(project)
    found = totals(project)
    spent = found.spending
    assert (spent.calls, spent.failed_calls, spent.seconds, spent.tokens) == (5, 1, 50, 1001)
    assert (found.failures, found.outcomes.delivered, found.outcomes.first_pass) == ({"timeout": 1}, 1, 0)
    assert [group.name for group in (*found.by_executor, *found.by_label)] == ["sequant", "bug"]
    [issue] = project.json("status", 1)[1]["issues"]
    assert (issue["state"], issue["pr"]) == ("needs_review", "https://forge.example/pull/9")
    assert (issue["updated_at"], issue["imported_from"]) == ("2026-03-02T12:00:37+00:00", "sequant")
    assert "qa: AC_NOT_MET" in project.earnest("logs", 1).stdout


def test_the_dashboard_shows_imported_issues(project):
    two_issues_told_three_times(project)
    imported(project)
    with dashboard(project) as address, httpx.Client(base_url=address, trust_env=False) as browser:
        paths = ["/", "/stats", "/issues/1", "/issues/2", "/issues/1/diff", "/issues/1/logs"]
        board, _, first, *_ = [browser.get(path).raise_for_status().text for path in paths]
    assert 'data-state="needs_review"' in board
    assert "Earnest has not checked it" in first


def test_importing_again_adds_only_what_is_new_even_after_logs_were_rotated(project):
    log = two_issues_told_three_times(project)
    imported(project)
    before = totals(project)
    assert imported(project)["issues"] == []
    log.unlink()
    assert (imported(project)["issues"], totals(project)) == ([], before)
    sequant.put_state(project)
    assert (imported(project)["issues"], totals(project)) == ([], before)

    sequant.put_log(project, 60, 80, logged(2, call("exec", 61, 70)))
    sequant.put_state(project, tracked(1, "merged", 37))
    news = [(issue["id"], issue["state"], issue["calls"]) for issue in imported(project)["issues"]]
    assert news == [("1", "merged", 0), ("2", "needs_review", 1)]
    assert (totals(project).spending.calls, totals(project).spending.tokens) == (6, 1001)
    assert [group.name for group in totals(project).by_label] == ["bug"]


def test_an_import_that_was_cut_short_is_not_resumed_and_the_next_completes_it(project):
    two_issues_told_three_times(project)
    imported(project)
    whole = totals(project)
    with Journal(project.repo / ".git/earnest") as journal:
        first_three = journal.entries("1")[:3]
        journal.forget("1")
        for entry in first_three:
            journal.history("1").append(entry.event, entry.at)
    assert project.json("resume") == (0, {"issues": []})
    imported(project)
    assert totals(project) == whole


def test_each_of_sequants_standings_has_its_state(project):
    rejected = phase(1, 2, "failed", error=REJECTED["error"])
    sequant.put_state(
        project,
        tracked(1, "waiting_for_human_merge"),
        tracked(2, "abandoned"),
        tracked(3, "in_progress", phases={"qa": rejected}),
        tracked(4, "in_progress", phases={"exec": phase(1, 2, "failed")}),
        tracked(5, "in_progress", phases={"qa": rejected, "exec": phase(3)}),
        tracked(6, "in_progress", phases={"exec": phase(1, 2, "failed")}, windowHalt={"resumeAt": when(9)}),
        tracked(7, "not_started"),
    )
    sequant.put(project, "settings.json", {"run": {"logPath": ".sequant/moved"}})
    planned, stopped = logged(8, call("spec", 1, 2)), logged(9, status="failure", aborted=True)
    sequant.put_log(project, 0, 5, planned, stopped, folder="moved")
    sequant.put_metrics(project, measured(0, 8, [10, 11], "failed", tokensUsed=7))
    imported(project)
    assert standings(project) == {
        "1": "needs_review",
        "2": "abandoned",
        "3": "blocked",
        "4": "failed",
        "5": "halted",
        "6": "halted",
        "8": "planned",
        "9": "halted",
        "10": "failed",
        "11": "failed",
    }
    [whole_runs] = [group.spending for group in totals(project).by_phase if group.name == "run"]
    assert (whole_runs.seconds, whole_runs.tokens) == (8, 7)
    assert project.json("resume") == (0, {"issues": []})


def test_an_issue_that_earnest_has_run_keeps_its_own_history(project):
    project.run("--phases", "spec", "--log-json")
    assert imported(project)["left_out"] == []
    sequant.put_state(project, tracked(1, "merged"))
    assert [problem["key"] for problem in imported(project)["left_out"]] == ["#1"]
    assert standings(project) == {"1": "planned"}
