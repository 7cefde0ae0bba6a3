"""Evidence for people: the verdict, the files, where to look, and what the checks did and did not show."""

from collections.abc import Iterator, Sequence

import click
from msgspec.structs import asdict

from earnest.core import evidence as kinds
from earnest.core.evidence import Evidence, Strength
from earnest.reports.entries import Entry, markdown_item, terminal_lines
from earnest.reports.files import file_entries, files_markdown, files_total
from earnest.reports.layout import fitting, folded, list_of, paragraphs, section
from earnest.reports.places import end_of, is_worth_a_look, places_markdown, places_of
from earnest.text.markdown_escaping import code_span
from earnest.text.phrases import counted
from earnest.text.terminal import printable

_NOTE_TITLES = {
    kinds.ALREADY_FAILING: "Failing before the change too",
    kinds.FLAKY: "Flaky, passed on a second run",
    kinds.REMOVED_TEST: "Moved or renamed",
}
_HOW_IT_FAILED = {
    "assertion": "failed an assertion before",
    "exception": "raised an exception before",
    "build": "did not import or compile before",
    "exit status": "exited with an error before",
}
_COLOURS = {"confirmed": "green", "passed": "green", "needs_review": "yellow", "failed": "red"}
_MOST_NAMED = 3
_MOST_LISTED = 15
_MOST_UNFOLDED = 5
_LIST_BYTES = 2500


def evidence_markdown(evidence: Evidence, heading_level: int = 2) -> str:
    level = heading_level + 1
    parts = [
        section(f"Evidence: {verdict_in_words(evidence)}", meaning(evidence), heading_level),
        files_markdown(evidence.diffstat),
        section("Where to look", places_markdown(places_of(evidence)), level),
        section("What Earnest ran", runs_markdown(evidence), level),
        section("Not checked", unchecked_markdown(evidence), level),
        reproduce_markdown(evidence),
    ]
    return paragraphs(*parts) + "\n"


def runs_markdown(evidence: Evidence) -> str:
    fixed, left_out = _fixed_entries(evidence)
    listed, total = _list(fixed, left_out), len(fixed) + left_out
    is_long = total > _MOST_UNFOLDED
    return paragraphs(
        _list(list(_check_entries(evidence))),
        listed and (folded(f"From red to green: {total} tests", listed) if is_long else "From red to green:"),
        "" if is_long else listed,
        folded("Notes", _list(list(_note_entries(evidence)))),
    )


def unchecked_markdown(evidence: Evidence) -> str:
    return _list(list(_unchecked_entries(evidence)))


def reproduce_markdown(evidence: Evidence) -> str:
    return evidence.reproduce and f"Reproduce: {code_span(evidence.reproduce)}"


def evidence_json(evidence: Evidence) -> dict[str, object]:
    """The evidence as JSON with every key, including the defaults that stored records leave out."""
    stat = evidence.diffstat
    return asdict(evidence) | {
        "checks": [*map(asdict, evidence.checks)],
        "findings": [*map(asdict, evidence.findings)],
        "strength": evidence.strength and asdict(evidence.strength),
        "diffstat": stat and asdict(stat) | {"files": [*map(asdict, stat.files)]},
    }


def evidence_text(evidence: Evidence) -> str:
    """The evidence for a terminal, with colours that `click.echo` drops where they are not wanted."""
    verdict = click.style(verdict_in_words(evidence).upper(), fg=_COLOURS[evidence.verdict], bold=True)
    lines = [
        f"{verdict}  {_verdict_sentence(evidence)}",
        *filter(None, [_strength_sentence(evidence.strength)]),
    ]
    if stat := evidence.diffstat:
        files = file_entries(stat)[:_MOST_LISTED]
        lines += _text_section(files_total(stat), files, stat.count - len(files))
    places = places_of(evidence)
    lines += _text_section("Where to look", [*places.first, *places.others], places.left_out)
    lines += _text_section("Checks", list(_check_entries(evidence)))
    lines += _text_section("From red to green", *_fixed_entries(evidence))
    lines += _text_section("Notes", list(_note_entries(evidence)))
    lines += _text_section("Not checked", list(_unchecked_entries(evidence)))
    if evidence.reproduce:
        lines += ["", f"Reproduce: {printable(evidence.reproduce)}"]
    return "\n".join(lines)


def verdict_in_words(evidence: Evidence) -> str:
    return evidence.verdict.replace("_", " ")


def meaning(evidence: Evidence) -> str:
    """What the verdict says, and how strong the tests are."""
    return f"{_verdict_sentence(evidence)} {_strength_sentence(evidence.strength)}".strip()


def _verdict_sentence(evidence: Evidence) -> str:
    fixed = len(evidence.fixed_tests) + evidence.omitted.get("fixed_tests", 0)
    changed = len(evidence.of_kind(kinds.CHANGED_TEST)) + evidence.omitted.get(kinds.CHANGED_TEST, 0)
    match evidence.verdict:
        case "confirmed":
            fail, passes = ("fails", "passes") if fixed == 1 else ("fail", "pass")
            tests = f"{counted(fixed, 'test')} {fail} on the old code and {passes} on the new."
            return f"{tests} The old tests still hold."
        case "passed":
            return "Nothing broke, but no test was seen to notice this change."
        case "needs_review" if evidence.of_kind(kinds.SPECIAL_CASED):
            return "The code looks fitted to its tests, so their passing shows little. A person must look."
        case "needs_review" if changed:
            tests = f"{counted(changed, 'old test')} no longer {'holds' if changed == 1 else 'hold'}"
            return f"{tests}. A person must decide whether that is meant."
        case "needs_review":
            return "The checks cannot vouch for this change. A person must look."
        case _:
            return "This change must not be merged as it is."


def _strength_sentence(strength: Strength | None) -> str:
    if strength is None or not strength.changed_lines:
        return ""
    run = f"The tests run {strength.executed_lines:,} of {counted(strength.changed_lines, 'changed line')}"
    noticed = f", and notice {strength.noticed_mutants} of {counted(strength.mutants, 'deliberate fault')}"
    partial = "" if strength.complete else " Not everything could be measured."
    return f"{run}{noticed if strength.mutants else ''}.{partial}"


def _list(entries: Sequence[Entry], left_out: int = 0) -> str:
    items = fitting(map(markdown_item, entries), _LIST_BYTES)
    return list_of(items, left_out + len(entries) - len(items))


def _text_section(title: str, entries: Sequence[Entry], left_out: int = 0) -> list[str]:
    lines = [f"  {line}".rstrip() for entry in entries for line in terminal_lines(entry)]
    more = [f"  and {left_out} more"] if left_out else []
    return ["", click.style(title, bold=True), *lines, *more] if entries else []


def _fixed_entries(evidence: Evidence) -> tuple[list[Entry], int]:
    """Entries for the fixed tests, and how many more were left out."""
    # A test with a changed expectation fails on the old code too, but that does not show a fix.
    changed = {finding.subject for finding in evidence.of_kind(kinds.CHANGED_TEST)}
    fixed = [test for test in evidence.fixed_tests if test not in changed]
    entries = [
        Entry([test], _HOW_IT_FAILED.get(evidence.failed_before.get(test, ""), "failed before"))
        for test in fixed[:_MOST_LISTED]
    ]
    return entries, len(fixed) - len(entries) + evidence.omitted.get("fixed_tests", 0)


def _check_entries(evidence: Evidence) -> Iterator[Entry]:
    # Show a check's output only where no failing test explains it.
    needs_output = (kinds.FAILING_CHECK, kinds.ALREADY_RED, kinds.INCOMPLETE, kinds.NO_PASSING_TEST)
    unexplained = {finding.subject for finding in evidence.findings if finding.kind in needs_output}
    for check in sorted(evidence.checks, key=lambda check: check.passed):
        output = end_of(check.output) if check.name in unexplained else ""
        text = f"{'green' if check.passed else 'red'}, {check.summary}".removesuffix(", ")
        source = f" (from {check.source})" if check.source else ""
        yield Entry([check.name], text + source, output=output, log=check.log)
    if evidence.setup_source:
        yield Entry(["setup"], f"from {evidence.setup_source}")


def _note_entries(evidence: Evidence) -> Iterator[Entry]:
    notes = [f.kind for f in evidence.findings if not is_worth_a_look(f) and f.kind != kinds.UNCHECKED]
    for kind in dict.fromkeys(notes):
        yield from _notes_of_kind(evidence, kind)


def _unchecked_entries(evidence: Evidence) -> Iterator[Entry]:
    return _notes_of_kind(evidence, kinds.UNCHECKED)


def _notes_of_kind(evidence: Evidence, kind: str) -> Iterator[Entry]:
    """Entries for the notes of one kind. Notes with the same text share an entry."""
    title, alike = _NOTE_TITLES.get(kind, ""), dict[str, list[str]]()
    for note in evidence.of_kind(kind):
        if not is_worth_a_look(note):
            alike.setdefault("" if title else note.detail.partition("\n")[0], []).append(note.subject)
    for text, names in alike.items():
        more = len(names[_MOST_NAMED:]) + (evidence.omitted.get(kind, 0) if title else 0)
        yield Entry(names[:_MOST_NAMED], text, lead=title, more=more)
