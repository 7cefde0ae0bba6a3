"""Where each criterion stands, once all reviews of the tree and its challenges are taken together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from earnest.core import challenge_rules
from earnest.core.agent_results import Judged, Review
from earnest.core.issue import Criterion
from earnest.core.proof import STRONGEST_FIRST, Proof
from earnest.core.review_verdict import worst
from earnest.core.state import State


@dataclass(frozen=True)
class CriterionStatus:
    """One criterion, with the worst that was said of it and the strongest proof that was given."""

    criterion: Criterion
    judged: Judged | None = None
    """None until the tree has been reviewed."""
    proof: Proof | None = None
    """None unless a review called it met. Reviews that release 0.1.0 stored have none either."""

    @property
    def is_met(self) -> bool:
        return self.judged is not None and self.judged.status == "met"


def criterion_statuses(state: State) -> list[CriterionStatus]:
    said: dict[str, list[Judged]] = {}
    proofs: dict[str, list[Proof]] = {}
    for judged in _by_challenges(state):
        said.setdefault(judged.id, []).append(judged)
    for called in state.judged.values():
        for judged in called.result.criteria if isinstance(called.result, Review) else ():
            said.setdefault(judged.id, []).append(judged)
        for proof in called.proofs:
            proofs.setdefault(proof.criterion, []).append(proof)
    return [
        CriterionStatus(
            criterion,
            worst(said[criterion.id]) if criterion.id in said else None,
            min(proofs.get(criterion.id, []), key=_weakness, default=None),
        )
        for criterion in state.criteria
    ]


def _by_challenges(state: State) -> Iterator[Judged]:
    for history, _ in challenge_rules.with_outcome(state, "failed"):
        challenge = history.challenge
        yield Judged(challenge.criterion.id, "not_met", f"The challenge {challenge.path} fails.")
    for history in challenge_rules.disputed(state):
        challenge = history.challenge
        yield Judged(challenge.criterion.id, "pending", f"The challenge {challenge.path} is disputed.")


def _weakness(proof: Proof) -> int:
    return STRONGEST_FIRST.index(proof.kind)


def on_opinion(statuses: Iterable[CriterionStatus]) -> list[CriterionStatus]:
    """The criteria that count as met only on a reviewer's opinion."""
    return [s for s in statuses if s.is_met and s.proof is not None and s.proof.kind == "opinion"]
