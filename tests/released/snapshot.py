"""Saves a project's journal, git history, issue files and forge as text, and restores them elsewhere."""

import json
import sqlite3
import subprocess
from contextlib import closing
from itertools import count
from pathlib import Path

import msgspec

from tests.support.forges.double import Entry, Thread

FOLDER = Path(__file__).with_name("0.1.0")
_ROOT, _FORGE = "/released", "http://forge.example"


def save(name, project, site=None, **facts):
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)

    def write(file, text):
        text = text.replace(str(project.root), _ROOT)
        (folder / file).write_text(text.replace(site.url, _FORGE) if site else text)

    with closing(sqlite3.connect(_journal(project))) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        write("journal.sql", "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"]))
    (folder / "repository.fi").write_bytes(_git(project, "fast-export", "--all"))
    facts["files"] = {path.name: path.read_text() for path in sorted(project.root.glob("*.md"))}
    if site:
        heads = project.git("-C", site.git_url, "for-each-ref", "--format=%(objectname):%(refname)")
        threads = msgspec.to_builtins([site.issues, site.requests_to_merge])
        facts["forge"] = {"refs": heads.split(), "threads": threads, "next_id": next(site._ids)}
    write("facts.json", json.dumps(facts, indent=1, ensure_ascii=False) + "\n")


def restore(name, project, site=None):
    """Gives the facts that were saved with it. Worktrees and cached check results are not restored."""

    def read(file):
        text = (FOLDER / name / file).read_text().replace(_ROOT, str(project.root))
        return text.replace(_FORGE, site.url) if site else text

    _git(project, "fast-import", "--quiet", "--force", stdin=(FOLDER / name / "repository.fi").read_bytes())
    project.git("reset", "-q", "--hard")
    _journal(project).parent.mkdir()
    with closing(sqlite3.connect(_journal(project))) as db:
        db.executescript(read("journal.sql"))
    facts = json.loads(read("facts.json"))
    for file, text in facts["files"].items():
        project.issue(file, text)
    if site:
        connect(project, site)
        project.git("push", "-q", "origin", *facts["forge"]["refs"])
        for thread in (thread for kind in facts["forge"]["threads"] for thread in kind.values()):
            thread["from_fork"] = thread["from_fork"] or None  # Recorded as a flag; the double wants a name.
        threads = msgspec.convert(facts["forge"]["threads"], list[dict[int, Thread]], str_keys=True)
        site.issues, site.requests_to_merge = threads
        for thread in (*site.issues.values(), *site.requests_to_merge.values()):
            thread.entries = [Entry(**entry) for entry in thread.entries]
        site._ids = count(facts["forge"]["next_id"])
    return facts


def connect(project, site):
    """Unlike `Site.attach`, this keeps the forge's port out of the commits."""
    project.configure(forge={"kind": site.kind, "url": site.url})
    project.env[f"{site.kind.upper()}_TOKEN"] = site.token("robot")
    project.git("config", "--global", f"url.{site.git_url}.insteadOf", site.remote)
    project.git("remote", "add", "origin", site.remote)


def _journal(project):
    return project.repo / ".git/earnest/journal.db"


def _git(project, *args, stdin=None):
    done = subprocess.run(["git", *args], cwd=project.repo, env=project.env, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
