"""The Temporal server, as one repository's submitters and workers see it."""

from __future__ import annotations

import os
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import anyio
from msgspec.structs import replace
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import (
    Client,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from earnest.config.schema import FleetSettings, ForgeSettings, Settings
from earnest.core.events import Entry
from earnest.core.record import digest
from earnest.errors import EarnestError
from earnest.fleet import messages
from earnest.fleet.messages import WORKFLOW, EventsToRecord, Names, Start, Submission
from earnest.fleet.payloads import CONVERTER
from earnest.forges.address import locate
from earnest.forges.connect import remote_address
from earnest.git.repository import Repository
from earnest.system.redaction import redact

T = TypeVar("T")

API_KEY = "TEMPORAL_API_KEY"
RPC_TIMEOUT = timedelta(seconds=15)
"""The timeout of one request."""
WORKER_STARTUP = 5
"""Seconds for a worker that was started along with the submitter."""

_EARLY_ATTEMPTS = (6, 10)
"""Seconds for each, before the last has `RPC_TIMEOUT`."""
_POLL_SECONDS = 75
"""A live worker renews its poll every minute, but the server lists a dead one for five."""
_IDENTITY = re.compile(r"(?P<name>.+) earnest/(?P<release>\S+) protocol/(?P<protocol>\d+)")
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)
_TEMPORARY = (
    *(RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED),
    *(RPCStatusCode.RESOURCE_EXHAUSTED, RPCStatusCode.UNKNOWN, RPCStatusCode.INTERNAL),
    RPCStatusCode.FAILED_PRECONDITION,  # What a query gets while no worker polls.
)


@dataclass(frozen=True)
class Fleet:
    """A client of the Temporal server, for one repository."""

    client: Client
    address: str
    names: Names

    def handle(self, issue: str) -> WorkflowHandle[Any, None]:
        return self.client.get_workflow_handle(self.names.workflow(issue))

    async def start(self, start: Start) -> None:
        """Unless the issue has an open workflow."""
        with self.explained():
            await self.client.start_workflow(
                WORKFLOW,
                start,
                id=self.names.workflow(start.issue),
                task_queue=self.names.workflows,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=RPC_TIMEOUT,
            )

    async def update(self, issue: str, name: str, message: Submission | EventsToRecord) -> bool | None:
        """Whether the workflow took it. None if the issue has no open one."""
        handle, once = self.handle(issue), uuid.uuid4().hex

        async def attempt(timeout: timedelta) -> bool | None:
            try:
                return bool(await handle.execute_update(name, message, id=once, rpc_timeout=timeout))
            except WorkflowUpdateRPCTimeoutOrCancelledError:
                await anyio.lowlevel.checkpoint()  # The SDK raises this for Ctrl-C too.
                raise self.no_worker() from None
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                return None

        return await self._from_a_worker(attempt)

    async def entries(self, issue: str, after: int = 0) -> list[Entry]:
        """By a query, which adds nothing to the workflow's history."""
        entries: list[Entry] = []

        async def next_page(timeout: timedelta) -> Any:
            known = after + len(entries)
            return await self.handle(issue).query(
                "entries", known, result_type=list[Entry], rpc_timeout=timeout
            )

        while page := await self._from_a_worker(next_page):
            entries += page
        return entries

    async def _from_a_worker(self, ask: Callable[[timedelta], Awaitable[T]]) -> T:
        """Retries, since each open poll of a frozen worker takes a request and never answers."""
        for seconds in _EARLY_ATTEMPTS:
            try:
                with self.explained():
                    return await ask(timedelta(seconds=seconds))
            except EarnestError as error:
                if error.kind != "outage":
                    raise
        with self.explained():
            return await ask(RPC_TIMEOUT)

    async def workers(self) -> list[str]:
        """The identities of those that poll for this repository."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.names.workflows),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        with self.explained():
            described = await self.client.workflow_service.describe_task_queue(
                request, retry=True, timeout=RPC_TIMEOUT
            )
        recent = time.time() - _POLL_SECONDS
        pollers = sorted(described.pollers, key=lambda poller: poller.last_access_time.ToNanoseconds())
        live = [poller.identity for poller in pollers if poller.last_access_time.seconds > recent]
        # By name, since a worker that was just upgraded is still listed as it was before, too.
        return list({identity.split(" ")[0]: identity for identity in live}.values())

    async def require_workers(self) -> None:
        deadline = time.monotonic() + WORKER_STARTUP
        while not (identities := await self.workers()):
            if time.monotonic() > deadline:
                raise self.no_worker()
            await anyio.sleep(0.5)
        if mismatch := mismatch_among(identities):
            raise mismatch

    def no_worker(self) -> EarnestError:
        return EarnestError(
            f"No worker for {self.names.repository} is polling {self.address} "
            f"(namespace {self.client.namespace}).",
            f"Start `earnest worker --temporal {self.address}` in a clone of that repository.",
            kind="outage",
        )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns Temporal's errors into `EarnestError`s. Temporary ones are of the kind `outage`."""
        try:
            yield
        except WorkflowQueryFailedError as error:
            raise EarnestError(
                f"A worker cannot read the issue's workflow: {error}", "Run the same Earnest on every worker."
            ) from error
        except RPCError as error:
            cause = f"Temporal at {self.address} answered: {error.message.rstrip('.')}."
            if error.status in _TEMPORARY:
                raise EarnestError(
                    f"No answer came from Temporal at {self.address}, or from its workers ({error.message}).",
                    "Check that the server and at least one `earnest worker` are running.",
                    kind="outage",
                ) from error
            if error.status in _REFUSALS:
                raise EarnestError(cause, f"Check {API_KEY}, or the certificate under [fleet].") from error
            is_namespace = error.status == RPCStatusCode.NOT_FOUND and "amespace" in error.message
            fix = "Create it, or set `namespace` under [fleet]." if is_namespace else ""
            raise EarnestError(cause, fix) from error


def mismatch_among(identities: list[str], but: str = "") -> EarnestError | None:
    for worker in filter(None, map(_IDENTITY.fullmatch, identities)):
        if (theirs := int(worker["protocol"])) != messages.PROTOCOL and worker["name"] != but:
            return EarnestError(
                f"The worker {worker['name']} runs Earnest {worker['release']} (protocol {theirs}), "
                f"and this is {version('earnest')} (protocol {messages.PROTOCOL}).",
                f"Upgrade Earnest {'on that worker' if theirs < messages.PROTOCOL else 'here'}.",
                kind="outage",
            )
    return None


async def connect(repository: Repository, settings: Settings, address: str, name: str) -> Fleet:
    names, key = names_for(repository, settings.forge), os.environ.get(API_KEY, "").strip()
    try:
        with anyio.fail_after(RPC_TIMEOUT.total_seconds()):
            client = await Client.connect(
                address,
                namespace=settings.fleet.namespace,
                api_key=key or None,
                tls=_tls(settings.fleet, bool(key)),
                data_converter=CONVERTER,
                identity=f"{name} earnest/{version('earnest')} protocol/{messages.PROTOCOL}",
            )
    except (RuntimeError, ValueError, TimeoutError) as error:
        # The SDK's message nests several layers of its transport; the innermost says what went wrong.
        reason = (re.findall(r'"([^"]+)"', str(error)) or [str(error) or "no answer"])[-1]
        raise EarnestError(
            f"Temporal at {address} cannot be reached: {redact(reason)}.",
            f"Check that it runs there, and the TLS settings under [fleet] and {API_KEY}.",
            kind="outage",
        ) from error
    fleet = Fleet(client, address, names)
    await fleet.workers()  # Connecting tries neither the namespace nor the key.
    return fleet


def settings_fingerprint(settings: Settings) -> str:
    """Evidence from other checks than those that the submitter has in mind would mislead."""
    own_phases = sorted(name for name, phase in settings.phases.items() if phase.stage)
    # Services count only where there are some, so that stored fingerprints still match.
    return digest(
        settings.checks, settings.workspace.setup, settings.evidence, own_phases, *settings.services
    )


def names_for(repository: Repository, forge: ForgeSettings) -> Names:
    """The same in every clone, whether it came over SSH or HTTPS, and with no password in it."""
    try:
        remote = remote_address(repository, forge)
    except EarnestError as error:
        raise EarnestError(
            f"This repository has no remote `{forge.remote}`, through which a fleet shares its work.",
            "Add one with `git remote add`, or set `remote` under [forge].",
        ) from error
    try:
        address = locate(remote, replace(forge, kind=forge.kind or "gitlab"))  # That kind keeps every group.
    except EarnestError:
        return Names(re.sub(r"^(\w+://)?([^/]*@)?|(\.git)?/*$", "", remote))
    return Names(f"{urlsplit(address.site).hostname}/{address.project}".lower())


def _tls(fleet: FleetSettings, has_key: bool) -> TLSConfig | bool:
    implied = has_key or any((fleet.ca_file, fleet.cert_file, fleet.key_file, fleet.server_name))
    if not (implied if fleet.tls is None else fleet.tls):
        return False
    return TLSConfig(
        server_root_ca_cert=_read("ca_file", fleet.ca_file),
        client_cert=_read("cert_file", fleet.cert_file),
        client_private_key=_read("key_file", fleet.key_file),
        domain=fleet.server_name,
    )


def _read(key: str, path: str | None) -> bytes | None:
    try:
        return Path(path).expanduser().read_bytes() if path else None
    except OSError as error:
        raise EarnestError(
            f"fleet.{key}: {path} cannot be read: {error.strerror}.", "Give the full path of a PEM file."
        ) from error
