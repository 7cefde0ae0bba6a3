"""`earnest assess`: one reading call for each issue, on the base. It records nothing."""

from collections.abc import Sequence

from earnest.config.phases import registry
from earnest.core.failures import Failure
from earnest.core.issue import Issue
from earnest.engine.agent_call import AgentCall
from earnest.engine.agent_retry import RetryingCaller
from earnest.engine.bases import Base
from earnest.engine.batch import plan_batch
from earnest.engine.context import RunContext
from earnest.engine.scheduler import schedule
from earnest.engine.steps.prompt_variables import visible_comments
from earnest.triage.model import Assessment, Triage, triage

_BRANCH = "earnest-assess-scratch"
_RESULT_FORM = """\
`{"action": "proceed", "reason": "...", "questions": ["..."], "files": ["..."], "overlaps": ["..."]}`

- `action`: proceed, clarify, rewrite, merge, park or close.
- `reason`: two or three sentences for the maintainer, with the file or line that shows it.
- `questions`: only those that the issue's author must answer before work can start.
- `files`: each file that the work would change or add, tests too, by its path from the repository's root.
- `overlaps`: the ids of other issues that ask for some of the same work.
- `merge_with`: with the action merge, and only then, the id of the issue that should take this one in."""


async def assess(context: RunContext, issues: Sequence[Issue]) -> Triage:
    """A call that fails leaves only its own issue unassessed."""
    by_id = {issue.id: issue for issue in issues}
    planned = await plan_batch(context, issues, {})  # Refuses a cycle before anything is paid.
    phase = registry(context.settings)["assess"]
    context.roster.require([phase.role])
    context.notify_once(context.launcher.protection())
    uses_remote = any(issue.uses_remote for issue in issues)
    base = await context.bases.get(await context.bases.default_name(uses_remote), uses_remote)
    answers: dict[str, Assessment | Failure] = {}

    async def assess_one(issue: str) -> None:
        facts, variables = _facts(base, by_id[issue], issues), {"EARNEST_ISSUE": issue}
        answer = await RetryingCaller(context).call(
            AgentCall(phase, issue, worktree.path, facts, variables, Assessment)
        )
        answers[issue] = answer.failure or answer.result
        outcome = f"not assessed ({answer.failure.kind})" if answer.failure else answer.result.action
        context.notify(f"[{len(answers)}/{len(issues)}] #{issue}: {outcome}")

    context.notify(f"Assessing on {base.name} at {base.commit[:12]}…")
    async with context.worktrees.temporary(_BRANCH, base.commit, keep_work=False) as worktree:
        await schedule(dict.fromkeys(by_id, ()), context.settings.run.concurrency, assess_one)
    return triage(issues, answers, context.settings.run.base, {j.issue.id: j.caveats for j in planned.jobs})


def _facts(base: Base, issue: Issue, among: Sequence[Issue]) -> dict[str, object]:
    return {
        "issue": issue,
        "comments": visible_comments(issue),
        "criteria": issue.criteria,
        "plan": "",
        "instructions": base.instructions,
        "checks": (),
        "others": [other for other in among if other.id != issue.id],
        "result_form": _RESULT_FORM,
    }
