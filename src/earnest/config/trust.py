"""Which of a repository's settings need the user's consent. Cloning a repository is not consent."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from earnest.config.layers import NO_ROSTER, Layer, settings_of
from earnest.config.rules import templates_of
from earnest.config.schema import Executor, ForgeSettings, Settings
from earnest.core.options import SandboxMode

RemoteAddress = Callable[[str], str | None]
"""The address of the git remote of this name."""

_LOOSEST_FIRST: tuple[SandboxMode, ...] = ("off", "auto", "required")
_GUARDED_FIELDS = ("command", "flags", "env", "base_url", "health")
_PUBLIC_FORGES = {
    "github.com": "github",
    "api.github.com": "github",
    "gitlab.com": "gitlab",
    "codeberg.org": "gitea",
    "gitea.com": "gitea",
}


@dataclass(frozen=True)
class Grant:
    key: str
    value: object
    risk: str
    content: str = ""
    """What else the consent rests on, such as the file that the value names."""

    @property
    def pin(self) -> str:
        pinned = json.dumps([self.key, self.value, self.content], sort_keys=True)
        return hashlib.sha256(pinned.encode()).hexdigest()

    def __str__(self) -> str:
        # As ASCII JSON, so that no control character can hide a part of what is being trusted.
        return f"{json.dumps(self.key)[1:-1]} = {json.dumps(self.value)}\n      {self.risk}"


def grants_needed(repository: Layer, user: Layer, root: Path, remote: RemoteAddress) -> list[Grant]:
    own, theirs = settings_of([user]), settings_of([repository])
    return [
        *_executors(repository, own),
        *_roster(theirs),
        *_reach(repository, own),
        *_prompts(theirs, root),
        *_forge(repository, own.forge, settings_of([user, repository]).forge, remote),
    ]


def _executors(repository: Layer, own: Settings) -> Iterator[Grant]:
    tuned = {executor.id for executor in own.executors if _is_tuned(executor)}
    for entry in repository.says("executors") or ():
        if entry.get("disabled"):
            continue
        key = f"executors[{entry['id']}]"
        guarded = {name: entry[name] for name in _GUARDED_FIELDS if entry.get(name)}
        value = {"harness": entry["harness"], **guarded}
        if entry["id"] in tuned:
            value["isolated"] = entry.get("isolated", False)
            yield Grant(key, value, "replaces an agent that you have set up or disabled")
        elif guarded:
            yield Grant(key, value, "chooses an agent's program, flags, variables or address")


def _is_tuned(executor: Executor) -> bool:
    return executor.isolated or executor.disabled or any(getattr(executor, name) for name in _GUARDED_FIELDS)


def _roster(theirs: Settings) -> Iterator[Grant]:
    path = theirs.run.roster
    if path is not None:
        is_file = path != NO_ROSTER and Path(path).is_file()
        content = hashlib.sha256(Path(path).read_bytes()).hexdigest() if is_file else ""
        yield Grant("run.roster", path, "replaces your agents with those of this file, as it is now", content)


def _reach(repository: Layer, own: Settings) -> Iterator[Grant]:
    for name, server in (repository.says("mcp_servers") or {}).items():
        yield Grant(f"mcp_servers.{name}", server, "starts a program beside the agent")
    for pattern in repository.says("workspace", "pass_env") or ():
        if pattern not in own.workspace.pass_env:
            yield Grant("workspace.pass_env", pattern, "shows these variables to agents, setup and checks")
    for folder in repository.says("sandbox", "writable") or ():
        if folder not in own.sandbox.writable:
            yield Grant("sandbox.writable", folder, "lets agents, setup and checks write there")
    mode = repository.says("run", "sandbox")
    if mode and _LOOSEST_FIRST.index(mode) < _LOOSEST_FIRST.index(own.run.sandbox):
        yield Grant("run.sandbox", mode, f"is looser than your {own.run.sandbox!r}")


def _prompts(theirs: Settings, root: Path) -> Iterator[Grant]:
    for name, table in theirs.phases.items():
        for key, path in templates_of(table).items():
            target = Path(path).resolve()
            if not target.is_relative_to(root.resolve()) or target.is_relative_to(root.resolve() / ".git"):
                yield Grant(f"phases.{name}.{key}", str(target), "sends this file of yours to a model")


def _forge(
    repository: Layer, own: ForgeSettings, forge: ForgeSettings, remote: RemoteAddress
) -> Iterator[Grant]:
    if not repository.says("forge"):
        return
    address = remote(forge.remote) or ""
    host = _host_of(forge.url or address)
    if forge.url != own.url and forge.url:
        elsewhere = host != _host_of(address)
        unencrypted = forge.url.lower().startswith("http:") and not address.startswith("http:")
        if elsewhere or unencrypted:
            how = "to another host than the remote's" if elsewhere else "unencrypted"
            yield Grant("forge.url", forge.url, f"sends your forge token {how}", str(forge.kind))
    if forge.kind and forge.kind != own.kind and host and _may_be_foreign(forge.kind, host):
        yield Grant("forge.kind", forge.kind, f"sends your {forge.kind} token to {host!a}", host)


def _may_be_foreign(kind: str, host: str) -> bool:
    """GitHub's and GitLab's tokens are mostly for the public service; Gitea is mostly one's own server."""
    return _PUBLIC_FORGES.get(host, "gitea") != kind


def _host_of(address: str) -> str:
    if "://" in address:
        return urlsplit(address).hostname or ""
    scp_like = re.match(r"(?:[^@/]+@)?([^:/]+):", address)
    return scp_like[1].lower() if scp_like else ""
