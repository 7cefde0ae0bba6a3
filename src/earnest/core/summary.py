"""One issue at a glance. Light on imports, since `status` must answer at once."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Final, Literal, NamedTuple

EndState = Literal["ready", "needs_review", "planned", "blocked", "halted", "failed", "merged", "abandoned"]
IssueState = EndState | Literal["queued", "running", "waiting", "interrupted"]

DELIVERED = frozenset({"ready", "needs_review"})
CLOSED = frozenset({"merged", "abandoned"})
ACTIVE = frozenset({"queued", "running", "waiting"})
SUCCESSFUL = DELIVERED | {"planned", "merged"}

QUESTIONS: Final = "QUESTIONS"
AWAITING_APPROVAL: Final = "AWAITING_APPROVAL"
WAITS_FOR_PERSON = frozenset({QUESTIONS, AWAITING_APPROVAL})
"""The reasons of an issue that has a plan, and gets no code until a person replies."""


class CriterionSummary(NamedTuple):
    """Where one acceptance criterion stands."""

    id: str
    text: str
    source: str
    status: str | None = None
    """None until the branch as it is has been reviewed."""
    proof: str | None = None
    """red_to_green, passed_before, cited or opinion. None unless a reviewer called it met."""


class Summary(NamedTuple):
    """Where one issue stands."""

    id: str
    title: str
    state: IssueState
    reason: str | None = None
    detail: str = ""
    branch: str | None = None
    head: str | None = None
    worktree: str | None = None
    report: str | None = None
    pr: str | None = None
    resume_at: float | None = None
    file: str | None = None
    """The path of a file issue."""
    step: str | None = None
    """The phase, or other step, that is under way."""
    executor: str | None = None
    iteration: int = 1
    tokens: int = 0
    cost_usd: float = 0.0
    labels: tuple[str, ...] = ()
    submitted_at: float = 0.0
    updated_at: float = 0.0
    activity: str | None = None
    """The latest thing that its agent did."""
    fleet: str | None = None
    worker: str | None = None
    """Whose disk `worktree` is on, in a fleet."""
    imported_from: str | None = None
    """The tool that did the work, until Earnest runs the issue itself."""
    questions: tuple[dict[str, Any], ...] = ()
    """What the planner waits to hear: each has `question`, `options` and `recommended`."""
    criteria: tuple[CriterionSummary, ...] = ()
    open_findings: tuple[str, ...] = ()
    """What the agents found and a person should settle before merging, each in a line."""

    @property
    def lets_dependants_start(self) -> bool:
        return self.state in SUCCESSFUL and self.reason != AWAITING_APPROVAL

    def as_json(self) -> dict[str, object]:
        """The entry that `run`, `ready`, `resume` and `status` print."""
        times = {name: iso_time(getattr(self, name)) for name in ("resume_at", "submitted_at", "updated_at")}
        return {**self._asdict(), **times, "criteria": [c._asdict() for c in self.criteria]}


def summary_from(fields: Mapping[str, Any]) -> Summary:
    """Builds a summary, ignoring fields of a later release so that a running daemon survives an upgrade."""
    summary = Summary(**{name: fields[name] for name in Summary._fields if name in fields})
    criteria = tuple(CriterionSummary._make(row[: len(CriterionSummary._fields)]) for row in summary.criteria)
    return summary._replace(
        labels=tuple(summary.labels),
        questions=tuple(summary.questions),
        criteria=criteria,
        open_findings=tuple(summary.open_findings),
    )


def iso_time(epoch: float | None) -> str | None:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="seconds") if epoch else None
