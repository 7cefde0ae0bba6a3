"""The ready gate's rules: a second, independent review, held by `earnest ready` or `--ready-gate`."""

from earnest.core.job import Job
from earnest.core.state import State
from earnest.core.steps import Call, Ending
from earnest.core.usage import Usage

PHASE = "gate"
STOPPED_SHORT = "The ready gate stopped short."


def is_wanted(job: Job) -> bool:
    return job.gate_only or job.options.ready_gate


def is_on_from_start(job: Job) -> bool:
    """Whether the gate runs first, as under `earnest ready`, where the work already exists."""
    return job.gate_only


def note_call(state: State, call: Call) -> None:
    """Resets the iteration count at the gate's first call, so that the gate gets a full set."""
    if call.phase == PHASE and not state.round.gating:
        state.round.gating, state.round.loops = True, 0


def note_submission(state: State, old: Job) -> None:
    """Resets the iterations and the budget when `earnest ready` takes over an issue."""
    new = state.job
    if new.gate_only and not old.gate_only:
        state.round.loops, state.progress.spent = 0, Usage()
    state.round.gating = new.gate_only or (state.round.gating and new.options.ready_gate)


def judging_phases(state: State, selected: list[str]) -> list[str]:
    """The selected phases, with the gate. Once it has begun it replaces qa, since it is a full review."""
    if state.round.gating or PHASE in state.current_reviews:
        selected = [PHASE if name == "qa" else name for name in selected]
    return [*selected, PHASE] if is_wanted(state.job) else selected


def demands_proof(state: State, phase: str) -> bool:
    """Whether a `pending` criterion in this phase's review goes back to the coder."""
    return phase == PHASE and state.round.gating


def demands_fixes(state: State, phase: str) -> bool:
    """Whether findings alone in this phase's review go back to the coder."""
    return demands_proof(state, phase) and state.job.options.policy == "a-plus"


def tolerates_findings(state: State) -> bool:
    """Whether remaining findings are acceptable, because the gate has already applied its policy."""
    return state.round.gating


def posts_report(state: State) -> bool:
    return state.round.gating


def ends_at(state: State, ending: Ending) -> bool:
    """Whether the ending is final for the gate. A spent budget is, though it only pauses other work."""
    return state.round.gating and ending.reason in ("TOKEN_BUDGET", "COST_BUDGET")


def overrules_pull_request(state: State) -> bool:
    """Whether the pull request loses its ready status if this run fails, as under `earnest ready`."""
    return state.job.gate_only


def fallback(state: State, ending: Ending) -> Ending:
    """Under `run`, gives `needs_review` when the gate could not finish, so reviewed work is delivered."""
    if (
        not state.round.gating
        or state.job.gate_only
        or state.submission.blocked_by
        or not state.submission.provisioned
    ):
        return ending
    failed, evidence = state.attempts.failed, state.current_evidence
    around_the_gate = failed is not None and failed.phase is None
    stopped_short = ending.state in ("blocked", "halted", "failed") and ending.resume_at is None
    checked = evidence is not None and evidence.verdict != "failed" and state.round.conflict is None
    if stopped_short and checked and not around_the_gate:
        return Ending("needs_review", ending.reason, f"{STOPPED_SHORT} {ending.detail}")
    return ending
