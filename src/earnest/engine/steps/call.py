"""A phase's agent call, and what becomes of the files that it leaves."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import anyio

from earnest.core.agent_results import Plan, Review
from earnest.core.commit_message import commit_message
from earnest.core.events import AgentStarted, Called, Failed
from earnest.core.evidence import SETUP_FAILED
from earnest.core.failures import Failure
from earnest.core.issue_parser import MAX_CRITERIA
from earnest.core.job import Revision
from earnest.core.phases import REVIEWING_ROLES, Phase
from earnest.core.result_schema import SchemaChoices
from earnest.core.review_verdict import aligned_with_criteria, left_out
from earnest.core.services import Service
from earnest.core.steps import Call
from earnest.core.supersede import with_supersessions_checked
from earnest.engine.agent_call import AgentCall, CallResult, call_agent
from earnest.engine.conflicts import commit_resolution, lay_out_conflict
from earnest.engine.conventions import commit_style
from earnest.engine.steps.attachments import fetch_attachments, unseen, with_attachments
from earnest.engine.steps.call_observer import JournalObserver
from earnest.engine.steps.context import StepContext
from earnest.engine.steps.prompt_variables import judges, prompt_variables
from earnest.engine.steps.review_check import read_tree, with_review_checked
from earnest.engine.worktrees import is_prepared
from earnest.errors import EarnestError
from earnest.git.ignored_files import IgnoredFiles
from earnest.git.merge import independent
from earnest.system.public_text import publishable

_MOST_LISTED = 50


async def call(context: StepContext, step: Call) -> Called | Failed:
    phase = context.state.job.phase(step.phase)
    conflicted = await _prepare_worktree(context, step, phase)
    # Read these before the call: that may run the checks, and signals are blocked after the call.
    attachments = await fetch_attachments(context)
    reviewed = await read_tree(context) if phase.result == "review" else None
    observer = JournalObserver(context.history)
    async with _without_ignored_files(context, phase) as hidden, _leaving_no_ignored_files(context, phase):
        agent_call = await _agent_call(context, step, phase, observer, hidden)
        answer = await call_agent(context.run, with_attachments(agent_call, attachments))

    # The call is paid for: a signal must not come between it and its record.
    with anyio.CancelScope(shield=True):
        observer.close(answer)
        try:
            answer, revision = await _commit_or_reset(
                context, step, phase, _validated(context, answer), conflicted
            )
            undelivered = _listed(await IgnoredFiles(context.worktree).added()) if phase.writes else hidden
        except EarnestError as error:
            failure = _commit_failure(context.worktree.path, error)
            return Failed(failure, phase.name, answer.executor, usage=answer.usage, seconds=answer.seconds)
    if answer.failure:
        who = (phase.name, answer.executor, answer.replaceable)
        said = answer.result.criteria if isinstance(answer.result, Review) else ()
        unmet = tuple(judged for judged in said if judged.status == "not_met")
        return Failed(answer.failure, *who, answer.usage, answer.seconds, revision, unmet)
    assert answer.executor
    diff = agent_call.facts["diff"]
    called = Called(
        phase.name,
        answer.executor,
        answer.result,
        revision,
        answer.usage,
        answer.seconds,
        answer.text,
        undelivered=undelivered,
        unseen=unseen(context, attachments, answer.executor),
        not_shown=_listed(diff.not_shown) if diff else (),
        denied=answer.denied,
        submodule_edits=context.worktree.submodules.set_aside(),
    )
    if reviewed:
        with anyio.CancelScope(shield=True):
            called = await with_review_checked(context, called, reviewed)
    return called


def _listed(paths: Sequence[str]) -> tuple[str, ...]:
    """The first few paths, escaped to valid UTF-8 so that they can be stored."""
    return tuple(path.encode(errors="backslashreplace").decode() for path in paths[:_MOST_LISTED])


def _commit_failure(worktree: Path, error: EarnestError) -> Failure:
    if not worktree.is_dir():
        lost = f"The worktree {worktree} was deleted during the call, with whatever was not committed."
        return Failure("commit", f"{lost}\nRun the same command again, to go on from the last commit.")
    fix = f"Mend that in {worktree}, and run the same command again. The agent's files are still there."
    return Failure("commit", f"{error}\n{fix}")


@asynccontextmanager
async def _without_ignored_files(context: StepContext, phase: Phase) -> AsyncIterator[tuple[str, ...]]:
    """Hides ignored files from a judging phase, so that it sees only the committed tree.

    Yields their paths.
    """
    if not judges(phase):
        yield context.state.branch.undelivered
        return
    await context.reset_worktree()
    ignored = IgnoredFiles(context.worktree)
    paths = await ignored.added()
    try:
        ignored.hide(paths)
        yield _listed(paths)
    finally:
        with anyio.CancelScope(shield=True):
            await ignored.restore()


@asynccontextmanager
async def _leaving_no_ignored_files(context: StepContext, phase: Phase) -> AsyncIterator[None]:
    """Moves aside ignored files that a planner writes, which a reset would miss.

    Build folders stay for reuse.
    """
    if phase.stage != "plan":
        yield
        return
    ignored = IgnoredFiles(context.worktree)
    before = {*await ignored.added()}
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            for path in await ignored.added() if context.worktree.exists else ():
                if path not in before and not path.endswith(("/", ".gitignore")):
                    await context.worktree.move_aside(context.worktree.path / path)


async def _prepare_worktree(context: StepContext, step: Call, phase: Phase) -> str | None:
    """Runs setup if needed. For a call about a conflict, writes that out and returns its tree."""
    worktree, base, at, evidence = (
        context.worktree,
        await context.base(),
        context.state.at,
        context.state.current_evidence,
    )
    # Skip setup if the change broke it, so that the coder can still start and fix it.
    wants_setup = phase.has_shell and not (evidence and evidence.of_kind(SETUP_FAILED))
    if wants_setup and not is_prepared(worktree, base, at.base):
        await context.reset_worktree()
        await context.run.worktrees.prepare(worktree, base, at.base, context.history.issue)
    if step.conflict is None:
        return None
    await context.reset_worktree()
    return await lay_out_conflict(worktree, at.head, step.conflict)


async def _commit_or_reset(
    context: StepContext, step: Call, phase: Phase, answer: CallResult, conflicted: str | None
) -> tuple[CallResult, Revision]:
    await context.worktree.remove_stale_locks()
    if conflicted:
        return await _resolved(context, step, answer, conflicted)
    if phase.writes:
        return answer, await _committed(context, step, phase, answer)
    await context.reset_worktree()
    return answer, context.state.at


async def _agent_call(
    context: StepContext, step: Call, phase: Phase, observer: JournalObserver, undelivered: Sequence[str]
) -> AgentCall:
    state = context.state
    max_cost = state.job.options.max_cost
    facts = await prompt_variables(context, step, phase, observer.waiting)
    offered = {"challenges": facts["most_challenges"], "disputed": any(gap.challenge for gap in step.gaps)}
    choices = SchemaChoices(
        criteria=tuple(criterion.id for criterion in state.criteria),
        phases=tuple(facts["optional_phases"]),
        offered=tuple(name for name, is_offered in offered.items() if is_offered),
    )
    return AgentCall(
        phase=phase,
        subject=context.history.issue,
        tree=context.worktree.path,
        facts=facts | {"undelivered": undelivered},
        choices=choices,
        variables={"EARNEST_ISSUE": context.history.issue},
        escalate=step.escalate,
        avoid=_to_avoid(context, phase),
        earlier=_session_to_resume(context, step, phase),
        dollars_left=None if max_cost is None else max_cost - state.progress.spent.cost_usd,
        services=await _services(context),
        observer=observer,
    )


async def _services(context: StepContext) -> tuple[Service, ...]:
    """The services to start. None if the change broke setup, so that the coder can still start and fix it."""
    evidence = context.state.current_evidence
    return () if evidence and evidence.of_kind(SETUP_FAILED) else (await context.base()).rules.services


def _to_avoid(context: StepContext, phase: Phase) -> tuple[set[str], ...]:
    """The executors that should not review: first the code's authors, then its earlier reviewers."""
    reviewers = {c.executor for c in context.state.judged.values() if isinstance(c.result, Review)}
    return (set(context.state.totals.coders), reviewers) if phase.role in REVIEWING_ROLES else ()


def _session_to_resume(context: StepContext, step: Call, phase: Phase) -> AgentStarted | None:
    """The session of an interrupted coder. Read-only phases always start a new one."""
    failed = context.state.attempts.failed
    overflowed = failed is not None and failed.failure.kind == "context_overflow"
    return context.state.agent if phase.writes and not step.conflict and not overflowed else None


async def _committed(context: StepContext, step: Call, phase: Phase, answer: CallResult) -> Revision:
    state, worktree, at = context.state, context.worktree, context.state.at
    message = await _commit_message(context, step, phase, answer)
    if step.squash:
        pushed = state.branch.remote_head
        is_on_pushed = pushed is not None and await context.run.repository.is_ancestor(pushed, at.head)
        parents = [pushed, at.base] if pushed and is_on_pushed else [at.base]
        head = await worktree.commit_files(message, *await independent(worktree.git, parents))
    else:
        head = await worktree.commit(message, since=at.head)
    return await context.revision(head, at.base)


async def _commit_message(context: StepContext, step: Call, phase: Phase, answer: CallResult) -> str:
    if answer.failure:
        return f"Keep the unfinished work of {phase.name}"
    style = await commit_style(context.run.repository, context.state.at.base)
    return publishable(
        commit_message(context.state.job.issue, phase, answer.result, style, is_whole_change=step.squash)
    )


async def _resolved(
    context: StepContext, step: Call, answer: CallResult, conflicted: str
) -> tuple[CallResult, Revision]:
    at, conflict = context.state.at, step.conflict
    assert conflict
    head = None
    if not answer.failure and not answer.result.gave_up:
        head = await commit_resolution(
            context.worktree, at.head, conflict, conflicted, f"Merge {context.state.target}"
        )
    if head:
        return answer, await context.revision(head, conflict.commit if conflict.with_base else at.base)
    await context.reset_worktree()
    if answer.failure and answer.failure.kind != "agent_error":
        return answer, at
    unresolved = f"The coder did not resolve the conflicts in {', '.join(conflict.files)}."
    return replace(answer, failure=Failure("conflict", unresolved)), at


def _validated(context: StepContext, answer: CallResult) -> CallResult:
    """Fails a review that leaves out a criterion, or a plan with too many criteria."""
    if isinstance(answer.result, Plan) and (count := len(answer.result.criteria)) > MAX_CRITERIA:
        failure = Failure("no_result", f"The plan has {count:,} criteria, and the limit is {MAX_CRITERIA}.")
        return replace(answer, failure=failure)
    if not isinstance(answer.result, Review):
        return answer
    state, criteria = context.state, context.state.criteria
    review = aligned_with_criteria(
        answer.result, criteria, standing=state.judgements.objections.get(state.basis, ())
    )
    if missing := left_out(review, criteria):
        failure = Failure("no_result", f"The review left out {', '.join(missing)}.")
        return replace(answer, result=review, failure=failure)
    return replace(answer, result=with_supersessions_checked(review, state))
