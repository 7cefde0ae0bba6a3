"""Ways to run `earnest daemon`, and to read what it left on the forge."""

import json
from contextlib import chdir
from dataclasses import dataclass

from click.testing import CliRunner

from earnest.cli.main import earnest
from earnest.journal.journal import Journal

LABEL = ["earnest"]


@dataclass(frozen=True)
class Pass:
    exit_code: int
    issues: list
    log: str

    @property
    def states(self):
        return {issue["id"]: issue["state"] for issue in self.issues}


def once(project, *flags):
    """`daemon --once` in this process. Use it with `at_home`."""
    with chdir(project.repo):
        done = CliRunner().invoke(earnest, ["daemon", "--once", "--json", *flags], catch_exceptions=False)
    return Pass(done.exit_code, json.loads(done.stdout)["issues"], done.stderr)


def serve(project, *flags):
    return project.start("daemon", "--interval", "300ms", *flags)


def standing(project, issue):
    with Journal(project.repo / ".git/earnest") as journal:
        summary = journal.summaries.of(str(issue))
    return summary and summary.state


def greeting(text):
    """A coder's turn that passes the check."""
    return {"write": {"greeting.txt": f"Hello, {text}\n"}, "say": {"summary": f"Greets {text}."}}


def said(site, number, words, *, on_pull=False):
    """Earnest's comments that hold these words."""
    comments = site.comments(number, on_pull=on_pull)
    return [each.text for each in comments if each.author == "robot" and words in each.text]
