"""The message of a commit that holds a coder's work."""

import re

from earnest.core.agent_results import Work
from earnest.core.commit_style import CommitStyle, headline, styled, type_of
from earnest.core.issue import Issue
from earnest.core.phases import Phase
from earnest.text.markdown_escaping import without_closing_keywords
from earnest.text.terminal import printable

_LONGEST_SUBJECT = 100
_LONGEST_BODY = 5000
# A model's message must not skip CI, trigger autosquash, or add trailers in a person's name.
_SKIPS_CI = re.compile(r"\[(skip[ _-]\w+|\w+[ _-]skip|no[ _-]ci)\]", re.IGNORECASE)
_TRAILER = re.compile(r"^([\w-]+-by|skip-checks) ?:.*\n?", re.IGNORECASE | re.MULTILINE)
_AUTOSQUASH = ("fixup!", "squash!", "amend!")


def commit_message(
    issue: Issue, phase: Phase, work: Work, style: CommitStyle, *, is_whole_change: bool
) -> str:
    """The coder's own subject and body where they are fit to keep, or else the issue's title and the summary.

    With `is_whole_change` the commit replaces earlier ones, which a fix's own words would not describe.
    """
    subject, body = " ".join(_harmless(work.commit_subject).split()), work.commit_body
    is_fit = 0 < len(subject) <= _LONGEST_SUBJECT and not subject.startswith(_AUTOSQUASH)
    if is_fit and not is_whole_change:
        subject = styled(subject, issue, style, type_of(issue) if phase.stage == "build" else None)
        reference = f"Refs: #{issue.id}" if issue.is_tracked else ""
        return "\n\n".join(filter(None, [subject, _harmless(body), reference]))
    title = issue.title if phase.stage == "build" or is_whole_change else f"{issue.title} ({phase.name})"
    return f"{headline(issue, _without_commands(title), style)}\n\n{_harmless(body or work.summary)}".strip()


def _harmless(text: str) -> str:
    return _without_commands(_TRAILER.sub("", printable(text[:_LONGEST_BODY]))).strip()


def _without_commands(text: str) -> str:
    return without_closing_keywords(_SKIPS_CI.sub(r"(\1)", text))
