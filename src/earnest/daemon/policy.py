"""What the daemon does about an issue, given its state and what the forge shows. Nobody is watching it,
so whatever costs money needs either a person's act or a bounded count."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

from earnest.core.events import Approved, DependenciesResolved, PlanEdited, Requested, SteeringEvent
from earnest.core.issue import Issue
from earnest.core.job import PullRequest
from earnest.core.publishing import chosen_base
from earnest.core.record import Record
from earnest.core.retry import is_due
from earnest.core.state import State
from earnest.core.steer import FOLLOW_THE_PLAN
from earnest.core.steps import Ending
from earnest.core.summary import ACTIVE, CLOSED, DELIVERED, SUCCESSFUL, WAITS_FOR_PERSON, Summary

RETRY_PAUSES = (0, 600, 3600)
"""Seconds before each further try of a step that the forge or git failed."""
_TEMPORARY_FAILURES = ("forge", "git", "pr_creation", "push_rejected")
_ONLY_PLANNED = Ending("planned")
"""The ending of a run whose phases write nothing. A plan that waits for approval has a reason."""
_SPEND_LIMITS = ("TOKEN_BUDGET", "COST_BUDGET")


class ForgeSnapshot(Record, frozen=True):
    """What one poll of the forge showed of an issue that is still open."""

    labelled: bool = False
    issue: Issue | None = None
    """Its text, where that `awaits_start` and a writer approved it with the label."""
    requests: tuple[SteeringEvent, ...] = ()
    """What people have said, and what its pull request calls for. Some may have been handled."""
    pull_base: str | None = None
    placed: DependenciesResolved = DependenciesResolved()


class Start(Record, frozen=True):
    """Run it with this text."""

    issue: Issue
    flags: dict[str, Any] = {}


class Continue(Record, frozen=True):
    """Record these, and run it with the text that it had."""

    requests: tuple[SteeringEvent, ...] = ()
    new_base: str | None = None


class AskForPerson(Record, frozen=True):
    """It needs a person."""

    why: Literal["stopped", "rounds", "spend"]


Action = Start | Continue | AskForPerson


def is_watched(summary: Summary, label: str) -> bool:
    """Whether an issue that was run here is one that the daemon looks after."""
    if summary.state in CLOSED:
        return False
    had_label = summary.file is None and label.casefold() in map(str.casefold, summary.labels)
    waits_for_comment = summary.file is None and summary.reason in WAITS_FOR_PERSON
    return (
        had_label
        or waits_for_comment
        or bool(summary.pr or summary.resume_at)
        or summary.state == "interrupted"
    )


def awaited(parents: Iterable[str], known: Mapping[str, Summary], labelled: Collection[str]) -> list[str]:
    """Those of the issues that it builds on which are being worked on, or are meant to be."""

    def is_pending(parent: str) -> bool:
        if parent not in known:
            return parent in labelled
        return known[parent].state in ACTIVE or (
            parent in labelled and not known[parent].lets_dependants_start
        )

    return [parent for parent in dict.fromkeys(parents) if is_pending(parent)]


def awaits_start(state: State | None, reworded: bool) -> bool:
    """Whether a label on the issue asks for a run from its text as that is now."""
    if state is None:
        return True
    standing = state.ending.state if state.ending else None
    if state.job.imported_from:
        return state.branch.pr is None and standing not in DELIVERED
    return reworded or (state.ending == _ONLY_PLANNED and not state.submission.unattended)


def watched_pull(state: State) -> PullRequest | None:
    """Another tool's pull request is not ours to look after."""
    return None if state.job.imported_from else state.branch.pr


def next_action(state: State | None, seen: ForgeSnapshot, max_rounds: int, now: float) -> Action | None:
    """For an issue that no process holds."""
    if state is None or state.job.imported_from:
        return Start(seen.issue) if seen.issue else None
    ending = state.ending
    if ending is None:
        # A run that a person began and then stopped is theirs to resume.
        return (
            Continue()
            if not state.submission.aborted and (state.submission.unattended or seen.labelled)
            else None
        )
    if _continues(state, ending, math.inf):
        return Continue() if _continues(state, ending, now) else None
    if seen.issue:
        # The flags that asked only for a plan would only give another.
        return Start(seen.issue, {} if ending == _ONLY_PLANNED else state.job.overrides)
    if state.branch.pr and ending.reason in _SPEND_LIMITS:
        return AskForPerson("spend")
    return _follow_up(state, ending, seen, max_rounds)


def _continues(state: State, ending: Ending, now: float) -> bool:
    """Whether it continues without a person by this time."""
    if ending.state == "failed" and ending.reason in _TEMPORARY_FAILURES:
        tried = state.unattended.idle_resumes
        return tried < len(RETRY_PAUSES) and now >= state.updated_at + RETRY_PAUSES[tried]
    return is_due(state, now)


def _follow_up(state: State, ending: Ending, seen: ForgeSnapshot, max_rounds: int) -> Action | None:
    if new_base := chosen_base(state, seen.pull_base):
        return Continue(new_base=new_base)
    news = tuple(request for request in seen.requests if request.key not in state.request_keys)
    only_approves = all(isinstance(event, Approved) for event in news)
    if news and (only_approves or state.unattended.rounds < max_rounds):
        return Continue(news)
    if _was_never_worked_on(state, ending) or _parents_moved(state, ending, seen.placed):
        return Continue()
    if news:
        return AskForPerson("rounds")
    was_told = ending.state in SUCCESSFUL or ending.reason in WAITS_FOR_PERSON
    return None if was_told else AskForPerson("stopped")


def unchecked_ending(state: State, push: Requested | None, move: Action | None) -> Ending | None:
    """Delivered work is no longer `ready` if a person has changed it, and no round is left to judge that."""
    ending = state.ending
    if not (push and ending and ending.state in DELIVERED and move == AskForPerson("rounds")):
        return None
    detail = "A person has changed its branch or base, and the daemon has no round left to judge that."
    return None if ending.reason == "UNCHECKED_PUSH" else Ending("needs_review", "UNCHECKED_PUSH", detail)


def unmet_ending(state: State, seen: ForgeSnapshot, move: Action | None) -> Ending | None:
    """Work is no longer `ready` if a writer asks for a change, and no round is left to make it."""
    if not (state.ending and state.ending.state == "ready" and move == AskForPerson("rounds")):
        return None
    asked = [event.text for event in seen.requests if isinstance(event, Requested) and event.is_criterion]
    asked += [FOLLOW_THE_PLAN for event in seen.requests if isinstance(event, PlanEdited)]
    detail = f"The daemon has no round left for this request: {'; '.join(asked)[:500]}"
    return Ending("needs_review", "OPEN_REQUEST", detail) if asked else None


def _was_never_worked_on(state: State, ending: Ending) -> bool:
    """These endings clear the requests, so any that are there were recorded since."""
    return (
        bool(state.requests.pending)
        and ending.state in DELIVERED | {"blocked"}
        and not state.submission.blocked_by
    )


def _parents_moved(state: State, ending: Ending, placed: DependenciesResolved) -> bool:
    if placed.blocked_by:
        return False
    # A pull request follows even while its issue is stopped, or it would show its parent's old commits.
    is_out = ending.state in DELIVERED or state.branch.pr is not None
    return bool(state.submission.blocked_by) or (is_out and placed.parents != state.parents)
