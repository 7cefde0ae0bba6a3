"""Any group of members merged onto the base, in the object store alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from earnest.core.graph import Graph, with_prerequisites
from earnest.git.cli import Git
from earnest.git.merge import commit_tree, merge_trees
from earnest.merge_check.model import Group, Member


@dataclass(frozen=True)
class Combination:
    """The commit that merges a group of branches, or the conflicts that prevent it."""

    commit: str
    """With markers in it, where there are conflicts."""
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class OwnChange:
    """What a member adds to today's base and to the members that it builds on."""

    before: str
    after: str


class Combiner:
    """Merges by history, as a forge does, so commits that branches share count once."""

    def __init__(self, git: Git, base: str, members: Sequence[Member]) -> None:
        self._git = git
        self.members = {member.id: member for member in members}
        self.graph: Graph = {member.id: member.after for member in members}
        self._known: dict[Group, Combination] = {(): Combination(base)}

    async def combined(self, group: Group) -> Combination:
        for length in range(1, len(group) + 1):
            if (start := group[:length]) not in self._known:
                self._known[start] = await self._add(self._known[start[:-1]], self.members[start[-1]])
        return self._known[group]

    async def alone(self, issue: str) -> Combination:
        return await self.combined(with_prerequisites(self.graph, [issue]))

    async def own_change(self, issue: str) -> OwnChange:
        below = await self.combined(with_prerequisites(self.graph, self.graph[issue]))
        return OwnChange(below.commit, (await self.alone(issue)).commit)

    async def _add(self, so_far: Combination, member: Member) -> Combination:
        merged = await merge_trees(self._git, so_far.commit, member.head)
        commit = await commit_tree(
            self._git, merged.tree, [so_far.commit, member.head], merge_message(member)
        )
        return Combination(commit, tuple(dict.fromkeys([*so_far.conflicts, *merged.conflicts])))


def merge_message(member: Member) -> str:
    return f"Merge {member.branch}"
