"""Agent calls as sequant tells of them, in its progress lines and in its run log."""

from dataclasses import dataclass

from earnest.core.agent_results import Review, Work
from earnest.core.events import Called, Event, Failed
from earnest.core.review_verdict import verdict
from earnest.core.state import State


@dataclass(frozen=True)
class Attempt:
    """One finished agent call."""

    phase: str
    seconds: float
    error: str | None = None
    verdict: str | None = None


def attempt_of(event: Event, state: State) -> Attempt | None:
    """None unless the event ends a call. To sequant, a review that rejects the work has failed."""
    match event:
        case Failed(failure, str(phase)):
            return Attempt(phase_name(phase, state), event.seconds, failure.message or failure.kind)
        case Called(phase, result=Review() as review):
            said = verdict([review])
            error = f"QA verdict: {said}" if said == "AC_NOT_MET" else None
            return Attempt(phase_name(phase, state), event.seconds, error, said)
        case Called(phase, result=result):
            gave_up = result.gave_up if isinstance(result, Work) else None
            return Attempt(phase_name(phase, state), event.seconds, gave_up)
    return None


def phase_name(phase: str, state: State) -> str:
    """The gate and the judge are qa to sequant."""
    return state.job.phase(phase).announced_as or phase


def issue_number(issue: str) -> int | str:
    """A file's id may be a word, which sequant has no number for."""
    return int(issue) if issue.isdecimal() else issue
