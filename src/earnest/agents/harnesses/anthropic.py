"""Anthropic's Messages API."""

from earnest.agents.harness import Reply, Request
from earnest.agents.harnesses import http_api
from earnest.agents.harnesses.claude_events import Message, Tokens
from earnest.agents.json_output import Json, asking_for
from earnest.core.failures import Failure

# The API needs a cap. Much longer answers would outlast a request that is not streamed.
_MOST_OUTPUT_TOKENS = 20_000


async def call(request: Request) -> Reply:
    url, key = http_api.endpoint(request, "ANTHROPIC", "https://api.anthropic.com")
    headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    message = {"role": "user", "content": asking_for(request.schema, request.prompt)}
    body: Json = {"model": request.model, "max_tokens": _MOST_OUTPUT_TOKENS, "messages": [message]}
    if request.effort:
        body["output_config"] = {"effort": request.effort}
    answer = await http_api.post(request, f"{url.removesuffix('/v1')}/v1/messages", headers, body, Message)
    if isinstance(answer, Failure):
        return Reply(failure=answer)
    text, usage = "".join(block.text for block in answer.content), (answer.usage or Tokens()).usage()
    return http_api.reply(request, text, usage, cut_short=answer.stop_reason == "max_tokens")
