"""More of the engine's scenarios. Those that reach into a worktree or a local process have no place here."""

# ruff: noqa: F401 (pytest collects what is imported)

import pytest

from tests.engine.test_fix_loop import (
    test_a_large_issue_arrives_whole,
    test_a_plan_made_alone_is_used_by_the_run_that_follows,
    test_a_rejection_outlasts_force_and_a_return_to_the_rejected_tree,
    test_blocked_work_is_not_paid_for_again,
    test_changed_criteria_reopen_an_issue_and_a_new_title_does_not,
    test_endings_that_are_no_failure,
    test_models_and_efforts_reach_their_phases_and_escalation_is_recorded,
    test_red_checks_go_to_the_coder_with_their_output_and_are_never_reviewed,
)
from tests.engine.test_hand_work import (
    test_an_issue_that_was_closed_is_neither_resumed_nor_forced_until_it_is_reopened,
    test_force_after_a_closed_pull_request_opens_another,
)
from tests.engine.test_limits import (
    test_a_coder_hands_over_at_most_twice_with_a_note_on_the_tree,
    test_a_crash_is_retried_unless_no_retry,
    test_a_halt_keeps_the_work_and_naming_the_issue_goes_on,
    test_an_issues_budget_halts_it_until_it_is_raised,
    test_resume_keeps_the_original_options_and_stops_after_two_tries_without_progress,
    test_waiting_for_a_window_costs_no_iteration_and_happens_at_most_twice,
)
from tests.engine.test_many_issues import (
    files,
    test_a_chain_resumes_from_its_last_good_link,
    test_a_dependency_delivered_earlier_is_built_on,
    test_a_failure_blocks_only_its_descendants,
    test_an_issue_with_two_parents_starts_from_their_merge_and_is_reviewed_on_its_own_change,
    test_batches_run_in_order_whatever_their_outcome,
    test_parents_that_conflict_block_their_child,
    test_sequential_shares_no_commits_and_stops_at_the_first_failure,
)
from tests.engine.test_phases import (
    test_a_phase_and_a_prompt_of_the_users_own,
    test_tests_written_first_are_seen_to_fail_and_then_to_pass,
    test_the_judge_must_agree_too_and_is_not_an_earlier_voice,
    with_pytest,
)
from tests.engine.test_pull_requests import (
    number,
    test_a_502_at_the_pull_request_is_retried_alone_by_the_next_run,
    test_a_link_that_was_merged_into_the_one_below_still_carries_the_one_above,
    test_a_persons_push_is_judged_by_the_next_run,
    test_a_stack_of_three_lives_through_the_squash_of_its_first_link,
    test_blocked_work_and_no_pr_push_nothing,
    test_force_after_a_push_whose_pull_request_failed_rebases_with_a_lease,
    test_force_keeps_a_persons_commits_and_edits_only_its_own_comment,
    test_what_needs_a_person_is_a_draft_against_the_chosen_base,
)

pytestmark = [pytest.mark.programs, pytest.mark.slow]


@pytest.fixture
def github(gitea, project, monkeypatch):
    """Each test needs a repository of another name, or it would join the workflows of the one before."""
    earnest = project.earnest

    def then_fetch(*args):
        """The scenarios read the delivered branch, which a fleet leaves only on the remote."""
        done = earnest(*args)
        project.git("fetch", "-q", "origin", "+refs/heads/feature/*:refs/heads/feature/*")
        return done

    monkeypatch.setattr(project, "earnest", then_fetch)
    return gitea
