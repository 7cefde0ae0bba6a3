"""sequant's version 1 run log, from the events of one run."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from earnest.compat.sequant.attempts import Attempt, attempt_of, issue_number
from earnest.compat.sequant.formats import GENERATOR, LOG_FOLDER
from earnest.core.agent_results import Review
from earnest.core.events import Called, Entry, Failed
from earnest.core.job import Revision
from earnest.core.options import Options
from earnest.core.phase_selection import ALWAYS
from earnest.core.state import State
from earnest.core.summary import SUCCESSFUL
from earnest.git.repository import Repository
from earnest.system.files import write_atomically, writing

Json = dict[str, Any]

_CATEGORIES = {
    **{kind: kind for kind in ("context_overflow", "timeout", "rate_limit", "billing")},
    "usage_limit": "rate_limit",
    "outage": "api_error",
    "auth": "api_error",
}
_SOURCES = {"spec": "chat", "labels": "label-fallback"}
_CHANGES = {"A": "added", "D": "deleted"}


@dataclass
class _Issue:
    state: State
    calls: list[tuple[Entry, Attempt]] = field(default_factory=list)


class RunLog:
    """Collects a run's events, and writes them as sequant's run log."""

    def __init__(
        self, run_id: str, folder: Path | None, repository: Repository, options: Options, sequential: bool
    ) -> None:
        self._run_id, self._git, self._started = run_id, repository.git, time.time()
        self._folder = folder or repository.root / LOG_FOLDER
        with writing(self._folder):  # Now, before any agent is paid.
            self._folder.mkdir(parents=True, exist_ok=True)
        self._issues: dict[str, _Issue] = {}
        self._start_commit = self._head()
        self._config = {
            "phases": options.phases or ALWAYS,
            "sequential": sequential,
            "qualityLoop": options.quality_loop,
            "maxIterations": options.max_iterations,
        }

    def on_entry(self, entry: Entry, state: State) -> None:
        issue = self._issues.setdefault(entry.issue, _Issue(state))
        issue.state = state
        if attempt := attempt_of(entry.event, state):
            issue.calls.append((entry, attempt))

    def write(self, aborted_by: str | None) -> None:
        """Nothing, if no issue was run."""
        if self._issues:
            name = f"run-{_iso(self._started)[:19].replace(':', '-')}-{self._run_id}.json"
            write_atomically(self._folder / name, f"{json.dumps(self._document(aborted_by), indent=2)}\n")

    def _document(self, aborted_by: str | None) -> Json:
        issues, ended = [self._issue(issue) for issue in self._issues.values()], time.time()
        statuses = Counter(issue["status"] for issue in issues)
        summary = {
            "totalIssues": len(issues),
            "passed": statuses["success"],
            "failed": statuses["failure"],
            "partial": statuses["partial"],
            "aborted": sum("aborted" in issue for issue in issues),
            "totalDurationSeconds": round(ended - self._started, 3),
        }
        return _given(
            version=1,
            generator=GENERATOR,
            runId=self._run_id,
            startTime=_iso(self._started),
            endTime=_iso(ended),
            config=self._config,
            issues=issues,
            summary=summary,
            startCommit=self._start_commit,
            endCommit=self._head(),
            abortedBy=aborted_by,
        )

    def _issue(self, issue: _Issue) -> Json:
        state = issue.state
        return _given(
            issueNumber=issue_number(state.job.issue.id),
            title=state.job.issue.title,
            labels=state.job.issue.labels,
            status=_status(state),
            phases=[self._phase(entry, attempt) for entry, attempt in issue.calls],
            totalDurationSeconds=round(sum(attempt.seconds for _, attempt in issue.calls), 3),
            aborted=None if state.ending else True,
            abortReason=None if state.ending else "interrupted",
            prNumber=state.branch.pr and state.branch.pr.number,
            prUrl=state.branch.pr and state.branch.pr.url,
            specRecommendation=_recommendation(state),
        )

    def _phase(self, entry: Entry, attempt: Attempt) -> Json:
        event = entry.event
        kind = event.failure.kind if isinstance(event, Failed) else ""
        review = event.result if isinstance(event, Called) and isinstance(event.result, Review) else None
        context = {"stderrTail": [], "stdoutTail": [], "category": _CATEGORIES.get(kind, "unknown")}
        return _given(
            phase=attempt.phase,
            issueNumber=issue_number(entry.issue),
            startTime=_iso(entry.at - attempt.seconds),
            endTime=_iso(entry.at),
            durationSeconds=round(attempt.seconds, 3),
            status="timeout" if kind == "timeout" else "failure" if attempt.error else "success",
            error=attempt.error,
            errorContext=context if attempt.error else None,
            verdict=attempt.verdict,
            summary=review and _review_summary(review),
            **self._change(event.revision if isinstance(event, Called | Failed) else None),
        )

    def _change(self, at: Revision | None) -> Json:
        if at is None or at.tree == at.base_tree:
            return {}
        diff = ("diff-tree", "-r", "-z", "--no-renames", at.base_tree, at.tree)
        letters = self._git.attempt_now(*diff, "--name-status").paths[::2]
        counts = [line.split("\t", 2) for line in self._git.attempt_now(*diff, "--numstat").paths]
        stats = [
            {
                "path": path,
                "additions": int(added) if added.isdigit() else 0,  # A binary file has no lines.
                "deletions": int(deleted) if deleted.isdigit() else 0,
                "status": _CHANGES.get(letter, "modified"),
            }
            for letter, (added, deleted, path) in zip(letters, counts, strict=False)
        ]
        return {"filesModified": [s["path"] for s in stats], "fileDiffStats": stats, "commitHash": at.head}

    def _head(self) -> str | None:
        found = self._git.attempt_now("rev-parse", "-q", "--verify", "HEAD")
        return found.text if found.ok else None


def _status(state: State) -> str:
    if state.ending and state.ending.state in SUCCESSFUL:
        return "success"
    return "partial" if state.ending and state.ending.reason == "timeout" else "failure"


def _recommendation(state: State) -> Json | None:
    route = state.progress.route
    if route is None or route.source == "flag":
        return None
    return {
        "source": _SOURCES.get(route.source, route.source),
        "phases": [phase for phase in route.phases if phase != "spec"],
        "qualityLoop": state.job.options.quality_loop,
    }


def _review_summary(review: Review) -> Json:
    unmet = [f"{judged.id}: {judged.evidence}" for judged in review.criteria if judged.status == "not_met"]
    to_fix = [found.description for found in review.findings if found.recommended_action == "fix_now"]
    return {
        "acMet": sum(judged.status == "met" for judged in review.criteria),
        "acTotal": len(review.criteria),
        "gaps": [*unmet, *to_fix],
        "suggestions": [found.description for found in review.findings if found.description not in to_fix],
    }


def _iso(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
