"""Chooses the issues to resume, and rebuilds their jobs."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from earnest.config.phases import registry
from earnest.core.job import Job
from earnest.core.record import digest
from earnest.core.retry import is_due
from earnest.core.state import State
from earnest.core.summary import ACTIVE
from earnest.engine.batch import Batch
from earnest.engine.context import RunContext
from earnest.journal.journal import Journal


def due_issues(journal: Journal) -> list[str]:
    """The issues that were interrupted or whose halt is over, in the order of submission."""
    unfinished = sorted(
        journal.summaries.in_states([*ACTIVE, "interrupted", "halted"]), key=lambda s: s.submitted_at
    )
    idle = [s.id for s in unfinished if s.state not in ACTIVE and not s.fleet]
    return [issue for issue in idle if is_due(journal.history(issue).state, time.time())]


def with_dependants(journal: Journal, issues: Iterable[str]) -> list[Job]:
    """The jobs of these issues, and of the issues that only these still block."""
    jobs = {issue: journal.history(issue).state.job for issue in issues}
    held_up = [s.id for s in journal.summaries.in_states(["blocked"]) if s.reason == "DEPENDENCY"]
    waiting = {issue: journal.history(issue).state for issue in held_up if issue not in jobs}

    def is_freed(state: State) -> bool:
        others = map(journal.summaries.of, set(state.submission.blocked_by) - jobs.keys())
        are_through = all(other and other.lets_dependants_start for other in others)
        return are_through and not jobs.keys().isdisjoint(state.submission.blocked_by)

    while freed := [issue for issue, state in waiting.items() if is_freed(state)]:
        jobs |= {issue: waiting.pop(issue).job for issue in freed}
    return list(jobs.values())


def by_options(jobs: Iterable[Job]) -> list[list[Job]]:
    """Groups the jobs by the flags that they were started with."""
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(digest(job.overrides), []).append(job)
    return list(groups.values())


def batch_again(context: RunContext, jobs: Iterable[Job]) -> Batch:
    """A batch of the jobs with their stored text and flags, and the current configuration."""
    phases = registry(context.settings).phases

    def again(job: Job) -> Job:
        known = context.journal.summaries.of(job.issue.id)
        # An issue that has started no longer waits for others.
        sequential = job.sequential and not (known and known.branch)
        return replace(
            job, options=context.settings.run, phases=phases, sequential=sequential, steerable=True
        )

    return Batch([*map(again, jobs)])
