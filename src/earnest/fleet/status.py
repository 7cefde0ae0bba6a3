"""Where the fleet's issues stand. The server tells that much without a worker."""

from dataclasses import dataclass

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from earnest.core.summary import ACTIVE, Summary
from earnest.fleet.connection import PATIENCE, Fleet
from earnest.fleet.messages import STANDING, WORKFLOW, Standing, summary_from

_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


@dataclass(frozen=True)
class Sighting:
    summary: Summary
    busy: bool
    is_open: bool
    """Its workflow is."""


async def sight(fleet: Fleet, issue: str) -> Sighting | None:
    with fleet.explained():
        try:
            return await _sighting(await fleet.handle(issue).describe(rpc_timeout=PATIENCE))
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return None
            raise


async def sight_all(fleet: Fleet) -> list[Sighting]:
    """From the server's index, which lags a little."""
    queue = fleet.names.workflows.replace("'", "\\'")
    query = f"WorkflowType = '{WORKFLOW}' AND TaskQueue = '{queue}' AND ExecutionStatus != 'ContinuedAsNew'"
    latest: dict[str, WorkflowExecution] = {}
    with fleet.explained():
        async for run in fleet.client.list_workflows(query, rpc_timeout=PATIENCE):
            latest[run.id] = max(run, latest.get(run.id, run), key=lambda each: each.start_time)
    return [sighting for run in latest.values() if (sighting := await _sighting(run))]


async def _sighting(run: WorkflowExecution) -> Sighting | None:
    standing = await run.memo_value(STANDING, None, type_hint=Standing)
    if standing is None:
        return None  # No worker has seen it yet.
    summary, is_open = summary_from(standing.summary), run.status in _OPEN
    if summary.state in ACTIVE and not is_open:
        summary = summary._replace(state="interrupted", resume_at=None)
    return Sighting(summary._replace(report=None), standing.busy and is_open, is_open)
