"""Which of a reviewer's challenges are run, and what a result means on a later tree."""

import pytest

from earnest.core import challenge_rules
from earnest.core.agent_results import Dispute, Judged, ProposedChallenge, Review
from earnest.core.challenge import Challenge, ChallengeResult
from earnest.core.events import Called
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Job, Revision
from earnest.core.state import Branch, State

CRITERION = Criterion("AC-1", "It never goes below zero")
FILES = {"shop.py", "tests/test_shop.py", "tests/link", "tests/data/one.json"}


def accept(*proposed, limit=3):
    return challenge_rules.accept(proposed, [CRITERION], limit, FILES, lambda path: "tests/" in path)


def proposal(path="tests/test_new.py", content="assert True", criterion="ac1"):
    return ProposedChallenge(criterion, path, content)


@pytest.mark.parametrize(
    ("proposed", "reason"),
    [
        (proposal("../tests/test_new.py"), "plain path"),
        (proposal("/tmp/tests/test_new.py"), "plain path"),
        (proposal("tests/.GIT/config"), "plain path"),
        (proposal("tests/test_\nnew.py"), "plain path"),
        (proposal(f"tests/{'x' * 300}.py"), "plain path"),
        (proposal(""), "plain path"),
        (proposal("tests/../tests/test_shop.py"), "not a new file"),
        (proposal("tests/data"), "not a new file"),
        (proposal("tests/link/test_new.py"), "leads through"),
        (proposal("tests/../helper.py"), "not on the test side"),
        (proposal(content=" \n"), "empty"),
        (proposal(content="é" * 10_001), "larger than 20,000 bytes"),
        (proposal(criterion="AC-2"), "no criterion"),
    ],
)
def test_a_faulty_challenge_is_refused_and_its_content_is_not_kept(proposed, reason):
    [challenge] = accept(proposed)
    assert reason in challenge.refused and not challenge.content


def test_only_challenges_that_are_in_order_count_against_the_limit():
    proposed = [proposal("shop.py"), *(proposal(f"./tests/test_{n}.py") for n in range(50))]
    taken = accept(*proposed, limit=2)
    assert [c.path for c in taken if not c.refused] == ["tests/test_0.py", "tests/test_1.py"]
    assert len(taken) == 7 and "at most 2" in taken[-1].refused
    assert "turned off" in accept(proposal(), limit=0)[0].refused


CHALLENGE = Challenge(CRITERION, "tests/test_new.py", "assert False")


def after(*outcomes):
    """The state once the challenge has ended so on one tree after another."""
    state = State(Job(Issue("1", "Floor", criteria=(CRITERION,)), "main"))
    challenge_rules.note_challenges(state, [CHALLENGE])
    for tree, outcome in enumerate(outcomes):
        state.branch = Branch(revision=Revision("head", f"tree {tree}", "base", "base tree"))
        assert challenge_rules.due(state)
        challenge_rules.note_results(state, [ChallengeResult(CHALLENGE.key, outcome, message="Why.")])
    return state


def test_one_that_never_ran_is_dropped_and_one_that_stops_running_fails():
    assert not challenge_rules.active(after("not_run"))
    assert challenge_rules.as_gaps(after("passed", "not_run"))


def test_a_later_review_cannot_replace_a_failing_challenge():
    state = after("failed")
    challenge_rules.note_challenges(state, [Challenge(CRITERION, CHALLENGE.path, "assert True")])
    assert len(challenge_rules.as_gaps(state)) == len(challenge_rules.due(state)) == 1


def test_only_what_the_coder_was_shown_can_be_disputed_and_only_once():
    state, dispute = after("failed"), [Dispute(CHALLENGE.path, "It is wrong.")]
    gaps = challenge_rules.as_gaps(state)
    answers = [challenge_rules.note_answer(state, shown, dispute) for shown in ((), gaps, gaps)]
    assert answers == [False, True, False] and not challenge_rules.active(state)


def test_a_challenge_ends_with_its_criterion():
    state = after("failed")
    state.job = Job(Issue("1", "Floor", criteria=(Criterion("AC-1", "It may go below zero"),)), "main")
    assert not challenge_rules.standing(state)


@pytest.mark.parametrize(("status", "gaps"), [("met", 1), ("superseded", 0)])
def test_after_a_new_criterion_the_reviewer_decides_whether_a_challenge_stands(status, gaps):
    state, later = after("failed"), Criterion("AC-2", "Refunds are negative", "comment")
    state.job = Job(Issue("1", "Floor", criteria=(CRITERION, later)), "main")
    assert not challenge_rules.as_gaps(state)
    review = Called("qa", "ada", Review((Judged("AC-1", status),)), state.at)
    state.judgements.reviews[state.basis] = {"qa": review}
    assert len(challenge_rules.as_gaps(state)) == gaps
