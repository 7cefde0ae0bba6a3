"""The report's list of what nobody checked."""

from collections.abc import Iterator, Sequence

from earnest.core.agent_findings import reports_of_tree
from earnest.core.agent_results import Report
from earnest.core.state import State
from earnest.text.markdown_escaping import code_span, escape_inline
from earnest.text.phrases import shortened

_MOST_FILES = 15
_MOST_BOXES = 5
_LONGEST_BOX = 60


def not_checked(state: State) -> Iterator[str]:
    evidence, reviews, written_first = (
        state.current_evidence,
        state.current_reviews,
        state.progress.tests_first,
    )
    yield from map(escape_inline, state.job.caveats)
    yield from _boxes_left_out(state)
    yield from _dropped_criteria(state)
    yield from _unseen_attachments(state)
    if evidence is None:
        has_run = state.judgements.evidence is not None
        yield (
            "The checks last ran on an earlier commit."
            if has_run
            else "The checks have not run on this tree."
        )
    if state.branch.undelivered:
        yield f"Kept locally and not delivered, because git ignores them: {_files(state.branch.undelivered)}."
    for edit in state.branch.submodule_edits[-_MOST_FILES:]:
        yield (
            f"Edits inside the submodule {code_span(edit.path)} belong in its own repository, and are not "
            f"delivered. They are kept in {code_span(edit.kept_as)} in the git folder."
        )
    if not_shown := list(
        dict.fromkeys(path for called in state.judged.values() for path in called.not_shown)
    ):
        yield f"Not shown in full to the reviewer, as generated, binary or too long: {_files(not_shown)}."
    if not reviews:
        yield "No reviewer has judged this tree."
    if written_first and written_first.verdict != "failed":
        yield "The tests that were written first did not fail before the change, so they show little."
    for phase, report in reports_of_tree(state).items():
        if report == Report():
            yield f"The {phase} phase reported nothing."
    for message in state.messages.directives[state.messages.directives_coded :]:
        yield f"Your directive reached no coder: {escape_inline(message.message)}"
    for message in state.messages.waiting:
        yield f"Your {message.type} came after the last agent call: {escape_inline(message.message)}"
    yield "Whether the change is right: statuses are a model's judgement, and tests only narrow the doubt."


def _files(paths: Sequence[str]) -> str:
    return ", ".join(map(code_span, paths[:_MOST_FILES])) + (" and more" if len(paths) > _MOST_FILES else "")


def _boxes_left_out(state: State) -> Iterator[str]:
    taken = {criterion.text for criterion in state.criteria}
    if boxes := [text for text in state.job.issue.candidates if text not in taken]:
        shown = "; ".join(escape_inline(shortened(text, _LONGEST_BOX)) for text in boxes[:_MOST_BOXES])
        more = f"; and {len(boxes) - _MOST_BOXES} more" if len(boxes) > _MOST_BOXES else ""
        yield f"Checkboxes that were taken for part of a form, and not for criteria: {shown}{more}"


def _dropped_criteria(state: State) -> Iterator[str]:
    current = {criterion.text for criterion in state.criteria}
    for text in state.conversation.found_unmet:
        if text not in current:
            yield f"A criterion that was unmet, and that a new plan then dropped: {escape_inline(text)}"


def _unseen_attachments(state: State) -> Iterator[str]:
    calls = [*state.progress.done.values(), *state.progress.fixes[-1:], *state.judged.values()]
    for each in dict.fromkeys(each for called in calls for each in called.unseen):
        missed = [called.phase for called in calls if each in called.unseen]
        who = "No agent saw" if len(missed) == len(calls) else f"The agent of {', '.join(missed)} did not see"
        yield f"{who} the attachment {code_span(each.name)}: {escape_inline(each.reason)}."
