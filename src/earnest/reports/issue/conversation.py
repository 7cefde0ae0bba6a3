"""The report's sections on what was asked of people, and what they asked for."""

from collections.abc import Iterator, Sequence

from earnest.core.agent_results import Question
from earnest.core.conversation import Answer
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import DELIVERED, QUESTIONS, WAITS_FOR_PERSON
from earnest.core.waits import assumed_questions, open_questions
from earnest.reports.layout import bullets, section
from earnest.text.markdown_escaping import escape_inline
from earnest.text.phrases import shortened

_LONGEST_TEXT = 600


def questions(state: State, ending: Ending) -> str:
    return section("Questions", question_list(open_questions(state))) if ending.reason == QUESTIONS else ""


def question_list(asked: Sequence[Question]) -> str:
    lines = []
    for number, question in enumerate(asked, 1):
        lines.append(f"{number}. {escape_inline(question.question)}")
        for option in question.choices:
            mark = " **(recommended)**" if option == question.recommended else ""
            lines.append(f"   - {escape_inline(option)}{mark}")
    return "\n".join(lines)


def unmet_requests(state: State, ending: Ending) -> str:
    """The section that lists unmet requests, for work that was not delivered."""
    if ending.state in DELIVERED | {"planned"} or ending.reason in WAITS_FOR_PERSON:
        return ""
    return section("Requests that are not met", bullets(_unmet(state)))


def _unmet(state: State) -> Iterator[str]:
    said = [judged for review in state.current_reviews.values() for judged in review.criteria]
    for criterion in (criterion for criterion in state.criteria if criterion.source == "request"):
        statuses = {judged.status for judged in said if judged.id == criterion.id}
        if not (statuses and statuses <= {"met", "superseded"}):
            yield f"**{criterion.id}** {_short(criterion.text)}"


def assumptions(state: State, ending: Ending) -> str:
    lines = (
        f"{_short(question.question)} **Assumed:** {_short(question.recommended) or 'what the plan says'}"
        for question in assumed_questions(state)
    )
    return section("Assumed, without asking a person", bullets(lines))


def answers(state: State, ending: Ending) -> str:
    return section("Answered by a person", bullets(map(_answer, state.conversation.answers)))


def _answer(answer: Answer) -> str:
    by = f" by {escape_inline(answer.author)}" if answer.author else ""
    return " ".join(
        [*(_short(each.question) for each in answer.questions), f"**Answer{by}:**", _short(answer.text)]
    )


def _short(text: str) -> str:
    return escape_inline(shortened(text, _LONGEST_TEXT))
