"""The report's section on challenges, the tests that reviewers wrote."""

from collections.abc import Iterator

from earnest.core import challenge_rules
from earnest.core.challenge import ChallengeHistory, ChallengeResult
from earnest.core.state import State
from earnest.reports.entries import Entry, markdown_item
from earnest.reports.layout import fitting, folded, paragraphs
from earnest.reports.places import Place, end_of
from earnest.text.markdown_escaping import code_span, fenced
from earnest.text.phrases import shortened

_INTRODUCTION = "A reviewer wrote these tests to break a criterion. Earnest keeps and runs its own copies."
_LONGEST_SOURCE = 2000
_LIST_BYTES = 2500
_SOURCES_BYTES = 4500


def challenge_places(state: State) -> Iterator[Place]:
    """The disputed challenges, for "Where to look". A failing one appears there as an unmet criterion."""
    for history in challenge_rules.disputed(state):
        challenge, failure = history.challenge, history.failure
        said = f"The coder says: {history.dispute}" if history.dispute else "The coder gave no reason."
        text = f"The reviewer's test for {challenge.criterion.id} failed. {said}"
        output = end_of(failure.message) if failure else ""
        yield Place("review", Entry([challenge.path], text, lead="Disputed", output=output))


def challenges(state: State) -> str:
    histories = challenge_rules.standing(state)
    if not histories:
        return ""
    results = [(history, history.results.get(state.checked_tree)) for history in histories]
    items = fitting((markdown_item(_entry(*pair)) for pair in reversed(results)), _LIST_BYTES)[::-1]
    earlier = [f"- and {len(results) - len(items)} earlier"] if len(items) < len(results) else []
    sources = (
        paragraphs(f"{code_span(h.challenge.path)}:", fenced(shortened(h.challenge.content, _LONGEST_SOURCE)))
        for h, result in results
        if h.dispute is not None or (result and result.outcome == "failed")
    )
    return paragraphs(
        _INTRODUCTION,
        "\n".join([*items, *earlier]),
        folded("The tests that fail or are disputed", paragraphs(*fitting(sources, _SOURCES_BYTES))),
    )


def _entry(history: ChallengeHistory, result: ChallengeResult | None) -> Entry:
    path, about = history.challenge.path, f"For {history.challenge.criterion.id}."
    if history.dropped:
        reason, _, error = history.dropped.partition("\n")
        return Entry([path], f"{reason} {error.strip().rpartition(chr(10))[2]}".strip(), lead="Dropped")
    if history.dispute is not None:
        return Entry([path], f"{about} It is no longer run.", lead="Disputed")
    if result is None:
        return Entry([path], about, lead="Not run on this commit")
    if result.outcome == "failed":
        return Entry(result.tests or [path], about, lead="Fails", output=end_of(result.message))
    was_red = " It failed on an earlier commit." if history.failure else ""
    return Entry(result.tests, about + was_red, lead="Passes")
