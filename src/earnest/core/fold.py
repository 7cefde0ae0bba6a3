"""How each event changes an issue's state."""

from collections.abc import Callable, Iterable
from typing import Any

from earnest.core import events as ev
from earnest.core.endings import DELIVERED
from earnest.core.evidence import INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED
from earnest.core.results import Work
from earnest.core.state import Attempts, Progress, State
from earnest.core.steps import Call, Ending, Finish, Sync, Wait
from earnest.core.usage import Usage

_MACHINE_TROUBLE = frozenset({INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED})
_SETTLING = DELIVERED | {"blocked", "planned"}


def fold(entries: Iterable[ev.Entry], state: State | None = None) -> State | None:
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


def _reopen(state: State) -> None:
    """Something changed that deserves a new set of iterations."""
    progress = state.progress
    state.settled = progress.dead_end = progress.conflict = None
    progress.loops, progress.gating = 0, state.job.gate_only
    progress.synced.clear()


def _submitted(state: State, event: ev.Submitted) -> None:
    old, new = state.job, event.job
    state.unattended = event.unattended
    if not event.unattended:
        state.idle_resumes = state.rounds = 0
    elif state.ending and state.ending.state in ("halted", "failed"):
        state.idle_resumes += 1
    state.job, state.submitted_at = new, state.updated_at
    state.ending = state.step = None
    state.provisioned = state.aborted = False
    state.attempts, state.window_waits, state.blocked_by = Attempts(), [], ()
    if new.adopt not in (None, old.adopt):
        state.branch = state.revision = state.remote_head = None
    if event.force or new.issue.criteria != old.issue.criteria:
        state.progress, state.engaged = Progress(), None
        _reopen(state)
    elif new.subject != old.subject and not _delivered_as_asked(
        state, old_rules=old.rules, old_base=old.base
    ):
        _reopen(state)
    found = state.current_evidence.findings if state.current_evidence else ()
    alarms = [finding.kind for finding in found if finding.severity != "note"]
    state.evidence_in_doubt = any(event.force or kind in _MACHINE_TROUBLE for kind in alarms)
    if new.demands != old.demands:
        state.settled = state.progress.dead_end = state.progress.route = None
    if new.gate_only and not old.gate_only:
        state.progress.loops, state.progress.spent = 0, Usage()
    state.progress.gating = new.gate_only or (state.progress.gating and new.options.ready_gate)


def _delivered_as_asked(state: State, old_rules: str, old_base: str) -> bool:
    """A reworded issue or a new comment does not reopen work that met the same criteria."""
    delivered = state.settled is not None and state.settled.state in DELIVERED
    return delivered and (state.job.rules, state.job.base) == (old_rules, old_base)


def _placed(state: State, event: ev.Placed) -> None:
    state.blocked_by = event.blocked_by
    if not event.blocked_by and event.parents != state.parents:
        state.parents = event.parents
        _reopen(state)


def _assigned(state: State, event: ev.Assigned) -> None:
    if state.worker not in (None, event.worker):
        # The agent's conversation stayed behind, and any worktree here is from an earlier stay.
        state.engaged, state.disposable_edits = None, True
    state.worker, state.provisioned = event.worker, False
    if event.lost:
        state.revision = state.remote_head = state.settled = None
        state.progress = Progress(spent=state.progress.spent)


def _started(state: State, event: ev.Started) -> None:
    state.step = step = event.step
    if isinstance(step, Finish) and step.ending.state in DELIVERED and state.job.pushes:
        state.published = True
    if isinstance(step, Sync):
        state.disposable_edits = True
    if isinstance(step, Call):
        writes = state.job.phase(step.phase).writes
        state.disposable_edits = not writes or step.conflict is not None
        state.progress.unfinished = None if state.disposable_edits else step
        if step.phase == "gate" and not state.progress.gating:
            state.progress.gating, state.progress.loops = True, 0


def _claimed(state: State, event: ev.Claimed) -> None:
    state.branch, state.attempts = event.branch, Attempts()


def _provisioned(state: State, event: ev.Provisioned) -> None:
    moved = state.revision is not None and state.revision.head != event.revision.head
    if event.uncommitted != state.uncommitted:
        state.settled = None
    if state.revision is None:
        state.progress.synced.add("start")
    elif moved and state.progress.unfinished is None:
        _reopen(state)
    state.evidence_in_doubt &= not moved
    state.worktree, state.revision, state.uncommitted = event.worktree, event.revision, event.uncommitted
    state.provisioned, state.disposable_edits = True, False
    # Tidying up after a failed step is no success of that step, so its attempts still count.
    state.attempts.waited = True


def _routed(state: State, event: ev.Routed) -> None:
    state.progress.route, state.attempts = event, Attempts()


def _announced(state: State, event: ev.Announced) -> None:
    state.progress.announced, state.attempts = True, Attempts()


def _surveyed(state: State, event: ev.Surveyed) -> None:
    state.progress.baseline, state.attempts = event.baseline, Attempts()


def _engaged(state: State, event: ev.Engaged) -> None:
    state.engaged = event
    if state.progress.unfinished and event.executor not in state.coders:
        state.coders.append(event.executor)


def _called(state: State, event: ev.Called) -> None:
    call, progress, phase = state.step, state.progress, state.job.phase(event.phase)
    assert isinstance(call, Call)
    state.revision, state.attempts, state.idle_resumes = event.revision, Attempts(), 0
    _charge(state, event.usage)
    state.engaged, state.disposable_edits, progress.unfinished = None, False, None
    if phase.writes and event.executor not in state.coders:
        state.coders.append(event.executor)

    if isinstance(event.result, Work) and event.result.gave_up:
        progress.dead_end = Ending("blocked", "GAVE_UP", event.result.gave_up)
    elif phase.stage in ("plan", "prepare", "build"):
        progress.done[phase.name] = event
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
        _reopen(state)
    state.evidence_in_doubt = False
    if event.tests_first:
        state.progress.tests_first = event.evidence
    else:
        state.evidence, state.evidence_rules = event.evidence, state.job.rules


def _synced(state: State, event: ev.Synced) -> None:
    state.revision, state.remote_head = event.revision, event.remote_head
    state.shared, state.disposable_edits = state.shared or event.shared, False
    state.progress.conflict = event.conflict
    state.progress.synced.add(event.moment)
    state.attempts = Attempts()


def _failed(state: State, event: ev.Failed) -> None:
    state.attempts.note(event, state.updated_at)
    if event.executor:
        _charge(state, event.usage)
    if event.revision:
        state.revision, state.disposable_edits = event.revision, False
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
    if event.ending.state in _SETTLING and not state.blocked_by:
        state.settled, state.progress.unfinished, state.engaged = event.ending, None, None
        state.requests, state.requests_worked = [], 0


def _requested(state: State, event: ev.Requested) -> None:
    # Requests that arrive together are one round.
    state.rounds += state.requests_worked == len(state.requests)
    state.requests.append(event)
    state.request_keys.append(event.key)
    _reopen(state)


def _steered(state: State, event: ev.Steered) -> None:
    if event.type == "abort":
        state.aborted = True
    else:
        state.messages.append(event)


def _relayed(state: State, event: ev.Relayed) -> None:
    state.directives += [m for m in state.messages if m.id == event.id and m.type == "directive"]
    state.messages = [message for message in state.messages if message.id != event.id]


_EFFECTS: dict[type[ev.Event], Callable[[State, Any], None]] = {
    ev.Submitted: _submitted,
    ev.Placed: _placed,
    ev.Assigned: _assigned,
    ev.Started: _started,
    ev.Claimed: _claimed,
    ev.Provisioned: _provisioned,
    ev.Routed: _routed,
    ev.Announced: _announced,
    ev.Surveyed: _surveyed,
    ev.Engaged: _engaged,
    ev.Called: _called,
    ev.Checked: _checked,
    ev.Synced: _synced,
    ev.Failed: _failed,
    ev.Waited: _waited,
    ev.Ended: _ended,
    ev.Requested: _requested,
    ev.Steered: _steered,
    ev.Relayed: _relayed,
    ev.Answered: lambda state, event: None,
}
