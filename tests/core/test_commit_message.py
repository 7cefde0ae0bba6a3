import pytest

from earnest.core.agent_results import Work
from earnest.core.commit_message import commit_message
from earnest.core.commit_style import CommitStyle
from earnest.core.issue import Issue
from earnest.core.phases import PhaseRegistry
from earnest.text.markdown_escaping import without_closing_keywords

PLAIN = CommitStyle(typed=False)


def message(phase="exec", is_whole_change=False, path=None, style=None, **said):
    issue, work = Issue("7", "Totals are wrong", path=path), Work("Ran the tests.", **said)
    style = style or CommitStyle()
    return commit_message(issue, PhaseRegistry()[phase], work, style, is_whole_change=is_whole_change)


def test_the_coders_own_words_are_kept_with_a_reference_to_the_issue():
    said = {
        "commit_subject": "shop: Round\nthe total ",
        "commit_body": "Cents were lost.\n\nNow not.",
        "style": PLAIN,
    }
    assert message(**said) == "shop: Round the total\n\nCents were lost.\n\nNow not.\n\nRefs: #7"
    assert message(path="/7.md", commit_subject="Round the total", style=PLAIN) == "Round the total"


@pytest.mark.parametrize("subject", ["", " ", "x" * 101, "fixup! Add the shop"])
def test_without_a_fit_subject_the_title_and_the_summary_stand_in(subject):
    assert message(commit_subject=subject) == "feat(#7): Totals are wrong\n\nRan the tests."
    assert message("loop", commit_subject=subject).startswith("feat(#7): Totals are wrong (loop)\n")


def test_a_commit_that_replaces_all_others_is_not_named_for_the_last_fix():
    assert message("loop", True, commit_subject="Take the key out").startswith("feat(#7): Totals are wrong\n")


def test_a_message_skips_no_ci_closes_no_issue_and_signs_for_nobody():
    body = "Fixes #8\n\nskip-checks: true\nSigned-off-by: Ada <ada@example.com>\nReviewed-by: Bo"
    assert message(commit_subject="Round [skip ci]", commit_body=body, style=PLAIN) == (
        f"Round (skip ci)\n\n{without_closing_keywords('Fixes #8')}\n\nRefs: #7"
    )
