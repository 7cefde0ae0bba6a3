"""Reads the output of `bun test`. Its JUnit report lacks messages, and the files that did not load."""

import re
from collections.abc import Iterator
from pathlib import Path

from earnest.core.evidence import TestStatus
from earnest.evidence.runners.events import Broken, Case, Ended, Event, Started
from earnest.evidence.runners.recording import Header, lines_of
from earnest.text.json_lines import json_line
from earnest.text.terminal import without_escape_sequences

_FILE = re.compile(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):")
_RESULT = re.compile(r"(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)(?: \[[\d.]+m?s\])?")
_STATUSES: dict[str, TestStatus] = {"(pass)": "passed", "✓": "passed", "(fail)": "failed", "✗": "failed"}
_ERROR = re.compile(r"(error|\w*Error): ")
_REPEATS = re.compile(r"\d+ tests? (failed|skipped|todo):")
_TOTAL = re.compile(r"Ran \d+ tests? across|Bailed out after")
_MESSAGE_LINES = 12


def read_bun(recording: Path) -> Iterator[Event]:
    lines = lines_of(recording)
    header = json_line(next(lines, ""), Header)
    yield Started("bun")
    file, said, is_unhandled, is_repeat = "", list[str](), False, False
    for line in map(without_escape_sequences, lines):
        if _TOTAL.match(line):
            yield Ended()
        elif is_repeat or (is_repeat := bool(_REPEATS.fullmatch(line))):
            continue
        elif header and (named := _FILE.fullmatch(line)):
            file, said = str(Path(header.cwd, named[1])), []
        elif result := _RESULT.fullmatch(line):
            yield _case(result[2], _STATUSES.get(result[1], "skipped"), file, "\n".join(said))
            said = []
        elif line.startswith("# Unhandled error"):
            said, is_unhandled = [], True
        elif is_unhandled and said and line.startswith("-----"):
            yield Broken(file, "\n".join(said))
            said, is_unhandled = [], False
        elif (said or _ERROR.match(line)) and len(said) < _MESSAGE_LINES and not re.match(r"\s+at ", line):
            said.append(line)


def _case(name: str, status: TestStatus, file: str, message: str) -> Case:
    if status != "failed":
        return Case(name, status, file)
    asserted = message.startswith(("error: expect(", "AssertionError"))
    return Case(name, status, file, "assertion" if asserted else "exception", message)
