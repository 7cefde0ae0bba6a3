"""OpenCode, through `opencode run --format json`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from earnest.agents import program
from earnest.agents.conversation import Conversation, resuming
from earnest.agents.environment import PROVIDER_VARIABLES, CarriedServer, carried, carriers_of
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, asking_for
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.errors import EarnestError, FailureKind
from earnest.text.json_lines import json_line

_STATE = {
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
}
_VARIABLES = ("OPENCODE_*", *_STATE, *PROVIDER_VARIABLES)
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_TREE_SETTINGS = (".opencode", "opencode.json", "opencode.jsonc")
_READER = "earnest-reader"
_KINDS: dict[str, FailureKind] = {"ContextOverflowError": "context_overflow", "ProviderAuthError": "auth"}


class _Cache(Struct):
    read: int = 0
    write: int = 0


class _Tokens(Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: _Cache = field(default_factory=_Cache)


class _ToolState(Struct):
    input: Json = {}


class _Part(Struct):
    text: str = ""
    tool: str = ""
    state: _ToolState | None = None
    tokens: _Tokens | None = None
    cost: float = 0.0


class _Details(Struct, rename="camel"):
    message: str = ""
    status_code: int | None = None


class _Error(Struct):
    name: str
    data: _Details = field(default_factory=_Details)

    def failure(self) -> Failure:
        message = self.data.message or self.name
        return diagnose(message, kind=_KINDS.get(self.name), status=self.data.status_code)


class _Event(Struct):
    type: str
    session: str = field(name="sessionID")
    part: _Part | None = None
    error: _Error | None = None


async def call(request: Request) -> Reply:
    if request.writes or not any((request.tree / name).exists() for name in _TREE_SETTINGS):
        return await resuming(request, partial(_converse, request.tree))
    # No switch keeps it from running the plugins of the folder that it starts in.
    prompt = f"{request.prompt}\n\nThe repository is at {request.tree}, not in your working directory."
    with program.scratch_folder() as elsewhere:
        return (await _converse(elsewhere, replace(request, prompt=prompt, session=None))).reply()


async def _converse(folder: Path, request: Request) -> Conversation:
    servers = carried(request.mcp_servers)
    env = {"OPENCODE_DISABLE_AUTOUPDATE": "1"} | program.environment(request, _VARIABLES)
    env |= carriers_of(servers)
    env[_INLINE_CONFIG] = json.dumps(_config(request, env.get(_INLINE_CONFIG), servers))
    if request.isolated:
        env |= {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1"}
    state = [program.state_folder(env, name, default, inside="opencode") for name, default in _STATE.items()]
    conversation = Conversation(request)
    prompt = asking_for(request.schema, request.prompt)
    command = program.command(
        request,
        _argv(request, folder),
        env,
        state=state,
        stdin=prompt,
        on_line=partial(_read, conversation),
        on_long_line=conversation.miss_line,
    )
    conversation.end(await request.launcher.run(replace(command, cwd=folder)))
    return conversation


def _read(conversation: Conversation, line: str) -> None:
    event = json_line(line, _Event)
    if event is None:
        return
    conversation.begin(event.session)
    match event:
        case _Event(type="text", part=_Part(text=text)):
            conversation.say(text)
        case _Event(type="tool_use", part=_Part(tool=tool, state=_ToolState(input=arguments))):
            conversation.do(tool, arguments)
        case _Event(type="step_finish", part=_Part(tokens=_Tokens() as used, cost=cost)):
            fresh = used.input + used.cache.write
            conversation.usage += Usage(fresh, used.output + used.reasoning, used.cache.read, cost)
            conversation.concluded = True
            conversation.failure = None  # It goes on after an overflow if it can compact.
        case _Event(error=_Error() as error):
            conversation.failure = error.failure()


def _config(request: Request, given: str | None, servers: list[CarriedServer]) -> Json:
    config = json_line(given or "{}", Json)
    if config is None:
        raise EarnestError(f"{_INLINE_CONFIG} is not a JSON object.", "Correct it, without comments.")
    if servers:
        added = {server.name: {"type": "local", "command": server.argv} for server in servers}
        config["mcp"] = config.get("mcp", {}) | added
    if not request.writes:
        config["lsp"] = False  # It would start language servers that the tree provides.
        # An agent's own permissions win over all the others that the user may have set.
        permission = {"edit": "deny", "task": "deny", "bash": "allow" if request.runs_programs else "deny"}
        config["agent"] = config.get("agent", {}) | {_READER: {"mode": "primary", "permission": permission}}
    return config


def _argv(request: Request, folder: Path) -> list[str]:
    options = {
        "--dir": folder,
        "--title": "Earnest",  # Else it pays a model to make one up.
        "--agent": None if request.writes else _READER,
        "--model": request.model,
        "--variant": request.effort,
        "--session": request.session,
    }
    return program.argv(request, ["run", "--format", "json", "--auto"], options)
