"""The files that an issue's calls and checks leave beside the journal."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from earnest.core.events import Checked
from earnest.core.record import Record
from earnest.core.summary import Summary
from earnest.errors import EarnestError
from earnest.journal.journal import Journal

LogKind = Literal["prompt", "transcript", "check", "stream", "other"]

_STREAM = "stream.log"
_OF_A_CALL = re.compile(r"(?P<time>\d{8}T\d{6}\.\d{6})-(?P<phase>.+)\.(?P<ending>prompt\.md|log)")


class LogFile(Record, frozen=True):
    """One of an issue's log files."""

    kind: LogKind
    name: str
    """The phase of a prompt or transcript, the name of a check, else the file's stem."""
    path: str
    at: float
    size: int


def log_folder(state_dir: Path, subject: str) -> Path:
    """Holds the logs of an issue, or of a queue's item."""
    return state_dir / "logs" / subject


def stream_file(journal: Journal, issue: str) -> Path:
    """What the issue's agents said and did, in words, whatever their program's own format."""
    return log_folder(journal.database.path.parent, issue) / _STREAM


def log_files(journal: Journal, issue: str) -> list[LogFile]:
    """Those that rotation has not removed, oldest first."""
    checked = [
        (e.at, e.event) for e in journal.entries(issue, kind="checked") if isinstance(e.event, Checked)
    ]
    outputs = {
        check.log: _found("check", check.name, Path(check.log), at)
        for at, event in checked
        for check in event.evidence.checks
        if check.log
    }
    own = map(_own, log_folder(journal.database.path.parent, issue).glob("[!.]*"))
    return sorted(filter(None, [*own, *outputs.values()]), key=lambda file: (file.at, file.kind))


def matching(files: Sequence[LogFile], kinds: Collection[str], name: str | None) -> list[LogFile]:
    return [file for file in files if file.kind in kinds and name in (None, file.name)]


def no_such_log(files: Sequence[LogFile]) -> EarnestError:
    there = ", ".join(dict.fromkeys(f"{file.kind} ({file.name})" for file in files))
    return EarnestError(
        "There is no such log. Only red checks keep their output, and old logs are removed.",
        f"The issue has: {there or 'only a timeline'}.",
    )


def read_report(summary: Summary) -> str:
    if not summary.report:
        raise EarnestError(
            f"Issue {summary.id} is {summary.state}, and has no report.",
            f"One is written when a run ends. `earnest logs {summary.id}` shows what has happened so far.",
        )
    try:
        return Path(summary.report).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise EarnestError(
            f"Cannot read {summary.report}: {error.strerror}.",
            f"`earnest resume {summary.id}` writes it again.",
        ) from error


def read_log(file: LogFile, last: int | None = None) -> str:
    """All of it, or its `last` bytes. The text comes from outside."""
    with Path(file.path).open("rb") as opened:
        opened.seek(0 if last is None else max(0, file.size - last))
        return opened.read().decode(errors="replace")


def _own(path: Path) -> LogFile | None:
    if call := _OF_A_CALL.fullmatch(path.name):
        at = datetime.strptime(call["time"], "%Y%m%dT%H%M%S.%f").replace(tzinfo=UTC).timestamp()
        return _found("transcript" if call["ending"] == "log" else "prompt", call["phase"], path, at)
    return _found("stream" if path.name == _STREAM else "other", path.stem, path)


def _found(kind: LogKind, name: str, path: Path, at: float | None = None) -> LogFile | None:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return LogFile(kind, name, str(path), at or stat.st_mtime, stat.st_size)
