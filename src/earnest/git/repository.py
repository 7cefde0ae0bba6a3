"""The user's repository, and where Earnest keeps what belongs to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earnest.core.errors import EarnestError
from earnest.git.program import Git


@dataclass(frozen=True)
class Repository:
    root: Path
    """The user's checkout, which is read and never written."""
    common_dir: Path

    @staticmethod
    def containing(folder: Path) -> Repository:
        found = Git(folder).attempt_now(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
        if not found.ok:
            raise EarnestError(
                f"{folder} is not in a git repository that can be used ({found.error}).",
                "Run this in your project's checkout, or try `earnest demo`.",
            )
        root, common_dir = found.text.split("\n")
        return Repository(Path(root), Path(common_dir))

    @property
    def git(self) -> Git:
        return Git(self.root)

    @property
    def state_dir(self) -> Path:
        """The journal, locks, logs and reports."""
        return self.common_dir / "earnest"

    @cached_property
    def data_dir(self) -> Path:
        """Worktrees and check trees: outside the checkout, and unique to this repository."""
        import hashlib

        import platformdirs

        unique = hashlib.sha256(bytes(self.common_dir)).hexdigest()[:10]
        return platformdirs.user_data_path("earnest") / f"{self.common_dir.parent.name}-{unique}"

    async def commit_of(self, ref: str) -> str | None:
        found = await self.git.attempt("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found.text if found.ok else None

    async def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        if ancestor == descendant:
            return True
        return (await self.git.attempt("merge-base", "--is-ancestor", ancestor, descendant)).ok
