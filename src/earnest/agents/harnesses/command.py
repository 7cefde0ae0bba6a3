"""Any program as an agent: the prompt on standard input, the result on a line of standard output."""

from collections import deque
from dataclasses import replace
from typing import Annotated, Literal

import msgspec

from earnest.agents import program
from earnest.agents.conversation import TEXT_KEPT, Conversation
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, starts_a_review
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.text.json_lines import json_line

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e14)]
_Kind = Literal["usage_limit", "rate_limit", "billing", "auth", "outage", "context_overflow", "turn_cap"]


class _Spent(msgspec.Struct):
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    cost_usd: _Amount | None = None


class _Error(msgspec.Struct):
    kind: _Kind | None = None
    message: str | None = None
    resets_at: _Amount | None = None


async def call(request: Request) -> Reply:
    conversation = Conversation(request, concluded=True)
    prose: deque[str] = deque(maxlen=200)

    def read(line: str) -> None:
        if (value := json_line(line, Json)) is not None:
            conversation.result = value
        elif line := line.rstrip():
            if starts_a_review(line.lstrip()):
                conversation.result = None
            prose.append(line[-TEXT_KEPT:])
            conversation.do(line)

    chosen = {"EARNEST_MODEL": request.model, "EARNEST_EFFORT": request.effort}
    env = program.environment(request) | {name: value for name, value in chosen.items() if value}
    command = program.command(
        request,
        program.argv(request),
        env,
        stdin=request.prompt,
        on_line=read,
        on_long_line=conversation.miss_line,
    )
    finished = await request.launcher.run(command)
    conversation.say("\n".join(prose)[-TEXT_KEPT:].strip())
    result = conversation.result = conversation.result or {}
    try:
        conversation.usage = _usage(result.pop("usage", None))
        failure = _failure(result.pop("error", None))
    except msgspec.ValidationError as error:
        failure = Failure("agent_error", f"{request.executor.id} gave a bad `usage` or `error`: {error}")
    conversation.failure = None if finished.timed_out else failure
    conversation.end(finished)
    return replace(conversation.reply(), result=result or None)


def _usage(reported: object) -> Usage:
    spent = msgspec.convert(reported or {}, _Spent, strict=False)
    return Usage(spent.input_tokens or 0, spent.output_tokens or 0, cost_usd=spent.cost_usd or 0.0)


def _failure(reported: object) -> Failure | None:
    if not reported:
        return None
    if isinstance(reported, str):
        return diagnose(reported)
    error = msgspec.convert(reported, _Error, strict=False)
    return diagnose(error.message or "", kind=error.kind, resets_at=error.resets_at)
