"""The queue's pull request. A later run brings the same one up to date."""

from earnest.core.evidence import Evidence
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.git.merge import has_taken_in
from earnest.queue.job import QueueJob
from earnest.queue.model import QueueResult
from earnest.reports.evidence import evidence_markdown
from earnest.reports.layout import list_of
from earnest.text.markdown_escaping import code_span, escape_inline, fenced, without_closing_keywords
from earnest.text.phrases import counted
from earnest.text.terminal import printable

_MOST_LISTED = 50


async def publish(
    context: RunContext, base: Base, job: QueueJob, result: QueueResult, evidence: Evidence
) -> str:
    """Gives its URL."""
    remote, branch = context.push_remote, result.branch
    pushed = (await remote.fetch(branch)).get(branch)
    if pushed and not await has_taken_in(context.repository.git, result.head, pushed):
        raise EarnestError(
            f"{branch} on {remote.name} has commits that the queue's branch lacks.",
            "Merge them into it, and run the same command again.",
            kind="push_rejected",
        )
    total = len(result.done) + len(result.skipped) + len(result.pending)
    title = without_closing_keywords(printable(job.title(counted(total, "item"))))
    body = _description(job, result, total, evidence)
    draft = not result.ok or evidence.verdict == "needs_review"
    forge = await context.forge()
    if pushed != result.head:
        if pushed and draft:
            await forge.withdraw_pull(branch, body)
        await remote.push(result.head, branch, expected=pushed)
    return (await forge.ensure_pull(branch, base.name, title, body, draft)).url


def _description(job: QueueJob, result: QueueResult, total: int, evidence: Evidence) -> str:
    finished = total - len(result.pending)
    parts = [f"Done: {finished} of {total}. A predicate decided each item; no model reviewed them."]
    if isinstance(job.work, str):
        parts += ["## The job", fenced(job.work)]
    if isinstance(job.done, str):
        parts += ["## Done means", fenced(job.done, "sh")]
    if result.pending:
        lines = [_pending(item, result) for item in result.pending[:_MOST_LISTED]]
        parts += ["## Pending", list_of(lines, len(result.pending) - len(lines))]
    return "\n\n".join([*parts, evidence_markdown(evidence)])


def _pending(item: str, result: QueueResult) -> str:
    problem, _, _ = result.problems.get(item, "Not tried.").partition("\n")
    return f"- {code_span(item)}: {escape_inline(problem[:200])}"
