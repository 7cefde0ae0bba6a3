"""Evidence for people: first what they must look at, then what went from red to green, then notes."""

import difflib
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click
from msgspec.structs import asdict

from earnest.core import evidence as kinds
from earnest.core.evidence import Evidence, Observation
from earnest.core.record import Record
from earnest.text.markdown_escaping import code_span, escape_inline, fenced
from earnest.text.terminal import printable

_TITLES = {
    kinds.SECRET: "Secrets",
    kinds.SETUP_FAILED: "Setup failed",
    kinds.OUTSIDE_IMPORT: "The wrong code was tested",
    kinds.INCOMPLETE: "Runs that gave no answer",
    kinds.FAILING_TEST: "Failing tests",
    kinds.FAILING_CHECK: "Failing checks",
    kinds.CHANGED_TEST: "Changed expectations",
    kinds.NO_PASSING_TEST: "No passing test",
    kinds.ALREADY_RED: "Red before and after",
    kinds.ALLOWED_SECRET: "Secrets marked as harmless",
    kinds.PROTECTED_PATH: "Protected files changed",
    kinds.NO_CHECKS: "No checks",
    kinds.EMPTY_SUBMODULE: "Empty submodules",
    kinds.UNCHECKED: "Not checked",
}
_NAMES_ONLY = {
    kinds.ALREADY_FAILING: "Failing before the change too",
    kinds.FLAKY: "Flaky, passed on a second run",
    kinds.REMOVED_TEST: "Removed, renamed or skipped, but the old form still passes",
}
_COLOURS = {"confirmed": "green", "passed": "green", "needs_review": "yellow", "failed": "red"}
_DIFF_COLOURS = {"-": "red", "+": "green"}
_MOST_IN_FULL = 5
_MOST_NAMED = 3
_MOST_LISTED = 15
_MOST_DIFF_LINES = 24
_MOST_OUTPUT_LINES = 10


class _Entry(Record, frozen=True):
    """Reads as `lead names more: text`, followed by its blocks."""

    names: Sequence[str] = ()
    text: str = ""
    lead: str = ""
    more: int = 0
    diff: str = ""
    output: str = ""
    log: str = ""


class _Section(Record, frozen=True):
    title: str
    entries: Sequence[_Entry]
    left_out: int = 0


def evidence_markdown(evidence: Evidence, heading_level: int = 2) -> str:
    parts = [f"{'#' * heading_level} Evidence: {_verdict(evidence)}", _meaning(evidence)]
    for section in _sections(evidence):
        parts.append(f"{'#' * min(heading_level + 1, 6)} {section.title}")
        items = [_markdown_item(entry) for entry in section.entries]
        parts.append("\n".join([*items, *([f"- and {section.left_out} more"] if section.left_out else [])]))
    if evidence.reproduce:
        parts.append(f"Reproduce: {code_span(evidence.reproduce)}")
    return "\n\n".join(parts) + "\n"


def evidence_json(evidence: Evidence) -> dict[str, object]:
    """With every key, which stored records leave out when it has its default."""
    lists = {"checks": [*map(asdict, evidence.checks)], "findings": [*map(asdict, evidence.findings)]}
    return asdict(evidence) | lists | {"strength": evidence.strength and asdict(evidence.strength)}


def evidence_text(evidence: Evidence) -> str:
    """With colours, which `click.echo` drops where they are not wanted."""
    verdict = click.style(_verdict(evidence).upper(), fg=_COLOURS[evidence.verdict], bold=True)
    lines = [f"{verdict}  {_meaning(evidence)}"]
    for section in _sections(evidence):
        lines += ["", click.style(section.title, bold=True)]
        lines += [f"  {line}".rstrip() for entry in section.entries for line in _terminal_lines(entry)]
        lines += [f"  and {section.left_out} more"] if section.left_out else []
    if evidence.reproduce:
        lines += ["", f"Reproduce: {printable(evidence.reproduce)}"]
    return "\n".join(lines)


def _markdown_item(entry: _Entry) -> str:
    line = _sentence(entry, [code_span(name) for name in entry.names], escape_inline(entry.text))
    blocks = [fenced(text, language) for text, language in ((entry.diff, "diff"), (entry.output, "")) if text]
    return "\n".join([f"- {line}", *(textwrap.indent(block, "  ") for block in blocks)])


def _terminal_lines(entry: _Entry) -> Iterator[str]:
    names = [click.style(" ".join(printable(name).split()), fg="cyan") for name in entry.names]
    yield _sentence(entry, names, printable(entry.text))
    for line in printable(entry.diff).splitlines():
        yield f"    {click.style(line, fg=_DIFF_COLOURS.get(line[:1]))}"
    for line in printable(entry.output).splitlines():
        yield f"    {click.style(f'| {line}', dim=True)}"
    if entry.log:
        yield f"    Log: {printable(entry.log)}"


def _sentence(entry: _Entry, names: Sequence[str], text: str) -> str:
    subject = ", ".join(names) + (f" and {entry.more} more" if entry.more else "")
    return ": ".join(part for part in (entry.lead, subject, text) if part)


def _verdict(evidence: Evidence) -> str:
    return evidence.verdict.replace("_", " ")


def _meaning(evidence: Evidence) -> str:
    fixed = len(evidence.fixed_tests) + evidence.omitted.get("fixed_tests", 0)
    changed = len(evidence.of_kind(kinds.CHANGED_TEST)) + evidence.omitted.get(kinds.CHANGED_TEST, 0)
    match evidence.verdict:
        case "confirmed":
            tests = (
                "1 test fails on the old code and passes"
                if fixed == 1
                else f"{fixed} tests fail on the old code and pass"
            )
            return f"{tests} on the new. The old tests still hold."
        case "passed":
            return "Nothing broke, but no test was seen to notice this change."
        case "needs_review" if changed:
            tests = "1 old test no longer holds" if changed == 1 else f"{changed} old tests no longer hold"
            return f"{tests}. A person must decide whether that is meant."
        case "needs_review":
            return "The checks cannot vouch for this change. A person must look."
        case _:
            return "This change must not be merged as it is."


def _sections(evidence: Evidence) -> Iterator[_Section]:
    serious = [finding for finding in evidence.findings if finding.severity != "note"]
    order = list(_TITLES)
    serious.sort(
        key=lambda f: (f.severity != "failure", order.index(f.kind) if f.kind in order else len(order))
    )
    for kind, findings in _by_kind(serious).items():
        entries = _serious_entries(findings)
        rest = sum(len(entry.names) + entry.more for entry in entries[_MOST_LISTED:])
        yield _Section(_TITLES.get(kind, kind), entries[:_MOST_LISTED], rest + evidence.omitted.get(kind, 0))
    # A changed expectation fails on the old code too, which is not to its credit.
    changed = {finding.subject for finding in evidence.of_kind(kinds.CHANGED_TEST)}
    if fixed := [test for test in evidence.fixed_tests if test not in changed]:
        shown = fixed[:_MOST_LISTED]
        rest = len(fixed) - len(shown) + evidence.omitted.get("fixed_tests", 0)
        yield _Section("From red to green", [_fixed_entry(evidence, test) for test in shown], rest)
    if evidence.checks:
        yield _Section("Checks", list(_check_entries(evidence)))
    if notes := list(_note_entries(evidence)):
        yield _Section("Notes", notes)


def _by_kind(findings: Iterable[Observation]) -> dict[str, list[Observation]]:
    groups: dict[str, list[Observation]] = {}
    for finding in findings:
        groups.setdefault(finding.kind, []).append(finding)
    return groups


def _serious_entries(findings: Iterable[Observation]) -> list[_Entry]:
    """Findings with one cause, such as the rows of a parametrised test, share an entry."""
    alike: dict[tuple[str, str, str], list[Observation]] = {}
    for finding in findings:
        cause = finding.detail.partition("\n")[0] if finding.before or finding.after else finding.detail
        alike.setdefault((cause, finding.before, finding.after), []).append(finding)
    entries = []
    for place, group in enumerate(alike.values()):
        first, in_full = group[0], place < _MOST_IN_FULL
        text, _, output = first.detail.partition("\n")
        if first.kind == kinds.FAILING_TEST and in_full:
            text, output = "", first.detail
        entries.append(
            _Entry(
                [finding.subject for finding in group[:_MOST_NAMED]],
                text.removesuffix(":") + ("." if text.endswith(":") else ""),
                more=len(group[_MOST_NAMED:]),
                diff=_diff(first) if in_full else "",
                output=_end_of(output) if in_full else "",
            )
        )
    return entries


def _diff(finding: Observation) -> str:
    before, after = (textwrap.dedent(text).splitlines() for text in (finding.before, finding.after))
    _, _, _, *lines = [*difflib.unified_diff(before, after, n=3, lineterm="")] or ["", "", ""]
    lines = ["…" if line.startswith("@@") else line for line in lines]
    return "\n".join(lines if len(lines) <= _MOST_DIFF_LINES else [*lines[:_MOST_DIFF_LINES], "…"])


def _end_of(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-_MOST_OUTPUT_LINES:])


def _fixed_entry(evidence: Evidence, test: str) -> _Entry:
    ways = {
        "assertion": "failed an assertion before",
        "exception": "raised an exception before",
        "build": "did not import or compile before",
        "exit status": "exited with an error before",
    }
    return _Entry([test], ways.get(evidence.failed_before.get(test, ""), "failed before"))


def _check_entries(evidence: Evidence) -> Iterator[_Entry]:
    # Where failing tests tell the story, the runner's output would only repeat it.
    needs_output = (kinds.FAILING_CHECK, kinds.ALREADY_RED, kinds.INCOMPLETE, kinds.NO_PASSING_TEST)
    unexplained = {finding.subject for finding in evidence.findings if finding.kind in needs_output}
    for check in evidence.checks:
        output = _end_of(check.output) if check.name in unexplained else ""
        text = f"{'green' if check.passed else 'red'}, {check.summary}".removesuffix(", ")
        yield _Entry([check.name], text, output=output, log=check.log)


def _note_entries(evidence: Evidence) -> Iterator[_Entry]:
    for kind, notes in _by_kind(evidence.of_severity("note")).items():
        omitted = evidence.omitted.get(kind, 0)
        alike: dict[str, list[str]] = {}
        for note in notes:
            text = "" if kind in _NAMES_ONLY else note.detail.partition("\n")[0]
            alike.setdefault(text, []).append(note.subject)
        for text, names in alike.items():
            more = len(names[_MOST_NAMED:]) + (omitted if kind in _NAMES_ONLY else 0)
            yield _Entry(names[:_MOST_NAMED], text, lead=_NAMES_ONLY.get(kind, ""), more=more)
