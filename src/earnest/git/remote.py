"""The remote, reached with git's own credentials. Nothing here writes a ref that the user sees."""

from pathlib import Path

from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.git.cli import Git

_HEADS = "refs/heads/"
_CHECK_ACCESS = "Check that `git fetch` and `git push` work in this checkout without a prompt."


class Remote(Record, frozen=True):
    """One git remote."""

    git: Git
    name: str

    async def heads(self, *patterns: str) -> dict[str, str]:
        """The commit of each branch that matches."""
        lines = await self.ask("ls-remote", "--heads", "--", self.name, *(_HEADS + p for p in patterns))
        listed = (line.split("\t") for line in lines.splitlines())
        return {ref.removeprefix(_HEADS): commit for commit, ref in listed}

    async def fetch(self, *branches: str) -> dict[str, str]:
        """Fetches the branches that exist, and returns the commit of each."""
        heads = await self.heads(*branches)
        known = await self.git.text("cat-file", "--batch-check", stdin="\n".join(heads.values()).encode())
        if missing := [_HEADS + branch for branch, commit in heads.items() if f"{commit} missing" in known]:
            await self.ask(
                "fetch", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", self.name, *missing
            )
        return heads

    async def default_branch(self, ask: bool) -> str | None:
        """The default branch.

        With `ask` the remote is asked; else the value from cloning, which may be stale.
        """
        said = await self.ask("ls-remote", "--symref", "--", self.name, "HEAD") if ask else ""
        if said.startswith("ref: "):
            return said.split()[1].removeprefix(_HEADS)
        noted = await self.git.attempt("symbolic-ref", "-q", f"refs/remotes/{self.name}/HEAD")
        return noted.text.removeprefix(f"refs/remotes/{self.name}/") if noted.ok else None

    async def push(self, commit: str, branch: str, expected: str | None) -> bool:
        """Pushes only if the branch is still at `expected`, so that nobody's commits are overwritten.

        Returns whether this push created the branch.
        """
        lease = f"--force-with-lease={_HEADS}{branch}:{expected or ''}"
        await self.upload_large_files(commit)
        pushed = await self.git.attempt_remote(
            "push", "--porcelain", "--no-follow-tags", lease, "--", self.name, f"{commit}:{_HEADS}{branch}"
        )
        if "stale info" in pushed.text:
            raise EarnestError(
                f"Someone changed {branch} on {self.name} in the meantime.",
                "Run the same command again to take their commits in.",
                kind="push_rejected",
            )
        if not pushed.ok:
            raise EarnestError(
                f"git push failed: {pushed.error} {pushed.text}", _CHECK_ACCESS, kind="pr_creation"
            )
        return "\t[new branch]" in pushed.text

    async def upload_large_files(self, commit: str) -> None:
        """Uploads Git LFS objects, which LFS would do in its pre-push hook if hooks were on."""
        store = await self.git.text("rev-parse", "--path-format=absolute", "--git-common-dir")
        if any(Path(store).glob("lfs/objects/*")):
            await self.ask("lfs", "push", self.name, commit)

    async def ask(self, *args: str) -> str:
        answer = await self.git.attempt_remote(*args)
        if not answer.ok:
            raise EarnestError(f"git {args[0]} failed: {answer.error}", _CHECK_ACCESS, kind="git")
        return answer.text
