"""Whether delivered branches are safe together: the records of a merge check, and its rules."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from earnest.core.evidence import Evidence
from earnest.core.graph import Graph, with_prerequisites
from earnest.core.line_range import LineRange

MergeVerdict = Literal["safe", "resolved", "needs_review", "unsafe"]
Group = tuple[str, ...]
"""Issue ids, each after those that it builds on."""


@dataclass(frozen=True)
class Member:
    """A delivered issue's branch, as it is now."""

    id: str
    reference: str
    """What `earnest run` takes for it."""
    title: str
    state: str
    branch: str
    head: str
    delivered_head: str
    after: tuple[str, ...] = ()
    """The members that it builds on."""
    built_on: dict[str, str] = field(default_factory=dict)
    """The head that each unmerged parent had when this was delivered."""
    pull_number: int | None = None
    pr: str | None = None
    ci: Literal["none", "pending", "passed", "failed"] | None = None
    """None unless it was watched."""
    ci_jobs: tuple[str, ...] = ()
    """Those that failed, or else those that have not finished."""


@dataclass(frozen=True)
class Problem:
    """A group that cannot be merged whole, and from which no issue can be left out. Its last is held back."""

    kind: Literal["conflict", "checks", "ci"]
    issues: Group
    files: tuple[str, ...] = ()
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Overlap:
    """A file that unrelated issues both change."""

    path: str
    lines: dict[str, tuple[LineRange, ...]]
    """By issue, numbered as before its change."""
    same_lines: bool


@dataclass(frozen=True)
class Leftover:
    """Something that one issue removes and the combined tree still has."""

    issue: str
    kind: Literal["name", "line"]
    removed: str
    places: tuple[str, ...]
    """Each as `path:line` in the combined tree."""


@dataclass(frozen=True)
class Integration:
    """All members on one branch of Earnest's own, with an agent's resolution of their conflicts."""

    branch: str
    head: str | None = None
    evidence: Evidence | None = None
    failure: str | None = None
    """Why there is no head."""


@dataclass(frozen=True)
class MergeCheck:
    """The result of `earnest merge`."""

    base: str
    base_commit: str
    members: tuple[Member, ...]
    order: Group
    """Those that can be merged together, in the order suggested."""
    evidence: Evidence | None
    """For `order` combined."""
    problems: tuple[Problem, ...] = ()
    overlaps: tuple[Overlap, ...] = ()
    leftovers: tuple[Leftover, ...] = ()
    integration: Integration | None = None

    @property
    def held_back(self) -> Group:
        return tuple(member.id for member in self.members if member.id not in self.order)

    @property
    def behind(self) -> Group:
        """Those with a parent that has since been merged, closed or changed."""
        heads = {member.id: member.head for member in self.members}
        return tuple(member.id for member in self.members if not member.built_on.items() <= heads.items())

    @property
    def verdict(self) -> MergeVerdict:
        resolved = self.integration.evidence if self.integration else None
        evidence, ci = resolved or self.evidence, {member.ci for member in self.members}
        if (self.problems and not resolved) or not evidence or evidence.verdict == "failed" or "failed" in ci:
            return "unsafe"
        if evidence.verdict == "needs_review" or self.leftovers or ci & {"pending", "none"}:
            return "needs_review"
        return "resolved" if resolved else "safe"


def without(graph: Graph, group: Group, held: str) -> Group:
    """Whatever builds on the held issue goes too."""
    return tuple(issue for issue in group if held not in with_prerequisites(graph, [issue]))


async def smallest_failing(graph: Graph, group: Group, fails: Callable[[Group], Awaitable[bool]]) -> Group:
    """A part of the failing `group` that needs each of its issues to fail.

    Bisects for the shortest failing prefix, whose last issue is a culprit, and repeats. So k culprits
    among n issues cost about k * log2(n) trials.
    """
    culprits: list[str] = []
    suspects: Sequence[str] = group
    while suspects:
        passing, failing = 0, len(suspects)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if await fails(with_prerequisites(graph, [*culprits, *suspects[:middle]])):
                failing = middle
            else:
                passing = middle
        culprits.append(suspects[passing])
        suspects = suspects[:passing]
        if suspects and await fails(with_prerequisites(graph, culprits)):
            break
    return with_prerequisites(graph, culprits)
