"""Any agent that speaks the Agent Client Protocol, through the official library."""

import json
from typing import Any, cast

import acp
import anyio
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from earnest.agents import program
from earnest.agents.conversation import Conversation
from earnest.agents.environment import CarriedServer, carried
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, asking_for
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.errors import FailureKind
from earnest.system.launcher import Child
from earnest.text.json_lines import json_line

_READING_TOOLS = ("read", "search", "think")
_AUTH_REQUIRED = -32000
_SECONDS_TO_EXIT = 2
_STOPS: dict[str, FailureKind] = {"max_turn_requests": "turn_cap", "max_tokens": "context_overflow"}


class _Pipes:
    """The library's transport, over a child that the launcher confines and will end."""

    def __init__(self, child: Child) -> None:
        self._child = child

    async def send(self, message: Json) -> None:
        self._child.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        async for line in self._child.lines():
            if message := json_line(line, Json):
                return message
        return None

    async def close(self) -> None:
        self._child.close_stdin()


class _Client:
    """What the agent may ask of Earnest. It is offered no files and no terminal: it has its own."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        allowed = not self._conversation.request.read_only or tool_call.kind in _READING_TOOLS
        for option in options:
            if option.kind == ("allow_once" if allowed else "reject_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, update: object, **_: Any) -> None:
        conversation = self._conversation
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=piece)):
                conversation.say_in_part(piece)
            case schema.ToolCallStart(title=title):
                conversation.do(title)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=total)):
                conversation.usage = Usage(cost_usd=total)


async def call(request: Request) -> Reply:
    conversation, servers = Conversation(request), carried(request.mcp_servers)
    argv, env = program.argv(request), program.environment(request)
    command = program.command(request, argv, env, on_long_line=conversation.miss_line)
    async with request.launcher.open(command) as child:
        client = cast(acp.Client, _Client(conversation))
        try:
            async with acp.connect_to_agent(client, _Pipes(child)) as agent:
                await _converse(agent, conversation, servers)
        except acp.RequestError as error:
            conversation.failure = _failure(error)
        except ValidationError as error:
            conversation.failure = Failure(
                "agent_error", f"{request.executor.id} broke the protocol: {error}"
            )
        except ConnectionError:
            conversation.end(await child.wait())
            return conversation.reply()
        with anyio.move_on_after(_SECONDS_TO_EXIT):
            await child.wait()
    conversation.finish_saying()
    return conversation.reply()


async def _converse(
    agent: ClientSideConnection, conversation: Conversation, servers: list[CarriedServer]
) -> None:
    request = conversation.request
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    session = await agent.new_session(cwd=str(request.tree), mcp_servers=[_described(s) for s in servers])
    await _choose_options(agent, session, conversation)
    prompt = schema.TextContentBlock(type="text", text=asking_for(request.schema, request.prompt))
    answer = await agent.prompt(session_id=session.session_id, prompt=[prompt])
    if used := answer.usage:
        # Agents differ on whether the input counts what was cached; the total always does.
        cached = used.cached_read_tokens or 0
        output = used.output_tokens + (used.thought_tokens or 0)
        conversation.usage += Usage(max(used.total_tokens - output - cached, 0), output, cached)
    if answer.stop_reason != "end_turn":
        kind = _STOPS.get(answer.stop_reason, "agent_error")
        conversation.failure = Failure(kind, f"{request.executor.id} stopped: {answer.stop_reason}.")


async def _choose_options(
    agent: ClientSideConnection, session: schema.NewSessionResponse, conversation: Conversation
) -> None:
    """The model goes first, because it decides which levels of effort there are."""
    request, options = conversation.request, session.config_options or []
    wishes = {
        "model": request.model,
        "thought_level": request.effort,
        "mode": "plan" if request.read_only else None,
    }
    for category, value in wishes.items():
        option = next((o for o in options if o.category == category and value in _values(o)), None)
        if option and value:
            changed = await agent.set_config_option(option.id, session.session_id, value)
            options = changed.config_options
        elif value and category != "mode":
            conversation.do(f"{request.executor.id} does not offer {value}, and keeps its default")


def _values(option: object) -> list[str]:
    match option:
        case schema.SessionConfigSelectOption(value=value):
            return [value]
        case schema.SessionConfigOptionSelect() | schema.SessionConfigSelectGroup():
            return [value for choice in option.options for value in _values(choice)]
    return []


def _described(server: CarriedServer) -> schema.McpServerStdio:
    env = [schema.EnvVariable(name=name, value=value) for name, value in server.carriers.items()]
    return schema.McpServerStdio(name=server.name, command=server.argv[0], args=server.argv[1:], env=env)


def _failure(error: acp.RequestError) -> Failure:
    """Some agents use the provider's HTTP status as their error code."""
    message = f"{error} {json.dumps(error.data)}" if error.data else str(error)
    status = 401 if error.code == _AUTH_REQUIRED else error.code
    return diagnose(message, status=status if 400 <= status < 600 else None)
