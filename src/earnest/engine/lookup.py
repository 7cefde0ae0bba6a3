"""Finds the issue that a user names. Light on imports, for `status`."""

from earnest.core.summary import Summary
from earnest.errors import EarnestError
from earnest.journal.summaries import Summaries


def known_summary(summaries: Summaries, reference: str) -> Summary:
    """The issue that an id, number, URL or file name stands for."""
    if summary := summaries.of(reference.removeprefix("#")):
        return summary
    from earnest.trackers.references import issue_id  # Deferred: a bare id needs no parsing.

    if summary := summaries.of(issue_id(reference)):
        return summary
    raise EarnestError(
        f"Earnest has not run {reference} here.", "`earnest status` lists the issues that it has."
    )
