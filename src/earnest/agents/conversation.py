"""What an agent says and does in one call, and the reply built from that."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from earnest.agents.harness import Reply, Request
from earnest.agents.json_output import Json, last_object
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.system.launcher import Finished
from earnest.system.output import LONGEST_LINE

TEXT_KEPT = 4000
"""Characters at the end of what an agent said that a reply keeps."""

_DENIALS_KEPT = 5
_TELLING_ARGUMENTS = ("file_path", "filePath", "command", "pattern", "url", "query", "description")
# Each action is logged and shown, so a flood of them is thinned out.
_ACTIONS_AT_ONCE, _ACTIONS_A_SECOND = 1000, 10


@dataclass
class Conversation:
    """Collects what an agent says in one call, and builds the reply."""

    request: Request
    session: str | None = None
    text: str = ""
    """The agent's last message."""
    result: Json | None = None
    """Where the program gives none, it is looked for in the last message."""
    usage: Usage = field(default_factory=Usage)
    failure: Failure | None = None
    concluded: bool = False
    """The program said that its turn is over."""
    denied: list[str] = field(default_factory=list)
    _pieces: list[str] = field(default_factory=list, init=False)
    _started: float = field(default_factory=time.monotonic, init=False)
    _actions: int = field(default=0, init=False)
    _missed_a_line: bool = field(default=False, init=False)

    def begin(self, session: str) -> None:
        if session != self.session:
            self.session = session
            self.request.on_session(session)

    def say(self, text: str) -> None:
        if text.strip():
            self.text = text
            self.request.on_text(text)

    def say_in_part(self, piece: str) -> None:
        """The message is whole when the agent does something else, or ends."""
        self._pieces.append(piece)

    def finish_saying(self) -> None:
        if self._pieces:
            self.say("".join(self._pieces))
            self._pieces.clear()

    def miss_line(self, start: str) -> None:
        """A line too long to read may have been the result, so nothing said before it counts as one."""
        if start.lstrip().startswith("{") or not self.request.writes:
            self.text, self.result, self._missed_a_line = "", None, True
            self._pieces.clear()

    def do(self, action: str, subject: object = "") -> None:
        """Reports one thing that the agent does, on one short line. `subject` may be a tool's arguments."""
        self.finish_saying()
        if self._actions > _ACTIONS_AT_ONCE + _ACTIONS_A_SECOND * (time.monotonic() - self._started):
            return
        self._actions += 1
        if self._actions == _ACTIONS_AT_ONCE:
            self.request.on_activity(f"(From here on, at most {_ACTIONS_A_SECOND} lines a second are shown.)")
        if line := self._one_line(action, subject):
            self.request.on_activity(line)

    def deny(self, action: str, subject: object) -> None:
        """Reports a tool call that the program did not allow."""
        self.denied.append(line := self._one_line(action, subject))
        self.request.on_activity(f"Denied: {line}")

    def _one_line(self, action: str, subject: object) -> str:
        if isinstance(subject, dict):
            subject = next((subject[name] for name in _TELLING_ARGUMENTS if name in subject), "")
        line = " ".join(f"{action} {subject}"[:1000].replace(f"{self.request.tree}/", "").split())
        return line if len(line) <= 120 else line[:119] + "…"

    def end(self, finished: Finished) -> None:
        """Records how the process ended. An error that the program itself reported takes precedence."""
        self.finish_saying()
        if self.failure:
            return
        if finished.timed_out:
            self.failure = timed_out(self.request)
        elif finished.exit_code or not self.concluded:
            how = (
                f"exited with code {finished.exit_code}"
                if finished.exit_code
                else "ended before its turn did"
            )
            output = (finished.stderr_tail.strip() or finished.tail.strip())[-1000:]
            self.failure = Failure("agent_error", f"{self.request.executor.id} {how}.\n{output}".strip())

    def reply(self) -> Reply:
        result = last_object(self.text) if self.result is None else self.result
        failure = self.failure or (
            _line_too_long(self.request) if self._missed_a_line and not result else None
        )
        denied = tuple(dict.fromkeys(self.denied))[:_DENIALS_KEPT]
        return Reply(None if failure else result, self.text[-TEXT_KEPT:], self.usage, failure, denied)


def _line_too_long(request: Request) -> Failure:
    cause = (
        f"{request.executor.id} printed a line of over {LONGEST_LINE:,} characters, and no result after it."
    )
    return Failure("no_result", f"{cause} A result must be shorter than that.")


def timed_out(request: Request) -> Failure:
    return Failure("timeout", f"{request.executor.id} did not finish in {request.timeout:g} s.")


async def resuming(request: Request, converse: Callable[[Request], Awaitable[Conversation]]) -> Reply:
    """Goes on with the request's session, or starts afresh if the program cannot open it."""
    conversation = await converse(request)
    crashed = conversation.failure is not None and conversation.failure.kind == "agent_error"
    if request.session and crashed and conversation.session is None:
        conversation = await converse(replace(request, session=None))
    return conversation.reply()
