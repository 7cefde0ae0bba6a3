"""Turns issues into jobs, and settles which builds on which and which waits for which."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.structs import replace

from earnest.config.phases import registry
from earnest.core.graph import Graph, in_order
from earnest.core.issue import Issue
from earnest.core.issue_parser import as_first_read
from earnest.core.job import Job
from earnest.core.record import Record
from earnest.core.summary import DELIVERED, IssueState
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.system.redaction import redact


class Arrangement(Record, frozen=True):
    """How the user wants the issues of one run related, beyond what their text says."""

    sequential: bool = False
    batches: Sequence[Sequence[str]] = ()
    chain: bool = False
    stacked: bool = False
    strict: bool = False


class Batch(Record, frozen=True):
    """The jobs of one run."""

    jobs: Sequence[Job]
    warnings: Sequence[str] = ()
    fresh: bool = False
    """Their checks run again, whatever the cache holds."""

    @property
    def graph(self) -> Graph:
        return {job.issue.id: job.follows for job in self.jobs}


async def plan_batch(
    context: RunContext,
    issues: Sequence[Issue],
    overrides: Mapping[str, Any],
    arrangement: Arrangement | None = None,
) -> Batch:
    """Turns issues into a batch of jobs, changing nothing.

    Refuses a cycle, and any warning under `strict`.
    """
    arrangement = arrangement or Arrangement()
    order = in_order({issue.id: issue.depends_on for issue in issues})
    previous = {later: earlier for earlier, later in pairwise(order)}
    linked = arrangement.chain or arrangement.stacked
    bases = {kind: await context.bases.default_name(kind) for kind in {issue.uses_remote for issue in issues}}
    template = Job(
        Issue("", ""),
        "",
        context.settings.run,
        registry(context.settings).phases,
        overrides=dict(overrides),
        steerable=True,
    )
    in_run, waits, jobs = set(order), _waits(arrangement, previous), []
    for issue in issues:
        job = replace(template, issue=_with_stored_criteria(context, issue), base=bases[issue.uses_remote])
        job = replace(job, waits=tuple(waits.get(issue.id, ())), sequential=arrangement.sequential)
        jobs.append(await _with_dependencies(context, job, in_run))
    if linked:
        # Each issue builds only on the previous one, which already contains the earlier ones.
        jobs = [_after_link(job, previous.get(job.issue.id), in_run) for job in jobs]
    if arrangement.stacked:
        jobs = _stacked(context, jobs, order)
    jobs = [_keep_previous_base_and_stack(context, job, keep_links=not linked) for job in jobs]

    warnings = [f"#{job.issue.id}: {caveat}" for job in jobs for caveat in job.caveats]
    warnings += _preflight(issues, order) if linked or arrangement.strict else []
    if warnings and arrangement.strict:
        raise EarnestError("\n".join(warnings), "Mend these, or leave out --strict-preflight.")
    batch = Batch(jobs, warnings)
    in_order(batch.graph)
    return batch


async def plan_gate(
    context: RunContext, issue: Issue, overrides: Mapping[str, Any], branch: str | None
) -> Batch:
    """Plans the job for `earnest ready`, on the issue's own branch or on one that a person wrote."""
    [job] = (await plan_batch(context, [issue], overrides)).jobs
    known = context.journal.summaries.of(issue.id)
    own = known.branch if known else None
    if known and known.imported_from:
        branch, own = branch or own, None
    if branch is None and own is None:
        raise EarnestError(
            f"Earnest has no branch for issue {issue.id}.", "Run it first, or name your own with --branch."
        )
    branch = branch and branch.removeprefix(f"{context.push_remote.name}/")
    if branch and branch != own:
        await context.bases.adopted_tip(branch, issue.uses_remote)
        if branch == job.base:
            raise EarnestError(f"{branch} is the base branch.", "Name the branch with the work, or --base.")
        job = replace(job, adopt=branch)
    return Batch([replace(job, gate_only=True)])


async def _with_dependencies(context: RunContext, job: Job, in_run: set[str]) -> Job:
    """The job, building on dependencies that are in the run or delivered. Other open ones become caveats."""
    after, caveats, old = [], [], _previous_job(context, job.issue.id)
    for other in job.issue.depends_on:
        standing = _state_of(context, other)
        # Keep a parent that is only being reworked: dropping it would remove commits that this issue builds
        # on.
        is_built_on = old and other in old.after and standing != "abandoned"
        if other in in_run or is_built_on or standing in DELIVERED | {"merged"}:
            after.append(other)
        elif await context.trackers.of(job.issue).is_open(other):
            caveats.append(f"It depends on #{other}, which is not done and not part of this run.")
    return replace(job, after=tuple(after), caveats=tuple(caveats))


def _state_of(context: RunContext, issue: str) -> IssueState | None:
    known = context.journal.summaries.of(issue)
    return known.state if known else None


def _previous_job(context: RunContext, issue: str) -> Job | None:
    """The job that the issue's branch was last worked on under."""
    history = context.journal.history(issue)
    is_begun = not history.is_empty and history.state.branch.name and not history.state.job.imported_from
    return history.state.job if is_begun else None


def _with_stored_criteria(context: RunContext, issue: Issue) -> Issue:
    if not (old := _previous_job(context, issue.id)):
        return issue
    # The journal keeps text redacted, so that is the form to compare.
    redacted = msgspec.json.decode(redact(msgspec.json.encode(issue).decode()), type=Issue)
    requests = context.journal.history(issue.id).state.conversation.requests
    kept = as_first_read(redacted, old.issue, [request.criterion.text for request in requests])
    return replace(issue, criteria=kept.criteria, candidates=kept.candidates)


def _after_link(job: Job, link: str | None, in_run: set[str]) -> Job:
    outside = tuple(parent for parent in job.after if parent not in in_run)
    return replace(job, after=(link, *outside) if link else outside)


def _stacked(context: RunContext, jobs: list[Job], order: list[str]) -> list[Job]:
    """Stacks the jobs.

    Merged dependencies join the lowest open one, so they show in no pull request's diff.
    """
    outside = dict.fromkeys(parent for job in jobs for parent in job.after if parent not in order)
    merged = [parent for parent in outside if _state_of(context, parent) == "merged"]
    lowest = next((issue for issue in order if _state_of(context, issue) != "merged"), None)

    def link(job: Job) -> Job:
        own = [parent for parent in job.after if parent not in merged]
        return replace(job, after=(*own, *(merged if job.issue.id == lowest else ())), stack=tuple(order))

    return [*map(link, jobs)]


def _keep_previous_base_and_stack(context: RunContext, job: Job, keep_links: bool) -> Job:
    """An issue keeps its base and its place in a chain, unless this run says otherwise."""
    if not (old := _previous_job(context, job.issue.id)):
        return job
    job = replace(job, base=job.base if job.options.base else old.base, adopt=old.adopt)
    if not keep_links:
        return job
    below = filter(None, (_previous_job(context, link) for link in old.links_below))
    held_below = {*old.links_below, *(parent for link in below for parent in link.after)}
    links = [parent for parent in old.after if parent in old.stack or parent not in old.issue.depends_on]
    own = [parent for parent in job.after if parent not in held_below]
    return replace(job, after=tuple(dict.fromkeys((*own, *links))), stack=old.stack)


def _waits(arrangement: Arrangement, previous: dict[str, str]) -> Graph:
    grouped = [issue for group in arrangement.batches for issue in set(group)]
    if twice := next((issue for issue in grouped if grouped.count(issue) > 1), None):
        raise EarnestError(f"#{twice} is in two batches.", "Name each issue in one --batch.")
    waits = {issue: list(earlier) for earlier, later in pairwise(arrangement.batches) for issue in later}
    if arrangement.sequential:
        for issue, earlier_issue in previous.items():
            waits.setdefault(issue, []).append(earlier_issue)
    return waits


def _preflight(issues: Sequence[Issue], order: list[str]) -> list[str]:
    warnings = [f"#{issue.id}: It states no acceptance criteria." for issue in issues if not issue.criteria]
    if order != [issue.id for issue in issues]:
        warnings.append(f"Their dependencies put the issues in another order: {', '.join(order)}.")
    return warnings
