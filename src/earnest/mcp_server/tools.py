"""The tools. Their caller is a model, so none takes a shell command or a way to loosen the sandbox."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import asdict

from earnest.api import answer_async, approve_async, revise_async, run_async, status, verify_async
from earnest.core.options import Count, Dollars, doc
from earnest.core.summary import Summary
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.journal.log_files import log_files, matching, no_such_log, read_report
from earnest.mcp_server.progress import Report, RunNews, with_progress
from earnest.mcp_server.results import (
    MOST_BYTES,
    Issues,
    Log,
    Verification,
    issues_of,
    log_of,
    verification_of,
)
from earnest.views.timeline import log_text, timeline

Arguments = TypeVar("Arguments", bound=Struct)
Name = Annotated[str, Meta(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Reference = Annotated[int, Meta(ge=0)] | Name


@dataclass(frozen=True)
class Caller:
    """The repository that a tool call is about, and where its progress goes."""

    repository: Repository
    report: Report


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """One MCP tool."""

    description: str
    call: Callable[[Caller, Arguments], Awaitable[Struct]]
    arguments: type[Arguments]
    result: type[Struct]
    only_reads: bool = False


class RunArguments(Struct, forbid_unknown_fields=True):
    """The arguments of earnest_run."""

    issues: Annotated[
        list[Reference], Meta(min_length=1, max_length=50), doc("Numbers, URLs or paths of Markdown files.")
    ]
    force: Annotated[bool, doc("Start again from the plan, on top of the work so far.")] = False
    base: Annotated[Name | None, doc("The branch to start from and to target.")] = None
    phases: Annotated[list[Name] | None, doc('Run exactly these; ["spec"] only plans.')] = None
    agent: Annotated[Name | None, doc("Use this one executor or harness for every role.")] = None
    quality_loop: Annotated[bool | None, doc("Send what is wrong back to the coder.")] = None
    max_iterations: Annotated[Count | None, doc("Rounds of checks and review.")] = None
    max_cost: Annotated[Dollars | None, doc("Dollars for one issue.")] = None
    auto_wait: Annotated[int | None, doc("Minutes that an issue may wait for a usage window.")] = None
    pr: Annotated[bool | None, doc("Push and open a pull request.")] = None
    questions: Annotated[
        Literal["ask", "assume"] | None, doc("Stop for the planner's questions, or take its recommendations.")
    ] = None
    approve_plan: Annotated[bool | None, doc("Write no code until the user approves the plan.")] = None


async def _run(caller: Caller, arguments: RunArguments) -> Issues:
    options = {name: value for name, value in asdict(arguments).items() if value is not None}
    issues, force = options.pop("issues"), options.pop("force")
    return await _followed(caller, partial(run_async, *issues, settings={"run": options}, force=force))


class ApproveArguments(Struct, forbid_unknown_fields=True):
    """The arguments of earnest_approve."""

    issue: Annotated[Reference, doc("A number or an id.")]


class TextArguments(ApproveArguments):
    """The arguments of earnest_answer and earnest_revise."""

    text: Annotated[str, Meta(min_length=1), doc("What the user said, in their own words.")]


async def _answer(caller: Caller, arguments: TextArguments) -> Issues:
    return await _followed(caller, partial(answer_async, arguments.issue, arguments.text))


async def _approve(caller: Caller, arguments: ApproveArguments) -> Issues:
    return await _followed(caller, partial(approve_async, arguments.issue))


async def _revise(caller: Caller, arguments: TextArguments) -> Issues:
    return await _followed(caller, partial(revise_async, arguments.issue, arguments.text))


async def _followed(caller: Caller, run: Callable[..., Awaitable[list[Summary]]]) -> Issues:
    """Calls one of the API's functions that run issues, and reports its events as progress."""
    with Journal(caller.repository.state_dir) as journal:
        news = RunNews(journal)

        async def work(say: Callable[[str], None]) -> list[Summary]:
            return await run(
                repository=caller.repository.started_in, on_event=lambda event: news.tell(event, say)
            )

        return issues_of(await with_progress(work, caller.report, news.standing))


class StatusArguments(Struct, forbid_unknown_fields=True):
    """The arguments of earnest_status."""

    issue: Annotated[Reference | None, doc("A number or an id. Without it, the most recent issues.")] = None


async def _status(caller: Caller, arguments: StatusArguments) -> Issues:
    named = () if arguments.issue is None else (arguments.issue,)
    return issues_of(status(*named, repository=caller.repository.started_in))


class LogsArguments(Struct, forbid_unknown_fields=True):
    """The arguments of earnest_logs."""

    issue: Annotated[Reference, doc("A number or an id.")]
    kind: Annotated[
        Literal["timeline", "report", "stream", "prompt", "transcript", "check"],
        doc(
            "timeline: what happened. report: the evidence and the review. stream: what its agents said and "
            "did. prompt, transcript: of the latest call. check: the output of the latest red check."
        ),
    ] = "timeline"
    name: Annotated[Name | None, doc("The phase of a prompt or transcript, or the name of a check.")] = None
    lines: Annotated[Count, doc("At most this many: the first of a report, else the last.")] = 200


async def _logs(caller: Caller, arguments: LogsArguments) -> Log:
    [summary] = status(arguments.issue, repository=caller.repository.started_in)
    if arguments.kind == "report":
        return log_of(summary.id, read_report(summary), arguments.lines, path=summary.report, from_start=True)
    with Journal(caller.repository.state_dir) as journal:
        if arguments.kind == "timeline":
            told = "\n".join(map(str, timeline(journal.entries(summary.id))))
            return log_of(summary.id, told, arguments.lines)
        files = log_files(journal, summary.id)
    if not (chosen := matching(files, [arguments.kind], arguments.name)):
        raise no_such_log(files)
    latest, window = chosen[-1], 4 * MOST_BYTES
    log = log_of(summary.id, log_text(latest, window), arguments.lines, path=latest.path)
    log.truncated |= latest.size > window
    return log


class VerifyArguments(Struct, forbid_unknown_fields=True):
    """The arguments of earnest_verify."""

    base: Annotated[Name | None, doc("What the change started from. Default: the default branch.")] = None
    head: Annotated[Name, doc("Where the change ends.")] = "HEAD"
    fresh: Annotated[bool, doc("Run everything anew, whatever earlier runs showed.")] = False


async def _verify(caller: Caller, arguments: VerifyArguments) -> Verification:
    said: list[str] = []

    async def work(say: Callable[[str], None]) -> Verification:
        def note(text: str) -> None:
            said.append(text)
            say(text)

        evidence = await verify_async(
            arguments.base,
            arguments.head,
            repository=caller.repository.started_in,
            fresh=arguments.fresh,
            on_progress=note,
        )
        return verification_of(evidence, said)

    return await with_progress(work, caller.report, lambda: said[-1] if said else "")


TOOLS: dict[str, Tool[Any]] = {
    "earnest_run": Tool(
        "Take issues to pull requests with coding agents, and return how each ended. It costs money, can "
        "take half an hour, may push a branch, and never merges. Cancelling keeps the work; the same call "
        "goes on from there. Only `ready` means that the checks and the review hold.",
        _run,
        RunArguments,
        Issues,
    ),
    "earnest_answer": Tool(
        "Give the user's answer to an issue's `questions`, and go on as earnest_run does. The questions are "
        "for the user: ask them, and do not answer on their behalf.",
        _answer,
        TextArguments,
        Issues,
    ),
    "earnest_approve": Tool(
        "Approve a plan that is AWAITING_APPROVAL, and go on as earnest_run does. Show the user the plan "
        "first (earnest_logs, kind report), and call this only once they have agreed.",
        _approve,
        ApproveArguments,
        Issues,
    ),
    "earnest_revise": Tool(
        "Pass on a change that the user wants in an issue's plan or work, and go on as earnest_run does. "
        "The text becomes a criterion that the reviewer must account for.",
        _revise,
        TextArguments,
        Issues,
    ),
    "earnest_status": Tool(
        "Where issues stand, and what to do next.", _status, StatusArguments, Issues, only_reads=True
    ),
    "earnest_logs": Tool(
        "Read an issue's timeline, report, agent output or check output.",
        _logs,
        LogsArguments,
        Log,
        only_reads=True,
    ),
    "earnest_verify": Tool(
        "Judge a committed change by running the repository's checks on it and on its base, with no model. "
        "confirmed: tests fail on the old code and pass on the new. passed: nothing broke, but no test "
        "notices the change. needs_review: a person must look. failed: it must not be merged.",
        _verify,
        VerifyArguments,
        Verification,
    ),
}
