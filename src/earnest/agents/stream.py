"""Following a program that reports a conversation as lines of JSON."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from earnest.agents import program
from earnest.agents.answers import Json, last_object
from earnest.agents.harness import Reply, Request
from earnest.core.failures import Failure
from earnest.core.usage import Usage
from earnest.system.launcher import Finished


@dataclass
class Conversation:
    """What is known so far of one run of a program."""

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
    _pieces: list[str] = field(default_factory=list, init=False)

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
        self.say("".join(self._pieces))
        self._pieces.clear()

    def do(self, action: str, subject: object = "") -> None:
        self.finish_saying()
        program.activity(self.request, action, subject)

    def end(self, finished: Finished) -> None:
        """Takes in how the process ended. An error that the program reported says more."""
        self.finish_saying()
        self.failure = self.failure or program.failure_of_process(self.request, finished)
        if not self.failure and not self.concluded:
            message = f"{self.request.executor.id} ended before its turn did.\n{finished.tail[-1000:]}"
            self.failure = Failure("agent_error", message.strip())

    def reply(self) -> Reply:
        result = last_object(self.text) if self.result is None else self.result
        return Reply(
            None if self.failure else result, self.text[-program.TEXT_KEPT :], self.usage, self.failure
        )


async def resuming(request: Request, converse: Callable[[Request], Awaitable[Conversation]]) -> Reply:
    """Goes on with the request's session, or starts afresh if the program cannot open it."""
    conversation = await converse(request)
    crashed = conversation.failure is not None and conversation.failure.kind == "agent_error"
    if request.session and crashed and conversation.session is None:
        conversation = await converse(replace(request, session=None))
    return conversation.reply()
