"""The names that an issue's work goes by."""

import re
from collections.abc import Iterator
from itertools import count

from anyascii import anyascii

from earnest.core.issue import Issue

_SLUG_LENGTH = 50
_ONE_LINE = re.compile(r"\s+")


def slug(title: str) -> str:
    # Scripts without spaces come out as CamelCase syllables, which read better apart.
    spelled = "".join(c if c.isascii() or c.lower() != c.upper() else f" {c} " for c in title)
    return "-".join(re.findall("[a-z0-9]+", anyascii(spelled).lower()))[:_SLUG_LENGTH].rstrip("-")


def branch_names(issue: Issue) -> Iterator[str]:
    """The usual name, then others in case it is taken."""
    usual = f"feature/{issue.id}-{slug(issue.title)}".rstrip("-")
    yield usual
    yield from (f"{usual}-{number}" for number in count(2))


def headline(issue: Issue, title: str) -> str:
    """The subject of the first commit and of the pull request."""
    kind = "fix" if any(label.lower().startswith("bug") for label in issue.labels) else "feat"
    scope = f"#{issue.id}" if issue.on_forge else issue.id
    return f"{kind}({scope}): {_ONE_LINE.sub(' ', title).strip()}"[:200]
