"""One account of each issue from sequant's three: run logs, state and metrics. Each call counts once.

Logs are the fullest but get rotated, state holds only each phase's last try, and metrics only whole runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from earnest.compat.sequant import formats
from earnest.compat.sequant.files import Files
from earnest.core.failures import Failure
from earnest.core.job import PullRequest
from earnest.core.summary import EndState
from earnest.core.usage import Usage
from earnest.errors import FailureKind
from earnest.text.terminal import printable

WHOLE_RUN = "run"
"""Stands for the phases of a run of which only the metrics are left."""

_STATES: dict[str, EndState] = {
    "ready_for_merge": "needs_review",
    "waiting_for_human_merge": "needs_review",
    "waiting_for_qa_gate": "needs_review",
    "merged": "merged",
    "abandoned": "abandoned",
    "blocked": "blocked",
}
_OUTCOMES: dict[str, EndState] = {"success": "needs_review", "failed": "failed", "partial": "halted"}
_FAILURES: dict[str, FailureKind] = {
    "context_overflow": "context_overflow",
    "timeout": "timeout",
    "api_error": "outage",
    "rate_limit": "rate_limit",
    "billing": "billing",
    "pr_creation": "pr_creation",
}
_REJECTED = "AC_NOT_MET"


@dataclass
class PastCall:
    """An agent call that sequant made."""

    phase: str
    start: float
    end: float
    verdict: str | None = None
    failure: Failure | None = None
    """A review that rejects the work has not failed."""
    usage: Usage = field(default_factory=Usage)
    shared_by: int = 1
    """The issues of a whole run."""

    @property
    def seconds(self) -> float:
        return round(max(self.end - self.start, 0) / self.shared_by, 3)

    def is_after(self, moment: float) -> bool:
        """A whole run ends after its last call, which may have been imported before its log was rotated."""
        return self.start >= moment if self.phase == WHOLE_RUN else self.end > moment


@dataclass
class Story:
    """All that sequant's files say of one issue."""

    id: str
    title: str = ""
    state: EndState = "halted"
    at: float = 0.0
    """When it came to that state."""
    labels: tuple[str, ...] = ()
    branch: str | None = None
    worktree: str | None = None
    pr: PullRequest | None = None
    calls: list[PastCall] = field(default_factory=list)

    def reaches(self, state: EndState, at: float) -> None:
        self.state, self.at = state, max(self.at, at)

    def opens(self, number: int | None, url: str | None) -> None:
        if number and url and url.startswith(("https://", "http://")):
            self.pr = PullRequest(number, printable(url))


def stories(files: Files) -> list[Story]:
    """Oldest first."""
    found: dict[int, Story] = {}

    def story_of(number: int) -> Story:
        return found.setdefault(number, Story(str(number)))

    for log in files.logs:
        for logged in log.issues:
            _take_log(story_of(logged.issue_number), logged, log)
    started = [issue for issue in files.states if issue.status != "not_started"]
    for issue in started:
        _take_state(story_of(issue.number), issue)
    tracked = {str(issue.number) for issue in started}
    for run in sorted(files.metrics, key=lambda run: run.date):
        _take_metrics([story_of(number) for number in dict.fromkeys(run.issues)], run, tracked)
    for story in found.values():
        story.calls.sort(key=lambda call: call.end)
    return sorted(found.values(), key=lambda story: story.at)


def _take_log(story: Story, logged: formats.IssueLog, log: formats.RunLog) -> None:
    calls = [_logged_call(phase) for phase in logged.phases if phase.status != "skipped"]
    story.title, story.labels = printable(logged.title), tuple(map(printable, logged.labels))
    story.calls += calls
    story.opens(logged.pr_number, logged.pr_url)
    if logged.status == "success":
        state: EndState = "needs_review" if any(call.phase != "spec" for call in calls) else "planned"
    else:
        state = "halted" if logged.aborted else _stopped_by(calls) or "failed"
    story.reaches(state, calls[-1].end if calls else log.end_time.timestamp())


def _logged_call(phase: formats.PhaseLog) -> PastCall:
    call = PastCall(printable(phase.phase), phase.start_time.timestamp(), phase.end_time.timestamp())
    call.verdict = phase.verdict
    if phase.status != "success" and phase.verdict != _REJECTED:
        category = "timeout" if phase.status == "timeout" else phase.error_context.category
        call.failure = Failure(_FAILURES.get(category, "agent_error"), printable(phase.error))
    return call


def _take_state(story: Story, issue: formats.IssueState) -> None:
    calls = sorted(filter(None, map(_tracked_call, issue.phases, issue.phases.values())), key=lambda c: c.end)
    logged_until = max((call.end for call in story.calls), default=0.0)
    # The state's clock starts just before the log's, so a call that was logged never starts after it ended.
    story.calls += [call for call in calls if call.start > logged_until]
    story.title = printable(issue.title)
    story.branch = printable(issue.branch) if issue.branch else None
    story.worktree = printable(issue.worktree) if issue.worktree else None
    if issue.pr:
        story.opens(issue.pr.number, issue.pr.url)
    is_cut_short = issue.window_halt or any(phase.status == "in_progress" for phase in issue.phases.values())
    stopped = None if is_cut_short else _stopped_by(calls)
    story.reaches(_STATES.get(issue.status) or stopped or "halted", issue.last_activity.timestamp())


def _tracked_call(name: str, phase: formats.PhaseState) -> PastCall | None:
    if not (phase.status in ("completed", "failed") and phase.started_at and phase.completed_at):
        return None
    call = PastCall(printable(name), phase.started_at.timestamp(), phase.completed_at.timestamp())
    if phase.status == "failed" and _REJECTED in phase.error:
        call.verdict = _REJECTED
    elif phase.status == "failed":
        call.failure = Failure("agent_error", printable(phase.error))
    return call


def _stopped_by(calls: Sequence[PastCall]) -> EndState | None:
    last = next((call for call in reversed(calls) if call.phase != "loop"), None)
    if last and last.failure:
        return "halted" if last.failure.kind in ("rate_limit", "billing") else "failed"
    return "blocked" if last and last.verdict == _REJECTED else None


def _take_metrics(members: Sequence[Story], run: formats.RunMetrics, tracked: set[str]) -> None:
    """Tokens are known only for the run, so its issues share them equally, each on its last call."""
    end = run.date.timestamp()
    start = end - run.duration
    for place, story in enumerate(members):
        within = [call for call in story.calls if start <= call.end <= end]
        if not within:
            within = [PastCall(WHOLE_RUN, start, end, shared_by=len(members))]
            story.calls += within
            # As of its start, so that it never overrules what a log once told of the same run.
            if start > story.at and story.id not in tracked:
                story.reaches(_OUTCOMES[run.outcome], start)
        max(within, key=lambda call: call.end).usage += _share(run.metrics, place, len(members))


def _share(tokens: formats.Tokens, place: int, among: int) -> Usage:
    taken_in = (
        tokens.tokens_used - tokens.output_tokens if tokens.input_tokens is None else tokens.input_tokens
    )
    totals = (max(taken_in, 0), tokens.output_tokens, tokens.cache_tokens)
    return Usage(*((total + place) // among for total in totals))
