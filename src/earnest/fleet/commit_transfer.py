"""What must be on a worker before it goes on with an issue, and what it leaves behind."""

from earnest.core.job import Revision
from earnest.core.state import State
from earnest.core.summary import DELIVERED
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.fleet.private_refs import PrivateRefs
from earnest.git.ignored_files import IgnoredFiles


class CommitTransfer:
    """Moves an issue's commits between a worker and the remote."""

    def __init__(self, context: RunContext, state: State) -> None:
        self._context, self._state = context, state
        self._refs = PrivateRefs(context.push_remote, state.job.issue.id)
        self._saved: str | None = None

    async def fetch(self) -> bool:
        """Fetches the commits that the journal names. False if the issue's own cannot be found."""
        state, remote = self._state, self._context.remote
        if not state.job.issue.uses_remote:
            # The steps take a file issue's base from this clone, which nobody else keeps fresh.
            tracking = f"+refs/heads/{state.job.base}:refs/remotes/{remote.name}/{state.job.base}"
            await remote.ask("fetch", "--no-tags", "--no-write-fetch-head", remote.name, tracking)
        parents = [parent for parent in state.parents if not parent.merged]
        conflict = state.round.conflict
        wanted = [*self._own(), *(p.head for p in parents), *([conflict.commit] if conflict else [])]
        if await self._lacks(wanted):
            branches = filter(None, [state.job.base, state.branch.name, *(p.branch for p in parents)])
            await (push_remote := self._context.push_remote).fetch(*branches)
            if push_remote != remote:
                await remote.fetch(state.job.base)
            for issue in (self._refs.issue, *(parent.id for parent in parents)):
                await PrivateRefs(push_remote, issue).fetch()
        return not await self._lacks(self._own())

    async def save(self, revision: Revision | None) -> None:
        """A failure costs nothing unless the issue moves before a later step's push succeeds."""
        state = self._state
        if revision is None or revision.head in (self._saved, state.branch.remote_head):
            return
        if revision.head == revision.base and not state.parents:
            return
        try:
            await self._refs.save(revision)
            self._saved = revision.head
        except EarnestError as error:
            self._context.notify_once(f"#{self._refs.issue} Its commits stay on this worker for now. {error}")

    async def clean_up(self) -> None:
        """Delivered work is on the remote, so no worker needs to keep a worktree for it."""
        state = self._state
        if not (state.ending and state.ending.state in DELIVERED and state.branch.name):
            return
        head, worktree = state.at.head, self._context.worktrees.of_branch(state.branch.name)
        if head == state.branch.remote_head:
            repository = self._context.repository
            await self._refs.remove(but=[c for c in self._own() if not await repository.is_ancestor(c, head)])
        if head in (state.branch.remote_head, self._saved) and worktree.exists:
            status = await worktree.status()
            if status.head == head and not status.dirty:
                await IgnoredFiles(worktree).remove_worktree(self._refs.issue, self._context.notify)

    def _own(self) -> list[str]:
        """The branch's commit, and that of the tests written first, which a rebase leaves behind."""
        return [each.head for each in (self._state.branch.revision, self._state.progress.tests_first) if each]

    async def _lacks(self, commits: list[str]) -> bool:
        asked = "\n".join(commits).encode()
        return " missing" in await self._context.repository.git.text("cat-file", "--batch-check", stdin=asked)
