"""A phase's agent call, and what becomes of the files that it leaves."""

from dataclasses import replace

import anyio

from earnest.agents.roster import roles_of
from earnest.core.events import Called, Engaged, Failed
from earnest.core.evidence import SETUP_FAILED
from earnest.core.failures import Failure
from earnest.core.inert import printable, without_closing
from earnest.core.job import Revision
from earnest.core.naming import headline
from earnest.core.phases import REVIEWING_ROLES, Phase
from earnest.core.results import Review, Work
from earnest.core.steps import Call
from earnest.core.verdicts import aligned, left_out, with_citations_checked
from earnest.engine.asking import Answer, Errand, ask
from earnest.engine.conflicts import commit_resolution, lay_out_conflict
from earnest.engine.steps.briefing import facts_for
from earnest.engine.steps.provisioning import prepare
from earnest.engine.steps.relay import Relay
from earnest.engine.steps.turn import Turn
from earnest.git.merging import independent
from earnest.system.redaction import redact


async def call(turn: Turn, step: Call) -> Called | Failed:
    state, worktree = turn.state, turn.worktree
    phase = state.job.phase(step.phase)
    # Where the change broke setup, that is one of the gaps, and the coder must be let in to mend it.
    evidence = state.current_evidence
    if (phase.writes or phase.runs_programs) and not (evidence and evidence.of_kind(SETUP_FAILED)):
        await prepare(turn.engine, worktree, await turn.base(), state.at.base, turn.history.issue)
    conflicted = await lay_out_conflict(worktree, state.at.head, step.conflict) if step.conflict else None
    relay = Relay(turn.history)
    answer = await ask(turn.engine, await _errand(turn, step, phase, relay))

    # The call is paid for: a signal must not come between it and its record.
    with anyio.CancelScope(shield=True):
        relay.close(answer)
        if conflicted:
            answer, revision = await _resolved(turn, step, answer, conflicted)
        elif phase.writes:
            revision = await _committed(turn, step, phase, answer)
        else:
            await worktree.discard(state.at.head)
            answer, revision = await _examined(turn, answer), state.at
    if answer.failure:
        who = (phase.name, answer.executor, answer.replaceable)
        return Failed(answer.failure, *who, answer.usage, answer.seconds, revision)
    assert answer.executor
    return Called(
        phase.name, answer.executor, answer.result, revision, answer.usage, answer.seconds, answer.text
    )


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


def _to_avoid(turn: Turn, phase: Phase) -> set[str]:
    """Those who wrote the code, and for a second opinion those who gave the first, if that leaves anyone."""
    if phase.role not in REVIEWING_ROLES:
        return set()
    coders = set(turn.state.coders)
    involved = coders | {c.executor for c in turn.state.judged.values() if isinstance(c.result, Review)}
    able = {e.id for e in turn.engine.roster.executors if phase.role in roles_of(e)}
    return involved if able - involved else coders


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
    await turn.worktree.discard(at.head, keep_as=turn.history.issue)
    if answer.failure and answer.failure.kind != "agent_error":
        return answer, at
    unresolved = f"The coder did not resolve the conflicts in {', '.join(conflict.files)}."
    return replace(answer, failure=Failure("conflict", unresolved)), at


async def _examined(turn: Turn, answer: Answer) -> Answer:
    """A review must speak of every criterion, and the tests that it cites must have passed."""
    if not isinstance(answer.result, Review):
        return answer
    criteria = turn.state.criteria
    review = aligned(answer.result, criteria)
    if missing := left_out(review, criteria):
        return replace(answer, failure=Failure("no_result", f"The review left out {', '.join(missing)}."))
    tests = await (await turn.base()).verifier.test_statuses(turn.state.at.head)
    return replace(answer, result=with_citations_checked(review, tests))
