"""What asking again, or a change around the work, undoes of an issue's state. Part of the fold."""

from msgspec.structs import replace

from earnest.core.events import Submitted
from earnest.core.evidence import EMPTY_SUBMODULE, INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED
from earnest.core.issue import Issue
from earnest.core.job import Job, Revision
from earnest.core.state import Attempts, Progress, State
from earnest.core.summary import CLOSED, DELIVERED
from earnest.core.usage import Usage

_MACHINE_TROUBLE = frozenset({INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED})


def reopen(state: State) -> None:
    """Something changed that deserves a new set of iterations."""
    progress = state.progress
    state.settled = progress.dead_end = progress.conflict = None
    progress.loops, progress.gating = 0, state.job.gate_only
    progress.synced.clear()


def forget_commits(state: State) -> None:
    state.revision = state.remote_head = state.settled = None
    state.progress = Progress(spent=state.progress.spent)


def resubmit(state: State, event: Submitted) -> None:
    old, new = state.job, event.job
    asks_otherwise = _asked_by(new.issue) != _asked_by(old.issue)
    starts_over = event.force or asks_otherwise
    state.pr_outdated |= asks_otherwise
    if starts_over:
        has_criteria = state.plan is not None or bool(state.settled_criteria)
        state.settled_criteria = state.criteria if has_criteria and new.wording == old.wording else ()
    if state.ending and state.ending.state in CLOSED:
        _forget_pull(state, merged=state.ending.state == "merged")
    _clear_last_run(state, event.unattended)
    state.job = new
    _forget_removed_phases(state)
    if new.adopt not in (None, old.adopt):
        _forget_branch(state)
    if starts_over:
        state.progress, state.engaged = Progress(), None
    if starts_over or (new.subject != old.subject and not _delivered_as_asked(state, old)):
        reopen(state)
    found = state.current_evidence.findings if state.current_evidence else ()
    alarms = [finding.kind for finding in found if finding.severity != "note"]
    doubts_all = event.force or any(finding.kind == EMPTY_SUBMODULE for finding in found)
    state.evidence_in_doubt = any(doubts_all or kind in _MACHINE_TROUBLE for kind in alarms)
    _take_demands(state, old)


def _asked_by(issue: Issue) -> object:
    """Where it states no criteria, they are drawn from its title and text."""
    return issue.criteria or (issue.title, issue.body)


def _forget_pull(state: State, merged: bool) -> None:
    at = state.revision
    if merged and at and (state.pr is None or at.head == state.remote_head):
        # Replaying squashed commits would conflict with what the base has done to them since.
        state.revision = Revision(at.head, at.tree, base=at.head, base_tree=at.tree)
    state.pr = None


def _forget_branch(state: State) -> None:
    """The plan and the judgements of trees are the issue's. The rest spoke of the branch that is left."""
    state.branch = state.worktree = state.revision = state.remote_head = state.followed = state.pr = None
    state.leftovers = state.engaged = state.progress.unfinished = None
    state.published = state.shared = False
    state.progress.fixes, state.requests, state.requests_worked = [], [], 0
    reopen(state)


def _forget_removed_phases(state: State) -> None:
    """The user may remove or rename a phase of their own while an issue that has it is under way."""
    progress, known = state.progress, state.job.registry
    progress.done = {name: called for name, called in progress.done.items() if name in known}
    if route := progress.route:
        progress.route = replace(route, phases=tuple(name for name in route.phases if name in known))
    if progress.unfinished and progress.unfinished.phase not in known:
        progress.unfinished = state.engaged = None


def _clear_last_run(state: State, unattended: bool) -> None:
    if not unattended:
        state.idle_resumes = state.rounds = 0
    elif state.ending and state.ending.state in ("halted", "failed"):
        state.idle_resumes += 1
    state.unattended, state.submitted_at = unattended, state.updated_at
    state.ending = state.step = None
    state.provisioned = state.aborted = False
    state.attempts, state.window_waits, state.blocked_by = Attempts(), [], ()


def _delivered_as_asked(state: State, old: Job) -> bool:
    """A reworded issue or a new comment does not reopen work that met the same criteria."""
    delivered = state.settled is not None and state.settled.state in DELIVERED
    return delivered and (state.job.rules, state.job.base) == (old.rules, old.base)


def _take_demands(state: State, old: Job) -> None:
    new, progress = state.job, state.progress
    if new.demands != old.demands:
        state.settled = progress.dead_end = progress.route = None
    if new.gate_only and not old.gate_only:
        progress.loops, progress.spent = 0, Usage()
    progress.gating = new.gate_only or (progress.gating and new.options.ready_gate)
