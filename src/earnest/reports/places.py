"""Where to look: a change's findings as one ranked list, the most serious first."""

import difflib
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from earnest.core import evidence as kinds
from earnest.core.evidence import WORST_FIRST, Evidence, Observation, Severity
from earnest.core.finding_titles import TITLES, title_of
from earnest.core.record import Record
from earnest.reports.entries import Entry, markdown_item
from earnest.reports.layout import fitting, folded, list_of, paragraphs
from earnest.text.phrases import counted

_NOTES_WORTH_A_LOOK = (
    kinds.WEAKENED_TEST,
    kinds.REMOVED_TEST,
    kinds.TEST_NOT_RUN,
    kinds.NOT_EXECUTED,
    kinds.SUPPRESSION,
    kinds.UNNOTICED,
    kinds.PASSED_BEFORE,
)
_IN_ONE_ENTRY = {
    kinds.NOT_EXECUTED: "No test runs the changed code there.",
    kinds.SUPPRESSION: "These lines mark unfinished work, or silence a tool.",
}
_MOST_IN_FULL = 5
_MOST_NAMED = 3
_MOST_OF_A_KIND = 15
_MOST_DIFF_LINES = 24
_MOST_OUTPUT_LINES = 10
_MOST_UNFOLDED = 8
_MOST_UNFOLDED_OF_A_KIND = {"failure": 5, "review": 3, "note": 2}
_LIST_BYTES = 7000


class Place(Record, frozen=True):
    """One entry of the "Where to look" list."""

    severity: Severity
    entry: Entry


class Places(Record, frozen=True):
    """The "Where to look" list: the visible entries, the collapsed ones, and a count of those left out."""

    first: Sequence[Entry] = ()
    others: Sequence[Entry] = ()
    left_out: int = 0


def is_worth_a_look(finding: Observation) -> bool:
    return finding.severity != "note" or (finding.kind in _NOTES_WORTH_A_LOOK and not finding.only_moved)


def ranked(findings: Iterable[Observation]) -> list[Observation]:
    ranks = {kind: rank for rank, kind in enumerate(TITLES)}
    return sorted(
        findings,
        key=lambda f: (WORST_FIRST.index(f.severity), not is_worth_a_look(f), ranks.get(f.kind, len(ranks))),
    )


def places_of(
    evidence: Evidence | None, further: Sequence[Place] = (), remarks: Mapping[str, str] | None = None
) -> Places:
    """Ranks the findings, with the `further` places first within each severity.

    `remarks` maps a finding's subject to a sentence to add.
    """
    places, left_out = list(further), 0
    by_kind: dict[str, list[Observation]] = {}
    for finding in ranked(filter(is_worth_a_look, evidence.findings if evidence else ())):
        by_kind.setdefault(finding.kind, []).append(finding)
    for kind, findings in by_kind.items():
        found = list(_places_of_one_kind(findings, remarks or {}))
        places += found[:_MOST_OF_A_KIND]
        left_out += _size(place.entry for place in found[_MOST_OF_A_KIND:])
        left_out += evidence.omitted.get(kind, 0) if evidence else 0
    return _split(sorted(places, key=lambda place: WORST_FIRST.index(place.severity)), left_out)


def places_markdown(places: Places) -> str:
    first = fitting((markdown_item(e, f"{number}.") for number, e in enumerate(places.first, 1)), _LIST_BYTES)
    rest = [*places.first[len(first) :], *places.others]
    others = fitting(map(markdown_item, rest), _LIST_BYTES)
    left_out = places.left_out + _size(rest[len(others) :])
    more = counted(_size(rest) + places.left_out, "more place")
    return paragraphs("\n".join(first).strip(), folded(more, list_of(others, left_out)))


def end_of(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-_MOST_OUTPUT_LINES:])


def _split(places: Iterable[Place], left_out: int) -> Places:
    """Splits into visible and collapsed entries, so that many of one kind do not hide the other kinds."""
    first: list[Entry] = []
    others: list[Entry] = []
    seen: Counter[str] = Counter()
    for place in places:
        seen[place.entry.lead] += 1
        has_room = len(first) < _MOST_UNFOLDED or (seen[place.entry.lead] == 1 and place.severity != "note")
        is_first = has_room and seen[place.entry.lead] <= _MOST_UNFOLDED_OF_A_KIND[place.severity]
        (first if is_first else others).append(place.entry)
    return Places(first, others, left_out)


def _size(entries: Iterable[Entry]) -> int:
    return sum(max(len(entry.names) + entry.more, 1) for entry in entries)


def _places_of_one_kind(findings: Sequence[Observation], remarks: Mapping[str, str]) -> Iterator[Place]:
    """Findings with one cause, such as the rows of a parametrised test, share an entry."""
    alike: dict[tuple[str, ...], list[Observation]] = {}
    for finding in findings:
        cause = finding.detail.partition("\n")[0] if finding.before or finding.after else finding.detail
        own = (cause, finding.before, finding.after, remarks.get(finding.subject, ""))
        alike.setdefault(() if finding.kind in _IN_ONE_ENTRY else own, []).append(finding)
    for position, group in enumerate(alike.values()):
        entry = _entry(group, remarks.get(group[0].subject, ""), in_full=position < _MOST_IN_FULL)
        yield Place(group[0].severity, entry)


def _entry(group: Sequence[Observation], remark: str, in_full: bool) -> Entry:
    first = group[0]
    text, _, output = first.detail.partition("\n")
    if first.kind == kinds.FAILING_TEST and in_full:
        text, output = "", first.detail
    if len(group) > 1:
        text = _IN_ONE_ENTRY.get(first.kind, text)
    if first.kind in _IN_ONE_ENTRY:
        lines = (finding.after.strip() for finding in group[:_MOST_NAMED])
        first = replace(first, before="", after="\n".join(filter(None, lines)))
    text = text.removesuffix(":") + ("." if text.endswith(":") else "")
    return Entry(
        [finding.subject for finding in group[:_MOST_NAMED]],
        f"{text} {remark}".strip(),
        lead=title_of(first.kind),
        more=len(group[_MOST_NAMED:]),
        diff=_diff(first) if in_full else "",
        output=end_of(output) if in_full else "",
    )


def _diff(finding: Observation) -> str:
    before, after = (textwrap.dedent(text).splitlines() for text in (finding.before, finding.after))
    _, _, _, *lines = [*difflib.unified_diff(before, after, n=3, lineterm="")] or ["", "", ""]
    lines = ["…" if line.startswith("@@") else line for line in lines]
    return "\n".join(lines if len(lines) <= _MOST_DIFF_LINES else [*lines[:_MOST_DIFF_LINES], "…"])
