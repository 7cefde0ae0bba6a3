"""Fixes that the coder is asked for although the tree could be delivered. Declining one never blocks."""

from earnest.core import gaps, gate
from earnest.core.events import Failed
from earnest.core.evidence import NOT_EXECUTED, TEST_NOT_RUN, UNNOTICED, Evidence, Observation
from earnest.core.state import Attempts, State
from earnest.core.steps import Call, Gap, OptionalFix

_WEAK_SPOTS = {
    NOT_EXECUTED: "No test runs {}",
    UNNOTICED: "No test fails when {} is broken",
    TEST_NOT_RUN: "The test {} did not run",
}
_MOST_WEAK_SPOTS = 30
_CODERS_OWN_FAILURES = ("agent_error", "timeout", "turn_cap")


def next_fix(state: State, evidence: Evidence) -> tuple[OptionalFix, tuple[Gap, ...]] | None:
    """The next optional fix: weak tests once per round and before review, then findings once per tree."""
    asked = state.round.optional_fixes
    if not state.judged and "strength" not in asked and (weak := _weak_spots(evidence)):
        return "strength", weak
    if asked.get("findings") != state.at.tree and (found := required_findings(state)):
        return "findings", found
    return None


def required_findings(state: State) -> tuple[Gap, ...]:
    """The open findings that `--policy a-plus` does not tolerate. The ready gate has rules of its own."""
    job = state.job
    applies = job.options.policy == "a-plus" and job.steerable and not gate.is_wanted(job)
    return gaps.from_review_findings(state) if applies else ()


def note_asked(state: State, call: Call) -> None:
    assert call.optional
    state.round.optional_fixes[call.optional] = call.from_tree
    # Stronger tests must not use up an iteration that a review's objection may need.
    state.round.loops += call.optional != "strength"


def note_failure(state: State, failed: Failed) -> None:
    """Counts an optional fix as tried if the coder crashed or ran out of time or turns."""
    call = state.progress.unfinished
    if call and call.optional and not failed.replaceable and failed.failure.kind in _CODERS_OWN_FAILURES:
        note_asked(state, call)
        state.attempts, state.progress.unfinished, state.agent = Attempts(), None, None


def _weak_spots(evidence: Evidence) -> tuple[Gap, ...]:
    """Gaps for the weak-test findings that the `require` setting has raised to `review` severity."""
    found = [finding for finding in evidence.of_severity("review") if finding.kind in _WEAK_SPOTS]
    return tuple(map(_gap, found[:_MOST_WEAK_SPOTS]))


def _gap(finding: Observation) -> Gap:
    mutant = f"\nAs it is:\n{finding.before}\nBroken:\n{finding.after}" if finding.kind == UNNOTICED else ""
    return Gap(_WEAK_SPOTS[finding.kind].format(finding.subject), finding.detail + mutant)
