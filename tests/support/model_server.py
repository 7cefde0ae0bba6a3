"""A scripted model on loopback, in this process. It speaks Anthropic Messages, OpenAI Responses,
OpenAI Chat Completions and Gemini, as far as the agent programs need them.
"""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What each answered request is said to have cost.
FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 700, 300, 40
PROMPT_TOKENS = FRESH_TOKENS + CACHED_TOKENS


@dataclass
class Say:
    text: str


@dataclass
class Use:
    tool: str
    arguments: dict | str
    """A string is the input of a free-form tool, which only the Responses API has."""
    namespace: str | None = None


@dataclass
class Refuse:
    status: int
    error: dict
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class ModelServer:
    """Each request takes the next step, and the last repeats. A step may be a function of the request."""

    def __init__(self):
        self.requests = []
        self._steps = [Say("Nothing is scripted.")]
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def play(self, *steps):
        """Replaces the script. A list among the steps stands for its items."""
        self._steps = [step for item in steps for step in (item if isinstance(item, list) else [item])]

    def step_for(self, asked):
        with self._lock:
            self.requests.append(asked)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(asked) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self.send_error(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        step = self.server.model.step_for(Asked(path, headers, body))
        if isinstance(step, Refuse):
            return self._send(step.status, {"type": "error", "error": step.error}, step.headers)
        return self._send(200, api(step, body), {})

    def _send(self, status, answer, headers):
        streams = isinstance(answer, list)
        payload = ("".join(map(_server_sent, answer)) if streams else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        for name, value in {"Content-Length": len(payload), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # Tests end agents in the middle of a request.

    def log_message(self, *_):
        pass


def _server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _messages(step, body):
    if isinstance(step, Say):
        block, ending = {"type": "text", "text": step.text}, "end_turn"
        blank, delta = {"text": ""}, {"type": "text_delta", "text": step.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": step.arguments}
        blank, ending = {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    usage = {"input_tokens": FRESH_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    usage["output_tokens"] = OUTPUT_TOKENS
    message = {"type": "message", "role": "assistant", "id": _new_id("msg"), "model": body["model"]}
    if not body.get("stream"):
        return message | {"content": [block], "stop_reason": ending, "usage": usage}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block | blank},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, _):
    if isinstance(step, Say):
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step.text}]
    else:
        item = {"name": step.tool, "namespace": step.namespace, "call_id": _new_id("call")}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    usage = {
        "input_tokens": PROMPT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": PROMPT_TOKENS + OUTPUT_TOKENS,
    }
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": _new_id("resp"), "usage": usage}},
    ]


def _chat_completions(step, body):
    if isinstance(step, Say):
        said, ending = {"content": step.text}, "stop"
    else:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        said = {"tool_calls": [{"index": 0, "type": "function", "id": _new_id("call"), "function": function}]}
        ending = "tool_calls"
    usage = {
        "prompt_tokens": PROMPT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": PROMPT_TOKENS + OUTPUT_TOKENS,
    }
    streams = body.get("stream")
    choice = {"index": 0, "finish_reason": ending}
    choice["delta" if streams else "message"] = {"role": "assistant", **said}
    answer = {"id": _new_id("chatcmpl"), "model": body["model"], "choices": [choice], "usage": usage}
    return [answer] if streams else answer


def _gemini(step, _):
    if isinstance(step, Say):
        part = {"text": step.text}
    else:
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    usage = {
        "promptTokenCount": PROMPT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": PROMPT_TOKENS + OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_APIS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/completions": _chat_completions,
    ":streamGenerateContent": _gemini,
}
