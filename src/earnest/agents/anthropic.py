"""Anthropic's Messages API."""

from earnest.agents import http_api
from earnest.agents.answers import Json, asking_for, last_object
from earnest.agents.claude_events import Message, Tokens
from earnest.agents.harness import Reply, Request
from earnest.core.failures import Failure
from earnest.system.redaction import redact

# The API needs a cap. Much longer answers would outlast a request that is not streamed.
_MOST_OUTPUT_TOKENS = 20_000


async def call(request: Request) -> Reply:
    endpoint = http_api.endpoint(request, "ANTHROPIC", "https://api.anthropic.com")
    headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": endpoint.key} if endpoint.key else {})
    message = {"role": "user", "content": asking_for(request.schema, request.prompt)}
    body: Json = {"model": request.model, "max_tokens": _MOST_OUTPUT_TOKENS, "messages": [message]}
    if request.effort:
        body["output_config"] = {"effort": request.effort}
    url = f"{endpoint.url.removesuffix('/v1')}/v1/messages"
    answer = await http_api.post(request, url, headers, body, Message)
    if isinstance(answer, Failure):
        return Reply(failure=answer)
    text = redact("".join(block.text for block in answer.content))
    usage = (answer.usage or Tokens()).usage()
    return http_api.reply(
        request, text, last_object(text), usage, cut_short=answer.stop_reason == "max_tokens"
    )
