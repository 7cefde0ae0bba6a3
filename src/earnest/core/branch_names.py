"""Names for an issue's branch."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, count

from anyascii import anyascii

from earnest.core.issue import Issue

_SLUG_LENGTH = 50


def slug(title: str) -> str:
    # Scripts without spaces come out as CamelCase syllables, which read better apart.
    spelled = "".join(c if c.isascii() or c.lower() != c.upper() else f" {c} " for c in title)
    return "-".join(re.findall("[a-z0-9]+", anyascii(spelled).lower()))[:_SLUG_LENGTH].rstrip("-")


def competing_branches(issue: Issue) -> tuple[str, ...]:
    """Glob patterns for the branches whose names could clash with the issue's branch."""
    return (
        f"feature/{issue.id}*",
        f"feature-{issue.id}*",
        "featur[e]",
    )  # As a glob, since a plain "feature" would match feature/* too.


def free_branches(issue: Issue, taken: Collection[str]) -> Iterator[str]:
    """Unused branch names, the usual one first. Git cannot have feature/x beside a branch `feature`."""
    usual = f"feature{'-' if 'feature' in taken else '/'}{issue.id}-{slug(issue.title)}".rstrip("-")
    names = chain([usual], (f"{usual}-{number}" for number in count(2)))
    return (name for name in names if name not in taken)
