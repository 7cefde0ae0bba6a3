"""What an issue's agents are told: the values that prompt templates can use."""

from typing import Any

from earnest.core import gaps
from earnest.core.agent_results import Report
from earnest.core.events import MessageSent
from earnest.core.evidence import FAILING_TEST, UNNOTICED
from earnest.core.issue import Comment, Issue
from earnest.core.phases import Phase
from earnest.core.state import State
from earnest.core.steps import Call
from earnest.engine.steps.context import StepContext
from earnest.engine.steps.conversation_variables import conversation_variables
from earnest.git.bounded_diff import bounded_diff
from earnest.text.html_comments import without_comments


async def prompt_variables(
    context: StepContext, step: Call, phase: Phase, messages: list[MessageSent]
) -> dict[str, Any]:
    state, base, at = context.state, await context.base(), context.state.at
    evidence = state.current_evidence if phase.judges else None
    failed, written_first = state.attempts.failed, state.progress.tests_first
    is_retry = phase.writes and state.agent is not None and not step.conflict
    git = context.run.repository.git
    return {
        "issue": state.job.issue,
        "comments": visible_comments(state.job.issue),
        "criteria": state.given_criteria if phase.stage == "plan" else state.criteria,
        "plan": state.plan.plan if state.plan else "",
        "instructions": base.instructions,
        "checks": base.rules.checks,
        "has_submodules": (context.worktree.path / ".gitmodules").exists(),
        "optional_phases": [
            p.name for p in state.job.phases if p.stage in ("prepare", "inspect") and context.can_serve(p)
        ],
        "baseline": state.progress.baseline if phase.writes else None,
        "tests_first": [f.subject for f in written_first.of_kind(FAILING_TEST)] if written_first else [],
        "gaps": step.gaps,
        "conflict": step.conflict,
        "evidence": evidence,
        "changed_tests": evidence.to_justify if evidence else (),
        "most_challenges": base.rules.challenges if phase.result == "review" else 0,
        "survivors": evidence.of_kind(UNNOTICED) if evidence else (),
        "optional_fix": step.optional,
        "diff": await bounded_diff(git, at.base, at.head) if phase.judges else None,
        "concerns": gaps.from_preparation(state) if phase.judges else (),
        "reports": _reports(state) if phase.result == "review" else {},
        "left_so_far": await git.text("diff", "--stat", step.from_tree, at.tree) if is_retry else None,
        "problem": failed.failure.message if failed and failed.failure.kind == "no_result" else "",
        "messages": [*state.messages.directives, *messages],
        **await conversation_variables(context, step, phase),
    }


def visible_comments(issue: Issue) -> list[Comment]:
    visible = (Comment(comment.author, without_comments(comment.text).strip()) for comment in issue.comments)
    return [comment for comment in visible if comment.text]


def _reports(state: State) -> dict[str, Report]:
    """The inspection reports of this tree. Reviews are left out, so that each reviewer is independent."""
    return {name: called.result for name, called in state.judged.items() if isinstance(called.result, Report)}
