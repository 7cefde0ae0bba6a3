"""A triage for the terminal, for an issue's comment and for scripts."""

from collections.abc import Iterator
from dataclasses import asdict

import click
import msgspec

from earnest.core.usage import Usage
from earnest.reports.layout import paragraphs
from earnest.text.markdown_escaping import code_span, escape_inline
from earnest.text.phrases import first_few
from earnest.text.terminal import one_line, printable
from earnest.triage.model import Triage, Triaged

_COLOURS = {"proceed": "green", "not assessed": "red"}
_MOST_FILES = 8


def triage_text(triage: Triage) -> str:
    commands = [f"  {printable(command)}" for command in triage.commands]
    ending = "\n".join(["To go ahead:", *commands]) if commands else "No issue can proceed as it stands."
    return "\n\n".join([*map(_block, triage.issues), ending])


def _block(triaged: Triaged) -> str:
    action, issue = _action(triaged), triaged.issue
    head = one_line(f"#{issue.id} {issue.title}")
    styled = click.style(one_line(action), fg=_COLOURS.get(action, "yellow"), bold=True)
    lines = [_reason(triaged), *(f"{label}: {text}" for label, text in _remarks(triaged))]
    return "\n".join(
        [f"{head}  {styled}", *(f"  {line}" for line in printable("\n".join(lines)).splitlines())]
    )


def triage_comment(triaged: Triaged) -> str:
    """For an issue on a forge."""
    proceeds = _action(triaged) == "proceed"
    parts = [
        f"## Assessment: {escape_inline(_action(triaged))}",
        escape_inline(_reason(triaged)),
        "\n".join(f"- **{label}:** {escape_inline(text)}" for label, text in _remarks(triaged)),
        f"To start it: {code_span(f'earnest run {triaged.issue.id}')}" if proceeds else "",
        "_An agent's opinion, posted by Earnest. Nothing else was changed._",
    ]
    return paragraphs(*parts)


def triage_json(triage: Triage, spent: Usage) -> dict[str, object]:
    issues = [*map(_entry, triage.issues)]
    usage = msgspec.structs.asdict(spent) | {"cost_usd": round(spent.cost_usd, 6)}
    return {"issues": issues, "commands": triage.commands, "usage": usage}


def _entry(triaged: Triaged) -> dict[str, object]:
    said, failure = triaged.assessment, triaged.failure
    return {
        "id": triaged.issue.id,
        "title": triaged.issue.title,
        "action": said.action if said else None,
        "reason": said.reason if said else None,
        "merge_with": said.merge_with if said else None,
        "questions": said.questions if said else (),
        "files": said.files if said else (),
        "overlaps": [{"id": other, "files": files} for other, files in triaged.overlaps.items()],
        "warnings": [*map(asdict, triaged.warnings)],
        "error": {"kind": failure.kind, "message": failure.message} if failure else None,
    }


def _action(triaged: Triaged) -> str:
    said = triaged.assessment
    if said is None:
        return "not assessed"
    return f"merge with #{said.merge_with}" if said.merge_with else said.action


def _reason(triaged: Triaged) -> str:
    if triaged.failure:
        return triaged.failure.message
    return triaged.assessment.reason if triaged.assessment else ""


def _remarks(triaged: Triaged) -> Iterator[tuple[str, str]]:
    said = triaged.assessment
    for question in said.questions if said else ():
        yield "Question", question
    for warning in triaged.warnings:
        yield "Warning", warning.detail
    for other, files in triaged.overlaps.items():
        yield "Overlap", f"#{other}, in {first_few(files, _MOST_FILES)}" if files else f"#{other}"
    if said and said.files:
        yield "Likely files", first_few(said.files, _MOST_FILES)
