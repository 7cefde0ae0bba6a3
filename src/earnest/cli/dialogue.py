"""Asks the person at the terminal for answers and approvals. It writes to standard error only."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import click

from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.core.waits import assumed_questions
from earnest.text.terminal import one_line, printable
from earnest.views.summaries import choices_of, question_lines


def has_person() -> bool:
    """Whether someone can reply: not in CI, a pipe or a background job."""
    if os.environ.get("CI") or not all(s and s.isatty() for s in (sys.stdin, sys.stdout, sys.stderr)):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # It is not our controlling terminal, so reading it cannot suspend us.
        return True


def ask_questions(summary: Summary) -> str:
    """One text that answers them all."""
    _say(f"\n#{summary.id} {one_line(summary.title)}: the planner asks (Ctrl-C answers later)")
    replies = [_ask(question) for question in summary.questions]
    return replies[0] if len(replies) == 1 else "\n".join(f"{n}. {r}" for n, r in enumerate(replies, 1))


def _ask(question: Mapping[str, Any]) -> str:
    choices = choices_of(question)
    default = next((letter for letter, choice in choices.items() if choice == question["recommended"]), None)
    _say("\n".join(["", *question_lines(question)]))
    reply = _read("A letter, or your own words" if choices else "Your answer", default)
    return choices.get(reply.lower().removesuffix(")"), reply)


def ask_for_approval(state: State) -> bool | str:
    """Yes, not now, or what should be different."""
    issue = state.job.issue
    _say(f"\n#{issue.id} {one_line(issue.title)}: the plan\n")
    _say(printable(state.plan.plan) if state.plan else "The chosen phases hold no planner.")
    _say("\n".join(["", *(one_line(f"{c.id} ({c.source}): {c.text}") for c in state.criteria), ""]))
    for question in assumed_questions(state):
        _say(one_line(f"Assumed: {question.question} {question.recommended}"))
    reply = _read("Approve it? y, n for later, or say what to change", "n")
    return {"y": True, "yes": True, "n": False, "no": False}.get(reply.lower(), reply)


def _read(prompt: str, default: str | None) -> str:
    while not (reply := str(click.prompt(prompt, default=default, err=True)).strip() or default):
        pass
    return reply


def _say(text: str) -> None:
    click.echo(text, err=True)
