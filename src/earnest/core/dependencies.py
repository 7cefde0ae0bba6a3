"""Works out an issue's parents and blockers from the states of the issues before it."""

from collections.abc import Mapping
from typing import Final

from earnest.core.events import DependenciesResolved
from earnest.core.job import Job, Parent
from earnest.core.summary import DELIVERED, Summary

INTO_STACK: Final = "INTO_STACK"
"""The reason of an issue that was merged into its parent's branch, and so is not in the base yet."""

Earlier = Mapping[str, Summary | None]


def resolve_dependencies(job: Job, earlier: Earlier) -> DependenciesResolved:
    """The job's parents and blockers. `earlier` has the summary of each issue that the job follows."""
    parents, blocked_by = [], []
    for needed in dict.fromkeys(job.needs):
        issue = _holder_of(needed, job, earlier)
        summary, builds_on = earlier[issue], needed in job.after
        if summary is None or not summary.lets_dependants_start:
            blocked_by.append(issue)
        elif builds_on and summary.state == "merged":
            parents.append(Parent(issue, "", "", merged=True))
        elif builds_on and summary.imported_from:
            blocked_by.append(issue)
        elif builds_on and summary.state in DELIVERED and summary.branch and summary.head:
            parents.append(Parent(issue, summary.branch, summary.head))
    return DependenciesResolved(tuple(parents), tuple(blocked_by))


def _holder_of(issue: str, job: Job, earlier: Earlier) -> str:
    """The issue whose branch now has this one's work."""
    summary = earlier[issue]
    if summary and summary.reason == INTO_STACK and issue in job.links_below[1:]:
        return _holder_of(job.stack[job.stack.index(issue) - 1], job, earlier)
    return issue
