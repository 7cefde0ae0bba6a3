"""The report's table of acceptance criteria, and the criteria that a person should check."""

import re
from collections.abc import Iterator, Sequence

from earnest.core.criterion_status import CriterionStatus, on_opinion
from earnest.core.evidence import SUPPRESSION, Evidence
from earnest.reports.entries import Entry
from earnest.reports.layout import fitting, paragraphs
from earnest.reports.places import Place
from earnest.text.markdown_escaping import code_span, escape_inline
from earnest.text.phrases import shortened

_STATUSES = {"met": "✅ met", "not_met": "❌ not met", "pending": "⏳ pending", "superseded": "↪️ superseded"}
_SOURCES = {
    "issue": "the issue",
    "comment": "a comment",
    "request": "a request",
    "plan": "the planner",
    "title": "the title",
}
_PROOFS = {
    "red_to_green": "Fails on the old code, passes now",
    "passed_before": "Passes on the old code too",
    "cited": "Cited by the reviewer",
}
_PASSED_BEFORE = "The test that was cited passes on the old code too."
_UNTOUCHED = "The change does not touch the file that was cited."
_NO_FIXED_TEST = "No test fails on the old code, so only the cited text shows the new behaviour."
_LONGEST_TEXT = 300
_LONGEST_EVIDENCE = 400
_FEW_CHARACTERS = 15
_TABLE_BYTES = 13_000
_MOST_PLACES = 5
_MOST_NAMED = 12


def criteria_table(statuses: Sequence[CriterionStatus], evidence: Evidence | None) -> str:
    rows = fitting((_row(status, evidence) for status in statuses), _TABLE_BYTES)
    rest = ""
    if len(rows) < len(statuses):
        unmet_first = sorted(statuses, key=lambda status: status.is_met)
        rows = fitting((_row(status, evidence) for status in unmet_first), _TABLE_BYTES)
        left_out = unmet_first[len(rows) :]
        met = sum(status.is_met for status in left_out)
        rest = f"And {len(left_out)} more, of which {met} met. `earnest status --json` lists them all."
    header = ["| Criterion | Status | From | What shows it |", "|---|---|---|---|"]
    return paragraphs("\n".join([*header, *rows]), rest)


def _row(status: CriterionStatus, evidence: Evidence | None) -> str:
    criterion, judged = status.criterion, status.judged
    name = f"**{escape_inline(criterion.id)}** {escape_inline(shortened(criterion.text, _LONGEST_TEXT))}"
    said = _STATUSES[judged.status] if judged else "not reviewed"
    if on_opinion([status]) or _doubt(status, evidence):
        said = "⚠️ said to be met"
    return f"| {name} | {said} | {_SOURCES[criterion.source]} | {_what_shows_it(status)} |"


def _what_shows_it(status: CriterionStatus) -> str:
    judged, proof = status.judged, status.proof
    if judged is None:
        return ""
    words = escape_inline(shortened(judged.evidence, _LONGEST_EVIDENCE))
    if judged.status == "superseded":
        return f"Replaced by {escape_inline(judged.by or '')}. {words}".strip()
    if not status.is_met or proof is None:
        return words
    if proof.kind == "opinion":
        return f"**The reviewer's word alone**{': ' if words else ''}{words}"
    sources = ", ".join(code_span(shortened(source, _LONGEST_TEXT)) for source in proof.sources)
    says_more = len(judged.evidence) > len(", ".join(proof.sources)) + _FEW_CHARACTERS
    return f"{_PROOFS[proof.kind]}: {sources}" + (f". The reviewer says: {words}" if says_more else "")


def criteria_places(statuses: Sequence[CriterionStatus], evidence: Evidence | None) -> Iterator[Place]:
    """The criteria for "Where to look": not met, not shown to be met, or met on weak evidence."""
    doubtful = [s.judged for s in statuses if s.judged and s.judged.status in ("not_met", "pending")]
    for judged in sorted(doubtful, key=lambda judged: judged.status)[:_MOST_PLACES]:
        if judged.status == "not_met":
            yield Place("failure", Entry([judged.id], judged.evidence, lead="Not met"))
        else:
            yield Place("review", Entry([judged.id], judged.evidence, lead="Not shown to be met"))
    if opinions := on_opinion(statuses):
        yield _group(opinions, "The reviewer's word alone", "It names no test, file or line that exists.")
    for doubt in (_PASSED_BEFORE, _UNTOUCHED, _NO_FIXED_TEST):
        if unshown := [status for status in statuses if _doubt(status, evidence) == doubt]:
            yield _group(unshown, "Weak evidence", doubt)


def _doubt(status: CriterionStatus, evidence: Evidence | None) -> str | None:
    """Why a met criterion's evidence is weak, if it is. Old evidence suits only a "no change" criterion."""
    judged, proof = status.judged, status.proof
    if judged is None or proof is None or not status.is_met or judged.demands == "no_change":
        return None
    if proof.kind != "cited" or evidence is None:
        return _PASSED_BEFORE if proof.kind == "passed_before" else None
    if (stat := evidence.diffstat) and stat.count == len(stat.files):
        changed = {path for file in stat.files for path in file.path.split(" → ")}
        if changed.isdisjoint(re.sub(r"::.*|:[\d-]+$", "", source) for source in proof.sources):
            return _UNTOUCHED
    is_unfinished = any(finding.subject in proof.sources for finding in evidence.of_kind(SUPPRESSION))
    wants_a_test = judged.demands == "change" or is_unfinished
    return _NO_FIXED_TEST if wants_a_test and not evidence.fixed_tests else None


def _group(statuses: Sequence[CriterionStatus], lead: str, text: str) -> Place:
    names = [status.criterion.id for status in statuses]
    return Place("note", Entry(names[:_MOST_NAMED], text, lead=lead, more=len(names[_MOST_NAMED:])))
