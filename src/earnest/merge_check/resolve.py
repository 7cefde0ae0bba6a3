"""Has an agent resolve the members' conflicts, on an integration branch of Earnest's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import anyio

from earnest.config.phases import registry
from earnest.core.evidence import CHANGED_TEST, Evidence, Observation
from earnest.core.job import Conflict
from earnest.core.record import digest
from earnest.engine.agent_call import AgentCall
from earnest.engine.agent_retry import RetryingCaller
from earnest.engine.bases import Base
from earnest.engine.conflicts import commit_resolution, lay_out_conflict
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.git.merge import merge_base, merge_trees
from earnest.git.worktree import Worktree
from earnest.merge_check.combine import Combiner, merge_message
from earnest.merge_check.model import Integration, Member


async def integrate(context: RunContext, base: Base, combiner: Combiner) -> Integration:
    """The branch is named for the commits that go into it, so no resolution is paid for twice."""
    members, repository = list(combiner.members.values()), context.repository
    branch = f"earnest-merge-{digest(base.commit, sorted(member.head for member in members))[:8]}"
    head = await repository.commit_of(f"refs/heads/{branch}") or base.commit
    if not all([await repository.is_ancestor(member.head, head) for member in members]):
        try:
            async with context.worktrees.temporary(branch, base.commit, keep_work=True) as worktree:
                head = await _Merger(context, base, worktree).take_in(members)
        except EarnestError as error:
            return Integration(branch, failure=str(error))
    context.notify(f"Checking {branch}…")
    return Integration(branch, head, await _judged(base, combiner, head))


@dataclass(frozen=True)
class _Merger:
    context: RunContext
    base: Base
    worktree: Worktree

    async def take_in(self, members: Sequence[Member]) -> str:
        git, head = self.worktree.git, (await self.worktree.status()).head
        for place, member in enumerate(members):
            if await self.context.repository.is_ancestor(member.head, head):
                continue
            merged = await merge_trees(git, head, member.head)
            if merged.conflicts:
                conflict = Conflict(member.head, await merge_base(git, head, member.head), merged.conflicts)
                try:
                    head = await self._resolve(head, conflict, member, members[:place])
                finally:
                    # An agent's own commits must not stay on the branch, markers and all.
                    await self.context.worktrees.set_aside(self.worktree, head)
            else:
                head = await self.worktree.commit_tree(merged.tree, merge_message(member), head, member.head)
        return head

    async def _resolve(self, head: str, conflict: Conflict, member: Member, earlier: Sequence[Member]) -> str:
        context, worktree, files = self.context, self.worktree, ", ".join(conflict.files)
        context.notify(f"Resolving the conflicts of #{member.id} in {files}…")
        await context.worktrees.prepare(worktree, self.base, head, worktree.branch)
        shown = await lay_out_conflict(worktree, head, conflict)
        answer = await RetryingCaller(context).call(self._agent_call(conflict, member, earlier))
        await worktree.remove_stale_locks()
        if answer.failure or answer.result.gave_up:
            why = answer.failure.message if answer.failure else f"The agent gave up: {answer.result.gave_up}"
        else:
            with anyio.CancelScope(shield=True):  # The call is paid for.
                resolved = await commit_resolution(worktree, head, conflict, shown, merge_message(member))
            if resolved:
                return resolved
            why = "The agent left them in place."
        raise EarnestError(
            f"The conflicts of #{member.id} in {files} are not resolved. {why}", kind="conflict"
        )

    def _agent_call(self, conflict: Conflict, member: Member, earlier: Sequence[Member]) -> AgentCall:
        state, *merged = (self.context.journal.history(one.id).state for one in (member, *earlier))
        facts = {
            "issue": state.job.issue,
            "comments": (),
            "criteria": state.criteria,
            "plan": "",
            "instructions": self.base.instructions,
            "checks": self.base.rules.checks,
            "conflict": conflict,
            "merged": [{"title": other.job.issue.title, "criteria": other.criteria} for other in merged],
        }
        phase, worktree = registry(self.context.settings)["merger"], self.worktree
        return AgentCall(
            phase,
            worktree.branch,
            worktree.path,
            facts,
            {"EARNEST_ISSUE": member.id},
            services=self.base.rules.services,
        )


async def _judged(base: Base, combiner: Combiner, head: str) -> Evidence:
    """Each member's tests count as old tests too: else dropping one side, tests and all, would pass."""
    evidence = await base.verifier.verify(base.commit, head)
    if evidence.verdict == "failed":
        return evidence
    changes: dict[str, Observation] = {}
    for member in combiner.members.values():
        alone = await combiner.alone(member.id)
        since_member = await base.verifier.verify(member.head if alone.conflicts else alone.commit, head)
        changes |= {change.subject: change for change in since_member.of_kind(CHANGED_TEST)}
    known = {change.subject for change in evidence.of_kind(CHANGED_TEST)}
    return evidence.needing_review([change for subject, change in changes.items() if subject not in known])
