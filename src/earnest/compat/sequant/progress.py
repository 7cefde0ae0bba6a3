"""The progress lines that sequant prints for a program that started it."""

import json
import time
from collections.abc import Callable
from typing import NamedTuple

import anyio

from earnest.compat.sequant.attempts import attempt_of, issue_number, phase_name
from earnest.core.events import Entry, Started, Waited
from earnest.core.state import State
from earnest.core.steps import Call, Wait

_REMINDER_SECONDS = 60


class _Pause(NamedTuple):
    phase: str
    until: float


class ProgressLines:
    """Prints journal events as sequant's progress lines."""

    def __init__(self, run_id: str, say: Callable[[str], None]) -> None:
        self._say = say
        self._pauses: dict[str, _Pause] = {}
        say(f"SEQUANT_RUN_ID:{run_id}")

    def on_entry(self, entry: Entry, state: State) -> None:
        issue, call = entry.issue, state.submission.step
        is_counted = isinstance(call, Call) and state.job.phase(call.phase).stage != "plan"
        iteration = call.iteration if isinstance(call, Call) and is_counted else None
        match entry.event:
            case Started(Call(phase)):
                self._line(issue, phase_name(phase, state), "start", iteration=iteration)
            case Started(Wait(until)) if (failed := state.attempts.failed) and failed.phase:
                self._pauses[issue] = _Pause(phase_name(failed.phase, state), until)
                self._waiting(issue, self._pauses[issue], entry.at)
            case Waited() if pause := self._pauses.pop(issue, None):
                self._waiting(issue, pause, pause.until)
        attempt = attempt_of(entry.event, state)
        if attempt and attempt.error:
            self._line(issue, attempt.phase, "failed", error=attempt.error, iteration=iteration)
        elif attempt:
            seconds = round(attempt.seconds)
            self._line(issue, attempt.phase, "complete", durationSeconds=seconds, iteration=iteration)

    async def keep_reminding(self) -> None:
        """An orchestrator takes a long silence for a hang."""
        while True:
            await anyio.sleep(_REMINDER_SECONDS)
            self.remind(time.time())

    def remind(self, now: float) -> None:
        for issue, pause in self._pauses.items():
            if now < pause.until:
                self._waiting(issue, pause, now)

    def _waiting(self, issue: str, pause: _Pause, now: float) -> None:
        left = round(max(pause.until - now, 0) * 1000)
        self._line(issue, pause.phase, "waiting", wakeAtMs=round(pause.until * 1000), remainingMs=left)

    def _line(self, issue: str, phase: str, event: str, **more: object) -> None:
        fields: dict[str, object] = {"issue": issue_number(issue), "phase": phase, "event": event}
        fields |= {name: value for name, value in more.items() if value is not None}
        self._say(f"SEQUANT_PROGRESS:{json.dumps(fields, separators=(',', ':'))}")
