import time

import pytest

from earnest.agents.errors import diagnose


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("You’ve hit your usage limit. Buy more credits or try again later.", None, "usage_limit"),
        ("Server is temporarily limiting requests (not your usage limit)", 429, "rate_limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", None, "rate_limit"),
        ("Rate limit reached. Please try again in 20s.", 429, "rate_limit"),
        ("Rate limit reached. Please try again in 2h3m.", 429, "usage_limit"),
        (
            "You exceeded your current quota, check your plan and billing. Please retry in 9s.",
            429,
            "rate_limit",
        ),
        ("Quota exceeded. Check your plan and billing details.", None, "billing"),
        ("Pay first", 402, "billing"),
        ("Missing environment variable: `KEY`.", None, "auth"),
        ('model "qwen3" not found, try pulling it first', 404, "auth"),
        ("Item with id 'rs_1' not found.", 404, "agent_error"),
        ("We’re currently experiencing high demand", None, "outage"),
        ("The authentication service is down", 503, "outage"),
        ("The input token count (2000000) exceeds the maximum", 400, "context_overflow"),
        ("Unknown parameter at line 429", 400, "agent_error"),
    ],
)
def test_an_error_is_named_by_its_words_and_its_status(message, status, kind):
    assert diagnose(message, status=status).kind == kind


def test_a_stated_kind_wins_over_the_words():
    assert diagnose("rate limit", kind="outage").kind == "outage"


def test_a_rate_limit_that_outlasts_backing_off_is_a_closed_window():
    assert diagnose("", kind="rate_limit", resets_at=time.time() + 60).kind == "rate_limit"
    assert diagnose("", kind="rate_limit", resets_at=time.time() + 600).kind == "usage_limit"


def test_only_limits_have_a_reset_time():
    assert diagnose("Try again at 10:01 AM", kind="outage").resets_at is None
