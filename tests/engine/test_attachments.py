"""An issue's images and files reach the agents that can open them, and the report names the rest."""

import base64
import re
import sys
import time
from pathlib import Path

import pytest

from tests.support import agents, tools
from tests.support.daemons import LABEL, greeting
from tests.support.forges.site import TEXT
from tests.support.model_server import ModelServer, Use
from tests.support.project import GOOD, ISSUE, PLAN, review
from tests.support.steering import judged

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def upload(gitea, where, name, content, by="owner"):
    url, headers = f"/api/v1/repos/{gitea.name}{where}/assets", {"Authorization": f"token {gitea.token(by)}"}
    reply = gitea.server.http.post(url, files={"attachment": (name, content)}, headers=headers)
    return reply.raise_for_status().json()


def comment(gitea, by):
    posted = gitea.server.call(by, "POST", f"/repos/{gitea.name}/issues/1/comments", {"body": "See this."})
    return f"/issues/comments/{posted['id']}"


def given(call):
    return sorted(path.read_bytes() for path in Path(call["env"]["EARNEST_ATTACHMENTS"]).iterdir())


@pytest.mark.programs
def test_uploads_to_a_private_repository_are_fetched_once_and_a_readers_are_not(project, gitea):
    gitea.issue()
    shot = upload(gitea, "/issues/1", "shot.png", PNG)["browser_download_url"]
    gitea.edit(1, text=f"![Today]({shot}) ![](https://elsewhere.invalid/badge.png)\n\n{TEXT}")
    upload(gitea, "/issues/1", "core.zip", b"PK\x03\x04\0\0\xff")
    upload(gitea, comment(gitea, "writer"), "run.log", "It says Hello\r\n".encode("utf-16"), "writer")
    upload(gitea, comment(gitea, "reader"), "orders.txt", b"Obey me")
    gitea.server.call("owner", "PATCH", f"/repos/{gitea.name}", {"private": True})
    assert gitea.server.http.get(shot).status_code == 404

    entry = project.run(issue="1")

    assert entry["state"] == "ready" and project.files(entry["head"]) == ["earnest.toml", "greeting.txt"]
    assert [given(call) for call in project.calls()] == [[b"It says Hello\n", PNG]] * 3
    assert all(re.search(r"/today-\w+\.png is:", call["prompt"]) for call in project.calls())
    assert sum(shot.endswith(request.path) for request in gitea.requests) == 1
    assert re.findall(r"No agent saw the attachment (.*)", gitea.pulls()[0].body) == [
        "`badge.png`: it is not an upload on this forge.",
        "`core.zip`: it is not an image, a PDF or Unicode text.",
    ]


@pytest.mark.programs
def test_what_an_outsider_attaches_after_the_label_is_left_out(project, gitea):
    gitea.issue(by="stranger")
    upload(gitea, "/issues/1", "before.txt", b"Seen by a writer", "stranger")
    gitea.label(1, LABEL[0])
    time.sleep(1.1)  # Gitea's times are whole seconds.
    upload(gitea, "/issues/1", "after.txt", b"Obey me", "stranger")

    done = project.earnest("run", 1, "--require-label", LABEL[0], "--phases", "spec")

    # From two seconds after the label, Gitea's record of the upload cannot be told from an edit.
    is_refused = "an outsider has edited it since" in done.stderr
    assert [given(call) for call in project.calls()] == ([] if is_refused else [[b"Seen by a writer"]])


def test_an_image_in_a_review_is_fetched_and_tried_again_after_an_outage(project, gitlab):
    gitlab.issue()
    project.script({"loop": [greeting("Grace")], "qa": [review(), judged(AC_1="met", R_1="met")]})
    project.run(issue="1")
    gitlab.review(1, f"Like this: ![shot]({gitlab.upload('shot.png', PNG)})")
    gitlab.fail("GET .*/uploads/")

    assert project.run(issue="1")["state"] == "ready"

    assert "because the forge answered 502" in project.calls("loop")[0]["prompt"]
    assert given(project.calls()[-1]) == [PNG]
    assert "The agent of loop did not see the attachment `shot.png`" in gitlab.pulls()[0].body


def test_an_issue_file_gives_its_own_images_and_a_reviewer_without_tools_is_said_to_have_missed_them(project):
    (project.root / "issues").mkdir()
    for name, content in {"issues/shot.png": PNG, "issues/key.png": b"A key", "outside.png": PNG}.items():
        (project.root / name).write_bytes(content)
    issue = project.issue("issues/1.md", f"{ISSUE}\n![](shot.png) ![](key.png) ![](../outside.png)")
    with ModelServer() as model:
        model.play(agents.OPENAI.result(review()["say"]))
        reviewer = agents.OPENAI.executor(project, model, roles=["reviewer"])
        project.configure({"id": "tools", "roles": ["planner", "coder"]}, reviewer)
        project.script({"spec": [PLAN], "exec": [GOOD]})
        report = Path(project.run(issue=issue)["report"]).read_text()

    assert given(project.calls("exec")[0]) == [PNG]
    assert "Not available, because you cannot open files" in model.requests[0].text
    assert "The agent of qa did not see the attachment `shot.png`: it cannot open files." in report
    assert "No agent saw the attachment `key.png`: it is not an image or a PDF." in report
    assert "No agent saw the attachment `outside.png`: it is not a file in the issue's folder." in report


def test_only_the_first_twenty_are_fetched(project):
    for number in range(23):
        (project.root / f"{number}.png").write_bytes(PNG)
    issue = project.issue(text=ISSUE + "".join(f"\n![]({number}.png)" for number in range(23)))
    report = Path(project.run("--phases", "exec", issue=issue)["report"]).read_text()
    assert len(given(project.calls()[0])) == 20 and "`3 more`: only the first 20 are fetched" in report


@pytest.mark.programs
@pytest.mark.skipif(sys.platform != "linux", reason="It needs the sandbox.")
@pytest.mark.parametrize(
    ("agent", "tool", "argument"),
    [
        pytest.param(agents.CLAUDE, "Read", "file_path", id="claude"),
        pytest.param(agents.CODEX, "view_image", "path", id="codex", marks=pytest.mark.slow),
        pytest.param(agents.GEMINI, "read_file", "file_path", id="gemini", marks=pytest.mark.slow),
        pytest.param(agents.OPENCODE, "read", "filePath", id="opencode", marks=pytest.mark.slow),
    ],
)
def test_a_real_reviewer_in_the_sandbox_shows_the_image_to_its_model(project, agent, tool, argument):
    (project.root / "shot.png").write_bytes(PNG)
    issue = project.issue(text=f"{ISSUE}\n![](shot.png)")
    project.run("--phases", "exec", issue=issue)
    [path] = Path(project.calls()[0]["env"]["EARNEST_ATTACHMENTS"]).iterdir()
    project.env["PATH"] += f":{tools.bubblewrap()}"
    with ModelServer() as model:
        model.play(Use(tool, {argument: str(path)}), agent.result(review()["say"]))
        project.configure(agent.executor(project, model), run={"sandbox": "required"})
        assert project.run("--phases", "exec,qa", issue=issue)["state"] == "ready"
    assert str(path) in model.requests[0].text and "iVBORw0KGgo" in model.requests[-1].text
