"""What each step is given."""

from pathlib import Path

from earnest.agents.roster import roles_of
from earnest.core.events import WorktreeReset
from earnest.core.job import Revision
from earnest.core.phases import Phase
from earnest.core.record import Record, digest
from earnest.core.state import State
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.engine.issue_checks import stored_checks
from earnest.git.merge import combine, revision
from earnest.git.worktree import Worktree
from earnest.journal.journal import History
from earnest.journal.log_files import log_folder
from earnest.trackers.tracker import Tracker


class StepContext(Record, frozen=True):
    """What a step works with: the run's context, and one issue's history."""

    run: RunContext
    history: History

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def worktree(self) -> Worktree:
        assert self.state.branch.name, "the branch is claimed before any step needs it"
        return self.run.worktrees.of_branch(self.state.branch.name)

    @property
    def tracker(self) -> Tracker:
        return self.run.trackers.of(self.state.job.issue)

    @property
    def logs(self) -> Path:
        return log_folder(self.run.repository.state_dir, self.history.issue)

    def can_serve(self, phase: Phase) -> bool:
        return any(phase.role in roles_of(executor) for executor in self.run.roster.executors)

    async def reset_worktree(self, final: bool = False) -> None:
        await self.reset_worktree_to(self.state.at.head, final)

    async def reset_worktree_to(self, commit: str, final: bool = False) -> None:
        """Resets the worktree. What is discarded is saved under a ref, since it may be a person's work."""
        ref = await self.worktree.discard(commit, keep_as=self.history.issue)
        if ref or final:
            self.history.append(WorktreeReset(ref, final))

    async def keep_commits(self, head: str) -> None:
        """Saves `head` under a ref, before a person's commits are rewritten."""
        self.history.append(WorktreeReset(await self.worktree.keep(head, self.history.issue)))

    async def base(self) -> Base:
        """The base branch, with the issue's own checks."""
        job = self.state.job
        base = await self.run.bases.get(job.base, job.issue.uses_remote)
        has_own = job.checks is not None and job.rules != digest(base.rules)
        return await (base.with_rules(stored_checks(job)) if has_own else base).with_chosen_plan(
            self.run.notify_once
        )

    async def upstream(self) -> str:
        """What the change belongs on top of now: its unmerged parents, or the base branch."""
        job, parents = self.state.job, self.state.parents
        unmerged = [parent for parent in parents if not parent.merged]
        # A stacked pull request is against the parent's branch as the forge has it.
        is_stacked = job.stack and job.pushes and unmerged
        pushed = await self.run.push_remote.fetch(*(p.branch for p in unmerged)) if is_stacked else {}
        heads = [pushed.get(parent.branch, parent.head) for parent in unmerged]
        if not heads or len(heads) < len(parents):
            heads.insert(0, await self.run.bases.tip(job.base, job.issue.uses_remote))
        return await combine(self.run.repository.git, heads)

    async def revision(self, head: str, base: str) -> Revision:
        known = self.state.branch.revision
        if known and (known.head, known.base) == (head, base):
            return known
        return await revision(self.run.repository.git, head, base)
