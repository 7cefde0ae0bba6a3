"""Codex, through `codex exec --json`."""

import json
import os
from pathlib import Path

from msgspec import Struct

from earnest.agents import program
from earnest.agents.conversation import Conversation, resuming
from earnest.agents.environment import CarriedServer, carried, carriers_of
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import strict, strict_result
from earnest.core.usage import Usage
from earnest.system.files import write_atomically
from earnest.system.sandbox_paths import plan_access
from earnest.text.json_lines import json_line

_VARIABLES = ("OPENAI_*", "AZURE_OPENAI_*", "CODEX_API_KEY", "CODEX_HOME", "CODEX_CA_CERTIFICATE")


class _Tokens(Struct):
    """A thread's running total. Its input includes what was cached."""

    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    def since(self, before: "_Tokens") -> Usage:
        cached = self.cached_input_tokens - before.cached_input_tokens
        fresh = self.input_tokens - before.input_tokens - cached
        return Usage(max(fresh, 0), max(self.output_tokens - before.output_tokens, 0), max(cached, 0))


class _Change(Struct):
    path: str


class _Item(Struct):
    type: str
    text: str = ""
    command: str = ""
    tool: str = ""
    changes: tuple[_Change, ...] = ()


class _Error(Struct):
    message: str


class _Event(Struct):
    type: str
    thread_id: str | None = None
    item: _Item | None = None
    usage: _Tokens | None = None
    error: _Error | None = None


class _TokenInfo(Struct):
    total_token_usage: _Tokens


class _Payload(Struct):
    info: _TokenInfo


class _Recorded(Struct):
    """A line of a thread's file that counts tokens."""

    payload: _Payload


class _Events:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.total: _Tokens | None = None

    def read(self, line: str) -> None:
        match json_line(line, _Event):
            case _Event(type="thread.started", thread_id=str(thread)):
                self._conversation.begin(thread)
            case _Event(type="item.started", item=_Item() as item):
                self._report(item)
            case _Event(type="item.completed", item=_Item(type="agent_message", text=text)):
                self._conversation.say(text)
            case _Event(type="turn.completed", usage=total):
                self._conversation.concluded = True
                self.total = total
            case _Event(type="turn.failed", error=_Error(message=message)):
                self._conversation.failure = diagnose(message)

    def _report(self, item: _Item) -> None:
        for change in item.changes:
            self._conversation.do("Edit", change.path)
        if item.command or item.tool:
            self._conversation.do("Run", item.command or item.tool)


async def call(request: Request) -> Reply:
    return await resuming(request, _converse)


async def _converse(request: Request) -> Conversation:
    servers = carried(request.mcp_servers)
    env = program.environment(request, _VARIABLES) | carriers_of(servers)
    home = program.state_folder(env, "CODEX_HOME", ".codex")
    env = _with_key(env, request, home)
    before = _recorded_total(home, request.session)
    conversation = Conversation(request)
    events = _Events(conversation)
    with program.scratch_folder() as scratch:
        schema = scratch / "schema.json"
        write_atomically(schema, json.dumps(strict(request.schema)), durable=False)
        argv = _argv(request, schema, servers)
        command = program.command(
            request,
            argv,
            env,
            state=[home, scratch],
            stdin=request.prompt,
            on_line=events.read,
            on_long_line=conversation.miss_line,
        )
        conversation.end(await request.launcher.run(command))
    if conversation.session is None and conversation.failure and conversation.failure.kind == "agent_error":
        # Before a thread begins, its only output is its own error, such as "Not logged in".
        conversation.failure = diagnose(conversation.failure.message)
    total = events.total or _recorded_total(home, conversation.session)
    conversation.usage = total.since(before if conversation.session == request.session else _Tokens())
    conversation.result = strict_result(conversation.text)
    return conversation


def _with_key(env: dict[str, str], request: Request, home: Path) -> dict[str, str]:
    """Codex ignores OPENAI_API_KEY. It stands in for a missing login, but must not replace one."""
    settings = home / "config.toml"
    in_keyring = settings.is_file() and b"cli_auth_credentials_store" in settings.read_bytes()
    has_login = (home / "auth.json").exists() or in_keyring
    is_meant = "OPENAI_API_KEY" in request.executor.env or not has_login
    return {"CODEX_API_KEY": env["OPENAI_API_KEY"], **env} if is_meant and env.get("OPENAI_API_KEY") else env


def _recorded_total(home: Path, thread: str | None) -> _Tokens:
    """From the thread's file: the stream has no total for earlier calls, nor for a turn that fails."""
    total = _Tokens()
    for file in home.glob(f"sessions/*/*/*/rollout-*{thread}.jsonl") if thread else ():
        with file.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                if recorded := json_line(line, _Recorded):
                    total = recorded.payload.info.total_token_usage
    return total


def _argv(request: Request, schema: Path, servers: list[CarriedServer]) -> list[str]:
    words = ["exec", "--json", "--skip-git-repo-check", "--output-schema", str(schema)]
    words += [word for setting in _settings(request, servers) for word in ("-c", setting)]
    resume = ["resume", request.session] if request.session else []
    return [*program.argv(request, words, {"--model": request.model}), *resume, "-"]


def _settings(request: Request, servers: list[CarriedServer]) -> list[str]:
    """Overrides of config.toml. Unlike flags, versions that do not know one ignore it."""
    settings = [
        'approval_policy="never"',
        *_sandbox(request),
        "features.unbounded_connection_retries=false",  # Else an outage lasts until the timeout.
    ]
    if request.effort:
        settings.append(f'model_reasoning_effort="{"xhigh" if request.effort == "max" else request.effort}"')
    if request.isolated:
        # A worktree inherits the trust of the user's checkout, and trust loads its hooks and servers.
        tree = _toml(str(request.tree.resolve()))
        settings += [f'projects={{{tree}={{trust_level="untrusted"}}}}', "project_doc_max_bytes=0"]
    for server in servers:
        start = f"command={_toml(server.argv[0])},args={_toml(server.argv[1:])}"
        access = f'env_vars={_toml(list(server.carriers))},default_tools_approval_mode="approve"'
        settings.append(f"mcp_servers.{server.name}={{{start},{access}}}")
    return settings


def _sandbox(request: Request) -> list[str]:
    launcher = request.launcher
    if launcher.confines:
        return ['sandbox_mode="danger-full-access"']  # Its own sandbox cannot start inside Earnest's.
    if request.read_only:
        return ['sandbox_mode="read-only"']
    # Builds need the network and their caches, as in Earnest's.
    access = plan_access(program.command(request, [], {}), os.environ, writable=launcher.writable, hidden=())
    folders = [str(path) for path, rule in access.items() if rule == "write" and path.is_dir()]
    return [
        'sandbox_mode="workspace-write"',
        "sandbox_workspace_write.network_access=true",
        f"sandbox_workspace_write.writable_roots={_toml(folders)}",
    ]


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
