"""Which challenges are accepted, when they run, and what their results mean for an issue."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from earnest.core.agent_results import Dispute, ProposedChallenge
from earnest.core.challenge import Challenge, ChallengeHistory, ChallengeResult
from earnest.core.issue import Criterion
from earnest.core.review_verdict import criterion_named
from earnest.core.state import State
from earnest.core.steps import Gap

LARGEST_BYTES = 20_000
_LONGEST_PATH = 200
_MOST_REFUSALS = 5


def accept(
    proposed: Sequence[ProposedChallenge],
    criteria: Sequence[Criterion],
    limit: int,
    files: Collection[str],
    is_test: Callable[[str], bool],
) -> tuple[Challenge, ...]:
    """The first `limit` valid challenges, then a few refused ones, each with the reason."""
    accepted: list[Challenge] = []
    refused: list[Challenge] = []
    for one in dict.fromkeys(proposed):
        path, criterion = posixpath.normpath(one.path), criterion_named(one.criterion, criteria)
        reason = _path_problem(path, files, is_test) or _content_problem(one.content)
        if criterion is None:
            reason = "It names no criterion of this issue."
        elif len(accepted) >= limit:
            reason = f"A review may bring at most {limit}." if limit else "Challenges are turned off."
        if criterion and not reason:
            accepted.append(Challenge(criterion, path, one.content))
        else:
            refused.append(Challenge(criterion or Criterion("", ""), path[:_LONGEST_PATH], refused=reason))
    return (*accepted, *refused[:_MOST_REFUSALS])


def _path_problem(path: str, files: Collection[str], is_test: Callable[[str], bool]) -> str:
    parts = path.split("/")
    is_plain = path.isprintable() and "\\" not in path and len(path.encode(errors="replace")) <= _LONGEST_PATH
    if not is_plain or {"", ".", "..", ".git"} & {p.lower() for p in parts}:
        return "Its path is not a plain path within the repository."
    if path in files or any(file.startswith(f"{path}/") for file in files):
        return "Its path is not a new file."
    if any("/".join(parts[:end]) in files for end in range(1, len(parts))):
        return "Its path leads through a file, a link or a submodule."
    return "" if is_test(path) else "Its path is not on the test side."


def _content_problem(content: str) -> str:
    if len(content.encode(errors="replace")) > LARGEST_BYTES:
        return f"It is larger than {LARGEST_BYTES:,} bytes."
    return "" if content.strip() else "It is empty."


def note_challenges(state: State, challenges: Iterable[Challenge]) -> None:
    for challenge in challenges:
        history = ChallengeHistory(challenge, _criterion_ids(state), dropped=challenge.refused)
        state.judgements.challenges.setdefault(challenge.key, history)


def note_results(state: State, results: Iterable[ChallengeResult]) -> None:
    for result in results:
        history = state.judgements.challenges[result.key]
        if result.outcome == "not_run" and not history.results:
            history.dropped = result.message
            continue
        # A challenge that ran before and no longer runs counts as failed, so the coder cannot disable it.
        counted = replace(result, outcome="failed") if result.outcome == "not_run" else result
        history.results[state.checked_tree] = counted
        if counted.outcome == "failed":
            history.failure = counted


def note_answer(state: State, gaps: Iterable[Gap], disputes: Iterable[Dispute]) -> bool:
    """Records what the coder was shown and what it disputes. True if any dispute is new."""
    shown = {gap.challenge for gap in gaps}
    reasons = {posixpath.normpath(dispute.path): dispute.reason for dispute in disputes}
    is_new = False
    for history in active(state):
        history.shown_to_coder |= history.challenge.key in shown
        if history.shown_to_coder and history.challenge.path in reasons:
            history.dispute, is_new = reasons[history.challenge.path], True
    return is_new


def standing(state: State) -> list[ChallengeHistory]:
    """The challenges whose criterion is unchanged and not superseded, and those that named no criterion."""
    if not state.judgements.challenges:
        return []
    reviews = state.current_reviews.values()
    superseded = {j.id for review in reviews for j in review.criteria if j.status == "superseded"}
    wanted = {("", ""), *((c.id, c.text) for c in state.criteria if c.id not in superseded)}
    histories = state.judgements.challenges.values()
    return [h for h in histories if (h.challenge.criterion.id, h.challenge.criterion.text) in wanted]


def active(state: State) -> list[ChallengeHistory]:
    """The challenges that every tree must pass: standing, and neither dropped nor disputed."""
    return [history for history in standing(state) if not history.dropped and history.dispute is None]


def disputed(state: State) -> list[ChallengeHistory]:
    return [history for history in standing(state) if history.dispute is not None]


def due(state: State) -> list[ChallengeHistory]:
    return [history for history in active(state) if state.checked_tree not in history.results]


def with_outcome(state: State, outcome: str) -> list[tuple[ChallengeHistory, ChallengeResult]]:
    """The active challenges that had this outcome on the current tree."""
    results = ((history, history.results.get(state.checked_tree)) for history in active(state))
    return [(history, result) for history, result in results if result and result.outcome == outcome]


def coder_failed_one(state: State) -> bool:
    """Whether a challenge still fails after the coder was shown it and tried a fix."""
    return any(history.shown_to_coder for history, _ in with_outcome(state, "failed"))


def as_gaps(state: State) -> tuple[Gap, ...]:
    """The failing challenges, as gaps for the coder.

    A challenge older than some criterion waits for a review, since that criterion may supersede its own.
    """
    return tuple(
        _gap(history.challenge, result)
        for history, result in with_outcome(state, "failed")
        if state.current_reviews or _criterion_ids(state) <= history.criteria_then
    )


def _criterion_ids(state: State) -> frozenset[str]:
    return frozenset(criterion.id for criterion in state.criteria)


def _gap(challenge: Challenge, result: ChallengeResult) -> Gap:
    return Gap(
        f"{challenge.criterion.id} is not met: the reviewer's test {challenge.path} fails",
        f"{result.message}\n\nThe test, {challenge.path}:\n{challenge.content}",
        challenge=challenge.key,
    )
