"""From an issue's state to its next step. Pure, and shared by all runners."""

from msgspec.structs import replace

from earnest.core import challenge_rules, gaps, gate, optional_fixes, waits
from earnest.core.evidence import Evidence
from earnest.core.failures import RETRY_POLICIES
from earnest.core.job import Conflict
from earnest.core.phase_selection import phases_before_plan
from earnest.core.phases import Phase, Stage
from earnest.core.readiness import delivery_ending
from earnest.core.retry import after_failure, over_budget
from earnest.core.state import State
from earnest.core.steps import (
    Call,
    Check,
    Ending,
    Finish,
    Gap,
    Moment,
    NameBranch,
    PostPlan,
    Provision,
    RunBaseline,
    RunChallenges,
    SelectPhases,
    Step,
    Sync,
)
from earnest.text.phrases import first_few

Next = Step | Ending


def next_step(state: State) -> Step | None:
    """None when the issue has ended."""
    if state.ending:
        return None
    decided = (
        _after_failure(state)
        or _enter(state)
        or _resume_unfinished(state)
        or _plan(state)
        or _build(state)
        or _judge(state)
        or _deliver(state)
    )
    return (
        Finish(gate.fallback(state, _with_denials(state, decided)))
        if isinstance(decided, Ending)
        else decided
    )


def _with_denials(state: State, ending: Ending) -> Ending:
    """Adds denied tool calls to a blocked ending, since they may be why the coder did not finish."""
    if ending.state != "blocked" or not state.round.denied:
        return ending
    return replace(ending, detail=f"{ending.detail} {gaps.denials(state)}")


def _after_failure(state: State) -> Next | None:
    failed = state.attempts.failed
    phase = state.job.phase(failed.phase) if failed and failed.phase else None
    return after_failure(state.attempts, state.job.options, phase, state.submission.window_waits)


def _enter(state: State) -> Next | None:
    if state.submission.blocked_by:
        waiting_on = ", ".join(f"#{issue}" for issue in state.submission.blocked_by)
        return Ending("blocked", "DEPENDENCY", f"It comes after {waiting_on}, which was not delivered.")
    if state.branch.name is None:
        return NameBranch()
    if not state.submission.provisioned or state.branch.leftovers:
        return Provision(state.branch.leftovers)
    if read := waits.read_at_start(state):
        return read
    if waits.is_waiting(state):
        return waits.wait_for_person(state)
    if state.judgements.recheck:
        return Check(afresh=True)
    return Finish(state.round.last_ending, repeat=True) if state.round.last_ending else None


def _resume_unfinished(state: State) -> Next | None:
    """The step that continues interrupted work, which comes before anything new."""
    progress = state.progress
    if state.round.dead_end:
        return state.round.dead_end
    if state.round.conflict:
        return _call(state, "loop", conflict=state.round.conflict)
    if progress.unfinished:
        again = _call(state, progress.unfinished.phase, progress.unfinished.gaps)
        cut = progress.unfinished
        if isinstance(again, Call):
            return replace(again, from_tree=cut.from_tree, squash=cut.squash, optional=cut.optional)
        return again
    return _sync(state, "start")


def _plan(state: State) -> Next | None:
    for phase in _phases(state, "plan"):
        if phase.name not in state.progress.done:
            return _call(state, phase.name)
    if state.progress.route is None:
        return SelectPhases()
    if state.plan and state.job.issue.is_tracked and not state.progress.plan_posted:
        return waits.read_before_posting(state) or PostPlan()
    return waits.wait_for_person(state)


def _build(state: State) -> Next | None:
    progress = state.progress
    for phase in _phases(state, "prepare", "build"):
        if phase.name not in progress.done:
            if phase.writes and progress.baseline is None:
                return RunBaseline()
            return _call(state, phase.name, gaps.from_preparation(state) if phase.writes else ())
        if phase.fails_first and progress.tests_first is None:
            return Check(tests_first=True)
    if not _changes_code(state) and not _phases(state, "inspect", "review"):
        return Ending("planned")
    return _call(state, "loop", gaps.from_requests(state)) if state.open_requests else None


def _judge(state: State) -> Next | None:
    """Checks, challenges, inspection, then review. The first objection goes to the one fix loop."""
    if nothing := _nothing_to_judge(state):
        return nothing
    if sync := _sync(state, "review"):
        return sync
    evidence = state.current_evidence
    if evidence is None:
        return Check()
    if evidence.verdict == "failed":
        return _fix(state, gaps.from_evidence(evidence), squash=evidence.taints_history)
    if challenge_rules.due(state):
        return RunChallenges()
    if fix := _required_fix(state, evidence) or _optional_fix(state, evidence):
        return fix
    unheard = [name for name in _judges(state) if name not in state.judged]
    return _call(state, unheard[0]) if unheard else None


def _required_fix(state: State, evidence: Evidence) -> Next | None:
    objections, failing = gaps.from_judgements(state, evidence), challenge_rules.as_gaps(state)
    # A challenge that the coder never had a chance to answer may be wrong, so it alone does not block.
    if objections or (failing and (_has_iteration_left(state) or challenge_rules.coder_failed_one(state))):
        findings = gaps.from_review_findings(state) if failing else ()
        return _fix(state, tuple(dict.fromkeys((*failing, *objections, *findings))))
    return None


def _optional_fix(state: State, evidence: Evidence) -> Call | None:
    if not _has_iteration_left(state) or not (wanted := optional_fixes.next_fix(state, evidence)):
        return None
    reason, found = wanted
    call = _call(state, "loop", found)
    return replace(call, optional=reason) if isinstance(call, Call) else None


def _deliver(state: State) -> Next:
    if not _changes_code(state):
        return Ending("planned")
    return _sync(state, "delivery") or waits.read_again(state) or delivery_ending(state)


def _nothing_to_judge(state: State) -> Ending | None:
    only_tests = state.at.tree == state.progress.only_tests and bool(_phases(state, "build"))
    if state.at.tree != state.at.base_tree and not only_tests:
        return None
    if state.branch.uncommitted:
        return Ending("blocked", "UNCOMMITTED_ONLY", f"Not committed: {', '.join(state.branch.uncommitted)}")
    return Ending("blocked", "NO_IMPLEMENTATION", "The branch holds no implementation.")


def _judges(state: State) -> list[str]:
    """The phases that must have seen this tree."""
    return gate.judging_phases(state, [phase.name for phase in _phases(state, "inspect", "review")])


def _has_iteration_left(state: State) -> bool:
    options = state.job.options
    return options.quality_loop and _changes_code(state) and state.iteration < options.max_iterations


def _fix(state: State, found: tuple[Gap, ...], squash: bool = False) -> Next:
    if not _has_iteration_left(state):
        return Ending("blocked", "MAX_ITERATIONS", first_few((gap.subject for gap in found), separator="; "))
    return _call(state, "loop", found, squash=squash)


def _call(
    state: State,
    name: str,
    found: tuple[Gap, ...] = (),
    conflict: Conflict | None = None,
    squash: bool = False,
) -> Next:
    options = state.job.options
    if spent := over_budget(state.progress.spent, options.budget, options.max_cost, "This issue"):
        return Ending("halted", RETRY_POLICIES[spent.kind].reason, spent.message)
    is_fix = name == "loop" and bool(found) and not state.open_requests
    escalate = options.escalate_effort and (is_fix or state.iteration > 1)
    return Call(name, state.iteration, escalate, state.at.tree, found, conflict, squash)


def _sync(state: State, moment: Moment) -> Sync | None:
    return None if moment in state.round.synced else Sync(moment)


def _phases(state: State, *stages: Stage) -> list[Phase]:
    route = state.progress.route
    chosen = map(state.job.phase, route.phases if route else phases_before_plan(state.job))
    return [phase for phase in chosen if phase.stage in stages]


def _changes_code(state: State) -> bool:
    return state.job.gate_only or any(phase.writes for phase in _phases(state, "prepare", "build"))
