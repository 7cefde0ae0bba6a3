"""Where issues stand, and what to do next. Light on imports, for `status`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from earnest.core.summary import ACTIVE, CLOSED, DELIVERED, Summary
from earnest.reports.advice import has_worktree, local_time, next_action, next_in_short, other_action
from earnest.text.terminal import one_line, printable
from earnest.views.format import count, dollars
from earnest.views.table import Cell, Column, Tone, clipped, paint, stdout_width, table

NOTHING_YET = "Nothing has run here yet. Start with `earnest run ISSUE`."

_TONES: dict[Tone, tuple[str, ...]] = {
    "now": ("running",),
    "good": ("ready", "merged", "planned", "confirmed", "passed", "READY_FOR_MERGE", "AC_MET_BUT_NOT_A_PLUS"),
    "doubtful": ("needs_review", "halted", "waiting", "interrupted", "NEEDS_VERIFICATION"),
    "bad": ("blocked", "failed", "AC_NOT_MET"),
}
_MOST_AS_BLOCKS = 3
_LONGEST_CAUSE = 200
_MOST_FINDINGS = 5
_COLUMNS = (Column("Issue", most=60), Column("State"), Column("Cost", ">"), Column("Next"))


def tone_of(outcome: str) -> Tone:
    """How every view colours an issue's state, or the verdict of the checks or of a review."""
    return next((tone for tone, outcomes in _TONES.items() if outcome in outcomes), "plain")


def summaries_json(summaries: Sequence[Summary]) -> dict[str, object]:
    return {"issues": [{**summary.as_json(), "next_action": next_action(summary)} for summary in summaries]}


def summaries_text(summaries: Sequence[Summary]) -> str:
    """One issue in full, a few in short, and many as a table."""
    if len(summaries) <= _MOST_AS_BLOCKS:
        return "\n\n".join(_block(summary, in_full=len(summaries) == 1) for summary in summaries)
    width = stdout_width()
    heading, *rows = table(_COLUMNS, list(map(_row, summaries)), width)
    lines = [heading]
    for summary, row in zip(summaries, rows, strict=True):
        lines.append(row)
        if cause := cause_in_short(summary) or one_line(" ".join(summary.open_findings)):
            lines.append(paint(clipped(f"  └ {cause}", width or _LONGEST_CAUSE), "dim"))
    return "\n".join([*lines, "", f"{tally(summaries)}.", "`earnest status ISSUE` shows one in full."])


def tally(summaries: Iterable[Summary]) -> str:
    states = Counter(summary.state for summary in summaries)
    return ", ".join(f"{number} {state}" for state, number in states.most_common())


def standing(summary: Summary) -> str:
    """The state, and what it comes from."""
    why = summary.step if summary.state in ("running", "interrupted") else summary.reason
    if why in ("AC_MET", "AC_MET_BUT_NOT_A_PLUS"):
        why = "with open findings" if summary.open_findings else "with remarks"
    return f"{summary.state} ({why})" if why and why != "READY_FOR_MERGE" else summary.state


def cause_in_short(summary: Summary) -> str:
    """Why it stopped for a person, on one line. Empty for an issue that needs nobody."""
    if summary.state in CLOSED | ACTIVE:
        return ""
    return one_line(" ".join(question["question"] for question in summary.questions) or summary.detail)


def _block(summary: Summary, in_full: bool) -> str:
    state = paint(one_line(standing(summary)), tone_of(summary.state))
    lines = printable(summary.detail).splitlines() + _finding_lines(summary.open_findings)
    for number, question in enumerate(summary.questions, 1):
        lines += question_lines(question, f"{number}. ")
    if in_full:
        facts = _facts(summary).items()
        lines += [f"{paint(f'{name:<9}', 'dim')}{one_line(value)}" for name, value in facts if value]
    lines.append(f"Next: {one_line(next_action(summary))}")
    if in_full and (other_way := other_action(summary)):
        lines.append(f"Or:   {other_way}")
    head = f"{one_line(f'#{summary.id} {summary.title}')}  {state}"
    return "\n".join([head, *(f"  {line}" for line in lines)])


def _finding_lines(findings: Sequence[str]) -> list[str]:
    lines = [paint(one_line(finding), "doubtful") for finding in findings[:_MOST_FINDINGS]]
    more = len(findings) - len(lines)
    return [*lines, f"And {more} more in the report."] if more else lines


def question_lines(question: Mapping[str, Any], lead: str = "") -> list[str]:
    """One of a summary's questions, with a letter for each answer on offer."""
    lines = [f"{lead}{one_line(question['question'])}"]
    for letter, choice in choices_of(question).items():
        mark = paint(" (recommended)", "good") if choice == question["recommended"] else ""
        lines.append(f"{' ' * len(lead)}{letter}) {one_line(choice)}{mark}")
    return lines


def choices_of(question: Mapping[str, Any]) -> dict[str, str]:
    choices = filter(None, dict.fromkeys([*question["options"], question["recommended"]]))
    return dict(zip("abcdefghijklmnopqrstuvwxyz", choices, strict=False))


def _facts(summary: Summary) -> dict[str, str | None]:
    spent = [dollars(summary.cost_usd), f"{count(summary.tokens)} tokens" if summary.tokens else ""]
    return {
        "Agent": ": ".join(filter(None, [summary.executor, summary.activity])),
        "Round": str(summary.iteration) if summary.iteration > 1 else None,
        "Branch": summary.branch,
        "PR": summary.pr,
        "Worker": summary.worker,
        "Worktree": summary.worktree if has_worktree(summary) else None,
        "Spent": ", ".join(filter(None, spent)),
        "Updated": local_time(summary.updated_at) if summary.updated_at else None,
    }


def _row(summary: Summary) -> list[Cell | str]:
    state = Cell(summary.state if summary.state in DELIVERED else standing(summary), tone_of(summary.state))
    return [f"#{summary.id} {summary.title}", state, dollars(summary.cost_usd), next_in_short(summary)]
