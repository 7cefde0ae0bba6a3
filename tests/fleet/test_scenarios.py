"""The engine's own scenarios, unchanged, with a `project` that sends its commands to a fleet."""

# ruff: noqa: F401 (pytest collects what is imported)

import pytest

from tests.engine.test_fix_loop import (
    test_a_secret_is_in_no_commit_of_the_delivered_branch,
    test_an_issue_that_goes_well_costs_three_calls_and_a_rerun_none,
)
from tests.engine.test_limits import test_resume_takes_along_the_issues_that_waited_for_the_halted_one
from tests.engine.test_review_evidence import shop, test_a_dispute_is_an_answer_and_needs_a_person

pytestmark = pytest.mark.programs
