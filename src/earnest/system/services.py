"""Starts the services that checks and agents need, such as a database, and always stops them."""

import shlex
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from earnest.core.services import Service
from earnest.errors import EarnestError, first_cause
from earnest.system.files import remove_scratch
from earnest.system.launcher import Command, Finished, Launcher
from earnest.system.ports import reserve_port

_POLL_SECONDS = 0.1
_SHOWN_OUTPUT = 1500


@asynccontextmanager
async def running_services(
    services: Sequence[Service], launcher: Launcher, tree: Path, logs: Path, *, must_last: bool = True
) -> AsyncIterator[Launcher]:
    """Gives a launcher whose commands have the services' variables, and can reach their ports.

    A service that does not come up raises the kind `setup`. With `must_last`, so does one that ends early.
    """
    if not services:
        yield launcher
        return
    try:
        async with AsyncExitStack() as running:
            for number, service in enumerate(services, 1):
                log = logs / f"service-{number}.log"
                launcher = await running.enter_async_context(
                    _running(service, launcher, tree, log, must_last)
                )
            yield launcher
    except BaseExceptionGroup as group:
        error = first_cause(group)
        raise error from error.__cause__


@dataclass
class _Instance:
    service: Service
    tree: Path
    log: Path
    folder: Path
    port: int
    finished: Finished | None = None

    def fill(self, template: str, *, for_shell: bool = False) -> str:
        folder = shlex.quote(str(self.folder)) if for_shell else str(self.folder)
        return template.replace("{port}", str(self.port)).replace("{dir}", folder)

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def variables(self) -> Mapping[str, str]:
        return {name: self.fill(value) for name, value in self.service.env.items()}

    def command(self, script: str, timeout: float) -> Command:
        return Command(["sh", "-c", self.fill(script, for_shell=True)], self.tree, self.log, timeout)

    def error(self, what: str) -> EarnestError:
        output = self.log.read_text(errors="replace")[-_SHOWN_OUTPUT:]
        return EarnestError(
            f"The service {self.service.name} {what}.\n{output}".rstrip(),
            f"Mend it under [[services]] in earnest.toml. Its output is in {self.log}.",
            kind="setup",
        )


@asynccontextmanager
async def _running(
    service: Service, launcher: Launcher, tree: Path, log: Path, must_last: bool
) -> AsyncIterator[Launcher]:
    # Not beside the logs: a database's socket needs a short path, and its server may run as another user.
    folder = Path(tempfile.mkdtemp(prefix="earnest-service-"))
    try:
        with reserve_port() as port:
            instance = _Instance(service, tree, log, folder, port)
            launcher = replace(
                launcher,
                variables={**launcher.variables, **instance.variables},
                writable=(*launcher.writable, str(folder)),
                allow=(*launcher.allow, instance.address),
            )
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_serve, instance, launcher)
                await _wait_until_ready(instance, launcher)
                yield launcher
                if must_last and instance.finished:
                    raise instance.error(f"exited with {instance.finished.exit_code} while it was in use")
                tasks.cancel_scope.cancel()
    finally:
        remove_scratch(folder)


async def _serve(instance: _Instance, launcher: Launcher) -> None:
    command = instance.command(instance.service.run, float("inf"))
    instance.finished = await launcher.run(
        replace(command, serves=instance.port, temporary=[instance.folder])
    )


async def _wait_until_ready(instance: _Instance, launcher: Launcher) -> None:
    with anyio.move_on_after(instance.service.timeout):
        while not await _is_ready(instance, launcher):
            if instance.finished:
                code = instance.finished.exit_code
                raise instance.error(
                    f"exited with {code} before it was ready; it must stay in the foreground"
                )
            await anyio.sleep(_POLL_SECONDS)
        return
    raise instance.error(f"was not ready after {instance.service.timeout} s")


async def _is_ready(instance: _Instance, launcher: Launcher) -> bool:
    if not (ready := instance.service.ready):
        return await _accepts(instance.port)
    if launcher.network == "allowlist" and not await _accepts(instance.port):
        # An allowed port always accepts inside the sandbox, which would satisfy a probe such as `nc -z`.
        launcher = replace(launcher, allow=[entry for entry in launcher.allow if entry != instance.address])
    return (await launcher.run(instance.command(ready, instance.service.timeout))).exit_code == 0


async def _accepts(port: int) -> bool:
    try:
        await (await anyio.connect_tcp("127.0.0.1", port)).aclose()
    except OSError:
        return False
    return True
