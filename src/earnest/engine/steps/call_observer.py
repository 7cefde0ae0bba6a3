"""Carries a call's progress to the journal, and the user's messages to the call."""

import time
from collections.abc import AsyncIterator

import anyio
from msgspec.structs import replace

from earnest.core.events import AgentStarted, MessageAnswered, MessageRelayed, MessageSent
from earnest.engine.agent_call import CallObserver, CallResult
from earnest.journal.agent_stream import add_to_stream
from earnest.journal.journal import History

_NOTES_A_SECOND = 10
_LOOK_EVERY = 0.2
_LONGEST_ANSWER = 4000


class JournalObserver(CallObserver):
    """Records a call's progress, and passes the user's messages to the agent."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.waiting = list(history.state.messages.waiting)
        """The messages that came before the call, and go into its prompt."""
        self._seen: list[str] = []
        """Unanswered messages that the model has had."""
        self._on_the_way: list[str] = []
        """Messages passed on during the call.

        The model's next words may have been written before they arrived.
        """
        self._has_started = False
        self._last_activity: str | None = None
        self._second = self._notes = 0

    def agent_started(self, agent: AgentStarted) -> None:
        self._history.append(replace(agent, repeat=self._has_started))
        self._has_started = True
        while self.waiting:
            self._seen.append(self._relayed(self.waiting.pop(0), mid_call=False))

    def activity(self, line: str) -> None:
        # A program hands messages to its model together with a tool's result.
        self._seen += self._on_the_way
        self._on_the_way = []
        self._last_activity = line
        add_to_stream(self._history.journal, self._history.issue, line)
        second = int(time.monotonic())
        self._second, self._notes = second, self._notes + 1 if second == self._second else 1
        if self._notes <= _NOTES_A_SECOND:
            self._history.journal.note_activity(self._history.issue, line)

    def text(self, message: str) -> None:
        if not self._was_streamed(message):
            add_to_stream(self._history.journal, self._history.issue, message)
        named = [message_id for message_id in self._on_the_way if message_id in message]
        self._answer([*self._seen, *named], message)

    async def inbox(self) -> AsyncIterator[str]:
        """Yields the user's messages as they arrive. The runner refreshes the history while a step runs."""
        while True:
            for message in list(self._history.state.messages.waiting):
                self._on_the_way.append(self._relayed(message, mid_call=True))
                yield (
                    f"A {message.type} from the person running this job. It changes no acceptance criterion. "
                    f"Reply briefly, starting with `{_tag(message.id)}`, then go on with your work.\n\n"
                    f"{message.message}"
                )
            await anyio.sleep(_LOOK_EVERY)

    def close(self, answer: CallResult) -> None:
        if answer.failure:
            last_word = f"(The call failed before the agent answered: {answer.failure.kind}.)"
        else:
            said = getattr(answer.result, "summary", "") or answer.text
            last_word = f"(The agent gave no reply.{' It ended with:' if said else ''}) {said}"
        self._answer([*self._seen, *self._on_the_way], last_word)

    def _relayed(self, message: MessageSent, mid_call: bool) -> str:
        self._history.append(MessageRelayed(message.id, mid_call))
        return message.id

    def _answer(self, message_ids: list[str], text: str) -> None:
        for message_id in message_ids:
            reply = text.replace(_tag(message_id), "").strip()
            self._history.append(MessageAnswered(message_id, reply[:_LONGEST_ANSWER]))
        self._seen = []
        self._on_the_way = [other for other in self._on_the_way if other not in message_ids]

    def _was_streamed(self, message: str) -> bool:
        """Whether the message was already logged line by line, as happens with plain-text programs."""
        last_line = " ".join(message.strip().rpartition("\n")[2].split())
        return self._last_activity is not None and last_line.startswith(self._last_activity.removesuffix("…"))


def _tag(message_id: str) -> str:
    return f"[re {message_id}]"
