"""Has an installed release write the journals here: python -m tests.released.record ITS_BIN_FOLDER.

What a release wrote is never recorded again to make a test pass. For a new release, use a new folder.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released import snapshot
from tests.support import project as projects
from tests.support.daemons import LABEL, greeting
from tests.support.forges.gitlab import GitLabSite
from tests.support.project import ISSUE, PLAN, Project, error, eventually, review, system_path

FORM = """# The greeting has no name

### Before you start
- [x] Looked for duplicates

### What happened?
It says "Hello" and nothing else.
"""
GERMAN = "# Mit Namen grüßen\n\n## Akzeptanzkriterien\n- Der Gruß nennt die Person\n"
LABELLED = f"---\ntitle: Fix: the greeting\nlabels: [ui, bug]\n---\n{ISSUE}"
COMMENT = "## Acceptance criteria\n- [ ] It is polite\n\n![Today](/uploads/0123456789abcdef/today.png)"
HANG = {"sh": "sleep 600"}

DETECTED = {
    "greet.py": "def greet(name):\n    return 'Hello'\n",
    "test_greet.py": "import unittest\n\nfrom greet import greet\n\n\nclass Greet(unittest.TestCase):\n"
    "    def test_hello(self):\n        self.assertIn('Hello', greet('Ada'))\n",
    ".gitignore": "__pycache__/\n",
    "Makefile": "test:\n\tpython3 -m unittest -v\nlint:\n\tpython3 -m compileall -q .\n",
    ".github/workflows/ci.yml": "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n"
    "    steps:\n      - uses: actions/checkout@v4\n      - run: make lint\n      - run: make test\n",
}
BY_NAME = {
    "greet.py": "def greet(name):\n    return f'Hello, {name}'\n",
    "test_greet.py": DETECTED["test_greet.py"]
    + "\n    def test_name(self):\n        self.assertIn('Grace', greet('Grace'))\n",
}

_DIGESTS = """
import json, pathlib, sys
from earnest.journal.journal import Journal
journal = Journal(pathlib.Path(".git/earnest"))
states = {issue: journal.history(issue).state for issue in sys.argv[1:]}
print(json.dumps({issue: {
    "basis": s.basis, "rules": s.job.rules, "subject": s.job.subject, "demands": s.job.demands,
    "criteria": [[c.id, c.text] for c in s.criteria],
} for issue, s in states.items()}))
"""


def record_configured(project, site):
    snapshot.connect(project, site)
    project.git("push", "-qu", "origin", "main")
    project.script(
        {
            "loop": [{}],
            "1:loop": [greeting("Grace")],
            "12:qa": [review("not_met")],
            "14:qa": [HANG],
            "16:qa": [review(), HANG],
            "18:spec": [{"say": {"plan": "Add the name.", "criteria": ["It greets Ada by name"]}}],
            "19:spec": [{"say": {**PLAN["say"], "phases": ["exec", "qa"]}}],
            "13:qa": [error("usage_limit")],
        }
    )
    site.issue(labels=LABEL)
    site.comment(1, COMMENT, by="writer")
    project.json("daemon", "--once")
    site.review(1, "Greet Grace instead.")
    project.json("daemon", "--once")
    for name, text in {"11": ISSUE, "12": ISSUE, "17": FORM, "18": GERMAN, "19": LABELLED}.items():
        project.run(issue=project.issue(f"{name}.md", text))
    project.run("--ready-gate", issue=project.issue("15.md"))
    _kill_in_review(project, "14", 1)
    _kill_in_review(project, "16", 2, "--ready-gate")
    project.run(issue=project.issue("13.md"))
    snapshot.save("configured", project, site, **_facts(project))


def record_detected(project):
    met = review(evidence="test_greet.Greet.test_name")
    project.script({"exec": [{"write": BY_NAME}], "qa": [met], "22:qa": [review("not_met")], "23:qa": [HANG]})
    for name in ("21", "22"):
        project.run(issue=project.issue(f"{name}.md"))
    _kill_in_review(project, "23", 1)
    snapshot.save("detected", project, **_facts(project))


def _kill_in_review(project, issue, number, *flags):
    process = project.start("run", project.issue(f"{issue}.md"), *flags)
    reviews = eventually(lambda: [c for c in project.calls("qa") if c["subject"] == issue][number - 1 :])
    process.kill()
    process.wait()
    os.killpg(os.getpgid(reviews[0]["pid"]), signal.SIGKILL)


def _facts(project):
    status = project.json("status")[1]["issues"]
    python = [str(projects.BIN / "python"), "-c", _DIGESTS, *(entry["id"] for entry in status)]
    digests = subprocess.run(python, cwd=project.repo, capture_output=True, check=True).stdout
    return {"status": status, "digests": json.loads(digests)}


def main(release):
    projects.BIN = Path(release)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        path, site = system_path(root / "bin"), GitLabSite(root)
        record_configured(Project(root / "a", path), site)
        site.shut_down()
        record_detected(Project(root / "b", path, DETECTED))


if __name__ == "__main__":
    main(sys.argv[1])
