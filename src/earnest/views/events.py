"""Events as scripts see them. This shape is public and documented: add to it, never rename."""

import json
import logging
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any, Literal

import msgspec

from earnest.core import events as ev
from earnest.core.agent_results import Review
from earnest.core.record import Record
from earnest.core.review_verdict import verdict
from earnest.core.steps import Call, Check, Step, Wait
from earnest.core.summary import iso_time
from earnest.system.files import writing

EventName = Literal[
    "issue_submitted",
    "phase_started",
    "agent_started",
    "phase_finished",
    "checks_started",
    "checks_finished",
    "attempt_failed",
    "wait_started",
    "wait_finished",
    "round_requested",
    "questions_answered",
    "plan_approved",
    "plan_edited",
    "message_sent",
    "message_delivered",
    "message_answered",
    "issue_finished",
]


class Event(Record, frozen=True):
    """One thing that happened to an issue. A field that does not apply is None, and absent from JSON."""

    seq: int
    """Rises with each event of a repository, with gaps."""
    time: str
    issue: str
    event: EventName
    title: str | None = None
    phase: str | None = None
    iteration: int | None = None
    executor: str | None = None
    model: str | None = None
    effort: str | None = None
    escalated_from: str | None = None
    verdict: str | None = None
    fixed_tests: tuple[str, ...] | None = None
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    state: str | None = None
    reason: str | None = None
    text: str | None = None
    resume_at: str | None = None
    pr: str | None = None
    report: str | None = None
    message_id: str | None = None
    message_type: str | None = None
    mid_call: bool | None = None

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


class EventFile:
    """Writes public events to a file as JSON lines."""

    def __init__(self, path: Path) -> None:
        with writing(path):
            self._path, self._file = path, FileIO(path, "a")

    def add(self, entry: ev.Entry) -> None:
        if not self._file.closed and (event := public_event(entry)):
            try:
                # Unbuffered and in one piece, so that readers and other writers see whole lines.
                self._file.write(f"{json.dumps(event.as_json())}\n".encode())
            except OSError as error:
                self.close()
                logging.getLogger(__name__).warning(
                    "No more events go to %s: %s.", self._path, error.strerror
                )

    def close(self) -> None:
        self._file.close()


def public_event(entry: ev.Entry) -> Event | None:
    """None for Earnest's own bookkeeping."""
    fields = _of_work(entry.event) or _of_issue(entry.event)
    if fields is None:
        return None
    when = datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="milliseconds")
    return Event(entry.seq, when, entry.issue, **fields)


def _of_work(event: ev.Event) -> dict[str, Any] | None:
    match event:
        case ev.Started(step):
            return _of_step(step)
        case ev.AgentStarted(phase, executor, model, effort, escalated_from, repeat=False):
            how = {"model": model, "effort": effort, "escalated_from": escalated_from}
            return {"event": "agent_started", "phase": phase, "executor": executor, **how}
        case ev.Called(result=result):
            said = verdict([result]) if isinstance(result, Review) else None
            return {"event": "phase_finished", "verdict": said, **_of_attempt(event)}
        case ev.Failed(failure):
            return {
                "event": "attempt_failed",
                "reason": failure.kind,
                "text": failure.message,
                **_of_attempt(event),
            }
        case ev.Checked(evidence, seconds):
            found = {"verdict": evidence.verdict, "fixed_tests": evidence.fixed_tests}
            return {"event": "checks_finished", "seconds": seconds, **found}
        case ev.Waited():
            return {"event": "wait_finished"}
    return None


def _of_step(step: Step) -> dict[str, Any] | None:
    match step:
        case Call(phase, iteration):
            return {"event": "phase_started", "phase": phase, "iteration": iteration}
        case Check():
            return {"event": "checks_started"}
        case Wait(until):
            return {"event": "wait_started", "resume_at": iso_time(until)}
    return None


def _of_attempt(event: ev.Called | ev.Failed) -> dict[str, Any]:
    return {
        "phase": event.phase,
        "executor": event.executor,
        "seconds": event.seconds,
        "input_tokens": event.usage.input_tokens,
        "output_tokens": event.usage.output_tokens,
        "cost_usd": event.usage.cost_usd,
    }


def _of_issue(event: ev.Event) -> dict[str, Any] | None:
    match event:
        case ev.Submitted(job):
            return {"event": "issue_submitted", "title": job.issue.title}
        case ev.Requested(kind=kind):
            return {"event": "round_requested", "reason": kind}
        case ev.Answered(text=text):
            return {"event": "questions_answered", "text": text}
        case ev.Approved():
            return {"event": "plan_approved"}
        case ev.PlanEdited():
            return {"event": "plan_edited"}
        case ev.MessageSent(message_id, kind, message):
            return {"event": "message_sent", "message_id": message_id, "message_type": kind, "text": message}
        case ev.MessageRelayed(message_id, mid_call):
            return {"event": "message_delivered", "message_id": message_id, "mid_call": mid_call}
        case ev.MessageAnswered(message_id, text):
            return {"event": "message_answered", "message_id": message_id, "text": text}
        case ev.Ended(ending, report, pr):
            return {
                "event": "issue_finished",
                "state": ending.state,
                "reason": ending.reason,
                "text": ending.detail or None,
                "resume_at": iso_time(ending.resume_at),
                "pr": pr.url if pr else None,
                "report": report,
            }
    return None
