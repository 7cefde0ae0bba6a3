"""Any program as an agent: the prompt on standard input, the result on a line of standard output."""

from typing import Annotated, Literal

import msgspec

from earnest.agents import program
from earnest.agents.answers import Json, json_line
from earnest.agents.catalog import program_of
from earnest.agents.diagnosis import diagnose
from earnest.agents.harness import Reply, Request
from earnest.core.failures import Failure
from earnest.core.usage import Usage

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


class _Output:
    """Keeps the last result and the end of the prose, however much the program prints."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.result: Json = {}
        self.text = ""

    def read(self, line: str) -> None:
        if (result := json_line(line, Json)) is not None:
            self.result = result
        elif line.strip():
            self.text = f"{self.text}{line.rstrip()}\n"[-program.TEXT_KEPT :]
            program.activity(self._request, line)


async def call(request: Request) -> Reply:
    chosen = {"EARNEST_MODEL": request.model, "EARNEST_EFFORT": request.effort}
    env = program.environment(request) | {name: value for name, value in chosen.items() if value}
    argv = [*program_of(request.executor), *program.flags(request)]
    output = _Output(request)
    finished = await request.launcher.run(
        program.command(request, argv, env, stdin=request.prompt, on_line=output.read)
    )
    if text := output.text.strip():
        request.on_text(text)

    usage = Usage()
    try:
        usage = _usage(output.result.pop("usage", None))
        failure = _failure(output.result.pop("error", None))
    except msgspec.ValidationError as error:
        failure = Failure("agent_error", f"{request.executor.id} gave a bad `usage` or `error`: {error}")
    if finished.timed_out or not failure:
        failure = program.failure_of_process(request, finished)
    return Reply(output.result or None, text, usage, failure)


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
