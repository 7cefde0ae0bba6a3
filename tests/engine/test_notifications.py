"""`[notify]`: who is told of what, and how often."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from earnest.core.summary import Summary
from earnest.engine.notifiers import desktop_command
from earnest.reports.notification import chat_text
from tests.support.daemons import LABEL, greeting, once
from tests.support.project import ISSUE, error, review

TITLE = r"-u <!channel> @all [x](https://a.example) <b>$(date) \n"


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *args):
            """`posts` is the log."""

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/hook-s3cret"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def hook(project):
    return ["sh", "-c", f"cat >> {project.root}/told"]


def told(project):
    file = project.root / "told"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_each_notifier_is_told_once_and_gets_the_issues_entry(project, webhook):
    (project.root / "bin").mkdir()
    (program := project.root / "bin/notify-send").write_text(
        f'#!/bin/sh\necho "$2" >> {project.root}/shown\n'
    )
    program.chmod(0o755)
    (project.root / "bin/osascript").symlink_to(program)
    project.env |= {"TEAM_HOOK": webhook.url, "PATH": f"{program.parent}:{project.env['PATH']}"}
    project.configure(notify={"command": hook(project), "url": "${TEAM_HOOK}", "desktop": True})

    entry = project.run()
    project.run()
    project.earnest("resume", "1")

    [post] = webhook.posts
    assert post.pop("text").startswith("Earnest: #1 ready\nGreet by name\n")
    assert told(project) == [post] == [entry]
    assert len((project.root / "shown").read_text().splitlines()) == 1


def test_a_stop_is_told_only_if_it_needs_a_person_and_is_new(project):
    project.configure(notify={"command": hook(project)})
    project.script({"1:exec": [error("usage_limit", resets_at=4_000_000_000)], "qa": [review("not_met")]})
    second = project.issue("2.md")

    assert [project.run(issue=second)["state"] for _ in range(2)] == ["blocked"] * 2
    assert project.run(issue=project.issue("2.md", f"{ISSUE}\nPlease try again."))["state"] == "blocked"
    assert project.run()["resume_at"]

    assert [(entry["id"], entry["state"]) for entry in told(project)] == [("2", "blocked")] * 2


def test_notifiers_that_fail_are_named_and_fail_nothing(project, webhook, monkeypatch):
    monkeypatch.setattr("earnest.engine.notifiers.TIMEOUT", 1)
    webhook.status = 404
    project.configure(notify={"command": ["sleep", "600"], "url": webhook.url})
    done = project.earnest("run", project.issue())
    assert done.returncode == 0
    assert "`sleep` did not end within 1 s" in done.stderr and "The webhook answered 404" in done.stderr
    assert "s3cret" not in done.stderr

    project.configure(notify={"command": ["no-such-hook"], "url": "${UNSET_HOOK}"})
    done = project.earnest("run", project.issue("2.md"))
    assert (
        done.returncode == 0 and "`no-such-hook` was not found" in done.stderr and "UNSET_HOOK" in done.stderr
    )


def test_the_daemon_tells_of_each_delivery_and_keeps_the_forges_token(gitlab, at_home):
    at_home.configure(notify={"command": ["sh", "-c", f'test -z "$GITLAB_TOKEN" && {hook(at_home)[2]}']})
    met = [{"id": id, "status": "met", "evidence": "greeting.txt:1"} for id in ("AC-1", "R-1")]
    at_home.script({"loop": [greeting("Grace")], "qa": [review(), {"say": {"criteria": met}}]})
    gitlab.issue(labels=LABEL)
    assert [once(at_home).states for _ in range(2)] == [{"1": "ready"}, {}]
    gitlab.review(1, "Greet Grace.")
    once(at_home)

    first, second = told(at_home)
    assert first["pr"] == second["pr"] == gitlab.pulls()[0].url and second["head"] == gitlab.pulls()[0].head


def test_a_repositorys_notifiers_need_trust(project):
    file = project.repo / "earnest.toml"
    project.commit({file.name: f"{file.read_text()}\n[notify]\ncommand = {json.dumps(hook(project))}\n"})
    assert "earnest trust" in project.earnest("run", project.issue()).stderr
    assert told(project) == []
    project.earnest("trust")
    assert [project.run()] == told(project)


def test_an_address_that_is_none_is_refused_before_the_run(project):
    project.configure(notify={"url": "hooks.example.com/abc"})
    done = project.earnest("run", project.issue())
    assert (done.returncode, project.calls()) == (2, []) and "notify.url" in done.stderr


def test_an_issues_title_stays_text():
    summary = Summary("1", TITLE, "ready")
    assert chat_text(summary).split("\n")[1] == (
        "-u &lt;!channel&gt; @\u200ball [x]\u200b(https://a.example) &lt;b&gt;$(date) \\n"
    )
    *_, end_of_options, title, body = desktop_command(summary, "linux")
    assert (end_of_options, title) == ("--", "Earnest: #1 ready")
    assert body.startswith(r"-u &lt;!channel&gt; @all [x](https://a.example) &lt;b&gt;$(date) \\n")
    *script, body = desktop_command(summary, "darwin")
    assert body.startswith(TITLE) and not any("channel" in word for word in script)


def test_a_chat_message_has_no_secret_or_local_path(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("SHOP_TOKEN", secret := "MadeUp9Value1AAA")
    detail = f"Cannot open /home/ada/shop/a.py {'.' * 257} {secret}"
    text = chat_text(Summary("1", "Greet", "failed", detail=detail, file="/home/ada/issues/1.md"))
    assert "[home]/shop/a.py" in text and "/home/ada" not in text and secret[:6] not in text
