"""How each event changes an issue's state."""

from collections.abc import Callable, Iterable
from typing import Any

from earnest.core import events as ev
from earnest.core.agent_results import Work
from earnest.core.resubmit import forget_commits, reopen, resubmit
from earnest.core.state import Attempts, State
from earnest.core.steps import Call, Ending, Finish, Sync, Wait
from earnest.core.summary import DELIVERED
from earnest.core.usage import Usage

_SETTLING = DELIVERED | {"blocked", "planned"}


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
        state = State(event.job, usage=state.usage, calls=state.calls)
    state.updated_at = at
    if state.job.imported_from and isinstance(event, ev.Called | ev.Failed):
        _charge(state, event.usage)
    else:
        _EFFECTS[type(event)](state, event)
    return state


def _placed(state: State, event: ev.DependenciesResolved) -> None:
    state.blocked_by = event.blocked_by
    if not event.blocked_by and event.parents != state.parents:
        state.parents = event.parents
        reopen(state)


def _assigned(state: State, event: ev.Assigned) -> None:
    if state.worker not in (None, event.worker):
        # The agent's conversation stayed behind, and any worktree here is from an earlier stay.
        state.engaged, state.leftovers = None, "scratch"
    state.worker, state.provisioned = event.worker, False
    if event.lost:
        forget_commits(state)


def _started(state: State, event: ev.Started) -> None:
    state.step = step = event.step
    if isinstance(step, Finish) and step.ending.state in DELIVERED and state.job.pushes:
        state.published = True
    if isinstance(step, Sync):
        state.leftovers = "scratch"
    if isinstance(step, Call):
        is_work = state.job.phase(step.phase).writes and step.conflict is None
        state.leftovers, state.progress.unfinished = ("work", step) if is_work else ("scratch", None)
        if step.phase == "gate" and not state.progress.gating:
            state.progress.gating, state.progress.loops = True, 0


def _claimed(state: State, event: ev.BranchNamed) -> None:
    state.branch, state.attempts = event.branch, Attempts()


def _provisioned(state: State, event: ev.Provisioned) -> None:
    if event.afresh:
        forget_commits(state)
    moved = state.revision is not None and state.revision.head != event.revision.head
    if event.uncommitted != state.uncommitted:
        state.settled = None
    if state.revision is None:
        state.progress.synced.add("start")
    elif moved and state.progress.unfinished is None:
        reopen(state)
    state.evidence_in_doubt &= not moved
    state.worktree, state.revision, state.uncommitted = event.worktree, event.revision, event.uncommitted
    state.provisioned, state.leftovers, state.followed = True, None, event.followed
    # Tidying up after a failed step is no success of that step, so its attempts still count.
    state.attempts.waited = True


def _tidied(state: State, event: ev.WorktreeReset) -> None:
    state.set_aside += [event.set_aside] if event.set_aside else []
    if event.final:
        state.leftovers = None


def _routed(state: State, event: ev.PhasesSelected) -> None:
    state.progress.route, state.attempts = event, Attempts()


def _announced(state: State, event: ev.PlanPosted) -> None:
    state.progress.announced, state.attempts = True, Attempts()


def _surveyed(state: State, event: ev.BaselineRan) -> None:
    state.progress.baseline, state.attempts = event.baseline, Attempts()


def _engaged(state: State, event: ev.AgentStarted) -> None:
    state.engaged = event
    if state.progress.unfinished and event.executor not in state.coders:
        state.coders.append(event.executor)
    _note_who_hears(state)


def _note_who_hears(state: State) -> None:
    if state.progress.unfinished:
        state.directives_coded = len(state.directives)


def _called(state: State, event: ev.Called) -> None:
    call, progress, phase = state.step, state.progress, state.job.phase(event.phase)
    assert isinstance(call, Call)
    state.revision, state.attempts, state.idle_resumes = event.revision, Attempts(), 0
    _charge(state, event.usage)
    state.engaged = state.leftovers = progress.unfinished = None
    if phase.writes and event.executor not in state.coders:
        state.coders.append(event.executor)

    if isinstance(event.result, Work) and event.result.gave_up:
        progress.dead_end = Ending("blocked", "GAVE_UP", event.result.gave_up)
    elif phase.stage in ("plan", "prepare", "build"):
        progress.done[phase.name] = event
        if phase.fails_first and call.from_tree in (state.at.base_tree, progress.only_tests):
            progress.only_tests = event.revision.tree
    elif not phase.writes:
        state.judgements.setdefault(state.basis, {})[phase.name] = event
    else:
        _fixed(state, call, event)


def _charge(state: State, usage: Usage) -> None:
    state.calls += 1
    state.usage += usage
    state.progress.spent += usage


def _fixed(state: State, call: Call, event: ev.Called) -> None:
    progress = state.progress
    progress.fixes.append(event)
    if call.conflict:
        progress.conflict = None
        state.remote_head = state.remote_head if call.conflict.with_base else call.conflict.commit
        return
    # Work on a request from the pull request starts a round, as exec does; only what follows it counts.
    progress.loops += not state.open_requests
    may_need_no_change = {request.kind for request in state.open_requests} == {"feedback"}
    state.requests_worked = len(state.requests)
    if event.revision.tree == call.from_tree and not may_need_no_change:
        progress.dead_end = Ending("blocked", "LOOP_NO_DIFF", "The coder changed nothing.")


def _checked(state: State, event: ev.Checked) -> None:
    state.attempts, state.idle_resumes = Attempts(), 0
    if state.evidence_in_doubt and state.evidence and event.evidence.verdict != state.evidence.verdict:
        reopen(state)
    state.evidence_in_doubt = False
    if event.tests_first:
        state.progress.tests_first = event.evidence
    else:
        state.evidence, state.evidence_rules = event.evidence, state.job.rules


def _synced(state: State, event: ev.Synced) -> None:
    state.revision, state.remote_head = event.revision, event.remote_head
    state.shared, state.leftovers = state.shared or event.shared, None
    state.pr_outdated |= event.shared
    state.progress.conflict = event.conflict
    state.progress.synced.add(event.moment)
    state.attempts = Attempts()


def _failed(state: State, event: ev.Failed) -> None:
    state.attempts.note(event, state.updated_at)
    if event.executor:
        _charge(state, event.usage)
    if event.revision:
        state.revision, state.leftovers = event.revision, None
    if event.objections:
        state.objections[state.basis] = event.objections
    if event.failure.kind == "push_rejected":
        state.progress.synced.discard("delivery")


def _waited(state: State, event: ev.Waited) -> None:
    state.attempts.waited = True
    if isinstance(state.step, Wait) and state.step.for_window:
        state.window_waits.append(state.step.until - state.attempts.failed_at)
        state.attempts.start_over()


def _ended(state: State, event: ev.Ended) -> None:
    state.ending, state.step = event.ending, None
    state.report, state.pr = event.report or state.report, event.pr or state.pr
    state.remote_head = event.pushed or state.remote_head
    state.pr_outdated &= not event.pushed
    if state.job.fleet and event.ending.state in DELIVERED:
        state.worktree = None  # A worker keeps none for work that is on the remote.
    if event.ending.state in _SETTLING and not state.blocked_by:
        state.settled, state.progress.unfinished, state.engaged = event.ending, None, None
        state.requests, state.requests_worked = [], 0


def _requested(state: State, event: ev.Requested) -> None:
    # Requests that arrive together are one round.
    state.rounds += state.requests_worked == len(state.requests)
    state.requests.append(event)
    state.request_keys.append(event.key)
    reopen(state)


def _steered(state: State, event: ev.MessageSent) -> None:
    if event.type == "abort":
        state.aborted = True
    else:
        state.messages.append(event)


def _relayed(state: State, event: ev.MessageRelayed) -> None:
    state.directives += [m for m in state.messages if m.id == event.id and m.type == "directive"]
    state.messages = [message for message in state.messages if message.id != event.id]
    _note_who_hears(state)


_EFFECTS: dict[type[ev.Event], Callable[[State, Any], None]] = {
    ev.Submitted: resubmit,
    ev.DependenciesResolved: _placed,
    ev.Assigned: _assigned,
    ev.Started: _started,
    ev.BranchNamed: _claimed,
    ev.Provisioned: _provisioned,
    ev.WorktreeReset: _tidied,
    ev.PhasesSelected: _routed,
    ev.PlanPosted: _announced,
    ev.BaselineRan: _surveyed,
    ev.AgentStarted: _engaged,
    ev.Called: _called,
    ev.Checked: _checked,
    ev.Synced: _synced,
    ev.Failed: _failed,
    ev.Waited: _waited,
    ev.Ended: _ended,
    ev.Requested: _requested,
    ev.MessageSent: _steered,
    ev.MessageRelayed: _relayed,
    ev.MessageAnswered: lambda state, event: None,
}
