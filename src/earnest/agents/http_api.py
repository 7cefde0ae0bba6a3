"""What the harnesses that call a model's HTTP API have in common."""

import time
from dataclasses import dataclass

import anyio
import httpx
import msgspec

from earnest.agents import program
from earnest.agents.answers import Json, Shape
from earnest.agents.diagnosis import diagnose
from earnest.agents.harness import Reply, Request
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.system.redaction import keep_secret, redact


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None


def endpoint(request: Request, prefix: str, default_url: str) -> Endpoint:
    """An executor with an address of its own gets no key but the one in its `env`."""
    address = request.executor.base_url
    env = program.environment(request, () if address else (f"{prefix}_*",))
    key = env.get(f"{prefix}_API_KEY", "").strip()
    keep_secret(key)
    return Endpoint((address or env.get(f"{prefix}_BASE_URL") or default_url).rstrip("/"), key or None)


async def post(
    request: Request, url: str, headers: dict[str, str], body: Json, shape: type[Shape]
) -> Shape | Failure:
    program.activity(request, "Ask", request.model)
    try:
        with anyio.fail_after(request.timeout):
            async with httpx.AsyncClient(timeout=httpx.Timeout(None, connect=30)) as client:
                response = await client.post(url, headers=headers, json=body)
    except TimeoutError:
        return program.timed_out(request)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError) as error:
        return Failure("config", redact(f"The address or key of {request.executor.id} is unusable: {error}"))
    except httpx.RequestError as error:
        return Failure("outage", redact(f"{url} could not be reached: {error!r}"))
    _record(request, response)
    if not response.is_success:
        message = redact(f"{url} answered {response.status_code}: {response.text}")
        return diagnose(message, status=response.status_code, resets_at=_retry_time(response))
    try:
        return msgspec.json.decode(response.content, type=shape)
    except msgspec.DecodeError as error:
        return Failure("agent_error", redact(f"{url} did not answer as that API does: {error}"))


def reply(request: Request, text: str, result: Json | None, usage: Usage, *, cut_short: bool) -> Reply:
    if text:
        request.on_text(text)
    if cut_short:
        failure = Failure("context_overflow", f"{request.model} ran out of tokens before its answer ended.")
        return Reply(None, text[-program.TEXT_KEPT :], usage, failure)
    return Reply(result, text[-program.TEXT_KEPT :], usage)


def _retry_time(response: httpx.Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return time.time() + int(seconds) if seconds.isdecimal() else None


def _record(request: Request, response: httpx.Response) -> None:
    request.transcript.parent.mkdir(parents=True, exist_ok=True)
    with request.transcript.open("a", encoding="utf-8") as transcript:
        transcript.write(redact(f"POST {response.url} {response.status_code}\n{response.text}\n"))
