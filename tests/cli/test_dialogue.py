"""Asking in place, on a real pseudo-terminal."""

import os
import pty
import subprocess

from tests.support.project import BIN, PLAN
from tests.support.steering import QUESTION, judged


def converse(project, *exchanges):
    """Runs an issue, and types each reply when its prompt shows. Gives the exit code and the screen."""
    ours, theirs = pty.openpty()
    command = [BIN / "earnest", "run", project.issue(), "--approve-plan", "--no-tui"]
    process = subprocess.Popen(
        command, cwd=project.repo, env=project.env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    project.started.append(process)
    os.close(theirs)
    screen, seen = "", 0
    for prompt, reply in [*exchanges, ("Next:", "")]:
        while prompt not in screen[seen:]:
            screen += os.read(ours, 4096).decode(errors="replace")
        seen = len(screen)
        os.write(ours, reply.encode()) if reply else None
    code = process.wait()
    os.close(ours)
    return code, screen


def test_questions_a_correction_and_the_approval_are_asked_in_place(project):
    asks = {"say": {"plan": "It depends.", "questions": [QUESTION, QUESTION, {"question": "Why?"}]}}
    project.script({"spec": [asks, PLAN], "qa": [judged(R_1="met")]})

    code, screen = converse(
        project,
        ("own words [a]:", "\n"),
        ("own words [a]:", "B\n"),
        ("Your answer:", "To be kind.\n"),
        ("change [n]:", "In French.\n"),
        ("change [n]:", "y\n"),
    )

    assert (code, project.phases()) == (0, ["spec"] * 3 + ["exec", "qa"])
    assert "a) First name (recommended)" in screen and "Add the name." in screen
    prompt = project.calls("exec")[0]["prompt"]
    assert "Answer: 1. First name\n2. Full name\n3. To be kind." in prompt and "R-1: In French." in prompt


def test_the_end_of_input_leaves_the_issue_waiting(project):
    code, screen = converse(project, ("change [n]:", "\x04"))
    assert (code, project.phases()) == (0, ["spec"]) and "AWAITING_APPROVAL" in screen
