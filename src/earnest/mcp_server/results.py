"""What the tools give back. This shape is public: add to it, never rename.

A result goes into a model's context, so each is cut to size and says how much it left out.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, TypeVar

import msgspec
from msgspec import Struct

from earnest.core.evidence import DiffStat, Evidence, EvidenceVerdict, Severity
from earnest.core.options import doc
from earnest.core.summary import IssueState, Summary
from earnest.reports.advice import next_action
from earnest.reports.evidence import meaning
from earnest.reports.places import ranked
from earnest.text.phrases import shortened
from earnest.text.terminal import printable

T = TypeVar("T")

MOST_BYTES = 40_000
"""Of a result's lists and long texts together."""
_LONGEST_TEXT = 500


class Question(Struct):
    """One of the planner's questions for the user."""

    question: str
    options: list[str]
    recommended: str


class Criterion(Struct):
    """Where one acceptance criterion stands."""

    id: str
    text: str
    source: str
    status: Annotated[str | None, doc("Null until the branch as it is has been reviewed.")]
    proof: Annotated[str | None, doc("red_to_green, passed_before, cited or opinion; computed by Earnest.")]


class Issue(Struct):
    """Where one issue stands."""

    id: str
    title: str
    state: IssueState
    reason: str | None
    detail: str
    next_action: str
    branch: str | None
    head: str | None
    worktree: str | None
    report: Annotated[str | None, doc("The path of the Markdown report.")]
    pr: str | None
    resume_at: str | None
    step: str | None
    executor: str | None
    activity: str | None
    iteration: int
    tokens: int
    cost_usd: float
    updated_at: str | None
    criteria: list[Criterion]
    omitted_criteria: int
    questions: list[Question]


class Issues(Struct):
    """Where several issues stand."""

    issues: list[Issue]
    omitted: int


class Log(Struct):
    """Part of an issue's log or report."""

    issue: str
    text: str
    truncated: Annotated[bool, doc("There is more than `text` holds.")]
    path: Annotated[str | None, doc("The file that holds all of it, if one does.")] = None


class Check(Struct):
    """How one check ended."""

    name: str
    passed: bool
    summary: str
    output: Annotated[str, doc("The end of a red check's output.")]


class Finding(Struct):
    """One finding about a change."""

    kind: str
    severity: Severity
    subject: str
    detail: str
    before: Annotated[str, doc("The old form of a test, or a line as it is.")]
    after: Annotated[str, doc("The new form of the test, the line with a deliberate fault, or the source.")]


class File(Struct):
    """One changed file."""

    path: str
    added: int
    removed: int


class Strength(Struct):
    """How much of a change its tests run and notice."""

    changed_lines: int
    executed_lines: Annotated[int, doc("The changed lines that a test runs.")]
    mutants: Annotated[int, doc("Deliberate faults that were put into those lines.")]
    noticed_mutants: Annotated[int, doc("Those that made a test fail.")]
    complete: bool


class Verification(Struct):
    """The verdict on a change, with its evidence."""

    verdict: EvidenceVerdict
    base: str
    head: str
    checks: list[Check]
    fixed_tests: Annotated[list[str], doc("They fail on the old code and pass on the new.")]
    findings: Annotated[list[Finding], doc("Ranked as in the report: worst first.")]
    omitted: Annotated[int, doc("Checks, tests, findings and files for which there was no room.")]
    reproduce: str
    log: Annotated[list[str], doc("What it said as it went, such as that uncommitted changes were left out.")]
    strength: Annotated[Strength | None, doc("Null where it could not be measured.")]
    summary: Annotated[str, doc("What the verdict and the strength mean.")]
    files: Annotated[list[File], doc("Source first, and the largest changes first.")]


def issues_of(summaries: Sequence[Summary]) -> Issues:
    shown = _fitting(map(_issue, summaries), MOST_BYTES)
    return Issues(shown, len(summaries) - len(shown))


def _issue(summary: Summary) -> Issue:
    texts = {"title": _short(summary.title), "detail": _short(summary.detail)}
    cut = (criterion._replace(text=_short(criterion.text))._asdict() for criterion in summary.criteria)
    criteria = _fitting(cut, MOST_BYTES // 4)
    listed = {"criteria": criteria, "omitted_criteria": len(summary.criteria) - len(criteria)}
    return msgspec.convert(summary.as_json() | texts | listed | {"next_action": next_action(summary)}, Issue)


def verification_of(evidence: Evidence, said: Sequence[str]) -> Verification:
    red_first = sorted(evidence.checks, key=lambda check: check.passed)
    checks = [
        Check(_short(c.name), c.passed, _short(c.summary), printable(c.output[-2000:])) for c in red_first
    ]
    findings = [
        Finding(f.kind, f.severity, *map(_short, (f.subject, f.detail, f.before, f.after)))
        for f in ranked(evidence.findings)
    ]
    stat = evidence.diffstat or DiffStat((), 0, 0, 0)
    shown = Verification(
        verdict=evidence.verdict,
        base=evidence.base,
        head=evidence.head,
        checks=_fitting(checks, MOST_BYTES // 4),
        fixed_tests=_fitting(map(_short, evidence.fixed_tests), MOST_BYTES // 5),
        findings=_fitting(findings, MOST_BYTES // 2),
        omitted=sum(evidence.omitted.values()),
        reproduce=evidence.reproduce,
        log=_fitting(map(_short, said), MOST_BYTES // 20),
        strength=msgspec.convert(evidence.strength, Strength | None, from_attributes=True),
        summary=meaning(evidence),
        files=_fitting((File(_short(f.path), f.added, f.removed) for f in stat.files), MOST_BYTES // 20),
    )
    shown.omitted += len(checks) - len(shown.checks) + len(findings) - len(shown.findings)
    shown.omitted += len(evidence.fixed_tests) - len(shown.fixed_tests) + stat.count - len(shown.files)
    return shown


def log_of(issue: str, text: str, lines: int, *, path: str | None = None, from_start: bool = False) -> Log:
    """The last `lines` of it, unless what matters most comes first."""
    step = 1 if from_start else -1
    whole = printable(text).splitlines()
    # One line of a transcript can be longer than the whole result may be.
    cut = [_short(line, MOST_BYTES // 8) for line in whole[::step][:lines]]
    shown = _fitting(cut, MOST_BYTES)[::step]
    return Log(issue, "\n".join(shown), truncated=shown != whole, path=path)


def _short(text: str, most: int = _LONGEST_TEXT) -> str:
    text = printable(text)
    return shortened(text, most)


def _fitting(items: Iterable[T], room: int) -> list[T]:
    kept = []
    for item in items:
        room -= len(msgspec.json.encode(item)) + 1
        if room < 0:
            break
        kept.append(item)
    return kept
