"""Commits what an agent call left in the worktree, or resets the worktree after a phase that only reads."""

from dataclasses import replace
from pathlib import Path

from earnest.core.commit_message import commit_message
from earnest.core.failures import Failure
from earnest.core.job import Revision
from earnest.core.phases import Phase
from earnest.core.steps import Call
from earnest.engine.agent_call import CallResult
from earnest.engine.conflicts import commit_resolution
from earnest.engine.conventions import commit_style
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError
from earnest.git.merge import independent
from earnest.system.public_text import publishable


async def commit_or_reset(
    context: StepContext, step: Call, phase: Phase, answer: CallResult, conflicted: str | None
) -> tuple[CallResult, Revision]:
    await context.worktree.remove_stale_locks()
    if conflicted:
        return await _resolved(context, step, answer, conflicted)
    if phase.writes:
        return answer, await _committed(context, step, phase, answer)
    await context.reset_worktree()
    return answer, context.state.at


def commit_failure(worktree: Path, error: EarnestError) -> Failure:
    if not worktree.is_dir():
        lost = f"The worktree {worktree} was deleted during the call, with whatever was not committed."
        return Failure("commit", f"{lost}\nRun the same command again, to go on from the last commit.")
    fix = f"Mend that in {worktree}, and run the same command again. The agent's files are still there."
    return Failure("commit", f"{error}\n{fix}")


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
