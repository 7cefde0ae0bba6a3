"""Gemini CLI, through its `stream-json` output."""

from msgspec import Struct

from earnest.agents import program
from earnest.agents.conversation import Conversation, resuming
from earnest.agents.errors import diagnose
from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, asking_for
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.text.json_lines import json_line

_VARIABLES = ("GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_CLI_HOME", "GOOGLE_*")

# After an API error the exit code is the HTTP status, modulo 256.
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)}
_EXIT_NO_LOGIN = 41
_EXIT_TURN_CAP = 53


class _Stats(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cached: int = 0


class _Error(Struct):
    message: str


class _Event(Struct):
    type: str
    session_id: str = ""
    role: str = ""
    content: str = ""
    tool_name: str = ""
    parameters: Json = {}
    error: _Error | None = None
    stats: _Stats | None = None


class _Events:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.error: str | None = None

    def read(self, line: str) -> None:
        conversation = self._conversation
        match json_line(line, _Event):
            case _Event(type="init", session_id=session):
                conversation.begin(session)
            case _Event(type="message", role="assistant", content=piece):
                conversation.say_in_part(piece)
            case _Event(type="tool_use", tool_name=tool, parameters=arguments):
                conversation.do(tool, arguments)
            case _Event(type="result", error=error, stats=stats):
                conversation.concluded = True
                self.error = error.message if error else None
                if stats:
                    fresh = stats.input_tokens - stats.cached
                    conversation.usage = Usage(fresh, stats.output_tokens, stats.cached)


async def call(request: Request) -> Reply:
    return await resuming(request, _converse)


async def _converse(request: Request) -> Conversation:
    env = program.environment(request, _VARIABLES)
    if request.isolated:
        # Settings are read before --skip-trust takes effect, so the tree's stay unread.
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "false"
    state = program.state_folder(env, "GEMINI_CLI_HOME", "", inside=".gemini")
    conversation = Conversation(request)
    events = _Events(conversation)
    prompt = asking_for(request.schema, request.prompt)
    finished = await request.launcher.run(
        program.command(
            request,
            _argv(request),
            env,
            state=[state],
            stdin=prompt,
            on_line=events.read,
            on_long_line=conversation.miss_line,
        )
    )
    conversation.failure = _failure(finished.exit_code, events.error, finished.stderr_tail)
    conversation.end(finished)
    return conversation


def _failure(exit_code: int, error: str | None, stderr: str) -> Failure | None:
    if exit_code == _EXIT_NO_LOGIN:
        return diagnose(error or stderr, kind="auth")
    if exit_code == _EXIT_TURN_CAP:
        return diagnose(error or stderr, kind="turn_cap")
    return diagnose(error, status=_STATUS_BY_EXIT_CODE.get(exit_code)) if error else None


def _argv(request: Request) -> list[str]:
    options = {
        "--output-format": "stream-json",
        # With nobody to ask, the default mode leaves out every tool that edits or runs anything.
        "--approval-mode": "default" if request.read_only else "yolo",
        "--include-directories": request.env.get("EARNEST_ATTACHMENTS"),
        "--model": request.model,
        "--resume": request.session,
    }
    return program.argv(request, ["--skip-trust"], options)
