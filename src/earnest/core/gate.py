"""The ready gate's rules: a second, independent review, held by `earnest ready` or `--ready-gate`."""

from earnest.core.agent_results import Review
from earnest.core.job import Job
from earnest.core.state import State
from earnest.core.steps import Call, Ending
from earnest.core.usage import Usage

PHASE = "gate"
STOPPED_SHORT = "The ready gate stopped short."


def is_wanted(job: Job) -> bool:
    return job.gate_only or job.options.ready_gate


def is_on_from_start(job: Job) -> bool:
    """Under `earnest ready` the work exists, so nothing comes before the gate."""
    return job.gate_only


def note_call(state: State, call: Call) -> None:
    """The gate gets a full set of iterations of its own."""
    if call.phase == PHASE and not state.round.gating:
        state.round.gating, state.round.loops = True, 0


def note_submission(state: State, old: Job) -> None:
    """`earnest ready` starts with its own iterations and budget."""
    new = state.job
    if new.gate_only and not old.gate_only:
        state.round.loops, state.progress.spent = 0, Usage()
    state.round.gating = new.gate_only or (state.round.gating and new.options.ready_gate)


def judging_phases(state: State, selected: list[str]) -> list[str]:
    """The selected phases, with the gate. Once it has begun it replaces qa, since it is a full review."""
    called = state.judged.get(PHASE)
    if state.round.gating or (called and isinstance(called.result, Review)):
        selected = [PHASE if name == "qa" else name for name in selected]
    return [*selected, PHASE] if is_wanted(state.job) else selected


def demands_proof(state: State, phase: str) -> bool:
    """Whether a `pending` criterion in this phase's review goes back to the coder."""
    return phase == PHASE and state.round.gating


def demands_fixes(state: State, phase: str) -> bool:
    """Whether findings alone in this phase's review go back to the coder."""
    return demands_proof(state, phase) and state.job.options.policy == "a-plus"


def tolerates_findings(state: State) -> bool:
    """The gate's policy has been applied, so any findings that are left are not held against the work."""
    return state.round.gating


def posts_report(state: State) -> bool:
    return state.round.gating


def ends_at(state: State, ending: Ending) -> bool:
    """A spent budget is the gate's final result, where for other work it is only a pause."""
    return state.round.gating and ending.reason in ("TOKEN_BUDGET", "COST_BUDGET")


def overrules_pull_request(state: State) -> bool:
    """If `earnest ready` does not pass delivered work, the pull request must stop saying that it is ready."""
    return state.job.gate_only


def fallback(state: State, ending: Ending) -> Ending:
    """Under `run`, work that passed its review is not withheld because the gate stopped short."""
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
