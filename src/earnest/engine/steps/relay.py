"""Carries a call's progress to the journal, and the user's messages to the call."""

import time
from collections.abc import AsyncIterator

import anyio

from earnest.core.events import Answered, Engaged, Relayed
from earnest.engine.asking import Answer, Observer
from earnest.journal.journal import History

_ACTIVITY_EVERY = 0.5
_LOOK_EVERY = 0.2


class Relay(Observer):
    def __init__(self, history: History) -> None:
        self._history = history
        self.waiting = list(history.state.messages)
        """Those that came before the call, and go into its prompt."""
        self._unanswered: list[str] = []
        self._noted_at = 0.0

    def engaged(self, engagement: Engaged) -> None:
        self._history.append(engagement)
        while self.waiting:
            self._relayed(self.waiting.pop(0).id, mid_call=False)

    def activity(self, line: str) -> None:
        if time.monotonic() - self._noted_at >= _ACTIVITY_EVERY:
            self._noted_at = time.monotonic()
            self._history.journal.note_activity(self._history.issue, line)

    def text(self, message: str) -> None:
        while self._unanswered:
            self._history.append(Answered(self._unanswered.pop(0), message[:4000]))

    async def inbox(self) -> AsyncIterator[str]:
        """The runner keeps the history fresh while a step runs."""
        while True:
            for message in list(self._history.state.messages):
                self._relayed(message.id, mid_call=True)
                yield f"A {message.type} from the user, which changes no criterion:\n\n{message.message}"
            await anyio.sleep(_LOOK_EVERY)

    def close(self, answer: Answer) -> None:
        self.text(answer.text or getattr(answer.result, "summary", "") or "(The agent said nothing to this.)")

    def _relayed(self, message: str, mid_call: bool) -> None:
        self._history.append(Relayed(message, mid_call))
        self._unanswered.append(message)
