"""A phase's agent call, and what becomes of the files that it leaves."""

from collections.abc import Mapping
from dataclasses import replace

import anyio

from earnest.core.agent_results import Review, Work
from earnest.core.branch_names import headline
from earnest.core.events import Called, Engaged, Failed
from earnest.core.evidence import SETUP_FAILED, TestStatus
from earnest.core.failures import Failure
from earnest.core.job import Revision
from earnest.core.phases import REVIEWING_ROLES, Phase
from earnest.core.review_verdict import aligned, left_out, with_citations_checked
from earnest.core.steps import Call
from earnest.engine.agent_call import Answer, Errand, ask
from earnest.engine.conflicts import commit_resolution, lay_out_conflict
from earnest.engine.steps.call_observer import Relay
from earnest.engine.steps.context import Turn
from earnest.engine.steps.prompt_variables import facts_for
from earnest.engine.steps.provision import is_prepared, prepare
from earnest.errors import EarnestError
from earnest.git.merge import independent
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing
from earnest.text.terminal import printable


async def call(turn: Turn, step: Call) -> Called | Failed:
    phase = turn.state.job.phase(step.phase)
    conflicted = await _set_the_scene(turn, step, phase)
    # Before the call, since it may run the checks, and no signal is heeded after it.
    tests = await _test_statuses(turn) if phase.result == "review" else {}
    relay = Relay(turn.history)
    answer = await ask(turn.engine, await _errand(turn, step, phase, relay))

    # The call is paid for: a signal must not come between it and its record.
    with anyio.CancelScope(shield=True):
        relay.close(answer)
        try:
            answer, revision = await _settled(turn, step, phase, _examined(turn, answer, tests), conflicted)
        except EarnestError as error:
            kept = f"{error}\nMend that in {turn.worktree.path}, and run the same command again."
            failure = Failure("commit", f"{kept} The agent's files are still there.")
            return Failed(failure, phase.name, answer.executor, usage=answer.usage, seconds=answer.seconds)
    if answer.failure:
        who = (phase.name, answer.executor, answer.replaceable)
        said = answer.result.criteria if isinstance(answer.result, Review) else ()
        unmet = tuple(judged for judged in said if judged.status == "not_met")
        return Failed(answer.failure, *who, answer.usage, answer.seconds, revision, unmet)
    assert answer.executor
    return Called(
        phase.name, answer.executor, answer.result, revision, answer.usage, answer.seconds, answer.text
    )


async def _set_the_scene(turn: Turn, step: Call, phase: Phase) -> str | None:
    """Gives the tree that shows the conflict, if the call is about one."""
    worktree, base, at, evidence = (
        turn.worktree,
        await turn.base(),
        turn.state.at,
        turn.state.current_evidence,
    )
    # Where the change broke setup, that is one of the gaps, and the coder must be let in to mend it.
    wants_setup = (phase.writes or phase.runs_programs) and not (evidence and evidence.of_kind(SETUP_FAILED))
    if wants_setup and not is_prepared(worktree, base, at.base):
        await turn.tidy()
        await prepare(turn.engine, worktree, base, at.base, turn.history.issue)
    if step.conflict is None:
        return None
    await turn.tidy()
    return await lay_out_conflict(worktree, at.head, step.conflict)


async def _settled(
    turn: Turn, step: Call, phase: Phase, answer: Answer, conflicted: str | None
) -> tuple[Answer, Revision]:
    await turn.worktree.remove_stale_locks()
    if conflicted:
        return await _resolved(turn, step, answer, conflicted)
    if phase.writes:
        return answer, await _committed(turn, step, phase, answer)
    await turn.tidy()
    return answer, turn.state.at


async def _errand(turn: Turn, step: Call, phase: Phase, relay: Relay) -> Errand:
    state = turn.state
    max_cost = state.job.options.max_cost
    return Errand(
        phase=phase,
        subject=turn.history.issue,
        tree=turn.worktree.path,
        facts=await facts_for(turn, step, phase, relay.waiting),
        variables={"EARNEST_ISSUE": turn.history.issue},
        escalate=step.escalate,
        avoid=_to_avoid(turn, phase),
        earlier=_to_go_on_with(turn, step, phase),
        dollars_left=None if max_cost is None else max_cost - state.progress.spent.cost_usd,
        observer=relay,
    )


def _to_avoid(turn: Turn, phase: Phase) -> tuple[set[str], ...]:
    """Above all those who wrote the code; then, for a second opinion, those who gave the first."""
    reviewers = {c.executor for c in turn.state.judged.values() if isinstance(c.result, Review)}
    return (set(turn.state.coders), reviewers) if phase.role in REVIEWING_ROLES else ()


def _to_go_on_with(turn: Turn, step: Call, phase: Phase) -> Engaged | None:
    """A coder's conversation goes on after a cut. Readers always start afresh."""
    failed = turn.state.attempts.failed
    overflowed = failed is not None and failed.failure.kind == "context_overflow"
    return turn.state.engaged if phase.writes and not step.conflict and not overflowed else None


async def _committed(turn: Turn, step: Call, phase: Phase, answer: Answer) -> Revision:
    state, worktree, at = turn.state, turn.worktree, turn.state.at
    message = _commit_message(turn, phase, answer)
    if step.squash:
        pushed = state.remote_head
        is_on_pushed = pushed is not None and await turn.engine.repository.is_ancestor(pushed, at.head)
        parents = [pushed, at.base] if pushed and is_on_pushed else [at.base]
        head = await worktree.commit_files(message, *await independent(worktree.git, parents))
    else:
        head = await worktree.commit(message, since=at.head)
    return await turn.revision(head, at.base)


def _commit_message(turn: Turn, phase: Phase, answer: Answer) -> str:
    issue = turn.state.job.issue
    if answer.failure:
        return f"Keep the unfinished work of {phase.name}"
    subject = issue.title if phase.stage == "build" else f"{issue.title} ({phase.name})"
    summary = answer.result.summary if isinstance(answer.result, Work) else ""
    return redact(
        printable(f"{headline(issue, without_closing(subject))}\n\n{without_closing(summary)}")
    ).strip()


async def _resolved(turn: Turn, step: Call, answer: Answer, conflicted: str) -> tuple[Answer, Revision]:
    at, conflict = turn.state.at, step.conflict
    assert conflict
    head = None
    if not answer.failure and not answer.result.gave_up:
        head = await commit_resolution(
            turn.worktree, at.head, conflict, conflicted, f"Merge {turn.state.target}"
        )
    if head:
        return answer, await turn.revision(head, conflict.commit if conflict.with_base else at.base)
    await turn.tidy()
    if answer.failure and answer.failure.kind != "agent_error":
        return answer, at
    unresolved = f"The coder did not resolve the conflicts in {', '.join(conflict.files)}."
    return replace(answer, failure=Failure("conflict", unresolved)), at


async def _test_statuses(turn: Turn) -> Mapping[str, TestStatus]:
    return await (await turn.base()).verifier.test_statuses(turn.state.at.head)


def _examined(turn: Turn, answer: Answer, tests: Mapping[str, TestStatus]) -> Answer:
    """A review must speak of every criterion, and the tests that it cites must have passed."""
    if not isinstance(answer.result, Review):
        return answer
    state, criteria = turn.state, turn.state.criteria
    review = aligned(answer.result, criteria, standing=state.objections.get(state.basis, ()))
    if missing := left_out(review, criteria):
        failure = Failure("no_result", f"The review left out {', '.join(missing)}.")
        return replace(answer, result=review, failure=failure)
    return replace(answer, result=with_citations_checked(review, tests))
