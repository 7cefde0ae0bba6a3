"""Where the fleet's issues stand. The server tells that much without a worker."""

from dataclasses import dataclass

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from earnest.core.summary import ACTIVE, Summary, summary_from
from earnest.fleet.connection import RPC_TIMEOUT, Fleet
from earnest.fleet.messages import STATUS_MEMO, WORKFLOW, StatusMemo

_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


@dataclass(frozen=True)
class WorkflowStatus:
    """Where an issue stands, as the Temporal server shows it."""

    summary: Summary
    busy: bool
    is_open: bool
    """Its workflow is."""


async def status_of(fleet: Fleet, issue: str) -> WorkflowStatus | None:
    with fleet.explained():
        try:
            return await _status(await fleet.handle(issue).describe(rpc_timeout=RPC_TIMEOUT))
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return None
            raise


async def all_statuses(fleet: Fleet) -> list[WorkflowStatus]:
    """From the server's index, which lags a little."""
    queue = fleet.names.workflows.replace("'", "\\'")
    query = f"WorkflowType = '{WORKFLOW}' AND TaskQueue = '{queue}' AND ExecutionStatus != 'ContinuedAsNew'"
    latest: dict[str, WorkflowExecution] = {}
    with fleet.explained():
        async for run in fleet.client.list_workflows(query, rpc_timeout=RPC_TIMEOUT):
            latest[run.id] = max(run, latest.get(run.id, run), key=lambda each: each.start_time)
    return [status for run in latest.values() if (status := await _status(run))]


async def _status(run: WorkflowExecution) -> WorkflowStatus | None:
    standing = await run.memo_value(STATUS_MEMO, None, type_hint=StatusMemo)
    if standing is None:
        return None  # No worker has seen it yet.
    summary, is_open = summary_from(standing.summary), run.status in _OPEN
    if summary.state in ACTIVE and not is_open:
        summary = summary._replace(state="interrupted", resume_at=None)
    return WorkflowStatus(summary._replace(report=None), standing.busy and is_open, is_open)
