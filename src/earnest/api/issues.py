"""`earnest.run`, `earnest.status` and `earnest.verify`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

from earnest.api.calling import PathName, blocking, harmless, notify, repository_at, supervised
from earnest.api.settings import overrides_of, settled
from earnest.api.verifying import verify_change
from earnest.core.errors import EarnestError
from earnest.core.events import Entry
from earnest.core.evidence import Evidence
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.engine.batches import run_batch
from earnest.engine.engine import open_engine
from earnest.engine.intake import read_issues
from earnest.engine.planning import plan_batch
from earnest.forges.references import issue_id
from earnest.journal.database import FILE_NAME, Database
from earnest.journal.rotation import rotate_if_due
from earnest.journal.summaries import Summaries
from earnest.views.events import Event, public_event


async def run_async(
    *issues: int | PathName,
    repository: PathName = ".",
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    on_event: Callable[[Event], object] | None = None,
) -> list[Summary]:
    """Takes issues (numbers, URLs or Markdown files) to pull requests, and tells how each ended.

    `EarnestError` means that nothing could start. An issue that fails is a result, not an error.
    """
    checkout, overrides, tell = repository_at(repository), overrides_of(settings), harmless(on_event)

    def publish(entry: Entry, _: State) -> None:
        if event := public_event(entry):
            tell(event)

    async def work() -> list[Summary]:
        async with open_engine(checkout, settled(checkout, overrides, notify), notify) as engine:
            await rotate_if_due(checkout.state_dir)
            engine.journal.subscribe(publish)
            found = await read_issues(engine, [str(issue) for issue in issues])
            batch = await plan_batch(engine, found, overrides)
            return await run_batch(engine, batch, force=force, purpose="api")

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
    checkout, overrides = repository_at(repository, in_place=True), overrides_of(settings)
    if base is not None:
        overrides.setdefault("run", {})["base"] = base
    own = settled(checkout, overrides, notify, needs_agent=False)
    commands, say = [checks] if isinstance(checks, str) else checks, harmless(on_progress)
    return await supervised(lambda: verify_change(checkout, own, head, commands, setup, fresh, say))


run = blocking(run_async)
verify = blocking(verify_async)
