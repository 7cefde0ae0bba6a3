"""The optional phases, the user's own, and the ready gate."""

import sys
from pathlib import Path

import pytest
import tomli_w

from tests.support.agents import CLAUDE
from tests.support.model_server import ModelServer
from tests.support.project import BAD, CHECK, GOOD, ISSUE, error, review

ANOTHER_LINE = {"sh": "echo Hello again >> greeting.txt"}
FINDING = {"description": "The name is not escaped.", "evidence": "greeting.txt:1"}
TEST = "def test_name():\n    assert open('greeting.txt').read() == 'Hello, Ada\\n'\n"


def ending(issue):
    return issue["state"], issue["reason"]


def labelled(project, label):
    return project.issue(text=f"---\nlabels: [{label}]\n---\n{ISSUE}")


@pytest.fixture
def with_pytest(project):
    checks = {"checks": [{"name": "tests", "run": "python -m pytest -q"}]}
    project.commit(
        {"earnest.toml": tomli_w.dumps(checks), "tests/test_old.py": "def test_old():\n    pass\n"}
    )


def test_serious_security_findings_reach_the_coder_and_the_reviewer(project):
    minor = {"description": "Logs are chatty.", "recommended_action": "document"}
    project.script({"security-review": [{"say": {"findings": [FINDING, minor]}}]})
    report = Path(project.run(issue=labelled(project, "Auth"))["report"]).read_text()
    assert project.phases() == ["spec", "security-review", "exec", "qa"]
    for call in project.calls()[2:]:
        assert "not escaped" in call["prompt"] and "chatty" not in call["prompt"]
    assert "chatty" in report and "chosen from labels" in report


def test_tests_written_first_are_seen_to_fail_and_then_to_pass(project, with_pytest):
    project.script({"testgen": [{"write": {"tests/test_name.py": TEST}}]})
    issue = project.run("--testgen")
    assert (issue["state"], project.phases()) == ("ready", ["spec", "testgen", "exec", "qa"])
    assert "tests/test_name.py::test_name" in project.calls("exec")[0]["prompt"]
    assert "seen to fail" in Path(issue["report"]).read_text()


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_tests_that_are_asked_for_later_do_not_hide_the_implementation(project, with_pytest, flags):
    project.script({"testgen": [{"write": {"tests/test_name.py": TEST}}]})
    project.run()
    issue = project.run("--testgen", *flags)
    assert (issue["state"], "tests/test_name.py" in project.files(issue["branch"])) == ("ready", True)


def test_weakening_a_test_that_was_written_first_is_a_changed_old_test(project, with_pytest):
    weakened = {"greeting.txt": "Hello, you\n", "tests/test_name.py": TEST.replace("==", "!=")}
    project.script({"testgen": [{"write": {"tests/test_name.py": TEST}}], "exec": [{"write": weakened}]})
    assert ending(project.run("--testgen")) == ("blocked", "LOOP_NO_DIFF")
    assert "test_name was changed" in project.calls("loop")[0]["prompt"]


def test_tests_alone_are_no_implementation_and_idle_tests_are_reported(project):
    project.script({"testgen": [{"write": {"tests/idle.txt": "x"}}], "exec": [{}]})
    issue = project.run("--testgen")
    assert issue["reason"] == "NO_IMPLEMENTATION"
    assert "did not fail before the change" in Path(issue["report"]).read_text()


def test_a_cited_test_that_did_not_run_leaves_its_criterion_pending(project, with_pytest):
    project.script({"qa": [review(evidence="tests/test_name.py::test_name")]})
    assert ending(project.run()) == ("needs_review", "NEEDS_VERIFICATION")


def test_what_the_browser_test_finds_is_fixed_before_any_review(project):
    project.script(
        {"test": [{"say": {"findings": [FINDING]}}, {"say": {"summary": "Fine."}}], "loop": [ANOTHER_LINE]}
    )
    assert project.run(issue=labelled(project, "ui"))["state"] == "ready"
    assert project.phases() == ["spec", "exec", "test", "loop", "test", "qa"]
    first = project.calls("test")[0]
    assert f"port {first['env']['EARNEST_PORT']}" in first["prompt"]


@pytest.mark.programs
def test_the_browser_test_gets_the_mcp_servers_that_the_user_allows_and_no_other(project):
    program = [sys.executable, str(Path(__file__).parents[1] / "agents/mcp_server.py")]
    servers = {name: {"command": program, "env": {"LOCKER": "secret page"}} for name in ("browser", "vault")}
    with ModelServer() as model:
        project.configure(
            {"id": "others", "roles": ["planner", "coder", "reviewer"]},
            CLAUDE.executor(project, model, roles=["verifier"]),
            mcp_servers=servers,
            phases={"test": {"mcp": ["browser"]}},
        )
        model.play(CLAUDE.mcp_tool("browser", "tell"), CLAUDE.result({"summary": "Saw the name."}))
        assert project.run(issue=labelled(project, "ui"))["state"] == "ready"
    assert "egap terces" in model.requests[-1].text
    assert "mcp__vault" not in model.requests[-1].text
    assert "Saw the name." in project.calls("qa")[0]["prompt"]


def test_the_plan_can_add_verify_whose_output_the_reviewer_reads_but_cannot_drop_the_review(project):
    plan = {"say": {"plan": "Go.", "phases": ["exec", "verify"]}}
    project.script({"spec": [plan], "verify": [{"say": {"output": "$ greet\nHello, printed"}}]})
    issue = project.run()
    assert project.phases() == ["spec", "exec", "verify", "qa"]
    assert "Hello, printed" in project.calls("qa")[0]["prompt"]
    assert "chosen from spec" in Path(issue["report"]).read_text()


def test_a_phase_and_a_prompt_of_the_users_own(project):
    own = {"stage": "inspect", "prompt": "ci/tone.md", "labels": ["copy"]}
    settings = {"checks": [CHECK], "phases": {"tone": own, "exec": {"prompt": "ci/exec.md"}}}
    prompts = {"ci/tone.md": "Mind the tone of {{ issue.title }}.", "ci/exec.md": "Our way."}
    project.commit({"earnest.toml": tomli_w.dumps(settings), **prompts})
    project.run(issue=labelled(project, "copy"))
    assert project.phases() == ["spec", "exec", "tone", "qa"]
    assert project.calls("tone")[0]["prompt"].startswith("Mind the tone of Greet by name.")
    assert project.calls("exec")[0]["prompt"].startswith("Our way.")
    assert "AC-1" in project.calls("exec")[0]["prompt"]


@pytest.mark.parametrize(("stage", "cut"), [("build", "own"), ("inspect", "own"), ("build", "qa")])
def test_an_issue_goes_on_when_a_phase_of_the_users_own_is_removed(project, stage, cut):
    project.configure(phases={"own": {"stage": stage, "prompt": project.issue("own.md"), "labels": ["own"]}})
    project.script({cut: [error("billing"), review()]})
    assert project.run(issue=labelled(project, "own"))["state"] == "halted"
    project.configure()
    assert project.json("resume", 1)[1]["issues"][0]["state"] == "ready"
    assert [len(project.calls(phase)) for phase in ("exec", "own")] == [1, 1]


def test_the_judge_must_agree_too_and_is_not_an_earlier_voice(project):
    project.configure(*({"id": name, "priority": n} for n, name in enumerate("abc")))
    project.script({"c:qa": [review("not_met")]})
    assert project.run("--judge")["reason"] == "LOOP_NO_DIFF"
    assert [(call["executor"], call["env"]["EARNEST_ROLE"]) for call in project.calls("qa")] == [
        ("b", "reviewer"),
        ("c", "judge"),
    ]


def test_the_gate_goes_to_the_first_reviewer_sooner_than_to_the_coder(project):
    project.configure(*({"id": name, "priority": n} for n, name in enumerate("abc")))
    project.earnest("roster", "pause", "c")
    project.run("--ready-gate")
    assert [call["executor"] for call in project.calls("qa")] == ["b", "b"]


def gate(project, script, *flags):
    """Runs the issue to `ready`, then `earnest ready` with this script for the second reviewer."""
    project.script({**script, "qa": [review(), *script["qa"]]})
    project.run()
    code, result = project.json("ready", 1, *flags)
    return (code, *ending(result["issues"][0]), " ".join(project.phases()[3:]))


NOT_MET, WITH_FINDING, A_PLUS = review("not_met"), review(findings=[FINDING]), ["--policy", "a-plus"]
REPORT_ONLY = [{**FINDING, "recommended_action": "document"}, {**FINDING, "non_goal": True}]


@pytest.mark.parametrize(
    ("script", "flags", "expected"),
    [
        ({"qa": [review()]}, [], (0, "ready", "READY_FOR_MERGE", "qa")),
        ({"qa": [WITH_FINDING]}, [], (0, "ready", "AC_MET", "qa")),
        ({"qa": [review(findings=REPORT_ONLY)]}, A_PLUS, (0, "ready", "AC_MET", "qa")),
        (
            {"qa": [WITH_FINDING, review()], "loop": [ANOTHER_LINE]},
            A_PLUS,
            (0, "ready", "READY_FOR_MERGE", "qa loop qa"),
        ),
        ({"qa": [review("pending")]}, [], (1, "blocked", "LOOP_NO_DIFF", "qa loop")),
        ({"qa": [NOT_MET], "loop": [{"exit": 1}]}, [], (1, "blocked", "LOOP_FAILED", "qa loop")),
        (
            {"qa": [NOT_MET], "loop": [BAD]},
            ["--max-iterations", 2],
            (1, "blocked", "MAX_ITERATIONS", "qa loop"),
        ),
        ({"qa": [{}]}, [], (1, "blocked", "NO_VERDICT", "qa qa")),
        (
            {"qa": [review("not_met", usage={"input_tokens": 9})]},
            ["--budget", 5],
            (1, "halted", "TOKEN_BUDGET", "qa"),
        ),
    ],
)
def test_the_gates_endings(project, script, flags, expected):
    assert gate(project, script, *flags) == expected


def test_the_gate_gives_no_second_opinion_on_a_rejected_tree(project):
    project.script({"qa": [NOT_MET, review()]})
    project.run()
    assert project.json("ready", 1)[0] == 1
    assert len(project.calls("qa")) == 1


def test_a_run_after_the_gates_fixes_costs_nothing(project):
    assert gate(project, {"qa": [NOT_MET, review()], "loop": [ANOTHER_LINE]})[1] == "ready"
    assert (project.run()["state"], len(project.calls())) == ("ready", 6)


@pytest.mark.parametrize(("second", "reason"), [(NOT_MET, "LOOP_NO_DIFF"), ({"exit": 1}, "agent_error")])
def test_under_run_a_gate_that_stops_short_gives_a_draft_that_says_so(project, gitlab, second, reason):
    project.script({"qa": [review(), second]})
    assert ending(project.run("--ready-gate", issue=(number := gitlab.issue()))) == ("needs_review", reason)
    [pull] = gitlab.pulls()
    assert pull.draft and "The ready gate stopped short" in pull.body
    assert "The ready gate stopped short" in gitlab.comments(number)[-1].text


def test_the_gate_fixes_a_persons_branch_and_posts_its_report(project, gitlab):
    project.git("checkout", "-qb", "mine")
    theirs = project.commit(BAD["write"])
    project.git("checkout", "-q", "main")
    project.script({"loop": [GOOD]})
    issue = project.json("ready", number := gitlab.issue(), "--branch", "mine")[1]["issues"][0]
    assert (issue["state"], issue["branch"], project.phases()) == ("ready", "mine", ["loop", "qa"])
    assert project.git("rev-parse", "mine^") == theirs
    assert (gitlab.head("mine"), gitlab.pulls()) == (None, [])
    assert "Ready for a person" in gitlab.comments(number)[0].text


def test_a_branch_that_the_user_has_checked_out_is_judged_on_a_copy(project):
    project.git("checkout", "-qb", "mine")

    def ready():
        return project.json("ready", project.issue(), "--branch", "mine", "--base", "main")[1]["issues"][0]

    assert ready()["reason"] == "NO_IMPLEMENTATION"
    (project.repo / "greeting.txt").write_text("Go away\n")
    assert ready()["reason"] == "UNCOMMITTED_ONLY"
    theirs = project.commit({})
    project.script({"loop": [GOOD]})
    issue = ready()
    assert (issue["state"], project.git("rev-parse", "mine")) == ("ready", theirs)
    assert f"The fixes are on `{issue['branch']}`" in Path(issue["report"]).read_text()


def test_a_gate_that_rejects_delivered_work_says_so_on_the_forge(project, gitlab):
    project.script({"qa": [review(), review("not_met", usage={"input_tokens": 9})]})
    project.run(issue=(number := gitlab.issue()))
    for flag, reason in (("--budget", "TOKEN_BUDGET"), ("--max-iterations", "MAX_ITERATIONS")):
        project.json("ready", number, flag, 1)
        assert reason in gitlab.comments(number)[-1].text
    [pull] = gitlab.pulls()
    assert pull.draft and "Ready for a person to merge" not in pull.body


def test_the_gate_takes_a_branch_that_is_only_on_the_remote(project, gitlab):
    gitlab.push("theirs", {"greeting.txt": "Hello, Ada\n"}, start="main")
    code, result = project.json("ready", gitlab.issue(), "--branch", "origin/theirs")
    assert (code, result["issues"][0]["branch"]) == (0, "theirs")
