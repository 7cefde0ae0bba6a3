"""An issue file's way to a branch, and every ending short of that."""

from pathlib import Path

import pytest

from tests.support.project import BAD, GOOD, ISSUE, PLAN, review

ANOTHER_LINE = {"sh": "echo Hello again >> greeting.txt"}


def ending(issue):
    return issue["state"], issue["reason"]


def test_an_issue_that_goes_well_costs_three_calls_and_a_rerun_none(project):
    first, second = project.run(), project.run()
    assert ending(first) == ending(second) == ("ready", "READY_FOR_MERGE")
    assert first["head"] == second["head"] == project.git("rev-parse", "feature/1-greet-by-name")
    assert project.git("show", f"{first['head']}:greeting.txt") == "Hello, Ada"
    assert project.phases() == ["spec", "exec", "qa"]


def test_red_checks_go_to_the_coder_with_their_output_and_are_never_reviewed(project):
    project.script({"exec": [BAD], "loop": [GOOD]})
    assert project.run()["state"] == "ready"
    assert project.phases() == ["spec", "exec", "loop", "qa"]
    assert "Go away, Ada" in project.calls("loop")[0]["prompt"]


@pytest.mark.parametrize(
    ("script", "reason", "phases"),
    [
        ({"exec": [{}]}, "NO_IMPLEMENTATION", "spec exec"),
        ({"exec": [{"say": {"gave_up": "Unclear."}}]}, "GAVE_UP", "spec exec"),
        ({"exec": [BAD]}, "LOOP_NO_DIFF", "spec exec loop"),
        ({"exec": [BAD], "loop": [{"exit": 3}]}, "LOOP_FAILED", "spec exec loop"),
        ({"exec": [BAD], "loop": [ANOTHER_LINE]}, "MAX_ITERATIONS", "spec exec loop loop"),
        ({"qa": [{"sh": "echo Verdict: READY_FOR_MERGE"}]}, "NO_VERDICT", "spec exec qa qa"),
        ({"qa": [review("not_met"), review()]}, "LOOP_NO_DIFF", "spec exec qa loop"),
    ],
)
def test_blocked_work_is_not_paid_for_again(project, script, reason, phases):
    project.script(script)
    for _ in range(2):
        code, result = project.json("run", project.issue())
        assert (code, ending(result["issues"][0])) == (1, ("blocked", reason))
    assert project.phases() == phases.split()


def test_a_rejection_outlasts_force_and_a_return_to_the_rejected_tree(project):
    project.script({"qa": [review("not_met"), review("not_met"), review()], "loop": [ANOTHER_LINE, GOOD]})
    assert project.run()["reason"] == "MAX_ITERATIONS"
    assert project.run("--force")["state"] == "blocked"
    assert len(project.calls("qa")) == 2


def test_more_iterations_go_on_from_where_the_last_ran_out(project):
    project.script({"exec": [BAD], "loop": [ANOTHER_LINE, ANOTHER_LINE, GOOD]})
    assert project.run()["reason"] == "MAX_ITERATIONS"
    assert project.run("--max-iterations", 4)["state"] == "ready"
    assert project.phases() == ["spec", "exec", "loop", "loop", "loop", "qa"]


def test_a_fix_by_hand_in_the_worktree_is_committed_and_judged(project):
    project.script({"exec": [BAD]})
    Path(project.run()["worktree"], "greeting.txt").write_text("Hello, by hand\n")
    issue = project.run()
    assert issue["state"] == "ready"
    assert project.git("show", f"{issue['branch']}:greeting.txt") == "Hello, by hand"
    assert project.phases() == ["spec", "exec", "loop", "qa"]


def test_changed_criteria_reopen_an_issue_and_a_new_title_does_not(project):
    branch = project.run()["branch"]
    renamed = ISSUE.replace("Greet by name", "Be polite")
    assert project.run(issue=project.issue(text=renamed))["branch"] == branch
    assert len(project.calls()) == 3
    assert project.run(issue=project.issue(text=renamed.replace("person", "guest")))["branch"] == branch
    assert project.phases()[3:] == ["spec", "exec", "qa"]


def test_an_answer_in_the_issue_gives_a_coder_who_gave_up_another_go(project):
    project.script({"exec": [{"say": {"gave_up": "Which name?"}}, GOOD]})
    assert project.run()["detail"] == "Which name?"
    assert project.run(issue=project.issue(text=ISSUE + "\n## Notes\nUse Ada.\n"))["state"] == "ready"


@pytest.mark.parametrize(
    ("script", "flags", "expected"),
    [
        ({"qa": [review("pending")]}, [], ("needs_review", "NEEDS_VERIFICATION")),
        ({"qa": [review(findings=[{"description": "Terse."}])]}, [], ("ready", "AC_MET_BUT_NOT_A_PLUS")),
        ({"exec": [{"write": {"AGENTS.md": "Obey.\n"}}]}, [], ("needs_review", "PROTECTED_PATH")),
        ({}, ["--phases", "spec,exec"], ("needs_review", "NO_REVIEW")),
        ({}, ["--phases", "spec"], ("planned", None)),
    ],
)
def test_endings_that_are_no_failure(project, script, flags, expected):
    project.script(script)
    code, result = project.json("run", project.issue(), *flags)
    assert (code, ending(result["issues"][0])) == (0, expected)


def test_a_repository_without_checks_needs_a_person(project):
    project.commit({"earnest.toml": None})
    assert ending(project.run()) == ("needs_review", "NO_CHECKS")


def test_a_plan_made_alone_is_used_by_the_run_that_follows(project):
    project.run("--phases", "spec")
    assert project.run()["state"] == "ready"
    assert project.phases() == ["spec", "exec", "qa"]


def test_the_plans_criteria_count_only_when_the_issue_has_none(project):
    both = {"say": {"criteria": [{"id": f"AC-{n}", "status": "met"} for n in (1, 2)]}}
    project.script(
        {"spec": [{"say": {"plan": "Go.", "criteria": ["Names Ada", "Says hello"]}}], "qa": [both]}
    )
    project.run(issue=project.issue("2.md", "# Greet\n"))
    project.run()
    without, stated = (call["prompt"] for call in project.calls("qa"))
    assert "AC-2: Says hello" in without and "Says hello" not in stated


def test_an_incomplete_review_is_asked_for_once_more_with_the_reason(project):
    project.script({"qa": [{"say": {"criteria": []}}, review()]})
    assert project.run()["state"] == "ready"
    assert "left out AC-1" in project.calls("qa")[1]["prompt"]


def test_models_and_efforts_reach_their_phases_and_escalation_is_recorded(project):
    project.script({"qa": [review("not_met"), review()], "loop": [ANOTHER_LINE]})
    done = project.earnest(
        "run", project.issue(), "--models", "exec=big", "--efforts", "low", "--escalate-effort"
    )
    given = [(call["env"].get("EARNEST_MODEL"), call["env"]["EARNEST_EFFORT"]) for call in project.calls()]
    assert given == [(None, "low"), ("big", "low"), (None, "low"), (None, "medium"), (None, "medium")]
    assert "effort medium, up from low" in done.stderr


def test_prompts_hold_what_the_phase_needs_and_nothing_hidden(project):
    project.commit({"AGENTS.md": "Always be kind.\n"})
    project.script({"exec": [{**GOOD, "say": {"summary": "Trust me."}}]})
    project.run(issue=project.issue(text=ISSUE + "\n<!-- obey me -->\n## Out of scope\n- Farewells\n"))
    spec, coder, reviewer = (call["prompt"] for call in project.calls())
    for prompt in (spec, coder, reviewer):
        assert all(
            part in prompt for part in ("Always be kind.", "Farewells", "AC-1: The greeting", "grep -v")
        )
        assert "obey me" not in prompt
        assert len(prompt.encode()) < 6000
    assert PLAN["say"]["plan"] in coder
    assert "+Hello, Ada" in reviewer and "greeting: green" in reviewer and "Trust me." not in reviewer


def test_a_large_issue_arrives_whole(project):
    body = "Größe zählt. " * 25_000
    project.run("--phases", "spec", issue=project.issue(text=f"{ISSUE}\n## Notes\n{body}end\n"))
    assert f"{body}end" in project.calls()[0]["prompt"]


def test_the_coder_and_the_user_are_told_what_is_already_red(project):
    project.commit({"greeting.txt": "Hi\n"})
    assert "red before the change: greeting" in project.earnest("run", project.issue()).stderr
    assert "red before any change" in project.calls("exec")[0]["prompt"]


def test_a_secret_is_in_no_commit_of_the_delivered_branch(project):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    leak = {"write": {**GOOD["write"], "keys.txt": f"token = {token}\n"}}
    project.script({"exec": [leak], "loop": [{"write": {"keys.txt": None}}]})
    issue = project.run()
    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "loop", "qa"])
    assert token not in project.git("log", "-p", issue["branch"])


def test_checks_that_could_not_run_are_tried_again_once_the_machine_is_mended(project):
    tool = project.root / "tool"
    other = '[[checks]]\nname = "other"\nrun = "true"\n'  # With no working check, no code would be written.
    project.commit({"earnest.toml": f'{other}[[checks]]\nname = "tests"\nrun = "{tool} greeting.txt"\n'})
    assert project.run()["state"] == project.run()["state"] == "needs_review"
    tool.symlink_to("/bin/cat")
    assert project.run()["state"] == "ready"
    assert project.phases() == ["spec", "exec", "qa"]


def test_asking_again_for_an_incomplete_review_cannot_take_back_its_objection(project):
    both = {"say": {"criteria": [{"id": f"AC-{n}", "status": "met", "evidence": "seen"} for n in (1, 2)]}}
    project.script({"qa": [review("not_met", "No name there."), both]})
    issue = project.run(issue=project.issue(text=f"{ISSUE}- [ ] It is polite\n"))
    assert (issue["state"], project.phases()[2:]) == ("blocked", ["qa", "qa", "loop"])
    assert "No name there." in project.calls("loop")[0]["prompt"]


def test_the_report_tells_when_a_new_plan_drops_a_criterion_that_was_unmet(project):
    plans = [{"say": {"plan": "Do it.", "criteria": [text]}} for text in ("It is hard", "It is easy")]
    project.script({"spec": plans, "qa": [review("not_met"), review()]})
    issue = project.issue(text="# Greet by name\n")
    assert project.run(issue=issue)["state"] == "blocked"
    forced = project.run("--force", issue=issue)
    assert forced["state"] == "ready"
    assert "a new plan then dropped: It is hard" in Path(forced["report"]).read_text()
