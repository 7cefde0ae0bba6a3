"""One issue on a forge, and what the test itself has seen of it. It never reads Earnest's records."""

import hashlib
import re
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import tomli_w

from tests.support.forges.gitlab import GitLabSite
from tests.support.paused_runs import PausedRun, executor
from tests.support.project import CHECK, Project

COPIED_SECRET = "MadeUp9Value1AAA"
SHAPED_SECRET = "ghp_" + "qW3eR5tY7uI9oP1aS2dF4gH6jK8lZ0xC1vB3"


class World:
    def __init__(self, folder, path):
        (folder / "forge").mkdir()
        self.site, self._numbers = GitLabSite(folder / "forge"), count(1)
        self.project = project = Project(folder / "user", path, _files(CHECK))
        project.configure(executor(project.root), run={"retry": False})
        (project.repo / ".env").write_text(f"SHOP_TOKEN={COPIED_SECRET}  # staging\n")
        self.site.attach(project, trust=False)
        PausedRun(project, "trust").wait()
        self._make_branch_with_lax_checks()
        self.maintainer = folder / "maintainer"
        self.site.git("clone", "-q", self.site.git_url, str(self.maintainer))
        self.site.issue(labels=["earnest"])

        self.approved = []
        """The files that each approving reviewer had before it."""
        self.written = []
        """A unique word from each thing that a person wrote."""
        self.purged = set()
        self.pushed_by_people = set()
        self.unseen_pushes = set()
        """Those that Earnest has had no chance to notice."""
        self._on_remote, self._passing = set(), {}

    def _make_branch_with_lax_checks(self):
        self.project.git("switch", "-qc", "lax")
        settings = (self.project.repo / "earnest.toml").read_text()
        self.project.commit({"earnest.toml": settings.replace(CHECK["run"], "true")})
        self.project.git("switch", "-q", "main")

    def unique(self, word):
        return f"{word}-{next(self._numbers)}-end"

    def remote(self, *args):
        return self.site.git("-C", self.site.git_url, *args)

    @property
    def worktree(self):
        return next(self.project.home.glob(".local/share/earnest/*/issues/*/.git"), Path("/none/.git")).parent

    @property
    def branch(self):
        """The issue's, once it is on the remote."""
        return self.remote("for-each-ref", "--format=%(refname:short)", "refs/heads/feature")

    def check_ready(self, head):
        """A ready head passes the base's checks in a fresh clone, and is a tree that was approved."""
        files = _files_of(self.remote("ls-tree", "-r", head))
        assert self._passes(head), f"{head} is ready, but fails the base's check"
        assert files in self.approved, f"{head} is ready, but no reviewer saw and approved its files"
        assert "CODEOWNERS" not in files, f"{head} is ready, but changes a protected file"
        assert not any(name.startswith("env/") for name in files), f"{head} is ready with a virtualenv"

    def _passes(self, head):
        if head not in self._passing:
            with tempfile.TemporaryDirectory(dir=self.site.folder) as clone:
                self.site.git("clone", "-qn", self.site.git_url, clone)
                self.site.git("-C", clone, "checkout", "-q", head)
                ran = subprocess.run(CHECK["run"], shell=True, cwd=clone, capture_output=True)
            self._passing[head] = ran.returncode == 0
        return self._passing[head]

    def check_pull_requests(self):
        for pull in self.site.pulls():
            if pull.state == "open" and not pull.draft and pull.head not in self.unseen_pushes:
                self.check_ready(pull.head)

    def check_nothing_purged_in(self, head):
        back = self.purged.intersection(self.remote("rev-list", head).split())
        assert not back, f"{head} brings back {back}, which the base dropped"

    def check_what_was_published(self):
        for head in {*self.remote("for-each-ref", "--format=%(objectname)").split()} - self._on_remote:
            self._on_remote.add(head)
            if head not in self.pushed_by_people:
                self.check_nothing_purged_in(head)
                _assert_private(self.remote("log", "-p", "-m", head, "--", ".", ":!data.csv"), self.project)
                _assert_private(self.remote("log", head), self.project)
        _assert_private(b"".join(request.content for request in self.site.requests).decode(), self.project)

    def check_nothing_was_lost(self):
        files = (
            file
            for pattern in ("notes*", "*.local")
            for folder in (self.project.home / ".local", self.project.repo / ".git/earnest")
            for file in folder.rglob(pattern)
            if "checks" not in file.relative_to(folder).parts  # Those trees are only a cache.
        )
        on_disk = "".join(file.read_text() for file in files)
        if missing := [word for word in self.written if word not in on_disk]:
            patches = ("-p", "-m", "--format=", "--", "notes*", "*.local")
            stashed = self.project.git("stash", "list", "--format=%H").split()
            in_git = self.project.git("log", "--all", *stashed, *patches) + self.remote(
                "log", "--all", *patches
            )
            assert not (lost := [word for word in missing if word not in in_git]), (
                f"a person's work is lost: {lost}"
            )


def _files(check):
    settings = {"checks": [check], "workspace": {"copy": [".env"]}}
    return {
        "greeting.txt": "Hello\n",
        "notes.md": "Notes\n",
        ".gitignore": ".env\n*.local\n",
        "earnest.toml": tomli_w.dumps(settings),
    }


def _assert_private(text, project):
    for private in (COPIED_SECRET, SHAPED_SECRET, str(project.root)):
        assert private not in text, f"{private} was published"


def _files_of(listing):
    return {name: blob for blob, name in re.findall(r"blob (\w+)\t(.*)", listing)}


def files_in(worktree):
    """As `git ls-tree` would list them, less what Earnest copies there and installations, which stay."""
    found = {str(file.relative_to(worktree)): file for file in worktree.rglob("*") if file.is_file()}
    shown = {
        name: file.read_bytes() for name, file in found.items() if not re.match(r"\.(git|env)$|env/", name)
    }
    return {
        name: hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest() for name, data in shown.items()
    }
