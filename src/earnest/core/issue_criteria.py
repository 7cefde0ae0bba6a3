"""Picks the criteria out of the statements of an issue or a comment, and gives each an id."""

import re
from collections.abc import Sequence
from itertools import count, groupby

from earnest.core.issue import Criterion
from earnest.core.issue_boxes import kinds_of
from earnest.core.issue_dependencies import states_dependency
from earnest.core.issue_headings import Topic
from earnest.core.issue_outline import Statement

_ID = r"(?P<id>[A-Za-z]{1,5}-?\d{1,4}(?:\.\d+)*[a-z]?)"
_ID_FORMS = (
    re.compile(rf"(\*\*|__){_ID}(?:[:.]\1|\1\s*[:.–—-]|\1(?=\s+[^a-z\s]))\s*(?P<text>.+)"),
    re.compile(rf"(\*\*|__){_ID}:\s*(?P<title>.+?)\1(?P<text>.*)"),
    re.compile(rf"(\*\*|__)?(?=(?i:AC)-?\d){_ID}(?(1)\1)(?:[:.)]|\s+[–—-])?\s+(?P<text>.+)"),
    re.compile(rf"{_ID}:\s+(?P<text>.+)"),
)
_PLACEHOLDER = re.compile(r"[\W_]*+(no response|none|n/a|tbd|todo)?[\W_]*", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"(\S{0,30}\d\W{0,30})?~~[^~]+~~(\W*+|\W{0,30}\(.*\))")


def criteria_and_candidates(
    statements: list[Statement], in_form: bool
) -> tuple[tuple[Criterion, ...], tuple[str, ...]]:
    """The criteria, and the boxes that may be tasks or may be part of a form."""
    headed = set(statements_under("criteria", statements))
    loose = [each for each in statements if each.topic == "other" and not _says_nothing(each)]
    boxes = [each for each in loose if each.form == "checkbox"]
    named = {*filter(_has_ac_id, loose), *(box for box in boxes if criterion_of(box.text).id)}
    lists = [] if headed else [list(group) for _, group in groupby(boxes, key=lambda box: box.group)]
    kinds = {box: kind for each in lists for box, kind in zip(each, kinds_of(each, in_form), strict=True)}
    chosen = headed | named | {box for box, kind in kinds.items() if kind == "task"}
    candidates = (box.text for box, kind in kinds.items() if kind == "unsure" and box not in chosen)
    criteria = with_ids([criterion_of(each.text) for each in statements if each in chosen])
    return criteria, tuple(dict.fromkeys(candidates))


def statements_under(topic: Topic, statements: list[Statement]) -> list[Statement]:
    """A section's list items. Its prose counts only when it has an id, or the section has no list."""
    found: list[Statement] = []
    stated = (each for each in statements if each.topic == topic and not _says_nothing(each))
    for _, group in groupby(stated, key=lambda each: each.section):
        section = list(group)
        found += [each for each in section if each.form != "prose" or _has_ac_id(each)] or section
    return found


def _says_nothing(statement: Statement) -> bool:
    text = statement.text.replace("*", "")
    return states_dependency(text) or bool(_STRUCK_OUT.fullmatch(text) or _PLACEHOLDER.fullmatch(text))


def _has_ac_id(statement: Statement) -> bool:
    return criterion_of(statement.text).id.startswith("AC")


def criterion_of(text: str) -> Criterion:
    """Splits a statement into id and text. The id is empty if the text has none."""
    for form in _ID_FORMS:
        if found := form.fullmatch(text):
            return Criterion(found["id"].upper(), found.groupdict().get("title", "") + found["text"])
    return Criterion("", text)


def with_ids(criteria: Sequence[Criterion]) -> tuple[Criterion, ...]:
    """A missing or repeated id is replaced with the next free one, so that no criterion is lost."""
    stated = {criterion.id for criterion in criteria}
    free = (name for number in count(1) if (name := f"AC-{number}") not in stated)
    by_id: dict[str, Criterion] = {}
    for criterion in criteria:
        if by_id.get(criterion.id) != criterion:
            name = criterion.id if criterion.id and criterion.id not in by_id else next(free)
            by_id[name] = Criterion(name, criterion.text, criterion.source)
    return tuple(by_id.values())
