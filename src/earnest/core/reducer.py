"""How each event changes an issue's state."""

from collections.abc import Callable, Iterable
from typing import Any

from earnest.core import challenge_rules, gate, optional_fixes, steer
from earnest.core import events as ev
from earnest.core.agent_results import Work
from earnest.core.resubmit import forget_commits, reopen, resubmit
from earnest.core.state import Attempts, Requests, State, Totals
from earnest.core.steps import Call, Check, Ending, Finish, RunBaseline, Sync, Wait
from earnest.core.summary import DELIVERED
from earnest.core.usage import Usage

_FINAL_FOR_ROUND = DELIVERED | {"blocked", "planned"}


def replay(entries: Iterable[ev.Entry], state: State | None = None) -> State | None:
    for entry in entries:
        state = apply(state, entry.event, entry.at)
    return state


def apply(state: State | None, event: ev.Event, at: float) -> State:
    """The state after `event`. The old state is updated in place, so that long histories stay cheap."""
    if state is None:
        assert isinstance(event, ev.Submitted), "an issue's history starts with its submission"
        state = State(event.job)
    elif state.job.imported_from and isinstance(event, ev.Submitted) and not event.job.imported_from:
        state = State(event.job, totals=Totals(state.totals.usage, state.totals.calls))
    state.updated_at = at
    if state.job.imported_from and isinstance(event, ev.Called | ev.Failed):
        _charge(state, event.usage)
    else:
        _EFFECTS[type(event)](state, event)
    return state


def _dependencies_resolved(state: State, event: ev.DependenciesResolved) -> None:
    state.submission.blocked_by = event.blocked_by
    if not event.blocked_by and event.parents != state.parents:
        state.parents = event.parents
        reopen(state)


def _assigned(state: State, event: ev.Assigned) -> None:
    if state.worker not in (None, event.worker):
        # The agent's conversation is on the other worker, and any worktree here is out of date.
        state.agent, state.branch.leftovers = None, "scratch"
    state.worker, state.submission.provisioned = event.worker, False
    if event.lost:
        forget_commits(state)


def _started(state: State, event: ev.Started) -> None:
    state.submission.step = step = event.step
    if isinstance(step, Finish) and step.ending.state in DELIVERED and state.job.pushes:
        state.branch.published = True
    if isinstance(step, Call | Check | RunBaseline | Wait):
        state.submission.has_read_comments = False
    if isinstance(step, Sync):
        state.branch.leftovers = "scratch"
    if isinstance(step, Call):
        is_work = state.job.phase(step.phase).writes and step.conflict is None
        state.branch.leftovers, state.progress.unfinished = ("work", step) if is_work else ("scratch", None)
        gate.note_call(state, step)


def _branch_named(state: State, event: ev.BranchNamed) -> None:
    state.branch.name, state.attempts = event.branch, Attempts()


def _provisioned(state: State, event: ev.Provisioned) -> None:
    if event.afresh:
        forget_commits(state)
    moved = state.branch.revision is not None and state.branch.revision.head != event.revision.head
    if _add_submodule_edits(state, event) or event.uncommitted != state.branch.uncommitted:
        state.round.last_ending = None
    if state.branch.revision is None:
        state.round.synced.add("start")
    elif moved and state.progress.unfinished is None:
        reopen(state)
    state.judgements.recheck &= not moved
    state.branch.worktree, state.branch.revision, state.branch.uncommitted = (
        event.worktree,
        event.revision,
        event.uncommitted,
    )
    state.submission.provisioned, state.branch.leftovers, state.branch.followed = True, None, event.followed
    # Keep the failure counts: resetting the worktree does not mean that the failed step succeeded.
    state.attempts.waited = True


def _add_submodule_edits(state: State, event: ev.Provisioned | ev.Called) -> bool:
    """Adds the event's submodule edits to those already known. True if any is new."""
    known = state.branch.submodule_edits
    state.branch.submodule_edits = tuple(dict.fromkeys((*known, *event.submodule_edits)))
    return state.branch.submodule_edits != known


def _worktree_reset(state: State, event: ev.WorktreeReset) -> None:
    state.totals.set_aside += [event.set_aside] if event.set_aside else []
    if event.final:
        state.branch.leftovers = None


def _phases_selected(state: State, event: ev.PhasesSelected) -> None:
    state.progress.route, state.attempts = event, Attempts()


def _baseline_ran(state: State, event: ev.BaselineRan) -> None:
    state.progress.baseline, state.attempts = event.baseline, Attempts()


def _agent_started(state: State, event: ev.AgentStarted) -> None:
    state.agent = event
    if state.progress.unfinished and event.executor not in state.totals.coders:
        state.totals.coders.append(event.executor)
    _note_directives_seen(state)


def _note_directives_seen(state: State) -> None:
    if state.progress.unfinished:
        state.messages.directives_coded = len(state.messages.directives)


def _called(state: State, event: ev.Called) -> None:
    call, progress, phase = state.submission.step, state.progress, state.job.phase(event.phase)
    assert isinstance(call, Call)
    state.branch.revision, state.attempts, state.unattended.idle_resumes = event.revision, Attempts(), 0
    _charge(state, event.usage)
    state.agent = state.branch.leftovers = progress.unfinished = None
    state.branch.undelivered = event.undelivered
    _add_submodule_edits(state, event)
    if phase.writes and event.executor not in state.totals.coders:
        state.totals.coders.append(event.executor)
    if phase.writes:
        state.round.denied = event.denied

    if isinstance(event.result, Work) and not call.conflict and event.revision.tree != call.from_tree:
        progress.summary = event.result.summary

    if call.optional:
        progress.fixes.append(event)
        optional_fixes.note_asked(state, call)
    elif isinstance(event.result, Work) and event.result.gave_up:
        state.round.dead_end = Ending("blocked", "GAVE_UP", event.result.gave_up)
    elif phase.stage in ("plan", "prepare", "build"):
        progress.done[phase.name] = event
        steer.note_phase_done(state, phase)
        if phase.fails_first and call.from_tree in (state.at.base_tree, progress.only_tests):
            progress.only_tests = event.revision.tree
    elif not phase.writes:
        state.judgements.reviews.setdefault(state.basis, {})[phase.name] = event
        challenge_rules.note_challenges(state, event.challenges)
    else:
        _fixed(state, call, event)


def _charge(state: State, usage: Usage) -> None:
    state.totals.calls += 1
    state.totals.usage += usage
    state.progress.spent += usage


def _fixed(state: State, call: Call, event: ev.Called) -> None:
    progress = state.progress
    progress.fixes.append(event)
    if call.conflict:
        state.round.conflict = None
        state.branch.remote_head = (
            state.branch.remote_head if call.conflict.with_base else call.conflict.commit
        )
        return
    # Work on a pull request's request starts a round, as exec does, so only later fixes count as iterations.
    state.round.loops += not state.open_requests
    may_need_no_change = {request.kind for request in state.open_requests} == {"feedback"}
    state.requests.worked = len(state.requests.pending)
    disputes = event.result.disputed if isinstance(event.result, Work) else ()
    if challenge_rules.note_answer(state, call.gaps, disputes):
        return
    if event.revision.tree == call.from_tree and not may_need_no_change:
        state.round.dead_end = Ending("blocked", "LOOP_NO_DIFF", "The coder changed nothing.")


def _checked(state: State, event: ev.Checked) -> None:
    state.attempts, state.unattended.idle_resumes = Attempts(), 0
    if (
        state.judgements.recheck
        and state.judgements.evidence
        and event.evidence.verdict != state.judgements.evidence.verdict
    ):
        reopen(state)
    state.judgements.recheck = False
    state.branch.pr_outdated |= (
        event.evidence.verdict == "failed" and event.evidence.head == state.branch.remote_head
    )
    if event.tests_first:
        state.progress.tests_first = event.evidence
    else:
        state.judgements.evidence, state.judgements.evidence_rules = event.evidence, state.job.rules


def _challenges_ran(state: State, event: ev.ChallengesRan) -> None:
    state.attempts = Attempts()
    challenge_rules.note_results(state, event.results)


def _synced(state: State, event: ev.Synced) -> None:
    state.branch.revision, state.branch.remote_head = event.revision, event.remote_head
    state.branch.shared, state.branch.leftovers = state.branch.shared or event.shared, None
    state.branch.pr_outdated |= event.shared
    state.branch.dropped += (event.dropped,) if event.dropped else ()
    state.round.conflict = event.conflict
    state.round.synced.add(event.moment)
    state.attempts = Attempts()


def _failed(state: State, event: ev.Failed) -> None:
    state.attempts.note(event, state.updated_at)
    if event.executor:
        _charge(state, event.usage)
    if event.revision:
        state.branch.revision, state.branch.leftovers = event.revision, None
    if event.objections:
        state.judgements.objections[state.basis] = event.objections
    if event.failure.kind == "push_rejected":
        state.round.synced.discard("delivery")
    optional_fixes.note_failure(state, event)


def _waited(state: State, event: ev.Waited) -> None:
    state.attempts.waited = True
    if isinstance(state.submission.step, Wait) and state.submission.step.for_window:
        state.submission.window_waits.append(state.submission.step.until - state.attempts.failed_at)
        state.attempts.start_over()


def _ended(state: State, event: ev.Ended) -> None:
    state.submission.ending, state.submission.step = event.ending, None
    steer.note_ending(state, event.ending)
    state.report, state.branch.pr = event.report or state.report, event.pr or state.branch.pr
    state.branch.remote_head = event.pushed or state.branch.remote_head
    state.branch.pr_outdated &= not event.pushed
    if state.job.fleet and event.ending.state in DELIVERED:
        state.branch.worktree = None  # A fleet worker removes the worktree once the work is pushed.
    if event.ending.state in _FINAL_FOR_ROUND and not state.submission.blocked_by:
        state.round.last_ending, state.progress.unfinished, state.agent = event.ending, None, None
        state.requests = Requests()


def _requested(state: State, event: ev.Requested) -> None:
    if event.is_criterion:
        steer.requested(state, event)
        return
    # Requests that arrive together are one round.
    state.unattended.rounds += state.requests.worked == len(state.requests.pending)
    state.requests.pending.append(event)
    state.branch.pr_outdated |= event.kind == "pushed"
    state.request_keys.append(event.key)
    reopen(state)


def _message_sent(state: State, event: ev.MessageSent) -> None:
    if event.type == "abort":
        state.submission.aborted = True
    else:
        state.messages.waiting.append(event)


def _message_relayed(state: State, event: ev.MessageRelayed) -> None:
    state.messages.directives += [
        m for m in state.messages.waiting if m.id == event.id and m.type == "directive"
    ]
    state.messages.waiting = [message for message in state.messages.waiting if message.id != event.id]
    _note_directives_seen(state)


_EFFECTS: dict[type[ev.Event], Callable[[State, Any], None]] = {
    ev.Submitted: resubmit,
    ev.DependenciesResolved: _dependencies_resolved,
    ev.Assigned: _assigned,
    ev.Started: _started,
    ev.BranchNamed: _branch_named,
    ev.Provisioned: _provisioned,
    ev.WorktreeReset: _worktree_reset,
    ev.PhasesSelected: _phases_selected,
    ev.PlanPosted: steer.plan_posted,
    ev.CommentsRead: steer.comments_read,
    ev.Answered: steer.answered,
    ev.Approved: steer.approved,
    ev.PlanEdited: steer.plan_edited,
    ev.BaselineRan: _baseline_ran,
    ev.AgentStarted: _agent_started,
    ev.Called: _called,
    ev.Checked: _checked,
    ev.ChallengesRan: _challenges_ran,
    ev.Synced: _synced,
    ev.Failed: _failed,
    ev.Waited: _waited,
    ev.Ended: _ended,
    ev.Requested: _requested,
    ev.MessageSent: _message_sent,
    ev.MessageRelayed: _message_relayed,
    ev.MessageAnswered: lambda state, event: None,
}
