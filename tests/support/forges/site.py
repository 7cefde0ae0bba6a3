"""What a test can do to a repository on a forge, as the people who use it."""

import os
import re
import subprocess
import tempfile
import threading
import tomllib
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps, loads
from pathlib import Path
from urllib.parse import parse_qsl

import tomli_w

from earnest.config.schema import ForgeSettings
from earnest.forges.address import locate

# Values for `by`. Earnest's token is the robot's, which may write but not administer.
PEOPLE = {"owner": "admin", "writer": "write", "robot": "write", "reader": "read", "stranger": None}

# Patterns for `Site.fail`.
CREATE_PULL = r"POST .*/(pulls|merge_requests)$"
CREATE_COMMENT = r"POST .*/(comments|notes)$"

TEXT = "## Acceptance criteria\n- [ ] The greeting names the person\n"


@dataclass(frozen=True)
class Said:
    author: str
    text: str


@dataclass(frozen=True)
class PullSeen:
    number: int
    url: str
    title: str
    body: str
    state: str  # open, merged or closed
    draft: bool
    base: str
    branch: str
    head: str


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    content: bytes
    status: int = 0

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def json(self):
        return loads(self.content) if self.content else None


@dataclass
class Reply:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class _Fault:
    pattern: str
    reply: Reply
    after: bool
    times: int


class Site(ABC):
    """Earnest reaches the API through a front on loopback, which counts requests and injects faults."""

    kind: str
    name: str  # owner/name
    remote: str  # As the user's checkout has it.
    git_url: str  # As the site's own people push to it.
    fork_name = None

    def __init__(self, folder):
        self.folder = folder
        self.requests = []
        self.complaints = []
        self._faults = []
        self._lock = threading.RLock()
        self._front = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._front.server_port}"
        threading.Thread(target=self._front.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def settings(self):
        return ForgeSettings(kind=self.kind, url=self.url)

    def attach(self, project, *, trust=True):
        """Commits [forge] to the project's earnest.toml, pushes `main` here, and gives it the token.

        Without `trust`, which costs a process, the `earnest` command refuses to send that token.
        """
        file = project.repo / "earnest.toml"
        config = tomllib.loads(file.read_text()) if file.exists() else {}
        project.commit({file.name: tomli_w.dumps({**config, "forge": {"kind": self.kind, "url": self.url}})})
        project.env[f"{self.kind.upper()}_TOKEN"] = self.token("robot")
        project.git("config", "--global", f"url.{self.git_url}.insteadOf", self.remote)
        project.git("remote", "add", "origin", self.remote)
        project.git("push", "-qu", "origin", "main")
        project.git("remote", "set-head", "origin", "main")
        if trust:
            trusted = project.earnest("trust")
            assert trusted.returncode == 0, trusted.stderr
        return self

    def attach_fork(self, project):
        """As after cloning a fork of the robot's: that is `origin`, and this repository is `upstream`.

        The robot loses its write access here. Gives the fork's address for `git`.
        """
        self.fork_name = f"robot/{self.name.rpartition('/')[2]}"
        remote, git_url = self.remote.replace(self.name, self.fork_name), self._fork()
        project.git("remote", "rename", "origin", "upstream")
        project.git("config", "--global", f"url.{git_url}.insteadOf", remote)
        project.git("remote", "add", "origin", remote)
        return git_url

    def issue_url(self, number):
        return f"{self.remote.removesuffix('.git')}/issues/{number}"

    def connect(self, by="robot", token=None):
        """An async context manager that gives Earnest's `Forge` for this repository."""
        from earnest.forges.factory import client_for

        return client_for(locate(self.remote, self.settings), token or self.token(by))

    def fail(self, pattern, status=502, *, after=False, times=1, headers=None, body=b"<h1>No</h1>"):
        """Fails requests that match `METHOD /path`; `after` lets them take effect. Status 0 hangs up."""
        self._faults.append(_Fault(pattern, Reply(status, body, headers or {}), after, times))

    def mend(self):
        self._faults.clear()

    def push(self, branch, files, *, start=None, message="A person's change"):
        """A person's commit on top of `start`, which defaults to the branch itself. Gives the commit."""
        with tempfile.TemporaryDirectory(dir=self.folder) as clone:
            self.git("clone", "-q", "-b", start or branch, self.git_url, clone)
            for name, text in files.items():
                Path(clone, name).parent.mkdir(parents=True, exist_ok=True)
                Path(clone, name).write_text(text)
            self.git("-C", clone, "add", "-A")
            self.git("-C", clone, "commit", "-qm", message)
            self.git("-C", clone, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
            return self.git("-C", clone, "rev-parse", "HEAD")

    def head(self, branch):
        """The branch's commit, or None."""
        return self.git("ls-remote", self.git_url, f"refs/heads/{branch}").partition("\t")[0] or None

    def git(self, *args):
        done = self.try_git(*args)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def try_git(self, *args):
        person = ("-c", "user.name=Writer", "-c", "user.email=writer@example.com")
        env = {"PATH": _PATH, "HOME": str(self.folder)}
        return subprocess.run(
            ["git", *person, *args], cwd=self.folder, env=env, capture_output=True, text=True
        )

    def shut_down(self):
        self._front.shutdown()
        self._front.server_close()
        assert not self.complaints, "\n".join(self.complaints)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            line = f"{request.method} {request.path}"
            fault = next(
                (each for each in self._faults if each.times and re.search(each.pattern, line)), None
            )
            reply = self._serve(request) if not fault or fault.after else None
            if fault:
                fault.times -= 1
                reply = fault.reply
            request.status = reply.status
            return reply

    @abstractmethod
    def _serve(self, request): ...

    @abstractmethod
    def _fork(self):
        """Makes the robot's fork, and gives the address to push to."""

    @abstractmethod
    def token(self, by): ...

    @abstractmethod
    def issue(self, title="Greet by name", text=TEXT, *, labels=(), milestone=None, by="owner"):
        """Opens an issue and gives its number."""

    @abstractmethod
    def edit(self, number, *, text=None, title=None, by="owner"): ...

    @abstractmethod
    def label(self, number, name, *, by="owner"): ...

    @abstractmethod
    def unlabel(self, number, name): ...

    @abstractmethod
    def close(self, number, *, on_pull=False): ...

    @abstractmethod
    def reopen(self, number): ...

    @abstractmethod
    def comment(self, number, text, *, by="owner", on_pull=False): ...

    @abstractmethod
    def comments(self, number, *, on_pull=False):
        """A list of `Said`, oldest first."""

    @abstractmethod
    def pulls(self):
        """A list of `PullSeen`, oldest first."""

    @abstractmethod
    def status(self, commit, state, text="", *, name="ci"):
        """Reports `pending`, `passed` or `failed`. Earnest gets the text as the failure's log."""

    @abstractmethod
    def review(self, number, text, *, by="writer", approve=False, path=None, line=1):
        """Asks for changes, or approves. With a `path`, the text is an inline comment."""

    @abstractmethod
    def merge(self, number, *, squash=False, delete_branch=False): ...


def _handler_for(site):
    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            try:
                reply = site.answer(Request(self.command, self.path, headers, content))
            except Exception as error:
                site.complaints.append(f"{self.command} {self.path}: {error!r}"[:2000])
                raise
            if not reply.status:
                return
            body = reply.body if isinstance(reply.body, bytes) else dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {**reply.headers, "content-length": len(body)}.items():
                self.send_header(name, str(value))
            with suppress(ConnectionError):  # A daemon may be stopped in mid-request.
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_PUT = serve

        def log_message(self, *args):
            """`Site.requests` is the log."""

    return Handler


_PATH = os.environ["PATH"]  # Taken before any test swaps the environment.
