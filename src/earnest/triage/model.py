"""Triage: what an agent says of an issue, and what code works out from that."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from earnest.core.failures import Failure
from earnest.core.graph import in_order, shared_files, unrelated_pairs
from earnest.core.issue import Issue
from earnest.core.record import Record

Action = Literal["proceed", "clarify", "rewrite", "merge", "park", "close"]

MOST_CRITERIA = 8
MOST_FILES = 12
MOST_FOLDERS = 4

_VAGUE = re.compile(
    r"\b(?:properly|correctly|appropriate(?:ly)?|as (?:expected|needed)|works? (?:well|fine)|gracefully"
    r"|user.friendly|intuitive|robust|seamless(?:ly)?|reasonabl[ey]|where possible|and so on|etc|tbd)\b",
    re.IGNORECASE,
)
_UNMEASURED = re.compile(
    r"\b(?:fast(?:er)?|quick(?:ly|er)?|efficient(?:ly)?|performant|scalable|better|improved?|cleaner)\b",
    re.IGNORECASE,
)
_CODE_SPAN = re.compile(r"`[^`]*`")


class Assessment(Record, frozen=True):
    """An agent's advice on one issue."""

    action: Action
    reason: Annotated[str, Meta(min_length=1, description="Why, with the file or line that shows it.")]
    questions: Annotated[tuple[str, ...], Meta(description="What the issue's author must settle.")] = ()
    files: Annotated[tuple[str, ...], Meta(description="Paths that the work would change or add.")] = ()
    overlaps: Annotated[tuple[str | int, ...], Meta(description="Ids of issues with work in common.")] = ()
    merge_with: Annotated[str | int | None, Meta(description="Only for merge: the other issue's id.")] = None

    def __post_init__(self) -> None:
        if self.action == "merge" and self.merge_with in (None, ""):
            raise ValueError("the action `merge` needs `merge_with`")


@dataclass(frozen=True)
class Caution:
    """A warning about an issue that code worked out."""

    kind: Literal["no_criteria", "vague_criterion", "scope", "dependency"]
    detail: str


@dataclass(frozen=True)
class Triaged:
    """One issue with its assessment and warnings."""

    issue: Issue
    assessment: Assessment | None = None
    failure: Failure | None = None
    warnings: tuple[Caution, ...] = ()
    overlaps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By other issue, the files in common. There are none where only an agent named the overlap."""


@dataclass(frozen=True)
class Triage:
    """The result of `earnest assess`."""

    issues: tuple[Triaged, ...]
    commands: tuple[str, ...]
    """They run the issues that can proceed."""


def triage(
    issues: Sequence[Issue],
    answers: Mapping[str, Assessment | Failure],
    base: str | None,
    caveats: Mapping[str, Sequence[str]] = {},
) -> Triage:
    """`caveats` name each issue's open dependencies outside the set."""
    said = {
        issue.id: _tidied(answer) for issue in issues if isinstance(answer := answers[issue.id], Assessment)
    }
    overlaps, ready = _overlaps(issues, said), _able_to_proceed(issues, said)
    triaged = []
    for issue in issues:
        answer, assessment = answers[issue.id], said.get(issue.id)
        warnings = [*criteria_warnings(issue), *_scope_warnings(issue, assessment)]
        warnings += [
            Caution("dependency", f"It depends on #{other}, which cannot proceed yet.")
            for other in issue.depends_on
            if other in answers and other not in ready
        ]
        warnings += [Caution("dependency", caveat) for caveat in caveats.get(issue.id, ())]
        failure = answer if isinstance(answer, Failure) else None
        triaged.append(Triaged(issue, assessment, failure, tuple(warnings), overlaps[issue.id]))
    return Triage(tuple(triaged), tuple(_commands(ready, overlaps, base)))


def _tidied(assessment: Assessment) -> Assessment:
    def as_id(named: str | int) -> str:
        return str(named).strip().removeprefix("#")

    paths = (posixpath.normpath(path.strip()) for path in assessment.files if path.strip())
    return replace(
        assessment,
        files=tuple(dict.fromkeys(paths)),
        overlaps=tuple(map(as_id, assessment.overlaps)),
        merge_with=as_id(str(assessment.merge_with)) if assessment.action == "merge" else None,
    )


def criteria_warnings(issue: Issue) -> Iterator[Caution]:
    if not issue.criteria:
        yield Caution("no_criteria", "It states no acceptance criteria, so a planner would choose them.")
    for criterion in issue.criteria:
        prose = _CODE_SPAN.sub("", criterion.text)
        has_figure = any(character.isdigit() for character in criterion.text)
        if word := _VAGUE.search(prose) or (None if has_figure else _UNMEASURED.search(prose)):
            yield Caution("vague_criterion", f'{criterion.id} says "{word[0]}", which no test can show.')


def _scope_warnings(issue: Issue, assessment: Assessment | None) -> Iterator[Caution]:
    files = assessment.files if assessment else ()
    sizes = (
        (len(issue.criteria), MOST_CRITERIA, "criteria"),
        (len(files), MOST_FILES, "files"),
        (len({posixpath.dirname(path) for path in files}), MOST_FOLDERS, "folders"),
    )
    if too_many := [f"{count} {what}" for count, most, what in sizes if count > most]:
        yield Caution("scope", f"It is large: {', '.join(too_many)}. Consider splitting it.")


def _overlaps(issues: Sequence[Issue], said: Mapping[str, Assessment]) -> dict[str, dict[str, list[str]]]:
    overlaps: dict[str, dict[str, list[str]]] = {issue.id: {} for issue in issues}
    for issue, assessment in said.items():
        for other in map(str, assessment.overlaps):
            if other in overlaps and other != issue:
                overlaps[issue][other], overlaps[other][issue] = [], []
    graph = {issue.id: issue.depends_on for issue in issues}
    files = {issue: assessment.files for issue, assessment in said.items() if assessment.action != "close"}
    for path, sharing in shared_files(graph, files).items():
        for one, other in unrelated_pairs(graph, sharing):
            overlaps[one].setdefault(other, []).append(path)
            overlaps[other].setdefault(one, []).append(path)
    return overlaps


def _able_to_proceed(issues: Sequence[Issue], said: Mapping[str, Assessment]) -> dict[str, Issue]:
    """Each after those that it depends on. One that depends on an issue that must wait waits too."""
    by_id, ready = {issue.id: issue for issue in issues}, dict[str, Issue]()
    for issue in map(by_id.__getitem__, in_order({issue.id: issue.depends_on for issue in issues})):
        waits = any(other in by_id and other not in ready for other in issue.depends_on)
        if issue.id in said and said[issue.id].action == "proceed" and not waits:
            ready[issue.id] = issue
    return ready


def _commands(
    ready: Mapping[str, Issue], overlaps: Mapping[str, Mapping[str, Sequence[str]]], base: str | None
) -> Iterator[str]:
    """Issues with files in common are chained, so that each builds on the last instead of conflicting."""
    rivals = {i: {other for other, files in overlaps[i].items() if files and other in ready} for i in ready}
    groups: list[set[str]] = []
    for issue in ready.values():
        linked = [group for group in groups if group & {*rivals[issue.id], *issue.depends_on}]
        groups = [*(group for group in groups if group not in linked), {issue.id}.union(*linked)]
    chains = [group for group in groups if any(rivals[issue] for issue in group)]
    for group in filter(None, [set(ready).difference(*chains), *chains]):
        flags = [*(["--chain"] if group in chains else []), *(["--base", base] if base else [])]
        references = [issue.path or issue.id for issue in ready.values() if issue.id in group]
        yield shlex.join(["earnest", "run", *flags, *references])
