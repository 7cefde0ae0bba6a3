"""What goes out: the plan's comment, the report, the push and the pull request. Each looks before it acts."""

from earnest.core.branch_names import headline
from earnest.core.events import Ended, PlanPosted
from earnest.core.job import PullRequest
from earnest.core.steps import Ending, Finish
from earnest.core.summary import DELIVERED
from earnest.engine.reconcile import outside_change
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError
from earnest.reports.comments import plan_comment, reply_comment
from earnest.reports.issue import issue_report
from earnest.system.files import write_atomically
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing_keywords


async def post_plan(context: StepContext) -> PlanPosted:
    forge = await context.run.forge()
    await forge.upsert_comment(int(context.history.issue), "plan", redact(plan_comment(context.state)))
    return PlanPosted()


async def finish(context: StepContext, step: Finish) -> Ended:
    state, ending = context.state, step.ending
    report = redact(issue_report(state, ending))
    path = context.run.repository.state_dir / "reports" / f"{context.history.issue}.md"
    write_atomically(path, report, durable=False)
    if step.repeat or not state.job.issue.on_forge or state.blocked_by:
        return Ended(ending, str(path))
    # A failure or a halt is not the last word.
    is_gates_end = state.progress.gating and ending.reason in ("TOKEN_BUDGET", "COST_BUDGET")
    if ending.state in ("failed", "halted") and not is_gates_end:
        if state.pr and state.pr_outdated:
            await _withdraw(context, ending)
        return Ended(ending, str(path))

    forge = await context.run.forge()
    # Closing a pull request, or an issue that nobody watches, while Earnest works must not open a new one.
    if (state.pr or state.unattended) and isinstance(news := await outside_change(context.run, state), Ended):
        return news
    pull = await _deliver(context, ending, report) if ending.state in DELIVERED and state.job.pushes else None
    if state.pr and (state.pr_outdated or state.job.gate_only) and ending.state in ("blocked", "halted"):
        # It must not go on saying that it is ready.
        await _describe(context, ending, report)
    if state.progress.gating:
        await forge.upsert_comment(int(context.history.issue), "ready", report)
    if state.pr and (asked := [request for request in state.requests if request.kind != "pushed"]):
        reply = redact(reply_comment(state, ending, asked))
        await forge.upsert_comment(state.pr.number, f"reply-{asked[0].key}", reply, on_pull=True)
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
    if state.remote_head != state.at.head:
        await context.run.remote.push(state.at.head, context.worktree.branch, expected=state.remote_head)
    return await _describe(context, ending, report)


async def _describe(context: StepContext, ending: Ending, report: str) -> PullRequest:
    state, issue, branch = context.state, context.state.job.issue, context.worktree.branch
    forge = await context.run.forge()
    title, body = headline(issue, without_closing_keywords(issue.title)), f"Fixes #{issue.id}\n\n{report}"
    pull = await forge.ensure_pull(branch, state.target, title, body, draft=ending.state != "ready")
    return PullRequest(pull.number, pull.url)
