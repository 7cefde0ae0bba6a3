"""Reads Claude Code's `stream-json` output."""

from typing import Any

from msgspec import Struct, field

from earnest.agents.conversation import Conversation
from earnest.agents.errors import diagnose
from earnest.agents.json_output import Json
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.errors import FailureKind
from earnest.text.json_lines import json_line

_RESULT_TOOL = "StructuredOutput"
_OUT_OF_DOLLARS = "error_max_budget_usd"
# Values of a result's `subtype` and `terminal_reason`, and of a message's `error`.
_KINDS: dict[str | None, FailureKind] = {
    "error_max_turns": "turn_cap",
    "prompt_too_long": "context_overflow",
    "billing_error": "billing",
    "authentication_failed": "auth",
    "cloud_credential_error": "auth",
    "server_error": "outage",
}


class Tokens(Struct):
    """As the Messages API counts them."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None

    def usage(self, cost: float = 0.0) -> Usage:
        fresh = self.input_tokens + (self.cache_creation_input_tokens or 0)
        return Usage(fresh, self.output_tokens, self.cache_read_input_tokens or 0, cost)


class Block(Struct):
    """One content block of a message."""

    type: str
    text: str = ""
    name: str = ""
    input: Any = None


class Message(Struct):
    """A reply of the Messages API."""

    content: list[Block]
    id: str = ""
    stop_reason: str | None = None
    usage: Tokens | None = None


class _ModelTokens(Tokens, rename="camel"):
    """The fields are repeated because `rename` leaves inherited ones alone."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cost: float = field(default=0.0, name="costUSD")


class _Window(Struct, rename="camel"):
    status: str
    resets_at: float | None = None
    error_code: str | None = None
    overage_disabled_reason: str | None = None


class _Denial(Struct):
    tool_name: str
    tool_input: Any = None


class _Event(Struct):
    type: str
    subtype: str | None = None
    session_id: str = ""
    message: Message | None = None
    parent_tool_use_id: str | None = None
    error: str | None = None
    rate_limit_info: _Window | None = None
    is_error: bool = False
    result: str | None = None
    errors: tuple[str, ...] = ()
    terminal_reason: str | None = None
    api_error_status: int | None = None
    structured_output: Json | None = None
    usage: Tokens | None = None
    total_cost_usd: float = 0.0
    permission_denials: tuple[_Denial, ...] = ()
    model_usage_since_last_result: dict[str, _ModelTokens] | None = None


class Events:
    """Parses Claude Code's output, line by line."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._closed_window: _Window | None = None
        self._api_error: str | None = None
        self._billed = Usage()
        self._unbilled: dict[str, Usage] = {}
        """By message, since the last result: all that is known if the program is cut short."""
        self._last_id = ""
        self._last_uses: list[Block] = []
        """The tools that the last message called. Each comes in an event of its own."""

    def read(self, line: str) -> None:
        event = json_line(line, _Event)
        if event is None:
            self._read_unknown(line)
        elif event.subtype == "init":
            self._conversation.begin(event.session_id)
            self._conversation.concluded = False
        elif event.subtype == "api_retry":
            self._conversation.do("Retry after", event.error or "an error")
        elif window := event.rate_limit_info:
            self._closed_window = window if window.status == "rejected" else None
        elif event.type == "assistant" and event.message:
            self._read_message(event, event.message)
        elif event.type == "result":
            self._read_result(event)

    def _read_unknown(self, line: str) -> None:
        """A result must end the call even so, or the program would wait for input until the timeout."""
        if (json_line(line, Json) or {}).get("type") == "result":
            message = "Claude Code gave its result in a form that this version of Earnest does not know."
            self._conversation.concluded = True
            self._conversation.failure = Failure("agent_error", message)

    def _read_message(self, event: _Event, message: Message) -> None:
        if message.usage:
            self._unbilled[message.id] = message.usage.usage()
            self._conversation.usage = sum(self._unbilled.values(), self._billed)
        is_subagent = event.parent_tool_use_id is not None
        if not is_subagent:
            self._api_error = event.error
            earlier = self._last_uses if message.id == self._last_id else []
            self._last_uses = earlier + [block for block in message.content if block.type == "tool_use"]
            self._last_id = message.id
        for block in message.content:
            if block.type == "text" and not is_subagent:
                self._conversation.say(block.text)
            elif block.type == "tool_use" and block.name != _RESULT_TOOL:
                self._conversation.do(block.name, block.input or "")

    def _read_result(self, event: _Event) -> None:
        """There is one for each turn, and a message from the user can start another."""
        self._billed += self._usage_of_turn(event)
        self._unbilled.clear()
        conversation = self._conversation
        conversation.usage = self._billed
        conversation.concluded = True
        for denial in event.permission_denials:
            conversation.deny(denial.tool_name, denial.tool_input or "")
        conversation.failure = self._failure(event) if event.is_error or self._api_error else None
        if event.structured_output is not None:
            conversation.result = event.structured_output
        elif event.subtype == _OUT_OF_DOLLARS and [use.name for use in self._last_uses] == [_RESULT_TOOL]:
            # The program drops a result whose own request crossed the budget, though it is paid for.
            conversation.result, conversation.failure = self._last_uses[0].input, None

    def _usage_of_turn(self, event: _Event) -> Usage:
        if (by_model := event.model_usage_since_last_result) is not None:
            return sum((tokens.usage(tokens.cost) for tokens in by_model.values()), Usage())
        # Older versions give only the running total.
        return (event.usage or Tokens()).usage(max(event.total_cost_usd - self._billed.cost_usd, 0))

    def _failure(self, event: _Event) -> Failure:
        if event.subtype == _OUT_OF_DOLLARS:
            # Its own message gives what was left for this call as if that were the budget.
            return Failure("cost_budget", "Claude Code stopped in mid-call, because the budget is spent.")
        message = "\n".join(event.errors) or event.result or self._conversation.text
        for sign in (event.subtype, event.terminal_reason, self._api_error):
            if sign in _KINDS:
                return diagnose(message, kind=_KINDS[sign])
        window = self._closed_window
        if window and _needs_credit(window):
            return diagnose(message, kind="billing")
        # On a subscription any 429 is "rejected", but only a window has a reset time.
        if window and window.resets_at:
            return diagnose(message, kind="usage_limit", resets_at=window.resets_at)
        return diagnose(message, status=429 if self._api_error == "rate_limit" else event.api_error_status)


def _needs_credit(window: _Window) -> bool:
    """A plan that has no credit for overage still comes back when its window resets."""
    is_spent = window.overage_disabled_reason == "out_of_credits" and not window.resets_at
    return is_spent or window.error_code == "credits_required"
