"""A person's answer, approval or request, for the command line, the Python API, MCP and the dashboard.

Each goes on with the issue under its original options. So first ask `job_to_steer` for the job, and then
give `answer`, `approve` or `revise` a runner whose context was opened with the job's `overrides`.
"""

import uuid
from collections.abc import Awaitable, Callable

from earnest.app.run import resume_jobs
from earnest.core.events import Answered, Approved, Requested, SteeringEvent
from earnest.core.job import Job
from earnest.core.state import State
from earnest.core.summarize import summarize
from earnest.core.summary import ACTIVE, CLOSED, Summary
from earnest.core.waits import is_waiting, open_questions
from earnest.engine.local_runner import LocalRunner
from earnest.engine.resume import by_options, with_dependants
from earnest.engine.runner import Runner
from earnest.errors import EarnestError
from earnest.system.redaction import redact

MOST_BYTES = 16 * 1024

Act = Callable[[Runner, str], Awaitable[list[Summary]]]
"""`approve`, or `answer` or `revise` with its text bound."""


async def job_to_steer(runner: Runner, reference: str) -> Job:
    """The issue's job. Refuses an issue that was never run, is running, or is over."""
    return (await _idle_state(runner, reference)).job


async def answer(runner: Runner, reference: str, text: str) -> list[Summary]:
    """Answers the planner's questions. The planner runs again, and every later phase sees the answer."""
    return await _go_on(runner, await record_answer(runner, reference, text))


async def approve(runner: Runner, reference: str) -> list[Summary]:
    """Approves the plan that is waiting, and has it carried out."""
    return await _go_on(runner, await record_approval(runner, reference))


async def revise(runner: Runner, reference: str, text: str) -> list[Summary]:
    """Makes the text a criterion. It goes to the planner if there is no code yet, and else to the coder."""
    return await _go_on(runner, await record_request(runner, reference, text))


async def record_answer(runner: Runner, reference: str, text: str) -> str:
    """Records an answer, and returns the issue's id. Nothing runs: the issue is then due for `resume`."""
    state = await _current_state(runner, reference)
    issue = state.job.issue.id
    if is_waiting(state) and open_questions(state):
        return await _record(runner, state, Answered(_new_key(), _checked(text, "answer")))
    if _is_repeat(state, text.strip(), [answer.text for answer in state.conversation.answers]):
        return issue
    raise EarnestError(
        f"Issue {issue} has no open question: it is {_standing(state)}.",
        f'To ask for a change, use `earnest revise {issue} "..."`.',
    )


async def record_approval(runner: Runner, reference: str) -> str:
    state = await _current_state(runner, reference)
    issue = state.job.issue.id
    if is_waiting(state) and open_questions(state):
        raise EarnestError(
            f"The plan of issue {issue} has open questions.",
            f'`earnest status {issue}` shows them. Reply with `earnest answer {issue} "..."`.',
        )
    if is_waiting(state):
        return await _record(runner, state, Approved(_new_key()))
    if state.progress.approved:  # The same command again, perhaps after it was interrupted.
        return issue
    raise EarnestError(
        f"Issue {issue} has no plan that waits for approval: it is {_standing(state)}.",
        f"`earnest status {issue}` says what to do next.",
    )


async def record_request(runner: Runner, reference: str, text: str) -> str:
    text, state = _checked(text, "request"), await _current_state(runner, reference)
    if _is_repeat(state, text, [request.criterion.text for request in state.conversation.requests]):
        return state.job.issue.id
    return await _record(runner, state, Requested(_new_key(), "feedback", text, is_criterion=True))


def _checked(text: str, what: str) -> str:
    data = text.replace("\r\n", "\n").strip().encode(errors="replace")
    if not data:
        raise EarnestError(f"The {what} is empty.", "Say in a sentence or two what you want.")
    if len(data) > MOST_BYTES:
        raise EarnestError(
            f"The {what} is over {MOST_BYTES // 1024} KB.", "Shorten it, or put the long part in the issue."
        )
    return data.decode()


def _is_repeat(state: State, text: str, earlier: list[str]) -> bool:
    """Whether this text was already recorded by a run that did not finish, so that it only needs resuming."""
    stopped_short = summarize(state).state in ACTIVE | {"interrupted", "halted", "failed"}
    return stopped_short and earlier[-1:] == [redact(text)]


def _standing(state: State) -> str:
    standing = summarize(state).state
    return "interrupted" if standing in ACTIVE else standing


def _new_key() -> str:
    return f"user-{uuid.uuid4().hex[:12]}"


async def _current_state(runner: Runner, reference: str) -> State:
    """As `_idle_state`, after asking whether the pull request has been merged or closed meanwhile."""
    await runner.reconcile([(await job_to_steer(runner, reference)).issue.id])
    return await _idle_state(runner, reference)


async def _idle_state(runner: Runner, reference: str) -> State:
    [summary] = await runner.named([reference])
    issue, state = summary.id, await runner.state(summary.id)
    if summary.fleet and isinstance(runner, LocalRunner):
        raise EarnestError(f"Issue {issue} belongs to a fleet.", f"Add `--temporal {summary.fleet}`.")
    if state is None or summary.imported_from:
        raise EarnestError(
            f"Earnest has not run issue {issue} itself.", f"`earnest run {issue}` starts it afresh."
        )
    if summary.state in ACTIVE:
        raise EarnestError(
            f"Issue {issue} is {summary.state}.",
            f"Wait until it stops, or stop it with `earnest abort {issue}`. A comment on a forge's issue "
            "is taken up before delivery.",
        )
    if summary.state in CLOSED:
        raise EarnestError(f"Issue {issue} is {summary.state}.", "Open a new issue for further changes.")
    return state


async def _record(runner: Runner, state: State, event: SteeringEvent) -> str:
    issue = state.job.issue.id
    if not await runner.record(state, [event]):
        raise EarnestError(
            f"Another process has just taken up issue {issue}, so nothing was recorded.",
            f"See `earnest status {issue}`, and try again.",
        )
    return issue


async def _go_on(runner: Runner, issue: str) -> list[Summary]:
    """Resumes the issue, then any that were started with it and wait only for it."""
    [jobs, *_] = by_options(with_dependants(runner.context.journal, [issue]))
    try:
        return await resume_jobs(runner, jobs, unattended=False)
    except EarnestError as error:
        runner.context.notify(f"What you said is recorded. `earnest resume {issue}` goes on from there.")
        error.exit_code = 1  # 2 would say that nothing has changed.
        raise
