"""The state that the GitHub and GitLab doubles share: issues, pull requests and a real bare repository."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode

from tests.support.forges.site import PEOPLE, TEXT, PullSeen, Reply, Said, Site

USER_IDS = {name: number for number, name in enumerate([*PEOPLE, "github-actions[bot]"], 1)}


@dataclass
class Entry:
    """Something that happened to an issue or pull request."""

    id: int
    kind: str  # comment, review, inline, label, edit or rename
    by: str
    at: str
    text: str = ""
    more: dict = field(default_factory=dict)


@dataclass
class Thread:
    """An issue, or with a `branch`, a pull request."""

    number: int
    title: str
    text: str
    by: str
    at: str
    state: str = "open"
    labels: list = field(default_factory=list)
    milestone: str | None = None
    entries: list = field(default_factory=list)
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    draft: bool = False
    from_fork: str | None = None
    """The repository that holds the branch, if that is a fork."""
    blocked_by: list = field(default_factory=list)
    merged_at: str | None = None

    def of_kind(self, *kinds):
        return [entry for entry in self.entries if entry.kind in kinds]


@dataclass
class Run:
    id: int
    commit: str
    name: str
    state: str
    text: str
    more: dict = field(default_factory=dict)


class Refuse(Exception):
    def __init__(self, status, message, **more):
        self.reply = Reply(status, {"message": message, **more})


class Double(Site):
    def __init__(self, folder):
        super().__init__(folder)
        self.people = dict(PEOPLE)
        self.issues, self.requests_to_merge, self.runs = {}, {}, []
        self.remote = f"{self.url}/{self.name}.git"
        self.git_url = str(folder / "remote.git")
        self.git("init", "-q", "--bare", "-b", "main", self.git_url)
        self._ids = count(1000)

    def token(self, by):
        return f"token-of-{by}"

    def issue(self, title="Greet by name", text=TEXT, *, labels=(), milestone=None, by="owner"):
        number = self._next_number(on_pull=False)
        self.issues[number] = Thread(number, title, text, by, self._now(), milestone=milestone)
        for name in labels:
            self.label(number, name, by=by)
        return number

    def edit(self, number, *, text=None, title=None, by="owner"):
        issue = self.issues[number]
        issue.text, issue.title = text or issue.text, title or issue.title
        self.add(issue, "rename" if title else "edit", by)

    def label(self, number, name, *, by="owner"):
        self.issues[number].labels.append(name)
        self.add(self.issues[number], "label", by, name)

    def unlabel(self, number, name):
        self.issues[number].labels.remove(name)
        self.add(self.issues[number], "unlabel", "owner", name)

    def close(self, number, *, on_pull=False):
        self.thread(number, on_pull).state = "closed"

    def reopen(self, number):
        self.issues[number].state = "open"

    def comment(self, number, text, *, by="owner", on_pull=False):
        return self.add(self.thread(number, on_pull), "comment", by, text)

    def comments(self, number, *, on_pull=False):
        return [Said(entry.by, entry.text) for entry in self.thread(number, on_pull).of_kind("comment")]

    def pulls(self):
        return [
            PullSeen(
                *(each.number, self._page_of(each), each.title, each.text, each.state),
                *(each.draft, each.base, each.branch, self.head_of(each)),
            )
            for each in self.requests_to_merge.values()
        ]

    def status(self, commit, state, text="", *, name="ci", **more):
        self.runs.append(Run(next(self._ids), commit, name, state, text, more))

    def merge(self, number, *, squash=False, delete_branch=False):
        pull = self.requests_to_merge[number]
        assert not pull.draft, "a draft cannot be merged"
        head, bare = self.head_of(pull), ("-C", self.git_url)
        tree = self.git(*bare, "merge-tree", "--write-tree", pull.base, head)
        parents = ("-p", pull.base) if squash else ("-p", pull.base, "-p", head)
        commit = self.git(*bare, "commit-tree", tree, *parents, "-m", pull.title)
        self.git(*bare, "update-ref", f"refs/heads/{pull.base}", commit)
        pull.state, pull.merged_at = "merged", self._now()
        for fixed in re.findall(r"(?i)\b(?:fixes|closes) #(\d+)", pull.text) if pull.base == "main" else ():
            if int(fixed) in self.issues:
                self.close(int(fixed))
        if delete_branch:
            self.git(*bare, "branch", "-D", pull.branch)
            for child in self.requests_to_merge.values():
                if child.state == "open" and child.base == pull.branch:
                    child.base = pull.base

    def thread(self, number, on_pull):
        if found := (self.requests_to_merge if on_pull else self.issues).get(int(number)):
            return found
        raise Refuse(404, "Not Found")

    def add(self, thread, kind, by, text="", **more):
        thread.entries.append(Entry(next(self._ids), kind, by, self._now(), text, more))
        return thread.entries[-1]

    def open_pull(self, by, branch, base, title, text, **more):
        number = self._next_number(on_pull=True)
        pull = Thread(number, title, text, by, self._now(), branch=branch, base=base, **more)
        self.requests_to_merge[number] = pull
        self.head_of(pull)
        return pull

    def has_open_pull(self, branch, base, fork=None):
        pulls = self.requests_to_merge.values()
        return any(
            (p.branch, p.base, p.state, p.from_fork or None) == (branch, base, "open", fork) for p in pulls
        )

    def _fork(self):
        self.people["robot"] = None
        self.git("clone", "-q", "--bare", self.git_url, "fork.git")
        return str(self.folder / "fork.git")

    def head(self, branch, fork=None):
        if fork and fork == self.fork_name:
            # As on the real ones, the repository can read the commits of its forks.
            self.git("-C", self.git_url, "fetch", "-q", "../fork.git", "+refs/heads/*:refs/fork/*")
            found = self.try_git("-C", self.git_url, "rev-parse", "-q", "--verify", f"refs/fork/{branch}")
            return found.stdout.strip() or None
        found = self.try_git("-C", self.git_url, "rev-parse", "-q", "--verify", f"refs/heads/{branch}")
        return found.stdout.strip() or None

    def head_of(self, pull):
        if pull.state == "open":
            pull.head = self.head(pull.branch, pull.from_fork) or pull.head
        return pull.head

    def conflicts(self, pull):
        if pull.state != "open":
            return False
        return (
            self.try_git("-C", self.git_url, "merge-tree", "--write-tree", pull.base, pull.head).returncode
            == 1
        )

    def _serve(self, request):
        try:
            reply = self._route(request)
        except Refuse as refusal:
            return refusal.reply
        if request.method == "GET" and reply.status == 200 and not isinstance(reply.body, bytes):
            # As on the real ones, the tag covers the body alone, and not the links to other pages.
            etag = f'W/"{hashlib.sha256(json.dumps(reply.body).encode()).hexdigest()}"'
            if request.headers.get("if-none-match") == etag:
                return Reply(304, headers={"etag": etag})
            reply.headers["etag"] = etag
        return reply

    def _caller(self, request):
        by = request.headers.get("authorization", "").removeprefix("Bearer token-of-")
        if by not in USER_IDS:
            raise Refuse(401, "Bad credentials")
        return by

    def _page(self, request, items, render, default_size):
        size = min(int(request.query.get("per_page", default_size)), 100)
        page = int(request.query.get("page", 1))
        reply = Reply(200, [render(item) for item in items[(page - 1) * size : page * size]])
        if page * size < len(items):
            following = urlencode({**request.query, "page": page + 1})
            reply.headers["link"] = f'<{self.url}{request.path}?{following}>; rel="next"'
        return reply

    def _now(self):
        """Each event has a second of its own."""
        return f"{datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ids)):%Y-%m-%dT%H:%M:%SZ}"
