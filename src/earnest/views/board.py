"""The current state of issues, for the grid, the heartbeat, the dashboard and MCP."""

from dataclasses import dataclass

from earnest.core.events import Entry, Started, Submitted
from earnest.core.phases import Phase
from earnest.core.review_verdict import verdict
from earnest.core.state import State
from earnest.core.steps import Call, Check
from earnest.core.summarize import summarize
from earnest.core.summary import ACTIVE, Summary
from earnest.journal.agent_stream import spoke_at
from earnest.journal.journal import Journal
from earnest.journal.summaries import Summaries
from earnest.reports.advice import local_time
from earnest.text.terminal import one_line
from earnest.views.format import duration
from earnest.views.summaries import standing, tone_of
from earnest.views.table import Tone

STALL_SECONDS = 300
STAGES = ("plan", "code", "checks", "review")
"""Phases are many and can be added, so views show the four stages that they fall into."""

_STEPS_IN_WORDS = {
    "claim": "naming the branch",
    "provision": "preparing the worktree",
    "route": "choosing the phases",
    "announce": "posting the plan",
    "survey": "running the checks before the change",
    "check": "running the checks",
    "sync": "bringing the branch up to date",
    "finish": "finishing",
}


@dataclass
class Row:
    """One issue on the board."""

    summary: Summary
    """Unlike `state`, it knows of the issue's lock and of the agent's latest activity."""
    state: State
    last_active_at: float
    """The time of its last event or agent activity."""
    began_at: float | None = None

    def elapsed(self, now: float) -> float | None:
        until = now if self.summary.state in ACTIVE else self.summary.updated_at
        return None if self.began_at is None else until - self.began_at

    def is_stalled(self, now: float) -> bool:
        return self.summary.state == "running" and now - self.last_active_at >= STALL_SECONDS

    def doing(self, now: float) -> str:
        summary, step = self.summary, self.summary.step or ""
        if summary.state == "waiting" and summary.resume_at:
            wake = f"waiting until {local_time(summary.resume_at)}, in {duration(summary.resume_at - now)}"
            return one_line(": ".join(filter(None, [wake, summary.detail])))
        if summary.state != "running":
            due = f", due at {local_time(summary.resume_at)}" if summary.resume_at else ""
            return one_line(standing(summary) + due)
        if summary.executor:
            return one_line(f"{step}, {summary.executor}: {summary.activity or 'working'}")
        return _STEPS_IN_WORDS.get(step, f"{step}: setting up, or waiting for a free agent")

    def marks(self) -> dict[str, Tone]:
        """By stage. One that has not run on the code as it is now is dim."""
        state = self.state
        done = {_stage(state.job.phase(name)) for name in state.progress.done}
        marks: dict[str, Tone] = {stage: "good" if stage in done else "dim" for stage in STAGES}
        if evidence := state.current_evidence:
            marks["checks"] = tone_of(evidence.verdict)
        if reviews := state.current_reviews.values():
            marks["review"] = tone_of(verdict(reviews))
        if (failed := state.attempts.failed) and failed.phase:
            passes = not state.ending or state.ending.state == "halted"
            marks[_stage(state.job.phase(failed.phase))] = "doubtful" if passes else "bad"
        if state.ending and state.ending.reason in ("GAVE_UP", "NO_IMPLEMENTATION"):
            marks["code"] = "bad"
        if isinstance(step := state.submission.step, Call | Check):
            stage = _stage(state.job.phase(step.phase)) if isinstance(step, Call) else "checks"
            marks[stage] = "now" if self.summary.state == "running" else "doubtful"
        return marks


class Board:
    """The issues of a run or a journal, kept up to date from events."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}

    def on_entry(self, entry: Entry, state: State) -> None:
        known = None if isinstance(entry.event, Submitted) else self.rows.get(entry.issue)
        began_at = (known and known.began_at) or (entry.at if isinstance(entry.event, Started) else None)
        self.rows[entry.issue] = Row(summarize(state), state, entry.at, began_at)

    def look(self, summaries: Summaries, now: float) -> None:
        """Reads what no event shows: an agent's latest activity, and whether the lock was released."""
        for row in self.in_states(*ACTIVE):
            if latest := summaries.of(row.summary.id):
                if latest.activity not in (None, row.summary.activity):
                    row.last_active_at = now
                row.summary = latest

    def in_states(self, *states: str) -> list[Row]:
        return [row for row in self.rows.values() if row.summary.state in states]


def row_of(journal: Journal, summary: Summary) -> Row:
    """For views in a process other than the run's."""
    history = journal.history(summary.id)
    if history.is_empty:
        raise journal.database.damaged(f"issue {summary.id} has no events")
    if summary.state not in ACTIVE:
        return Row(summary, history.state, summary.updated_at)
    starts = (entry.at for entry in journal.entries(summary.id, kind="started"))
    began_at = next((at for at in starts if at >= summary.submitted_at), None)
    return Row(summary, history.state, max(summary.updated_at, spoke_at(journal, summary.id)), began_at)


def _stage(phase: Phase) -> str:
    if phase.writes:
        return "code"
    return "plan" if phase.stage in ("plan", "prepare") else "review"
