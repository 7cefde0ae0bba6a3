"""What the checks and the agents said about a change, in full, and the lines that each remark is about."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from earnest.core import evidence as kinds
from earnest.core.agent_findings import AgentFinding, agent_findings
from earnest.core.citations import FileIndex
from earnest.core.criterion_status import criterion_statuses
from earnest.core.evidence import Observation, Severity
from earnest.core.finding_titles import title_of
from earnest.core.record import digest
from earnest.core.state import State
from earnest.reports.places import is_worth_a_look, ranked
from earnest.views.table import Tone
from earnest.views.web.locate import likeliest_file, line_of

ShownLines = Mapping[str, Mapping[int, str]]
"""For each changed file, the lines of its new form that the diff shows, by number."""

_TONES: dict[Severity, Tone] = {"failure": "bad", "review": "doubtful", "note": "doubtful"}
_ABOUT_A_TEST = (
    kinds.FAILING_TEST,
    kinds.CHANGED_TEST,
    kinds.WEAKENED_TEST,
    kinds.REMOVED_TEST,
    kinds.TEST_NOT_RUN,
    kinds.PASSED_BEFORE,
)
_UNEXECUTED_RANGE = re.compile(r"lines \d+ to (\d+)")


class Span(NamedTuple):
    """A changed file, or some lines of it."""

    path: str
    lines: range = range(0)


@dataclass(frozen=True)
class Note:
    """One remark on a change."""

    title: str
    subject: str
    text: str
    tone: Tone
    span: Span | None = None
    """None if it is not about a changed file."""
    before: str = ""
    after: str = ""

    @property
    def anchor(self) -> str:
        return f"note-{digest(self.title, self.subject, self.text, self.after)}"


def findings(state: State, shown: ShownLines) -> list[Note]:
    """Earnest's own, the most serious first, and then the agents'."""
    evidence, index = state.current_evidence, FileIndex(shown)
    own = [_from_checks(finding, shown) for finding in ranked(evidence.findings if evidence else ())]
    by_agents = [_from_agent(found, index) for found in agent_findings(state)]
    return list(dict.fromkeys([*own, *by_agents]))


def on_criteria(state: State, shown: ShownLines) -> Iterator[Note]:
    """Where the change shows a criterion to be met, or a reviewer says that it is not."""
    index = FileIndex(shown)
    for status in criterion_statuses(state):
        criterion, judged = status.criterion, status.judged
        if status.is_met and status.proof:
            for source in status.proof.sources:
                span = _test_span(source, shown) if "::" in source else _cited(source, index)
                yield Note(f"Shows {criterion.id}", source, criterion.text, "good", span)
        elif judged and judged.status == "not_met":
            yield Note(
                f"{criterion.id} is not met", "", judged.evidence, "bad", _cited(judged.evidence, index)
            )


def _from_checks(finding: Observation, shown: ShownLines) -> Note:
    tone = _TONES[finding.severity] if is_worth_a_look(finding) else "plain"
    span = _subject_span(finding, shown)
    return Note(
        title_of(finding.kind), finding.subject, finding.detail, tone, span, finding.before, finding.after
    )


def _from_agent(found: AgentFinding, index: FileIndex) -> Note:
    description, evidence = found.finding.description, found.finding.evidence
    is_only_a_place = len(evidence.split()) <= 1
    return Note(
        f"{found.standing}, says {found.phase}",
        evidence if is_only_a_place else "",
        description if is_only_a_place else f"{description}\n{evidence}",
        "doubtful" if found.is_open else "plain",
        _cited(f"{evidence}\n{description}", index),
    )


def _subject_span(finding: Observation, shown: ShownLines) -> Span | None:
    path, _, line = finding.subject.rpartition(":")
    if path in shown and line.isdecimal():
        # The subject names only the first line of a stretch that no test runs.
        stretch = _UNEXECUTED_RANGE.search(finding.detail) if finding.kind == kinds.NOT_EXECUTED else None
        return Span(path, range(int(line), int(stretch[1] if stretch else line) + 1))
    if finding.subject in shown:
        return Span(finding.subject)
    return _test_span(finding.subject, shown) if finding.kind in _ABOUT_A_TEST else None


def _test_span(test: str, shown: ShownLines) -> Span | None:
    lines = {path: line for path in shown if (line := line_of(test, shown[path]))}
    if path := likeliest_file(test, lines):
        return Span(path, range(lines[path], lines[path] + 1))
    file = test.partition("::")[0]
    return Span(file) if file in shown else None


def _cited(text: str, index: FileIndex) -> Span | None:
    """The first citation that names a line, or else the first file."""
    cited = [citation for citation in index.citations_in(text) if len(citation.paths) == 1]
    if first := min(cited, key=lambda citation: not citation.lines, default=None):
        return Span(first.paths[0], range(first.lines[0], first.lines[-1] + 1) if first.lines else range(0))
    return None
