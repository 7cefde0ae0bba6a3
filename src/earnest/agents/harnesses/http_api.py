"""What the harnesses that call a model's HTTP API have in common."""

import time
from contextlib import closing

import anyio
import httpx
import msgspec

from earnest.agents import program
from earnest.agents.conversation import Conversation, timed_out
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, strict_result
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.system.output import Log
from earnest.system.redaction import keep_secret, redact
from earnest.text.json_lines import Shape


def endpoint(request: Request, prefix: str, default_url: str) -> tuple[str, str]:
    """The address and the key, if any. An executor with its own address gets only the key in its `env`."""
    address = request.executor.base_url
    env = program.environment(request, () if address else (f"{prefix}_*",))
    key = env.get(f"{prefix}_API_KEY", "").strip()
    keep_secret(key)
    return (address or env.get(f"{prefix}_BASE_URL") or default_url).rstrip("/"), key


async def post(
    request: Request, url: str, headers: dict[str, str], body: Json, shape: type[Shape]
) -> Shape | Failure:
    Conversation(request).do("Ask", request.model)
    try:
        with anyio.fail_after(request.timeout):
            async with httpx.AsyncClient(timeout=httpx.Timeout(None, connect=30)) as client:
                response = await client.post(url, headers=headers, json=body)
    except TimeoutError:
        return timed_out(request)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError) as error:
        return Failure("config", redact(f"The address or key of {request.executor.id} is unusable: {error}"))
    except httpx.RequestError as error:
        return Failure("outage", redact(f"{url} could not be reached: {error!r}"))
    with closing(Log(request.transcript)) as transcript:
        transcript.add(redact(f"POST {response.url} {response.status_code}\n{response.text}\n"))
    if not response.is_success:
        message = redact(f"{url} answered {response.status_code}: {response.text}")
        return diagnose(message, status=response.status_code, resets_at=_retry_time(response))
    try:
        return msgspec.json.decode(response.content, type=shape)
    except msgspec.DecodeError as error:
        return Failure("agent_error", redact(f"{url} did not answer as that API does: {error}"))


def reply(request: Request, text: str, usage: Usage, *, cut_short: bool) -> Reply:
    conversation = Conversation(request, usage=usage)
    conversation.say(redact(text))
    conversation.result = strict_result(conversation.text)
    if cut_short:
        message = f"{request.model} ran out of tokens before its answer ended."
        conversation.failure = Failure("context_overflow", message)
    return conversation.reply()


def _retry_time(response: httpx.Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return time.time() + int(seconds) if seconds.isdecimal() else None
