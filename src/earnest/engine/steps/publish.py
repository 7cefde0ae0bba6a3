"""Publishes the plan, the report, the branch and the pull request. Each action is safe to repeat."""

from earnest.core.commit_style import headline
from earnest.core.events import Ended, PlanPosted, Requested
from earnest.core.job import PullRequest
from earnest.core.publishing import public_ending, publication
from earnest.core.state import State
from earnest.core.steps import Ending, Finish
from earnest.core.waits import wait_key
from earnest.engine.conventions import commit_style, pull_template
from earnest.engine.push_check import forget_push_access
from earnest.engine.reconcile import outside_change
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError
from earnest.reports.comments import reply_comment, wait_comment
from earnest.reports.issue import issue_report
from earnest.reports.plan_comment import plan_comment, text_digest
from earnest.reports.pull_template import answers_of, filled_in
from earnest.system.files import write_atomically
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing_keywords


async def post_plan(context: StepContext) -> PlanPosted:
    comment = await context.tracker.comment(context.history.issue, "plan", plan_comment(context.state))
    return PlanPosted(comment.id, text_digest(comment.text))


async def finish(context: StepContext, step: Finish) -> Ended | Requested:
    state, ending = context.state, step.ending
    report = redact(issue_report(state, ending))
    path = context.run.repository.state_dir / "reports" / f"{context.history.issue}.md"
    write_atomically(path, report, durable=False)
    plan = publication(state, step)
    change = await outside_change(context.run, state) if plan.unless_closed else None
    # A push or a rewritten base since the last sync must be judged before anything is called ready.
    if change and (isinstance(change, Ended) or plan.pull == "deliver"):
        return change
    if public_ending(ending) != ending:
        report = issue_report(state, public_ending(ending))
    pull = None
    if plan.pull == "deliver":
        pull = await _deliver(context, ending, report)
    elif plan.pull == "update":
        pull = await _withdraw(context, report)
    elif plan.pull == "withdraw":
        pull = await _try_to_withdraw(context, report)
    if plan.ask_on_issue:
        await context.tracker.comment(
            context.history.issue, wait_key(state, ending), wait_comment(state, ending)
        )
    if plan.post_report:
        await context.tracker.comment(context.history.issue, "ready", report)
    if plan.reply_to and state.branch.pr:
        key, reply = f"reply-{plan.reply_to[0].key}", reply_comment(state, ending, plan.reply_to)
        await (await context.run.forge()).upsert_comment(state.branch.pr.number, key, reply, on_pull=True)
    return Ended(ending, str(path), pull, state.at.head if plan.pull == "deliver" else None)


async def _try_to_withdraw(context: StepContext, report: str) -> PullRequest | None:
    """Keeps an outdated pull request from saying that it is ready, unless the forge is what failed."""
    try:
        return await _withdraw(context, report)
    except EarnestError as error:
        context.run.notify(
            f"The pull request of #{context.history.issue} still shows its old report. {error}"
        )
        return None


async def _withdraw(context: StepContext, report: str) -> PullRequest | None:
    """Makes the pull request a draft with this report. Its base changes only to follow a stack's parent."""
    state, forge = context.state, await context.run.forge()
    base = state.target if state.job.stack else None
    pull = await forge.withdraw_pull(context.worktree.branch, _body(state, report), base)
    return PullRequest(pull.number, pull.url, pull.base) if pull and pull.base == state.target else None


async def _deliver(context: StepContext, ending: Ending, report: str) -> PullRequest:
    state, issue, branch = context.state, context.state.job.issue, context.worktree.branch
    forge, is_draft = await context.run.forge(), ending.state != "ready"
    is_new = False
    if state.branch.remote_head != state.at.head:
        # Withdraw before the push, so that a failure after it cannot leave "Ready" on a head that is not
        # ready.
        if is_draft and state.branch.remote_head:
            await _withdraw(context, report)
        is_new = await _push(context) and state.branch.pr is None
    # If a person has pointed it elsewhere meanwhile, the next run follows them.
    keep_base = state.branch.pr is not None and state.branch.pr.base == state.target and not state.job.stack
    repository = context.run.repository
    title = headline(
        issue, without_closing_keywords(issue.title), await commit_style(repository, state.at.base)
    )
    template = filled_in(
        await pull_template(repository, state.at.base, forge.kind), answers_of(state, ending)
    )
    pull = await forge.ensure_pull(
        branch, state.target, title, _body(state, report), is_draft, keep_base, template, is_new
    )
    return PullRequest(pull.number, pull.url, state.target)


async def _push(context: StepContext) -> bool:
    """Pushes the branch. True if that created it on the remote."""
    state, remote = context.state, context.run.push_remote
    try:
        return await remote.push(state.at.head, context.worktree.branch, expected=state.branch.remote_head)
    except EarnestError:
        forget_push_access(context.run)
        raise


def _body(state: State, report: str) -> str:
    return f"Fixes #{state.job.issue.id}\n\n{report}"
