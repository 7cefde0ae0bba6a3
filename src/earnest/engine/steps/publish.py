"""What goes out: the plan's comment, the report, the push and the pull request. Each looks before it acts."""

from earnest.core.branch_names import headline
from earnest.core.events import Announced, Ended
from earnest.core.job import PullRequest
from earnest.core.steps import Ending, Finish
from earnest.core.summary import DELIVERED
from earnest.engine.reconcile import news_of
from earnest.engine.steps.context import Turn
from earnest.errors import EarnestError
from earnest.reports.comments import plan_comment, reply_comment
from earnest.reports.issue import issue_report
from earnest.system.files import write_atomically
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing


async def announce(turn: Turn) -> Announced:
    forge = await turn.engine.forge()
    await forge.upsert_comment(int(turn.history.issue), "plan", redact(plan_comment(turn.state)))
    return Announced()


async def finish(turn: Turn, step: Finish) -> Ended:
    state, ending = turn.state, step.ending
    report = redact(issue_report(state, ending))
    path = turn.engine.repository.state_dir / "reports" / f"{turn.history.issue}.md"
    write_atomically(path, report, durable=False)
    if step.repeat or not state.job.issue.on_forge or state.blocked_by:
        return Ended(ending, str(path))
    # A failure or a halt is not the last word.
    is_gates_end = state.progress.gating and ending.reason in ("TOKEN_BUDGET", "COST_BUDGET")
    if ending.state in ("failed", "halted") and not is_gates_end:
        if state.pr and state.pr_outdated:
            await _withdraw(turn, ending)
        return Ended(ending, str(path))

    forge = await turn.engine.forge()
    # Closing a pull request, or an issue that nobody watches, while Earnest works must not open a new one.
    if (state.pr or state.unattended) and isinstance(news := await news_of(turn.engine, state), Ended):
        return news
    pull = await _deliver(turn, ending, report) if ending.state in DELIVERED and state.job.pushes else None
    if state.pr and (state.pr_outdated or state.job.gate_only) and ending.state in ("blocked", "halted"):
        # It must not go on saying that it is ready.
        await _describe(turn, ending, report)
    if state.progress.gating:
        await forge.upsert_comment(int(turn.history.issue), "ready", report)
    if state.pr and (asked := [request for request in state.requests if request.kind != "pushed"]):
        reply = redact(reply_comment(state, ending, asked))
        await forge.upsert_comment(state.pr.number, f"reply-{asked[0].key}", reply, on_pull=True)
    return Ended(ending, str(path), pull, state.at.head if pull else None)


async def _withdraw(turn: Turn, ending: Ending) -> None:
    """Keeps an outdated pull request from saying that it is ready, unless the forge is what failed."""
    public = Ending(ending.state, ending.reason)  # The detail may describe the user's machine.
    try:
        if not isinstance(await news_of(turn.engine, turn.state), Ended):
            await _describe(turn, public, redact(issue_report(turn.state, public)))
    except EarnestError as error:
        turn.engine.notify(f"The pull request of #{turn.history.issue} still shows its old report. {error}")


async def _deliver(turn: Turn, ending: Ending, report: str) -> PullRequest:
    state = turn.state
    if state.remote_head != state.at.head:
        await turn.engine.remote.push(state.at.head, turn.worktree.branch, expected=state.remote_head)
    return await _describe(turn, ending, report)


async def _describe(turn: Turn, ending: Ending, report: str) -> PullRequest:
    state, issue, branch = turn.state, turn.state.job.issue, turn.worktree.branch
    forge = await turn.engine.forge()
    title, body = headline(issue, without_closing(issue.title)), f"Fixes #{issue.id}\n\n{report}"
    pull = await forge.ensure_pull(branch, state.target, title, body, draft=ending.state != "ready")
    return PullRequest(pull.number, pull.url)
