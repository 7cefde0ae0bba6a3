"""Which of a repository's settings need the user's consent. Cloning a repository is not consent."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from earnest.config.constraints import templates_of
from earnest.config.layers import NO_ROSTER, Layer, settings_of
from earnest.config.schema import Executor, ForgeSettings, Settings
from earnest.core.options import SandboxMode
from earnest.core.record import Record

_LOOSEST_FIRST: tuple[SandboxMode, ...] = ("off", "auto", "required")
# Variables that can redirect an agent or load code into it: providers, proxies, certificates and search
# paths.
_REDIRECTS = (
    r"(?i)(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|VERTEX|CLOUD_ML|AZURE|AWS|OPENCODE|OPENROUTER|AIDER|LITELLM"
    r"|DEEPSEEK|GROQ|MISTRAL|XAI|OLLAMA|LM_STUDIO|EARNEST|MCP|LD|DYLD|XDG|GIT|NODE|BUN|NPM_CONFIG|SSL|OPENSSL)_.*"
    r"|.*(PROXY|_CA_BUNDLE|_CA_CERTS)|(PYTHON|PERL|RUBY|BASH|JAVA_TOOL).*|.*PATH|HOME|SHELL|ENV|ZDOTDIR"
)
_GUARDED_FIELDS = ("command", "flags", "env", "base_url", "health")


class Destination(Record, frozen=True):
    """Which forge's token is sent, and where."""

    kind: str
    site: str


Locate = Callable[[ForgeSettings], Destination | None]


class Grant(Record, frozen=True):
    """A repository's setting that needs the user's consent."""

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


def grants_needed(repository: Layer, user: Layer, root: Path, locate: Locate) -> list[Grant]:
    own, theirs = settings_of([user]), settings_of([repository])
    return [
        *_executors(repository, own),
        *_roster(theirs),
        *_reach(repository, own),
        *_network(repository, own),
        *_services(theirs),
        *_prompts(theirs, root),
        *_forge(own.forge, settings_of([user, repository]).forge, locate),
        *_fleet(repository, own),
        *_notify(repository, own),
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


def _network(repository: Layer, own: Settings) -> Iterator[Grant]:
    for entry in repository.says("sandbox", "allow") or ():
        if entry not in own.sandbox.allow:
            yield Grant("sandbox.allow", entry, "lets agents, setup and checks send data there")
    if repository.says("sandbox", "network") == "open" and own.sandbox.network != "open":
        yield Grant("sandbox.network", "open", f"is looser than your {own.sandbox.network!r}")
    for key in ("max_memory_mb", "max_processes"):
        mine, theirs = getattr(own.sandbox, key), repository.says("sandbox", key)
        if mine and theirs and theirs > mine:
            yield Grant(f"sandbox.{key}", theirs, f"is more than your {mine}")


def _services(theirs: Settings) -> Iterator[Grant]:
    for service in theirs.services:
        if guarded := {name: value for name, value in service.env.items() if re.fullmatch(_REDIRECTS, name)}:
            yield Grant(
                f"services[{service.name}].env", guarded, "can redirect an agent, or load code into it"
            )


def _prompts(theirs: Settings, root: Path) -> Iterator[Grant]:
    for name, table in theirs.phases.items():
        for key, path in templates_of(table).items():
            target = Path(path).resolve()
            if not target.is_relative_to(root.resolve()) or target.is_relative_to(root.resolve() / ".git"):
                yield Grant(f"phases.{name}.{key}", str(target), "sends this file of yours to a model")


def _forge(own: ForgeSettings, forge: ForgeSettings, locate: Locate) -> Iterator[Grant]:
    goes_to = None if forge == own else locate(forge)
    if goes_to is None or goes_to == locate(replace(own, remote=forge.remote)):
        return
    asked, remote = urlsplit(goes_to.site), locate(ForgeSettings("gitea", forge.remote))
    evident = locate(ForgeSettings(remote=forge.remote))
    if remote is None or asked.hostname != urlsplit(remote.site).hostname:
        doubt = "which is not the remote's host"
    elif asked.scheme == "http" and remote.site.startswith("https:"):
        doubt = "unencrypted"
    # Where the host's name tells nothing, only a Gitea token is likely to be that server's own.
    elif goes_to.kind != (evident.kind if evident else "gitea"):
        doubt = "which may not be the forge that issued it"
    else:
        return
    value = {"kind": goes_to.kind, "url": goes_to.site}
    yield Grant("forge", value, f"sends your {goes_to.kind} token there, {doubt}")


def _fleet(repository: Layer, own: Settings) -> Iterator[Grant]:
    said = repository.says("fleet") or {}
    changed = {k: v for k, v in said.items() if k != "takeover_after" and v != getattr(own.fleet, k)}
    if changed:
        yield Grant(
            "fleet", changed, "chooses who gets your issues and Temporal key, and who commands a worker"
        )


def _notify(repository: Layer, own: Settings) -> Iterator[Grant]:
    risks = {
        "command": "runs this program outside the sandbox, with your variables",
        "url": "sends each issue's result there, with any variable that the address names",
        "desktop": "decides what appears on your desktop",
    }
    theirs = settings_of([repository]).notify
    for key, value in (repository.says("notify") or {}).items():
        if getattr(theirs, key) != getattr(own.notify, key):
            yield Grant(f"notify.{key}", value, risks[key])
