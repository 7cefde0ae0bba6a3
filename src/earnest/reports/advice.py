"""What a person should do next about an issue. Light on imports, for `status`."""

import shlex
import time
from pathlib import Path

from earnest.core.summary import CLOSED, DELIVERED, Summary

# Each entry is the subcommand to type first, and the advice in full. Only `resume` keeps flags such as
# --no-pr; only `run` reads the text again.
_BY_REASON = {
    "USAGE_LIMIT": ("resume", "`{resume}` goes on from {due}."),
    "BILLING": ("status", "Add credit, then `{resume}`."),
    "TURN_CAP": ("resume", "`{resume}` goes on from the work so far."),
    "TOKEN_BUDGET": (
        "status",
        "`{run}`, or the `ready` that halted, with a higher --budget or --run-budget.",
    ),
    "COST_BUDGET": (
        "status",
        "`{run}`, or the `ready` that halted, with a higher --max-cost or --run-max-cost.",
    ),
    "DEPENDENCY": ("status", "Get the issue before it delivered, then `{resume}`."),
    "CONFLICT": ("status", "Rebase by hand in {worktree}, then `{resume}`."),
    "GAVE_UP": ("status", "Answer the coder in the issue's text, then `{run}` with the same flags."),
    "NO_IMPLEMENTATION": ("status", "Say more in the issue, or `{run} --force`."),
    "UNCOMMITTED_ONLY": ("status", "Commit your work, then run this again."),
    "NO_VERDICT": ("status", "`{run} --force`, perhaps with another reviewer."),
    "locked": ("status", "`earnest locks` shows who has it."),
    "auth": ("status", "Sign the agent in, or choose a model that it may use; then `{resume}`."),
    "timeout": ("status", "`{resume}` goes on from the work so far; `{run} --timeout N` gives it longer."),
}
_BY_DECISION = {
    "QUESTIONS": ("answer", 'Reply with `earnest answer {id} "..."{where}`{or_comment}.'),
    "AWAITING_APPROVAL": (
        "approve",
        "Read {plan}. Then `earnest approve {id}{where}`, or correct it with `{revise}`.",
    ),
    "NEEDS_DECISION": (
        "report",
        "Read {report}. Then merge {result}, or give your decision with `{revise}`.",
    ),
}
_BY_STATE = {
    "ready": ("report", "Read {report}, and merge {result} if you agree."),
    "needs_review": ("report", "Read {report}: it starts with what a person must check."),
    "planned": ("report", "Read {plan}; `{run}` implements it."),
    "blocked": (
        "report",
        "Read {local_report}. Edit the issue or {worktree}, then `{run}` with the same flags.",
    ),
    "halted": ("resume", "`{resume}` tries again."),
    "failed": ("status", "Mend the cause, then `{resume}` retries that step."),
    "interrupted": ("resume", "`{resume}` goes on where it stopped."),
    "queued": ("", "It starts when its turn comes."),
    "running": ("logs -f", "`earnest logs {id} --follow` shows its progress."),
    "waiting": ("", "It wakes at {due}."),
    "merged": ("", "Nothing; `earnest clean` removes its worktree."),
    "abandoned": ("", "Nothing; `{run} --force` starts it again."),
}


def next_action(summary: Summary, *, shows_report: bool = False) -> str:
    """The advice for an issue. `shows_report` says that the view already shows the report."""
    where = f" --temporal {summary.fleet}" if summary.fleet else ""
    report = "the report" if shows_report else f"`earnest report {summary.id}`"
    return _advice(summary)[1].format(
        id=summary.id,
        where=where,
        or_comment="" if summary.file else ", or in a comment on the issue",
        revise=f'earnest revise {summary.id} "..."{where}',
        run=f"earnest run {shlex.quote(summary.file or summary.id)}{where}",
        resume=f"earnest resume {summary.id}{where}",
        plan="the plan" if shows_report else f"the plan with {report}",
        local_report=report,
        report=report if shows_report else summary.pr or report,
        result=("the pull request" if shows_report else "it") if summary.pr else f"`{summary.branch}`",
        worktree=f"its worktree (`earnest worktree {summary.id}`)",
        due=local_time(summary.resume_at or 0),
    )


def other_action(summary: Summary) -> str | None:
    """A second suggestion for a blocked issue: to say what to change. None for other issues."""
    if summary.state != "blocked" or summary.reason == "DEPENDENCY" or summary.imported_from:
        return None
    where = f" --temporal {summary.fleet}" if summary.fleet else ""
    return f'Say what to change with `earnest revise {summary.id} "..."{where}`.'


def next_in_short(summary: Summary) -> str:
    """The next action, short enough for a table's column."""
    command = _advice(summary)[0]
    if summary.resume_at:
        return f"{'resume from' if command else 'wakes at'} {local_time(summary.resume_at)}"
    if command == "report" and summary.pr and summary.state in DELIVERED:
        return f"review PR {summary.pr.rpartition('/')[2]}"
    if command in ("resume", "answer", "approve") and summary.fleet:
        command = "status"  # The fleet's address would not fit.
    return command and f"earnest {command} {summary.id}"


def _advice(summary: Summary) -> tuple[str, str]:
    if summary.imported_from and summary.state in DELIVERED:
        return "ready", "`earnest ready {id}` checks its branch; `{run} --force` starts afresh."
    if summary.imported_from and summary.state not in CLOSED:
        return "run", "`{run}` starts it on a branch of Earnest's own."
    if summary.state == "merged" and not has_worktree(summary):
        return "", "Nothing."
    if summary.reason == "USAGE_LIMIT" and not summary.resume_at:
        return _BY_STATE[summary.state]
    if summary.reason in _BY_DECISION:
        return _BY_DECISION[summary.reason]
    if summary.state in ("blocked", "halted", "failed") and summary.reason in _BY_REASON:
        return _BY_REASON[summary.reason]
    return _BY_STATE[summary.state]


def has_worktree(summary: Summary) -> bool:
    """Whether the worktree still exists. One on a fleet worker cannot be checked, and is assumed to."""
    return summary.worktree is not None and (summary.worker is not None or Path(summary.worktree).is_dir())


def local_time(epoch: float) -> str:
    is_today = time.localtime(epoch)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%a %d %b %H:%M", time.localtime(epoch))
