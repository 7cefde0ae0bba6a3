"""Performs a phase's agent call: prepares the worktree, calls the agent, and builds the event."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio

from earnest.core import call_rules
from earnest.core.agent_results import Review
from earnest.core.events import Called, Failed
from earnest.core.phases import Phase
from earnest.core.result_schema import SchemaChoices
from earnest.core.steps import Call
from earnest.engine.agent_call import AgentCall, call_agent
from earnest.engine.conflicts import lay_out_conflict
from earnest.engine.steps.attachments import fetch_attachments, unseen, with_attachments
from earnest.engine.steps.call_commit import commit_failure, commit_or_reset
from earnest.engine.steps.call_observer import JournalObserver
from earnest.engine.steps.context import StepContext
from earnest.engine.steps.prompt_variables import prompt_variables
from earnest.engine.steps.review_check import read_tree, with_review_checked
from earnest.engine.worktrees import is_prepared
from earnest.errors import EarnestError
from earnest.git.ignored_files import IgnoredFiles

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
        if not answer.failure:
            result, failure = call_rules.checked_result(context.state, answer.result)
            answer = replace(answer, result=result, failure=failure)
        try:
            answer, revision = await commit_or_reset(context, step, phase, answer, conflicted)
            undelivered = _listed(await IgnoredFiles(context.worktree).added()) if phase.writes else hidden
        except EarnestError as error:
            failure = commit_failure(context.worktree.path, error)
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


@asynccontextmanager
async def _without_ignored_files(context: StepContext, phase: Phase) -> AsyncIterator[tuple[str, ...]]:
    """Hides ignored files from a judging phase, so that it sees only the committed tree.

    Yields their paths.
    """
    if not phase.judges:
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
    worktree, base, at = context.worktree, await context.base(), context.state.at
    wants_setup = phase.has_shell and not call_rules.skips_setup(context.state)
    if wants_setup and not is_prepared(worktree, base, at.base):
        await context.reset_worktree()
        await context.run.worktrees.prepare(worktree, base, at.base, context.history.issue)
    if step.conflict is None:
        return None
    await context.reset_worktree()
    return await lay_out_conflict(worktree, at.head, step.conflict)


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
        avoid=call_rules.executors_to_avoid(state, phase),
        earlier=call_rules.session_to_resume(state, step, phase),
        dollars_left=None if max_cost is None else max_cost - state.progress.spent.cost_usd,
        services=() if call_rules.skips_setup(state) else (await context.base()).rules.services,
        observer=observer,
    )
