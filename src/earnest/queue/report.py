"""How a queue ended, and what to do next."""

from earnest.core.summary import iso_time
from earnest.queue.model import QueueResult
from earnest.reports.advice import local_time
from earnest.reports.evidence import evidence_text
from earnest.text.terminal import printable

_MOST_LISTED = 20


def queue_json(result: QueueResult) -> dict[str, object]:
    evidence, stopped = result.evidence, result.stopped
    return {
        "branch": result.branch,
        "done": result.done,
        "skipped": result.skipped,
        "pending": result.pending,
        "rounds": result.rounds,
        "head": result.head,
        "problems": result.problems,
        "verdict": evidence and evidence.verdict,
        "checks": [{"name": c.name, "passed": c.passed} for c in (evidence.checks if evidence else ())],
        "reason": stopped and stopped.reason,
        "detail": stopped and stopped.detail,
        "resume_at": stopped and iso_time(stopped.resume_at),
        "pr": result.pr,
        "ledger": result.ledger,
        "tokens": result.tokens,
        "cost_usd": result.cost_usd,
        "next_action": _next_action(result),
    }


def queue_text(result: QueueResult) -> str:
    counts = f"{len(result.done)} done, {len(result.skipped)} done before, {len(result.pending)} pending"
    lines = [f"{result.branch}: {counts}" + (f"  ${result.cost_usd:.2f}" if result.cost_usd else "")]
    failed = [f"  {item}: {problem.splitlines()[0]}" for item, problem in result.problems.items()]
    lines += failed[:_MOST_LISTED]
    if failed[_MOST_LISTED:]:
        lines.append(f"  and {len(failed) - _MOST_LISTED} more")
    if failed:
        lines.append(f"Every try is in {result.ledger}")
    if result.stopped:
        lines.append(f"Stopped ({result.stopped.reason}): {result.stopped.detail}")
    lines.append(f"Next: {_next_action(result)}")
    ending = printable("\n".join(lines))
    return f"{evidence_text(result.evidence)}\n\n{ending}" if result.evidence else ending


def _next_action(result: QueueResult) -> str:
    if result.stopped and result.stopped.resume_at:
        return f"The same command goes on from {local_time(result.stopped.resume_at)}."
    if result.stopped:
        return "Mend the cause; the same command then goes on."
    if result.pending:
        name = result.branch.removeprefix("queue/")
        return f"The same command tries again. To change the prompt and keep the work, add --name {name}."
    if result.is_red:
        return f"Mend the checks on {result.branch}; the same command then checks it again."
    if result.evidence:
        return f"Read {result.pr or result.branch}, and merge it if you agree."
    return "Nothing: the predicate holds for every item without any change."
