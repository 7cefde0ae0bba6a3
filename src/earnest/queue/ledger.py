"""A line for each try. It informs people and later prompts, and never decides what is done."""

import json
import os
from pathlib import Path

import msgspec

from earnest.queue.model import QueueAttempt
from earnest.system.files import writing


class Ledger:
    """The file that lists a queue's tries."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def open(self) -> dict[str, str]:
        """Makes sure that it can be written, and gives the note of each item whose last try failed."""
        self._add(b"")
        problems: dict[str, str] = {}
        if not self.path.is_file():
            return problems  # Such as /dev/null.
        with writing(self.path), self.path.open("rb") as lines:
            for attempt in filter(None, map(_parsed, lines)):
                problems[attempt.id] = (attempt.note or "") if attempt.status == "failed" else ""
        return {item: problem for item, problem in problems.items() if problem}

    def append(self, attempt: QueueAttempt) -> None:
        # The standard encoder, since it can spell a file name that is not UTF-8.
        fields = {name: value for name, value in msgspec.structs.asdict(attempt).items() if value is not None}
        self._add(json.dumps(fields, separators=(",", ":")).encode() + b"\n")

    def _add(self, line: bytes) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b", buffering=0) as file:
                size = os.fstat(file.fileno()).st_size
                is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
                file.write(b"\n" + line if line and is_torn else line)


def _parsed(line: bytes) -> QueueAttempt | None:
    """None for a line that is torn, or is not the ledger's."""
    try:
        return msgspec.convert(json.loads(line), QueueAttempt, strict=False)
    except (ValueError, msgspec.ValidationError):
        return None
