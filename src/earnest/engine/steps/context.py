"""The handle that each step gets on its issue."""

from pathlib import Path

from earnest.agents.roster import roles_of
from earnest.core.events import WorktreeReset
from earnest.core.job import Revision
from earnest.core.phases import Phase
from earnest.core.record import Record
from earnest.core.state import State
from earnest.engine.context import Base, RunContext
from earnest.git.merge import combine, revision
from earnest.git.worktree import Worktree
from earnest.journal.journal import History


class StepContext(Record, frozen=True):
    run: RunContext
    history: History

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def worktree(self) -> Worktree:
        assert self.state.branch, "the branch is claimed before any step needs it"
        return self.run.worktree(self.state.branch)

    @property
    def logs(self) -> Path:
        return self.run.log_folder(self.history.issue)

    def can_serve(self, phase: Phase) -> bool:
        return any(phase.role in roles_of(executor) for executor in self.run.roster.executors)

    async def reset_worktree(self, final: bool = False) -> None:
        await self.reset_worktree_to(self.state.at.head, final)

    async def reset_worktree_to(self, commit: str, final: bool = False) -> None:
        """A person may have been at work there, so what goes is kept."""
        ref = await self.worktree.discard(commit, keep_as=self.history.issue)
        if ref or final:
            self.history.append(WorktreeReset(ref, final))

    async def base(self) -> Base:
        return await self.run.base(self.state.job.base, self.state.job.issue.on_forge)

    async def upstream(self) -> str:
        """What the change belongs on top of now: its unmerged parents, or the base branch."""
        job, parents = self.state.job, self.state.parents
        unmerged = [parent for parent in parents if not parent.merged]
        # A stacked pull request is against the parent's branch as the forge has it.
        is_stacked = job.stack and job.pushes and unmerged
        pushed = await self.run.remote.fetch(*(p.branch for p in unmerged)) if is_stacked else {}
        heads = [pushed.get(parent.branch, parent.head) for parent in unmerged]
        if not heads or len(heads) < len(parents):
            heads.insert(0, await self.run.tip(job.base, job.issue.on_forge))
        return await combine(self.run.repository.git, heads)

    async def revision(self, head: str, base: str) -> Revision:
        known = self.state.revision
        if known and (known.head, known.base) == (head, base):
            return known
        return await revision(self.run.repository.git, head, base)
