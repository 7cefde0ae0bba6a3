"""The daemon's errors and notes. It polls every minute for months, so each is printed only once."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from earnest.errors import EarnestError, first_cause
from earnest.system.redaction import redact


class ErrorLog:
    """Reports each subject's errors and states once, and notes rate limits."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._said: dict[str, str] = {}
        self._rate_limit_ends = 0.0
        self.any_error = False

    @property
    def is_rate_limited(self) -> bool:
        return time.time() < self._rate_limit_ends

    def say(self, subject: str, text: str) -> None:
        if self._said.get(subject) != text:
            self._said[subject] = text
            self._notify(f"{time.strftime('%H:%M:%S')} {subject} {redact(text)}")

    def forget_all_but(self, subjects: Collection[str]) -> None:
        self._said = {subject: text for subject, text in self._said.items() if subject in subjects}

    def clear(self, subject: str) -> bool:
        """Forgets it, and tells whether there was any."""
        return self._said.pop(subject, None) is not None

    @contextmanager
    def catching(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Exception as caught:  # noqa: BLE001 (one error must not stop work on the other issues)
            self.any_error = True
            error = first_cause(caught)
            if isinstance(error, EarnestError):
                self._rate_limit_ends = max(self._rate_limit_ends, error.resets_at or 0)
            self.say(subject, f"error: {error if isinstance(error, EarnestError) else repr(error)}")
