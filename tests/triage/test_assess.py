"""`earnest assess`."""

import shlex
from pathlib import Path

from tests.support.delivering import all_that_the_user_has
from tests.support.project import ISSUE, error


def says(action="proceed", reason="It is clear.", **more):
    return {"say": {"action": action, "reason": reason, **more}}


def test_each_issue_gets_one_call_on_the_base_and_nothing_is_left_behind(project):
    titles = ["Greet Ada", "Greet Bob", "Greet Ada, too"]
    issues = [
        project.issue(f"{n}.md", f"# {title}\n- [ ] Works properly\n") for n, title in enumerate(titles, 1)
    ]
    seen = project.root / "seen"
    nosy = {**says(files=["greeting.txt"]), "write": {"stray.txt": ""}, "sh": f"cat greeting.txt > {seen}"}
    project.script({"assess": [nosy], "3:assess": [says("merge", merge_with=1, questions=["Why?"])]})
    (project.repo / "greeting.txt").write_text("Not committed\n")
    before = all_that_the_user_has(project)

    code, document = project.json("assess", *issues)

    first, _, third = document["issues"]
    assert (code, project.phases(), seen.read_text()) == (0, ["assess"] * 3, "Hello\n")
    assert (first["action"], first["overlaps"]) == ("proceed", [{"id": "2", "files": ["greeting.txt"]}])
    assert [warning["kind"] for warning in first["warnings"]] == ["vague_criterion"]
    assert (third["action"], third["merge_with"], third["questions"]) == ("merge", "1", ["Why?"])
    [call] = [call for call in project.calls() if call["subject"] == "1"]
    assert "2: Greet Bob\n3: Greet Ada, too" in call["prompt"]
    assert (all_that_the_user_has(project), Path(call["cwd"]).exists()) == (before, False)
    assert project.json("status")[1]["issues"] == []
    [command] = document["commands"]
    planned = project.json(*shlex.split(command)[1:], "--dry-run")[1]["issues"]
    assert ("--chain" in command, [entry["id"] for entry in planned]) == (True, ["1", "2"])


def test_a_bad_answer_is_asked_for_again_and_a_failure_stays_with_its_issue(project):
    project.script(
        {"1:assess": [says("merge"), says(reason="\x1b[2JFine.")], "2:assess": [error("turn_cap")]}
    )
    done = project.earnest("assess", project.issue("1.md", f"{ISSUE}\nBlocked by #7"), project.issue("2.md"))
    assert done.returncode == 1
    assert "#1 Greet by name  proceed\n  Fine.\n  Warning: It depends on #7" in done.stdout
    assert "#2 Greet by name  not assessed\n  scripted turn_cap" in done.stdout
    assert done.stdout.endswith("1.md\n")
    assert "needs `merge_with`" in [call for call in project.calls() if call["subject"] == "1"][1]["prompt"]


def test_bad_input_is_refused_before_any_call(project):
    cycle = [project.issue("1.md", "# A\nDepends on #2\n"), project.issue("2.md", "# B\nDepends on #1\n")]
    project.configure({"id": "writer", "roles": ["coder"]})
    for args, cause in [
        ([cycle[0]], "planner"),
        ([], "Name issues"),
        (["no.md"], "no.md"),
        (cycle, "cycle"),
        ([cycle[0], "--post"], "--post"),
    ]:
        done = project.earnest("assess", *args)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert project.calls() == []


def test_the_forge_changes_only_with_post_and_model_text_stays_text(project, gitlab):
    number, sly = gitlab.issue(labels=["bug"]), "@everyone <img src=x> closes #9\n/close"
    project.script({"assess": [says("close", sly, questions=[sly], files=[sly])]})
    gitlab.requests.clear()
    assert project.json("assess", "--label", "bug")[1]["commands"] == []
    assert {request.method for request in gitlab.requests} == {"GET"}
    for _ in range(2):
        assert project.earnest("assess", number, "--post").returncode == 0
    [comment] = gitlab.comments(number)
    assert "## Assessment: close" in comment.text
    assert not any(live in comment.text for live in ("@everyone", "<img", "closes #9", "\n/close"))
