"""What happened, in order and in words."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from earnest.core import events as ev
from earnest.core.agent_results import Review, Work
from earnest.core.review_verdict import verdict
from earnest.core.steps import Wait
from earnest.journal.agent_stream import Utterance, utterances
from earnest.journal.log_files import LogFile, read_log
from earnest.text.terminal import one_line, printable
from earnest.views.lines import describe
from earnest.views.summaries import tone_of
from earnest.views.table import Tone


class Line(NamedTuple):
    """One line of a timeline."""

    issue: str
    at: float
    text: str
    """One line with no control characters. It may still hold markup."""
    tone: Tone = "plain"

    def __str__(self) -> str:
        return f"{clock(self.at)} #{self.issue} {self.text}"


def clock(at: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(at))


def day(at: float) -> str:
    return time.strftime("%a %d %b %Y", time.localtime(at))


def timeline(entries: Iterable[ev.Entry]) -> list[Line]:
    """Events that are not worth a line are left out."""
    return [
        Line(entry.issue, entry.at, one_line(text), _tone(entry.event))
        for entry in entries
        if (text := describe(entry.event))
    ]


def _tone(event: ev.Event) -> Tone:
    match event:
        case ev.Ended(ending):
            return tone_of(ending.state)
        case ev.Checked(evidence, tests_first=False):
            return tone_of(evidence.verdict)
        case ev.Failed() | ev.Called(result=Work(gave_up=str())):
            return "bad"
        case ev.Called(result=result):
            return tone_of(verdict([result])) if isinstance(result, Review) else "good"
        case ev.Started(Wait()):
            return "doubtful"
    return "plain"


def from_stream(issue: str, spoken: Iterable[Utterance]) -> list[Line]:
    return [Line(issue, at, f"│ {printable(text)}", "dim") for at, text in spoken]


def log_text(file: LogFile, last: int) -> str:
    """Its `last` bytes, with the stream's times as the timeline has them."""
    return with_clock(file, read_log(file, last))


def with_clock(file: LogFile, text: str) -> str:
    """A part of the file. Only the stream has times to rewrite."""
    if file.kind != "stream":
        return text
    return "".join(f"{clock(at)} {said}\n" for at, said in utterances(text))
