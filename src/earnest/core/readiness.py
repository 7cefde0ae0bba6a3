"""Whether a tree that nothing objects to is ready, or needs a person first."""

import re

from earnest.core import challenge_rules, gate, optional_fixes
from earnest.core import evidence as kinds
from earnest.core.agent_results import Report, Result, Review
from earnest.core.criterion_status import criterion_statuses, on_opinion
from earnest.core.evidence import Evidence
from earnest.core.reasons import Reason
from earnest.core.review_verdict import verdict
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.supersede import overruled
from earnest.text.phrases import first_few, shortened

_LONGEST_POINT = 300
_EVIDENCE_REASONS: dict[str, Reason] = {
    kinds.SPECIAL_CASED: "SPECIAL_CASED",
    kinds.CHANGED_TEST: "TESTS_CHANGED",
    kinds.WEAKENED_TEST: "TESTS_CHANGED",
    kinds.REMOVED_TEST: "TESTS_CHANGED",
    kinds.PROTECTED_PATH: "PROTECTED_PATH",
    kinds.NO_CHECKS: "NO_CHECKS",
    kinds.NOT_EXECUTED: "WEAK_TESTS",
    kinds.UNNOTICED: "WEAK_TESTS",
    kinds.TEST_NOT_RUN: "WEAK_TESTS",
    kinds.BULK_ADDITION: "BULK_ADDITION",
}


def delivery_ending(state: State) -> Ending:
    evidence, reviews = state.current_evidence, state.current_reviews
    assert evidence and evidence.verdict != "failed", "only a checked tree is delivered"
    if unsettled := _unsettled_challenge(state):
        return unsettled
    if edited := dict.fromkeys(edit.path for edit in state.branch.submodule_edits if edit.is_work):
        detail = f"The edits inside the submodule {', '.join(edited)} are not in the change."
        return Ending("needs_review", "NOT_DELIVERED", detail)
    if evidence.verdict == "needs_review":
        return _doubt(evidence)
    if not reviews.keys() & {"qa", gate.PHASE}:
        return Ending("needs_review", "NO_REVIEW", "The chosen phases hold no review.")
    if missing := _named_but_not_delivered(state):
        detail = f"A criterion names {first_few(missing)}, which git ignores, so it is not in the change."
        return Ending("needs_review", "NOT_DELIVERED", detail)
    found = verdict(reviews.values())
    if found == "NEEDS_VERIFICATION":
        pending = {
            c.id: None for review in reviews.values() for c in review.criteria if c.status == "pending"
        }
        return Ending("needs_review", found, f"Not shown to be met: {', '.join(pending)}.")
    if ending := _left_to_person(state, list(reviews.values())):
        return ending
    if unseen := [phase for phase, called in state.judged.items() if _asks_for_a_person(called.result)]:
        return Ending("needs_review", "NEEDS_VERIFICATION", f"A person is asked for by: {', '.join(unseen)}.")
    if evidence.verdict != "confirmed" and _rests_on_opinion(state):
        detail = "No test notices the change, and every criterion rests on the reviewer's word alone."
        return Ending("needs_review", "NO_EVIDENCE", detail)
    if optional_fixes.required_findings(state):
        return Ending("needs_review", "OPEN_FINDINGS", "The policy is a-plus, and findings are still open.")
    return Ending(
        "ready", "AC_MET" if found != "READY_FOR_MERGE" and gate.tolerates_findings(state) else found
    )


def _named_but_not_delivered(state: State) -> list[str]:
    texts = (criterion.text for criterion in state.criteria) if state.branch.undelivered else ()
    words = {word.rstrip(".").removeprefix("./") for text in texts for word in re.findall(r"[\w./-]+", text)}
    return [
        path for path in state.branch.undelivered if _file_name(path) and {path, _file_name(path)} & words
    ]


def _file_name(path: str) -> str | None:
    """The file's name if it has a dot. A criterion may say "build" or "report" and mean no file."""
    name = path.rpartition("/")[2]
    return name if "." in name else None


def _left_to_person(state: State, reviews: list[Review]) -> Ending | None:
    open_points = [
        f for review in reviews for f in review.findings if f.recommended_action == "pause_for_human"
    ]
    if open_points and state.job.steerable:
        point = shortened(open_points[0].description, _LONGEST_POINT)
        return Ending("needs_review", "NEEDS_DECISION", f"The reviewer leaves this to a person: {point}")
    if set_aside := dict.fromkeys(f"{c.by} replaces {c.id}" for c in overruled(reviews, state.criteria)):
        return Ending("needs_review", "SUPERSEDED", f"A person must confirm that {', '.join(set_aside)}.")
    return None


def _unsettled_challenge(state: State) -> Ending | None:
    if disputed := challenge_rules.disputed(state):
        paths = first_few(history.challenge.path for history in disputed)
        return Ending("needs_review", "DISPUTED", f"The coder disputes the reviewer's test {paths}.")
    if failing := challenge_rules.with_outcome(state, "failed"):
        paths = first_few(history.challenge.path for history, _ in failing)
        detail = f"The reviewer's test {paths} fails, with no iteration left. The test may be wrong."
        return Ending("needs_review", "CHALLENGE_FAILED", detail)
    return None


def _rests_on_opinion(state: State) -> bool:
    met = [status for status in criterion_statuses(state) if status.is_met]
    return bool(met) and on_opinion(met) == met


def _asks_for_a_person(result: Result) -> bool:
    """Whether an inspection asks for a person, as it does when it could not run the change."""
    findings = result.findings if isinstance(result, Report) else ()
    return any(finding.recommended_action == "pause_for_human" for finding in findings)


def _doubt(evidence: Evidence) -> Ending:
    doubts = evidence.of_severity("review")
    kinds = {doubt.kind for doubt in doubts}
    reason: Reason = next(
        (reason for kind, reason in _EVIDENCE_REASONS.items() if kind in kinds), "CHECKS_UNCLEAR"
    )
    return Ending("needs_review", reason, f"A person must look at: {first_few(d.subject for d in doubts)}.")
