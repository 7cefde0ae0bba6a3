"""What a person should do next about an issue. Light on imports, for `status`."""

import shlex
import time

from earnest.core.summary import Summary

_BY_REASON = {
    "USAGE_LIMIT": "`earnest resume{where}` goes on from {due}.",
    "BILLING": "Add credit, then `{resume}`.",
    "TURN_CAP": "`{resume}` goes on from the work so far.",
    "TOKEN_BUDGET": "`{run}` with a higher --budget or --run-budget.",
    "COST_BUDGET": "`{run}` with a higher --max-cost or --run-max-cost.",
    "DEPENDENCY": "Get the issue before it delivered, then `{run}`.",
    "CONFLICT": "Rebase by hand in {worktree}, then `{run}`.",
    "GAVE_UP": "Answer the coder in the issue's text, then `{run}`.",
    "NO_IMPLEMENTATION": "Say more in the issue, or `{run} --force`.",
    "UNCOMMITTED_ONLY": "Commit your work, then run this again.",
    "NO_VERDICT": "`{run} --force`, perhaps with another reviewer.",
    "locked": "`earnest locks` shows who has it.",
    "auth": "Sign the agent in, then `{resume}`.",
    "timeout": "`{run}` goes on from the work so far; --timeout gives it longer.",
}
_FOR_IMPORTED = {"needs_review": "`earnest ready {id}` checks its branch; `{run} --force` starts afresh."}
_BY_STATE = {
    "ready": "Read {result}, and merge it if you agree.",
    "needs_review": "Check what stands at the top of {result}.",
    "planned": "Read the plan with `earnest report {id}`; `{run}` implements it.",
    "blocked": "Read `earnest report {id}`. Edit the issue or {worktree}, then `{run}`.",
    "failed": "Mend the cause, then `{run}` retries that step.",
    "interrupted": "`{resume}` goes on where it stopped.",
    "queued": "It starts when its turn comes.",
    "running": "`earnest logs {id} --follow` shows its progress.",
    "waiting": "It wakes at {due}.",
    "merged": "Nothing; `earnest clean` removes its worktree.",
    "abandoned": "Nothing; `{run} --force` starts it again.",
}


def next_action(summary: Summary) -> str:
    stopped = summary.state in ("blocked", "halted", "failed")
    advice = _BY_REASON.get(summary.reason or "") if stopped else None
    if summary.imported_from and summary.state not in ("merged", "abandoned"):
        advice = _FOR_IMPORTED.get(summary.state, "`{run}` starts it on a branch of Earnest's own.")
    where = f" --temporal {summary.fleet}" if summary.fleet else ""
    return (advice or _BY_STATE.get(summary.state, "`{resume}`")).format(
        id=summary.id,
        run=f"earnest run {shlex.quote(summary.file or summary.id)}{where}",
        resume=f"earnest resume {summary.id}{where}",
        where=where,
        result=summary.pr or f"`earnest report {summary.id}` for the branch {summary.branch}",
        worktree=f"its worktree (`earnest worktree {summary.id}`)",
        due=local_time(summary.resume_at or 0),
    )


def local_time(epoch: float) -> str:
    is_today = time.localtime(epoch)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%a %d %b %H:%M", time.localtime(epoch))
