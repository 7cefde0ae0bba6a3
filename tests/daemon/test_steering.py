"""Steering through comments and reviews on a forge, by `run` and under the daemon."""

import json

import pytest

from tests.support.daemons import LABEL, greeting, once, said
from tests.support.project import GOOD, PLAN, eventually, review
from tests.support.steering import ASKS, QUESTION, judged, steer


def plan_comment(gitlab, number=1):
    return next(entry for entry in gitlab.thread(number, False).of_kind("comment") if "## Plan" in entry.text)


@pytest.mark.programs
def test_the_maintainer_overrules_the_planners_guess_in_two_calls(gitea, at_home):
    guess = {"say": {"plan": "Saturate.", "criteria": ["An overflow saturates"]}}
    overruled = judged(AC_1="R-1", R_1="met", R_2="met")
    at_home.script({"spec": [guess], "qa": [review(), overruled], "loop": [greeting("panic")]})
    number = gitea.issue("Handle overflow", "Adding two large counts wraps around.")
    assert at_home.run(issue=number)["state"] == "ready"
    [pull] = gitea.pulls()
    gitea.comment(number, "It should panic.", by="writer")
    gitea.review(pull.number, "Panic, do not saturate.", path="greeting.txt")

    for _ in range(2):
        assert at_home.run(issue=number)["state"] == "ready"

    assert at_home.phases()[3:] == ["loop", "qa"]
    for call in at_home.calls()[3:]:
        assert "\nAC-1: An overflow saturates\nR-1: It should panic.\n" in call["prompt"]
        assert "\nFrom the plan: AC-1\nFrom the request: R-1, R-2\n" in call["prompt"]
        assert "R-2: Panic, do not saturate. (on greeting.txt, line 1)" in call["prompt"]
    [pull] = gitea.pulls()
    assert not pull.draft and "superseded" in pull.body
    assert at_home.git("show", f"{gitea.head(pull.branch)}:greeting.txt") == "Hello, panic"


def test_only_a_writer_answers_and_approves(site, at_home):
    at_home.script({"spec": [ASKS, PLAN]})
    number = site.issue(by="stranger")
    site.comment(number, "/earnest approve", by="writer")  # Before there is any plan.
    assert at_home.run("--approve-plan", issue=number)["reason"] == "QUESTIONS"

    for text, reason in (("The full name.", "QUESTIONS"), ("/earnest approve", "AWAITING_APPROVAL")):
        site.comment(number, text, by="stranger")
        assert at_home.run("--approve-plan", issue=number)["reason"] == reason
        assert once(at_home).states == {}
        site.comment(number, text, by="writer")
        states = once(at_home).states

    assert (states, at_home.phases()) == ({str(number): "ready"}, ["spec", "spec", "exec", "qa"])
    assert "Answer: The full name." in at_home.calls("qa")[0]["prompt"]
    for words in (QUESTION["question"], "waits for approval", "## Plan"):
        assert len(said(site, number, words)) == 1
    assert said(site, number, "needs a person") == []


def test_run_takes_a_comment_for_the_answer_whatever_its_flags(gitlab, at_home):
    at_home.script({"spec": [ASKS, PLAN]})
    at_home.run(issue=gitlab.issue())
    gitlab.comment(1, "The full name.", by="writer")
    assert at_home.run("--max-iterations", 2, issue=1)["state"] == "ready"
    assert "Answer: The full name." in at_home.calls("qa")[0]["prompt"]


def test_replans_count_as_rounds_and_an_approval_does_not(gitlab, at_home):
    at_home.script({"qa": [judged(R_1="met", R_2="met")]})
    gitlab.issue(labels=LABEL)
    flags = ("--approve-plan", "--max-rounds", "1")
    assert once(at_home, *flags).states == {"1": "planned"}

    gitlab.comment(1, "In French.", by="writer")
    gitlab.comment(1, "/earnest approve", by="writer")  # Of a plan that the comment before has outdated.
    assert once(at_home, *flags).states == {"1": "planned"}
    gitlab.comment(1, "And briefly.", by="writer")
    assert [once(at_home, *flags).states for _ in range(2)] == [{}, {}]

    assert at_home.phases() == ["spec", "spec"] and len(said(gitlab, 1, "limit of rounds")) == 1
    assert steer(at_home, "approve", "1")["state"] == "ready"
    assert "R-2: And briefly." in at_home.calls("exec")[0]["prompt"]
    assert at_home.phases()[2:] == ["exec", "qa"]


def test_a_comment_during_the_work_is_taken_up_before_delivery(gitlab, project):
    gate = project.root / "go"
    waits = {**GOOD, "sh": f"until [ -e {gate} ]; do sleep 0.05; done"}
    project.script({"exec": [waits], "qa": [review(), judged(R_1="met")], "loop": [greeting("Grace")]})
    running = project.start("run", gitlab.issue())
    eventually(lambda: project.calls("exec"))
    gitlab.comment(1, "Greet Grace.", by="writer")
    gate.touch()
    running.communicate()

    [pull] = gitlab.pulls()
    assert (running.returncode, project.phases()) == (0, ["spec", "exec", "qa", "loop", "qa"])
    assert project.git("show", f"{pull.head}:greeting.txt") == "Hello, Grace"


@pytest.mark.parametrize("coder", [{}, {"say": {"gave_up": "No."}}], ids=["unchanged", "gave up"])
def test_a_blocked_round_leaves_a_draft_that_names_the_request(gitlab, at_home, coder):
    at_home.script({"qa": [review(), judged(R_1="not_met")], "loop": [coder]})
    gitlab.issue(labels=LABEL)
    once(at_home)
    gitlab.review(1, "Add a test for the empty name.")

    assert [once(at_home).states for _ in range(2)] == [{"1": "blocked"}, {}]

    [pull] = gitlab.pulls()
    unmet = "Requests that are not met\n\n- **R-1** Add a test for the empty name."
    assert pull.draft and unmet in pull.body and said(gitlab, 1, unmet, on_pull=True)


@pytest.mark.parametrize("keeps_marker", [True, False])
def test_a_writers_edit_of_the_plans_comment_is_the_plan(gitlab, at_home, keeps_marker):
    guess = {"say": {"plan": "Add the name.", "criteria": ["Greets Ada", "Shouts", "Rhymes"]}}
    at_home.script({"spec": [guess], "qa": [judged(R_1="met")]})
    at_home.run("--approve-plan", issue=gitlab.issue(text="Use the name."))
    comment = plan_comment(gitlab)
    edited = comment.text.replace("Add the name.", "Add a `Vec<u8>`.").replace("Shouts", "Whispers")
    edited = edited.replace("- **AC-3** Rhymes\n", "").replace("\n", "\r\n")
    comment.text = edited if keeps_marker else edited.partition("-->")[2]
    gitlab.comment(1, "/earnest approve", by="writer")

    assert [once(at_home).states for _ in range(2)] == [{"1": "ready"}, {}]

    assert at_home.phases() == ["spec", "exec", "qa"]
    prompt = at_home.calls("exec")[0]["prompt"]
    assert ">\nAdd a `Vec<u8>`.\n</plan" in prompt and "Add the name." not in prompt
    assert ">\nAC-1: Greets Ada\nR-1: Whispers\n</criteria" in prompt
    assert "it wins over the criteria from the `plan`" in prompt


def test_an_edit_of_the_plan_after_delivery_starts_a_round_and_white_space_is_no_edit(gitlab, at_home):
    at_home.script({"qa": [review(), judged(R_1="met")], "loop": [greeting("Grace")]})
    gitlab.issue(labels=LABEL)
    once(at_home)
    comment = plan_comment(gitlab)
    comment.text = comment.text.replace("\n", " \r\n")
    assert once(at_home).states == {}

    comment.text = comment.text.replace("Add the name.", "Greet Grace.")

    assert [once(at_home).states for _ in range(2)] == [{"1": "ready"}, {}]
    assert at_home.phases()[3:] == ["loop", "qa"] and "Greet Grace." in at_home.calls("loop")[0]["prompt"]


def test_a_planner_that_runs_again_is_given_the_edited_plan(gitlab, at_home):
    at_home.run("--approve-plan", issue=gitlab.issue())
    comment = plan_comment(gitlab)
    comment.text = comment.text.replace("Add the name.", "Use a template.")

    assert steer(at_home, "revise", "1", "In French.")["reason"] == "AWAITING_APPROVAL"

    prompt = at_home.calls("spec")[1]["prompt"]
    assert "Use a template." in prompt and "A maintainer has edited it" in prompt


def test_earnests_own_unrecorded_update_of_the_plan_is_no_edit(gitlab, at_home):
    at_home.script({"spec": [{"say": {"plan": "Guess."}}, {"say": {"plan": "In French."}}]})
    at_home.run("--approve-plan", issue=gitlab.issue())
    gitlab.fail("PUT .*/notes/", 400, after=True)
    assert steer(at_home, "revise", "1", "Translate it.")["state"] == "failed"

    assert at_home.json("resume", "1")[1]["issues"][0]["reason"] == "AWAITING_APPROVAL"

    assert at_home.phases() == ["spec", "spec"] and "In French." in plan_comment(gitlab).text


def test_a_reworded_comment_rewords_its_request(gitlab, at_home):
    turns = [greeting(name) for name in ("Grace", "Alan", "Edsger")]
    at_home.script({"qa": [review(), judged(R_1="met", R_2="met")], "loop": turns})
    gitlab.issue(labels=LABEL)
    once(at_home)
    comments = [gitlab.comment(1, "Greet Grace.", by="writer", on_pull=on_pull) for on_pull in (False, True)]
    once(at_home)

    for comment, name in zip(comments, ("Alan", "Edsger"), strict=True):
        comment.text = f"Greet {name}."
        assert [once(at_home).states for _ in range(2)] == [{"1": "ready"}, {}]

    assert "\nR-1: Greet Alan.\nR-2: Greet Edsger.\n</criteria" in at_home.calls("qa")[-1]["prompt"]


def test_a_comments_criteria_that_the_daemon_met_do_not_make_run_start_over(gitlab, at_home):
    at_home.script({"qa": [review(), judged(R_1="met")], "loop": [greeting("Grace")]})
    gitlab.issue(labels=LABEL)
    once(at_home)
    gitlab.comment(1, "## Acceptance criteria\nAC-7: Greets Grace", by="writer")
    once(at_home)

    assert at_home.run(issue=1)["state"] == "ready"
    assert at_home.phases()[3:] == ["loop", "qa"]
    assert "\nR-1: ## Acceptance criteria\n    AC-7: Greets Grace\n" in at_home.calls("qa")[1]["prompt"]


@pytest.mark.parametrize("edits_plan", [True, False], ids=["an edit of the plan", "a comment"])
def test_a_word_that_has_no_round_left_ends_ready_and_is_notified(gitlab, at_home, edits_plan):
    told = at_home.root / "told"
    at_home.configure(notify={"command": ["sh", "-c", f"cat >> {told}"]})
    gitlab.issue(labels=LABEL)
    once(at_home)
    if edits_plan:
        plan_comment(gitlab).text = "Greet Grace."
    else:
        gitlab.comment(1, "Greet Grace.", by="writer")

    assert [once(at_home, "--max-rounds", "0").states for _ in range(2)] == [{"1": "needs_review"}, {}]

    assert gitlab.pulls()[0].draft
    reasons = [json.loads(line)["reason"] for line in told.read_text().splitlines()]
    assert reasons == ["READY_FOR_MERGE", "OPEN_REQUEST"]
