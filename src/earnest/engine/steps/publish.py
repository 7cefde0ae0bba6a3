"""Publishes the plan, the report, the branch and the pull request. Each action is safe to repeat."""

from earnest.core.branch_names import headline
from earnest.core.events import Ended, PlanPosted
from earnest.core.job import PullRequest
from earnest.core.publishing import publication
from earnest.core.steps import Ending, Finish
from earnest.core.waits import wait_key
from earnest.engine.reconcile import outside_change
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError
from earnest.reports.comments import reply_comment, wait_comment
from earnest.reports.issue import issue_report
from earnest.reports.plan_comment import plan_comment, text_digest
from earnest.system.files import write_atomically
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing_keywords


async def post_plan(context: StepContext) -> PlanPosted:
    comment = await context.tracker.comment(
        context.history.issue, "plan", redact(plan_comment(context.state))
    )
    return PlanPosted(comment.id, text_digest(comment.text))


async def finish(context: StepContext, step: Finish) -> Ended:
    state, ending = context.state, step.ending
    report = redact(issue_report(state, ending))
    path = context.run.repository.state_dir / "reports" / f"{context.history.issue}.md"
    write_atomically(path, report, durable=False)
    plan = publication(state, step)
    if plan.unless_closed and isinstance(change := await outside_change(context.run, state), Ended):
        return change
    pull = None
    if plan.pull == "deliver":
        pull = await _deliver(context, ending, report)
    elif plan.pull == "update":
        await _describe(context, ending, report)
    elif plan.pull == "withdraw":
        await _withdraw(context, ending)
    if plan.ask_on_issue:
        await context.tracker.comment(
            context.history.issue, wait_key(state, ending), wait_comment(state, ending)
        )
    if plan.post_report:
        await context.tracker.comment(context.history.issue, "ready", report)
    if plan.reply_to and state.branch.pr:
        key, reply = f"reply-{plan.reply_to[0].key}", redact(reply_comment(state, ending, plan.reply_to))
        await (await context.run.forge()).upsert_comment(state.branch.pr.number, key, reply, on_pull=True)
    return Ended(ending, str(path), pull, state.at.head if pull else None)


async def _withdraw(context: StepContext, ending: Ending) -> None:
    """Keeps an outdated pull request from saying that it is ready, unless the forge is what failed."""
    public = Ending(ending.state, ending.reason)  # The detail may describe the user's machine.
    try:
        if not isinstance(await outside_change(context.run, context.state), Ended):
            await _describe(context, public, redact(issue_report(context.state, public)))
    except EarnestError as error:
        context.run.notify(
            f"The pull request of #{context.history.issue} still shows its old report. {error}"
        )


async def _deliver(context: StepContext, ending: Ending, report: str) -> PullRequest:
    state = context.state
    if state.branch.remote_head != state.at.head:
        await context.run.remote.push(
            state.at.head, context.worktree.branch, expected=state.branch.remote_head
        )
    return await _describe(context, ending, report)


async def _describe(context: StepContext, ending: Ending, report: str) -> PullRequest:
    state, issue, branch = context.state, context.state.job.issue, context.worktree.branch
    forge = await context.run.forge()
    title, body = headline(issue, without_closing_keywords(issue.title)), f"Fixes #{issue.id}\n\n{report}"
    pull = await forge.ensure_pull(branch, state.target, title, body, draft=ending.state != "ready")
    return PullRequest(pull.number, pull.url)
