"""A real Gitea server."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path

import httpx

from tests.support import tools
from tests.support.forges.site import PEOPLE, TEXT, PullSeen, Reply, Said, Site
from tests.support.project import eventually

_PASSWORD = "only-for-tests"
_NOBODY = 65534
_CONFIG = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


class GiteaServer:
    def __init__(self):
        programs = tools.conda("gitea=1.25.5")
        # Not under pytest's folder, which only its owner may enter: Gitea refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="earnest-gitea-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        config = self.folder / "app.ini"
        config.write_text(_CONFIG.format(folder=self.folder, port=port))
        how = {"cwd": self.folder, "env": {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(self.folder)}}
        if os.getuid() == 0:
            for path in (self.folder, config):
                os.chown(path, _NOBODY, _NOBODY)
            how |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        gitea = [programs / "gitea", "-c", config]
        with (self.folder / "log").open("w") as log:
            self._process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **how)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.numbers = count(1)
        try:
            eventually(self._is_up)
            admin = ["--admin", "--username", "boss", "--password", _PASSWORD, "--email", "boss@example.com"]
            create = [*gitea, "admin", "user", "create", *admin, "--must-change-password=false"]
            subprocess.run(create, check=True, capture_output=True, **how)
            self.tokens = {"boss": self.new_token("boss")}
            for name in PEOPLE:
                self.add_user(name)
        except BaseException:
            self.stop()
            raise

    def add_user(self, name):
        user = {"username": name, "password": _PASSWORD, "email": f"{name}@example.com"}
        self.call("boss", "POST", "/admin/users", {**user, "must_change_password": False})
        self.tokens[name] = self.new_token(name)

    def new_token(self, user, scopes=("all",)):
        fields = {"name": f"test-{next(self.numbers)}", "scopes": scopes}
        reply = self.http.post(f"/api/v1/users/{user}/tokens", json=fields, auth=(user, _PASSWORD))
        return reply.raise_for_status().json()["sha1"]

    def attempt(self, by, method, path, body=None):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        return self.http.request(method, f"/api/v1{path}", json=body, headers=headers)

    def call(self, by, method, path, body=None):
        reply = self.attempt(by, method, path, body)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def stop(self):
        self.http.close()
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.http.get("/api/healthz").is_success
        except httpx.TransportError:
            return False


class GiteaSite(Site):
    kind = "gitea"

    def __init__(self, folder, server, organization=None):
        super().__init__(folder)
        self.server = server
        fields = {"name": f"shop-{next(server.numbers)}", "default_branch": "main"}
        where = f"/orgs/{organization}/repos" if organization else "/user/repos"
        self.name = server.call("owner", "POST", where, fields)["full_name"]
        self.remote = f"{server.url}/{self.name}.git"
        self.git_url = self.remote.replace("://", f"://writer:{self.token('writer')}@")
        self._ids = {}
        for person, permission in PEOPLE.items():
            if permission in ("write", "read") and not organization:
                self._call("PUT", f"/collaborators/{person}", {"permission": permission})

    def token(self, by):
        return self.server.tokens[by]

    def issue(self, title="Greet by name", text=TEXT, *, labels=(), milestone=None, by="owner"):
        fields = {"title": title, "body": text, "labels": [self._label_id(name) for name in labels]}
        if milestone:
            fields["milestone"] = self._id("/milestones", title=milestone)
        return self._call("POST", "/issues", fields, by)["number"]

    def edit(self, number, *, text=None, title=None, by="owner"):
        time.sleep(2)  # Gitea keeps whole seconds, and Earnest allows the labelling one.
        self._call("PATCH", f"/issues/{number}", {"body": text, "title": title or ""}, by)

    def label(self, number, name, *, by="owner"):
        self._call("POST", f"/issues/{number}/labels", {"labels": [self._label_id(name)]}, by)

    def unlabel(self, number, name):
        self._call("DELETE", f"/issues/{number}/labels/{self._label_id(name)}")

    def close(self, number, *, on_pull=False):
        self._call("PATCH", f"/{'pulls' if on_pull else 'issues'}/{number}", {"state": "closed"})

    def reopen(self, number):
        self._call("PATCH", f"/issues/{number}", {"state": "open"})

    def comment(self, number, text, *, by="owner", on_pull=False):
        self._call("POST", f"/issues/{number}/comments", {"body": text}, by)

    def comments(self, number, *, on_pull=False):
        return [
            Said(each["user"]["login"], each["body"])
            for each in self._call("GET", f"/issues/{number}/comments")
        ]

    def pulls(self):
        pages = (self._call("GET", f"/pulls?state=all&sort=oldest&limit=50&page={n}") for n in count(1))
        return [
            PullSeen(
                *(each["number"], each["html_url"], each["title"], each["body"]),
                "merged" if each["merged"] else each["state"],
                *(each["draft"], each["base"]["ref"], each["head"]["label"], each["head"]["sha"]),
            )
            for page in takewhile(bool, pages)
            for each in page
        ]

    def status(self, commit, state, text="", *, name="ci"):
        state = {"passed": "success", "failed": "failure", "pending": "pending"}[state]
        self._call("POST", f"/statuses/{commit}", {"state": state, "context": name, "description": text})

    def fail_next_job(self, log):
        """As a runner of Gitea Actions does, over its protocol."""

        def tell(method, headers=None, **fields):
            path = f"/api/actions/runner.v1.RunnerService/{method}"
            return self.server.http.post(path, json=fields, headers=headers).raise_for_status().json()

        token = self._call("POST", "/actions/runners/registration-token")["token"]
        runner = tell("Register", name="runner", token=token, labels=["any"])["runner"]
        me = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = eventually(lambda: tell("FetchTask", me).get("task"))["id"]
        now = datetime.now(UTC).isoformat()
        tell("UpdateLog", me, taskId=task, rows=[{"time": now, "content": log}], noMore=True)
        tell("UpdateTask", me, state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": now})

    def review(self, number, text, *, by="writer", approve=False, path=None, line=1):
        fields = {"event": "APPROVED" if approve else "REQUEST_CHANGES", "body": text}
        if path:
            inline = {"path": path, "new_position": line, "body": text}
            fields = {"event": "APPROVED" if approve else "COMMENT", "comments": [inline]}
        self._call("POST", f"/pulls/{number}/reviews", fields, by)

    def merge(self, number, *, squash=False, delete_branch=False):
        fields = {"Do": "squash" if squash else "merge", "delete_branch_after_merge": delete_branch}

        def merged():
            reply = self.server.attempt("owner", "POST", f"/repos/{self.name}/pulls/{number}/merge", fields)
            assert reply.is_success or "try again later" in reply.text, reply.text
            return reply.is_success

        eventually(merged)

    def _fork(self):
        eventually(lambda: not self._call("GET", "")["empty"])
        self._call("DELETE", "/collaborators/robot")
        self._call("POST", "/forks", {}, "robot")
        return f"{self.server.url}/{self.fork_name}.git".replace("://", f"://robot:{self.token('robot')}@")

    def _serve(self, request):
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        reply = self.server.http.request(
            request.method, request.target, content=request.content, headers=headers
        )
        reframed = ("content-length", "content-encoding", "transfer-encoding", "date")
        kept = {name: value for name, value in reply.headers.items() if name not in reframed}
        return Reply(reply.status_code, reply.content, kept)

    def _call(self, method, path, body=None, by="owner"):
        return self.server.call(by, method, f"/repos/{self.name}{path}", body)

    def _label_id(self, name):
        return self._id("/labels", name=name, color="#336699")

    def _id(self, path, **fields):
        key = (path, *fields.values())
        if key not in self._ids:
            self._ids[key] = self._call("POST", path, fields)["id"]
        return self._ids[key]
