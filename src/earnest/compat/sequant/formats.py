"""The parts of sequant's version 1 files that Earnest reads. Other keys are ignored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

LOG_FOLDER = ".sequant/logs"
GENERATOR = "earnest"
"""Marks the run logs that Earnest wrote, which it must not import."""

Time = Annotated[datetime, Meta(tz=True)]
Number = Annotated[int, Meta(ge=1, le=2**53)]
Amount = Annotated[int, Meta(ge=0, le=2**53)]


class _Shape(Struct, frozen=True, rename="camel"):
    pass


class PhaseState(_Shape, frozen=True):
    """One phase of an issue in the state file."""

    status: str
    started_at: Time | None = None
    completed_at: Time | None = None
    error: str = ""


class Pull(_Shape, frozen=True):
    """A pull request in the state file."""

    number: Number
    url: str


class IssueState(_Shape, frozen=True):
    """One issue in the state file."""

    number: Number
    title: str
    status: Literal[
        "not_started",
        "in_progress",
        "waiting_for_qa_gate",
        "ready_for_merge",
        "waiting_for_human_merge",
        "merged",
        "blocked",
        "abandoned",
    ]
    last_activity: Time
    branch: str | None = None
    worktree: str | None = None
    current_phase: str | None = None
    phases: dict[str, PhaseState] = {}
    pr: Pull | None = None
    window_halt: dict[str, Any] | None = None


class StateFile(_Shape, frozen=True):
    """The state file, which has each issue's latest status."""

    version: Literal[1]
    issues: dict[str, Any]
    """Each an `IssueState`, read alone so that a damaged one costs no other."""


class ErrorContext(_Shape, frozen=True):
    """The category of a phase's error."""

    category: str = "unknown"


class PhaseLog(_Shape, frozen=True):
    """One phase in a run log."""

    phase: str
    start_time: Time
    end_time: Time
    status: Literal["success", "failure", "timeout", "skipped"]
    error: str = ""
    verdict: str | None = None
    error_context: ErrorContext = ErrorContext()


class IssueLog(_Shape, frozen=True):
    """One issue in a run log."""

    issue_number: Number
    title: str
    status: Literal["success", "failure", "partial"]
    phases: tuple[PhaseLog, ...] = ()
    labels: tuple[str, ...] = ()
    aborted: bool = False
    pr_number: Number | None = None
    pr_url: str | None = None


class RunLog(_Shape, frozen=True):
    """The log of one run."""

    version: Literal[1]
    run_id: str
    start_time: Time
    end_time: Time
    issues: tuple[IssueLog, ...]
    generator: str | None = None


class Tokens(_Shape, frozen=True):
    """A run's token counts."""

    tokens_used: Amount = 0
    output_tokens: Amount = 0
    cache_tokens: Amount = 0
    input_tokens: Amount | None = None


class RunMetrics(_Shape, frozen=True):
    """One run in the metrics file."""

    id: str
    date: Time
    """When the run ended."""
    duration: Annotated[float, Meta(ge=0, le=1e8)]
    issues: tuple[Number, ...]
    outcome: Literal["success", "partial", "failed"]
    metrics: Tokens = Tokens()


class MetricsFile(_Shape, frozen=True):
    """The metrics file, which has each run's totals."""

    version: Literal[1]
    runs: tuple[Any, ...]
    """Each a `RunMetrics`."""
