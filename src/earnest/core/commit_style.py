"""How a repository words its commit subjects, and how an issue's title is put in that style."""

import re
from collections.abc import Callable, Sequence

from earnest.core.issue import Issue
from earnest.core.record import Record

_TYPES = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert"
_TYPED = re.compile(rf"(?P<type>{_TYPES})(?P<scope>\([^()]*\))?(?P<breaking>!)?: +(?=\S)", re.IGNORECASE)
_AREA = re.compile(r"([\w./-]+): +(?=\S)")
_ISSUE_SCOPE = re.compile(r"\w+\(#?\d+\)")
# As issue forms start a title: `[Bug]: `, `Feature request: `, `🐛 Bug - `.
_TAG = re.compile(r"[^\w\[]*(?:\[([\w -]+)\] *[:-]?|([\w ]+?) *(?::| - )) *(?=\S)")
_TYPE_OF_WORDS = {
    "fix": "bug|bugs|bugfix|bug fix|bug report|fix|defect|regression|crash",
    "feat": "feat|feature|feature request|enhancement",
    "perf": "perf|performance",
    "refactor": "refactor|refactoring",
    "docs": "doc|docs|documentation",
    "test": "test|tests|testing",
    "ci": "ci",
    "chore": "chore|cleanup|dependencies",
}
"""Of several labels, the one that comes first here decides."""
_FEWEST_SUBJECTS = 3
_LONGEST_HEADLINE = 200


class CommitStyle(Record, frozen=True):
    """What most of a repository's subjects look like. The default is for a history too short to tell."""

    typed: bool = True
    """Subjects start with a type, as in `fix(cart): `."""
    issue_as_scope: bool = True
    areas: bool = False
    """Subjects start with a part of the code, as in `parser: `."""
    lower_case: bool = False


def style_of(subjects: Sequence[str]) -> CommitStyle:
    if len(subjects) < _FEWEST_SUBJECTS:
        return CommitStyle()

    def mostly(holds: Callable[[str], object]) -> bool:
        return 2 * sum(bool(holds(subject)) for subject in subjects) > len(subjects)

    return CommitStyle(
        typed=mostly(_TYPED.match),
        issue_as_scope=mostly(_ISSUE_SCOPE.match),
        areas=mostly(_AREA.match),
        lower_case=mostly(lambda subject: _without_prefix(subject)[:1].islower()),
    )


def headline(issue: Issue, title: str, style: CommitStyle) -> str:
    """The title of the pull request, and the subject of a commit for which the coder gave none."""
    return styled(_without_tag(" ".join(title.split())), issue, style, type_of(issue))[:_LONGEST_HEADLINE]


def styled(subject: str, issue: Issue, style: CommitStyle, kind: str | None = None) -> str:
    """The subject with one type prefix if the repository uses them, else none. `kind` overrides its type."""
    own, area = _TYPED.match(subject), _AREA.match(subject)
    if not style.typed:
        # In a repository that prefixes areas, `docs: ` and `test: ` name areas, so they stay.
        is_area = own and area and style.areas and own["type"].lower() not in ("feat", "fix", "chore")
        return _cased(subject[own.end() :], style) if own and not is_area else subject
    if own:
        return f"{kind or own['type'].lower()}{subject[own.end('type') :]}"
    kind = kind or type_of(issue) or "feat"
    if area:
        return f"{kind}({area[1]}): {_cased(subject[area.end() :], style)}"
    scope = f"({'#' if issue.is_tracked else ''}{issue.id})" if style.issue_as_scope else ""
    return f"{kind}{scope}: {_cased(subject, style)}"


def type_of(issue: Issue) -> str | None:
    """The type that the title's own prefix states, or else a label such as `bug` or `kind/bug`."""
    if own := _TYPED.match(issue.title):
        return own["type"].lower()
    by_labels = {_type_named(label) for label in issue.labels}
    return _tagged_type(issue.title) or next((kind for kind in _TYPE_OF_WORDS if kind in by_labels), None)


def _type_named(label: str) -> str | None:
    # Labels come as `kind/bug`, `type: bug`, `C-bug`, `T: bug`, `:bug: bug` and `bug: confirmed`.
    words = " ".join(re.findall(r"[a-z]+", re.sub(r"^:\w+: (?=\w)", "", label.lower())))
    name = re.sub(r"^(kind|type|category|issue|[ct]) ", "", words)
    name = "bug" if name.startswith("bug ") else name
    return next((kind for kind, names in _TYPE_OF_WORDS.items() if re.fullmatch(names, name)), None)


def _tagged_type(title: str) -> str | None:
    tag = _TAG.match(title)
    name = (tag[1] or tag[2]).lower() if tag else ""
    return next((kind for kind, names in _TYPE_OF_WORDS.items() if re.fullmatch(names, name)), None)


def _without_tag(title: str) -> str:
    is_tag = not _TYPED.match(title) and _tagged_type(title)
    return _TAG.sub("", title, count=1) if is_tag else title


def _without_prefix(subject: str) -> str:
    prefix = _TYPED.match(subject) or _AREA.match(subject)
    return subject[prefix.end() :] if prefix else subject


def _cased(text: str, style: CommitStyle) -> str:
    """Matches the style's case in the first word, unless that is a name such as `getUser` or `HTTP`."""
    if not re.match(r"[A-Za-z][a-z]+(\s|$)", text):
        return text
    return (text[0].lower() if style.lower_case else text[0].upper()) + text[1:]
