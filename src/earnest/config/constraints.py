"""Constraints on settings beyond their types."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import asdict

from earnest.config.layers import Layer, settings_of
from earnest.config.phases import BUILT_IN_NAMES
from earnest.config.problems import Problem, unknown
from earnest.config.schema import (
    EVERY_PHASE,
    HTTP_HARNESSES,
    PROGRAMLESS_HARNESSES,
    Executor,
    PhaseSettings,
    Settings,
    roles_of,
)
from earnest.core.allowlist import parse_entry
from earnest.errors import EarnestError
from earnest.text.durations import parse_duration


class Fault(NamedTuple):
    """A broken constraint, and the key that breaks it."""

    key: str
    message: str


def problems_within(layer: Layer) -> list[Problem]:
    """The problems that one layer has, whatever the other layers say."""
    settings = settings_of([layer])
    faults = [*_path_faults(settings), *_forge_faults(settings), *_agent_faults(settings)]
    faults += [*_sandbox_faults(settings), *_service_faults(settings), *_notify_faults(settings)]
    faults += [
        Fault(f"executors[{executor.id}].{fault.key}", fault.message)
        for executor in settings.executors
        if not executor.disabled
        for fault in _executor_faults(executor)
    ]
    # Skip a list that was dropped for a bad item, or it would be reported as missing too.
    told = {problem.key.rpartition("[")[0] for problem in layer.problems}
    return [*layer.problems, *(Problem(layer.source, *fault) for fault in faults if fault.key not in told)]


def problems_between(layers: Sequence[Layer], settings: Settings) -> list[Problem]:
    """The problems with names and files that settings refer to, which another layer may supply."""
    faults = [
        Fault(f"phases.{name}.{fault.key}".rstrip("."), fault.message)
        for name, table in settings.phases.items()
        for fault in (*_phase_faults(name, table), *_reference_faults(table, settings))
    ]
    known = [*BUILT_IN_NAMES, *(name for name, table in settings.phases.items() if table.stage)]
    if settings.run.phases == ():
        faults.append(Fault("run.phases", "names no phase"))
    faults += [
        Fault(f"run.phases[{place}]", unknown("phase", name, known))
        for place, name in enumerate(settings.run.phases or (), 1)
        if name not in known
    ]
    return [Problem(source_of(fault.key, layers), *fault) for fault in faults]


def source_of(key: str, layers: Sequence[Layer]) -> str:
    """The source of the last layer that sets this key, or else its nearest enclosing table."""
    path = key.partition("[")[0].split(".")
    for depth in range(len(path), 0, -1):
        for layer in reversed(layers):
            if layer.says(*path[:depth]) is not None:
                return layer.source
    return ""


def _path_faults(settings: Settings) -> Iterator[Fault]:
    paths = {f"workspace.copy[{place}]": path for place, path in enumerate(settings.workspace.copy, 1)}
    for check in settings.checks or ():
        paths[f"checks[{check.name}].dir"] = check.dir
        if check.junit:
            paths[f"checks[{check.name}].junit"] = str(PurePosixPath(check.dir, check.junit))
        if check.coverage:
            paths[f"checks[{check.name}].coverage"] = str(PurePosixPath(check.dir, check.coverage))
    for key, path in paths.items():
        first = os.path.normpath(path).split("/")[0]
        if first in ("", "..", "~", ".git") or (first == "." and key.startswith("workspace")):
            yield Fault(key, f"{path!r} is not inside the tree; give a path from the repository's root")


def _sandbox_faults(settings: Settings) -> Iterator[Fault]:
    for place, entry in enumerate(settings.sandbox.allow, 1):
        if parse_entry(entry) is None:
            expected = "expected host, *.domain or host:port, with no scheme or path; localhost needs a port"
            yield Fault(f"sandbox.allow[{place}]", f"{expected}; not {entry!r}")


def _service_faults(settings: Settings) -> Iterator[Fault]:
    for place, service in enumerate(settings.services, 1):
        if service.ready is None and "{port}" not in "".join([service.run, *service.env.values()]):
            yield Fault(
                f"services[{place}].run", "does not use {port}; use it, or say in `ready` when it is up"
            )
        for name in service.env:
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                yield Fault(f"services[{place}].env", f"{name!r} is not a variable's name")


def _notify_faults(settings: Settings) -> Iterator[Fault]:
    if (url := settings.notify.url) and "${" not in url:
        yield from _address_faults("notify.url", url)


def _forge_faults(settings: Settings) -> Iterator[Fault]:
    yield from _address_faults("forge.url", settings.forge.url)
    for key, name in (("remote", settings.forge.remote), ("push_remote", settings.forge.push_remote)):
        if name is not None and not re.fullmatch(r"\w[\w./-]*", name):
            yield Fault(f"forge.{key}", "expected the name of a git remote, such as origin")
    if settings.forge.repository is not None and not re.fullmatch(
        r"[\w.-]+(/(?!\.\.?(/|$))[\w.-]+)+", settings.forge.repository
    ):
        yield Fault("forge.repository", "expected owner/name")


def _agent_faults(settings: Settings) -> Iterator[Fault]:
    if settings.run.agent is not None and settings.run.executors is not None:
        yield Fault("run.agent", "cannot be given together with executors; choose one of the two")
    models = {f"executors[{executor.id}].model": executor.model for executor in settings.executors}
    models |= {f"phases.{name}.model": table.model for name, table in settings.phases.items()}
    for key, model in models.items():
        # A leading dash would make it a flag, and flags need `earnest trust`.
        if model is not None and not re.match(r"[^\s-]", model):
            yield Fault(key, f"expected a model's name, not {model!r}")
    for name in settings.mcp_servers:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            yield Fault(f"mcp_servers.{name}", "a server's name is letters, digits, - and _")


def _address_faults(key: str, address: str | None) -> Iterator[Fault]:
    if address is None:
        return
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s\\]", address):
        yield Fault(key, "expected an address that starts with http:// or https://")


def _executor_faults(executor: Executor) -> Iterator[Fault]:
    harness = executor.harness
    if harness in PROGRAMLESS_HARNESSES and not executor.command:
        yield Fault("command", f'is missing; the {harness} harness needs one, such as ["my-agent"]')
    if harness in HTTP_HARNESSES and "coder" in (executor.roles or ()):
        yield Fault("roles", f"the {harness} harness cannot edit files, so it cannot be a coder")
    elif not roles_of(executor):
        yield Fault("roles", "leaves it no role; name one, or set disabled = true")
    if executor.slots and (executor.coder_slots or 0) > executor.slots:
        yield Fault("coder_slots", f"is more than slots, which is {executor.slots}")
    yield from _address_faults("base_url", executor.base_url)
    yield from _address_faults("health", executor.health)
    for name, text in asdict(executor.cooldown).items():
        try:
            parse_duration(text)
        except EarnestError as error:
            yield Fault(f"cooldown.{name}", f"{error.cause} {error.fix}")


def _phase_faults(name: str, table: PhaseSettings) -> Iterator[Fault]:
    given = [key for key, value in asdict(table).items() if value is not None]
    if name == EVERY_PHASE:
        for key in given:
            if key not in ("model", "effort"):
                yield Fault(key, "only model and effort can be set for every phase")
    elif name in BUILT_IN_NAMES:
        for key in given:
            if key in ("stage", "role"):
                yield Fault(key, "cannot be changed for a built-in phase")
    elif table.stage is None:
        yield Fault("", f"{unknown('phase', name, BUILT_IN_NAMES)} (one of your own needs stage and prompt)")
    else:
        yield from _own_phase_faults(name, table)


def _own_phase_faults(name: str, table: PhaseSettings) -> Iterator[Fault]:
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        yield Fault("", "a phase's name is lower-case letters, digits, - and _")
    if table.prompt is None:
        yield Fault("prompt", "is missing; a phase of your own needs a template")
    if table.role == "coder" and table.stage not in ("prepare", "build"):
        yield Fault("role", "a coder writes, which only the prepare and build stages may do")
    if table.stage == "build" and table.role not in (None, "coder"):
        yield Fault("role", "the build stage writes, which only a coder may do")


def templates_of(table: PhaseSettings) -> dict[str, str]:
    """A phase's prompt files, by their key."""
    by_harness = {f"prompts.{harness}": path for harness, path in (table.prompts or {}).items()}
    return ({"prompt": table.prompt} if table.prompt else {}) | by_harness


def _reference_faults(table: PhaseSettings, settings: Settings) -> Iterator[Fault]:
    for key, path in templates_of(table).items():
        if not Path(path).is_file():
            yield Fault(key, f"there is no file {path}")
    for place, server in enumerate(table.mcp or (), 1):
        if server not in settings.mcp_servers:
            yield Fault(f"mcp[{place}]", unknown("MCP server", server, settings.mcp_servers))
