"""Claude Code, through its JSON streams."""

import json
import math
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

import anyio

from earnest.agents import program
from earnest.agents.conversation import Conversation, resuming
from earnest.agents.environment import CarriedServer, carried, carriers_of, inherited
from earnest.agents.harness import Reply, Request
from earnest.agents.harnesses.claude_events import Events
from earnest.agents.harnesses.claude_permissions import answer_to
from earnest.agents.harnesses.claude_provider import chosen_clouds, projects_provider, users_choice
from earnest.system.launcher import Child

# Not all of CLAUDE_CODE_*: when Earnest is started from Claude Code, those tie a child to its parent.
_VARIABLES = (
    *("ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"),
    *("CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_MAX_*", "CLAUDE_CODE_DISABLE_*"),
    *("API_TIMEOUT_MS", "MAX_THINKING_TOKENS", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"),
)
_LOGINS = frozenset({"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"})

_SECONDS_TO_EXIT = 3

_READING_TOOLS = ["Read", "Grep", "Glob"]
_SHELL_TOOLS = ["Bash", "TaskStop"]
# `acceptEdits` allows these inside the tree; by name they would be allowed anywhere.
_EDITING_TOOLS = ["Edit", "Write", "NotebookEdit"]
# Not those that schedule work for later, or move it to another worktree.
_CODING_TOOLS = [*_READING_TOOLS, *_SHELL_TOOLS, *_EDITING_TOOLS, "WebFetch", "WebSearch", "Task", "Skill"]


async def call(request: Request) -> Reply:
    return await resuming(request, _converse)


async def _converse(request: Request) -> Conversation:
    servers = carried(request.mcp_servers)
    env = _environment(request) | carriers_of(servers)
    state = program.state_folder(env, "CLAUDE_CONFIG_DIR", ".claude")
    env |= users_choice(state)
    clouds = chosen_clouds(env)
    env = inherited([pattern for cloud in clouds for pattern in cloud.variables]) | env
    credentials = [Path.home() / folder for cloud in clouds for folder in cloud.credentials]
    command = replace(
        program.command(request, _argv(request, servers), env, state=[state]), readable=credentials
    )
    conversation = Conversation(request)
    async with request.launcher.open(command) as child:
        child.send(_user_message(request.prompt))
        await _follow(child, conversation)
    return conversation


async def _follow(child: Child, conversation: Conversation) -> None:
    """Input stays open until the first result. The program then answers what it was sent, and ends."""
    events = Events(conversation)
    inbox = conversation.request.inbox
    relaying = anyio.CancelScope()
    async with anyio.create_task_group() as tasks:
        async for line in child.lines():
            if answer := answer_to(line, conversation.request.tree):
                child.send(answer)
                continue
            events.read(line)
            if conversation.concluded:
                relaying.cancel()
                child.close_stdin()
            elif inbox and conversation.session:
                tasks.start_soon(_relay, inbox, child, relaying)
                inbox = None
            # It would go on waiting for whatever it left in the background, even for a server.
            exit_by = min(tasks.cancel_scope.deadline, anyio.current_time() + _SECONDS_TO_EXIT)
            tasks.cancel_scope.deadline = exit_by if conversation.concluded else math.inf
        relaying.cancel()
        finished = await child.wait()
        if not conversation.concluded:  # Else its result says more than its exit code.
            conversation.end(finished)


async def _relay(inbox: AsyncIterator[str], child: Child, relaying: anyio.CancelScope) -> None:
    with relaying:
        async for message in inbox:
            child.send(_user_message(message))


def _user_message(text: str) -> bytes:
    return json.dumps({"type": "user", "message": {"role": "user", "content": text}}).encode() + b"\n"


def _environment(request: Request) -> dict[str, str]:
    env = program.environment(request, _VARIABLES)
    if own_logins := _LOGINS.intersection(request.executor.env):
        # The user's API key would win over the executor's subscription, and be billed.
        env = {name: value for name, value in env.items() if name not in _LOGINS - own_logins}
    if request.isolated:
        env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"  # The coder's notes would reach the reviewer.
    return {"DISABLE_AUTOUPDATER": "1", **env}


def _argv(request: Request, servers: list[CarriedServer]) -> list[str]:
    config = {server.name: {"command": server.argv[0], "args": server.argv[1:]} for server in servers}
    options = {
        "--input-format": "stream-json",
        "--output-format": "stream-json",
        "--json-schema": json.dumps(request.schema),
        "--mcp-config": json.dumps({"mcpServers": config}),
        **_permissions(request),
        "--setting-sources": "user" if request.isolated else None,
        "--settings": _projects_settings(request),
        "--model": request.model,
        "--effort": request.effort,
        "--max-turns": request.executor.max_turns,
        "--max-budget-usd": request.max_cost,
        "--resume": request.session,
    }
    return program.argv(request, ["--print", "--verbose", "--strict-mcp-config"], options)


def _projects_settings(request: Request) -> str | None:
    """A reading phase ignores the tree's settings, and must still reach the provider that they name."""
    if request.writes or request.executor.isolated or request.checkout is None:
        return None
    provider = projects_provider(request.checkout)
    return json.dumps({"env": provider}) if provider else None


def _permissions(request: Request) -> dict[str, str]:
    """Tools are allowed by name, because `bypassPermissions` is refused to root."""
    reading = _READING_TOOLS + _SHELL_TOOLS if request.runs_programs else _READING_TOOLS
    tools = _CODING_TOOLS if request.writes else reading
    servers = [f"mcp__{name}" for name in request.mcp_servers]
    return {
        "--permission-mode": "acceptEdits" if request.writes else "dontAsk",
        **({"--permission-prompt-tool": "stdio"} if request.writes else {}),
        "--tools": ",".join(tools),
        "--allowedTools": ",".join([*(tool for tool in tools if tool not in _EDITING_TOOLS), *servers]),
    }
