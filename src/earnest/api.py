"""The functions that `import earnest` exports."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import anyio

from earnest.app import steer
from earnest.app.run import RunRequest, run_issues
from earnest.app.runners import open_runner, runner_for
from earnest.app.settings import load_run_settings, overrides_of, with_forge_of
from earnest.app.verify import verify_change
from earnest.core.events import Entry
from earnest.core.evidence import Evidence
from earnest.core.job import Job
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.engine.context import open_context
from earnest.engine.runner import Runner
from earnest.errors import EarnestError, first_cause
from earnest.git.repository import Repository
from earnest.journal.database import FILE_NAME, Database
from earnest.journal.log_rotation import rotate_if_due
from earnest.journal.summaries import Summaries
from earnest.queue.callbacks import Callback, as_predicate, as_work, item_names
from earnest.queue.job import Files, QueueJob
from earnest.queue.model import MAX_ROUNDS, SHARDS, QueueAttempt, QueueResult
from earnest.queue.run import run_queue
from earnest.trackers.references import issue_id
from earnest.views.events import Event, public_event

P = ParamSpec("P")
T = TypeVar("T")
PathName = str | PathLike[str]
Listener = Callable[[Event], object]

_log = logging.getLogger("earnest")


def notify(text: str) -> None:
    """What a command would say on standard error, such as that there is no sandbox."""
    _log.warning("%s", text)


def repository_at(folder: PathName, in_place: bool = False) -> Repository:
    if not Path(folder).is_dir():
        raise EarnestError(f"There is no folder {folder}.", "Give `repository` a folder of your checkout.")
    return Repository.containing(Path(folder), in_place=in_place)


def harmless(listener: Callable[[T], object] | None) -> Callable[[T], None]:
    """The listener, with its failures logged instead of raised."""

    def tell(news: T) -> None:
        try:
            if listener:
                listener(news)
        except (Exception, SystemExit):  # noqa: BLE001 (a listener is other people's code)
            _log.exception("A listener failed; the work goes on.")

    return tell


async def supervised(work: Callable[[], Awaitable[T]]) -> T:
    """Raises the error itself, not the groups in which tasks wrap it.

    The work has a task of its own, since asyncio's cancellation of the caller's would cut through the
    shields that end agents and record paid calls.
    """
    results: list[T] = []

    async def run() -> None:
        results.append(await work())

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run)
    except BaseExceptionGroup as group:
        error = first_cause(group)
        raise error from error.__cause__
    return results[0]


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The form of `function_async` for callers that have no event loop."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return anyio.run(partial(function, *args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call


async def run_async(
    *issues: int | PathName,
    repository: PathName = ".",
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    on_event: Listener | None = None,
) -> list[Summary]:
    """Takes issues (numbers, URLs or Markdown files) to pull requests, and tells how each ended.

    `EarnestError` means that nothing could start. An issue that fails is a result, not an error.
    """
    checkout, references = repository_at(repository), [str(issue) for issue in issues]
    overrides = with_forge_of(checkout, overrides_of(settings, Path(repository)), references)
    request = RunRequest(references, overrides, force=force)
    return await _with_runner(checkout, overrides, on_event, lambda runner: run_issues(runner, request))


async def answer_async(
    issue: int | PathName, text: str, *, repository: PathName = ".", on_event: Listener | None = None
) -> list[Summary]:
    """Answers the planner's questions, and goes on with the issue under its original options."""
    return await _steer(issue, repository, on_event, partial(steer.answer, text=text))


async def approve_async(
    issue: int | PathName, *, repository: PathName = ".", on_event: Listener | None = None
) -> list[Summary]:
    """Approves the plan that is waiting, and goes on with the issue under its original options."""
    return await _steer(issue, repository, on_event, steer.approve)


async def revise_async(
    issue: int | PathName, text: str, *, repository: PathName = ".", on_event: Listener | None = None
) -> list[Summary]:
    """Makes the text a criterion, and goes on with the issue under its original options."""
    return await _steer(issue, repository, on_event, partial(steer.revise, text=text))


async def _steer(
    issue: int | PathName, repository: PathName, on_event: Listener | None, act: steer.Act
) -> list[Summary]:
    checkout = repository_at(repository)

    async def find() -> Job:
        async with open_runner(checkout, None, notify) as runner:
            return await steer.job_to_steer(runner, str(issue))

    job = await supervised(find)
    return await _with_runner(checkout, job.overrides, on_event, lambda runner: act(runner, job.issue.id))


async def _with_runner(
    checkout: Repository,
    overrides: Mapping[str, Any],
    on_event: Listener | None,
    act: Callable[[Runner], Awaitable[list[Summary]]],
) -> list[Summary]:
    tell = harmless(on_event)

    def publish(entry: Entry, _: State) -> None:
        if event := public_event(entry):
            tell(event)

    async def work() -> list[Summary]:
        async with open_context(checkout, load_run_settings(checkout, overrides, notify), notify) as context:
            await rotate_if_due(checkout.state_dir)
            context.journal.subscribe(publish)
            return await act(await runner_for(context, None, "api"))

    return await supervised(work)


def status(*issues: int | PathName, repository: PathName = ".") -> list[Summary]:
    """Where the named issues stand; with none named, all of them, the most recent first."""
    with closing(Database(repository_at(repository).state_dir / FILE_NAME)) as database:
        summaries = Summaries(database)
        return [_known(summaries, str(issue)) for issue in issues] or summaries.recent()


def _known(summaries: Summaries, reference: str) -> Summary:
    if summary := summaries.of(reference) or summaries.of(issue_id(reference)):
        return summary
    raise EarnestError(
        f"Earnest has not run {reference} here.",
        "Ask for the status with no issue named, to list those that it has.",
    )


async def verify_async(
    base: str | None = None,
    head: str = "HEAD",
    *,
    repository: PathName = ".",
    settings: Mapping[str, Any] | None = None,
    checks: Sequence[str] = (),
    setup: str | None = None,
    fresh: bool = False,
    on_progress: Callable[[str], object] | None = None,
) -> Evidence:
    """Judges the committed change from `base` to `head` by its checks, with no model."""
    checkout, overrides = repository_at(repository, in_place=True), overrides_of(settings, Path(repository))
    if base is not None:
        overrides.setdefault("run", {})["base"] = base
    own = load_run_settings(checkout, overrides, notify, needs_agent=False)
    commands, say = [checks] if isinstance(checks, str) else checks, harmless(on_progress)
    return await supervised(
        lambda: verify_change(checkout, own, overrides, head, commands, setup, fresh, say)
    )


run = blocking(run_async)
answer = blocking(answer_async)
approve = blocking(approve_async)
revise = blocking(revise_async)
verify = blocking(verify_async)


async def work_queue_async(
    name: str,
    items: str | Iterable[str],
    *,
    work: str | Callback[object],
    done: str | Callback[bool],
    shards: int = SHARDS,
    max_rounds: int = MAX_ROUNDS,
    ledger: PathName | None = None,
    pr: bool = False,
    repository: PathName = ".",
    settings: Mapping[str, Any] | None = None,
    on_attempt: Callable[[QueueAttempt], object] | None = None,
    on_progress: Callable[[str], object] | None = None,
) -> QueueResult:
    """Does one job for each item, and collects the finished ones on the branch `queue/<name>`.

    `items` is a glob of committed files, or any names. `work` is a prompt for the roster, or a function that
    changes `task.folder`; if it raises, that try has failed. `done` is a shell command, or a function; if
    it raises, the queue ends with that error.
    """
    job = QueueJob(
        name=name,
        items=Files([items]) if isinstance(items, str) else item_names(items),
        work=work if isinstance(work, str) else as_work(work),
        done=done if isinstance(done, str) else as_predicate(done),
        shards=shards,
        max_rounds=max_rounds,
        ledger=None if ledger is None else Path(ledger).absolute(),
        pr=pr,
        say=harmless(on_progress),
        on_attempt=harmless(on_attempt),
    )
    checkout, overrides = repository_at(repository), overrides_of(settings, Path(repository))
    overrides.setdefault("run", {})["concurrency"] = shards
    chosen = load_run_settings(checkout, overrides, notify, needs_agent=isinstance(work, str))

    async def run() -> QueueResult:
        async with open_context(checkout, chosen, notify) as context:
            await rotate_if_due(checkout.state_dir)
            return await run_queue(context, job)

    return await supervised(run)


work_queue = blocking(work_queue_async)
