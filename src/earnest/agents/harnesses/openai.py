"""Any server with OpenAI's Chat Completions API, such as Ollama, LM Studio and llama.cpp."""

from typing import Annotated

from msgspec import Meta, Struct

from earnest.agents.harness import Reply, Request
from earnest.agents.harnesses import http_api
from earnest.agents.json_output import Json, asking_for, strict
from earnest.core.failures import Failure
from earnest.core.usage import Usage


class _Cached(Struct):
    cached_tokens: int | None = None


class _Tokens(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    prompt_tokens_details: _Cached | None = None

    def usage(self) -> Usage:
        cached = (self.prompt_tokens_details or _Cached()).cached_tokens or 0
        return Usage(self.prompt_tokens - cached, self.completion_tokens, cached)


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Tokens | None = None


async def call(request: Request) -> Reply:
    schema = {"name": "result", "strict": True, "schema": strict(request.schema)}
    answer = await _complete(request, {"response_format": {"type": "json_schema", "json_schema": schema}})
    if isinstance(answer, Failure) and answer.kind == "agent_error" and "response_format" in answer.message:
        answer = await _complete(request, {})  # Not every server takes a schema; the prompt has it too.
    if isinstance(answer, Failure):
        return Reply(failure=answer)
    choice, usage = answer.choices[0], (answer.usage or _Tokens()).usage()
    is_cut = choice.finish_reason == "length"
    return http_api.reply(request, choice.message.content or "", usage, cut_short=is_cut)


async def _complete(request: Request, options: Json) -> _Completion | Failure:
    url, key = http_api.endpoint(request, "OPENAI", "https://api.openai.com/v1")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    message = {"role": "user", "content": asking_for(request.schema, request.prompt)}
    body = {"model": request.model, "messages": [message], **options}
    if request.effort:
        body["reasoning_effort"] = "xhigh" if request.effort == "max" else request.effort
    return await http_api.post(request, f"{url}/chat/completions", headers, body, _Completion)
