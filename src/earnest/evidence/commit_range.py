"""Finds a change's base and head commits, or says why they cannot be found."""

from dataclasses import dataclass

from earnest.errors import EarnestError
from earnest.git.remote import Remote
from earnest.git.repository import Repository

_USUAL_BASES = ("main", "master", "trunk")
_DEEPEN = "Fetch the whole history: `git fetch --unshallow`, or `fetch-depth: 0` in CI."


@dataclass(frozen=True)
class CommitRange:
    """The commits at the two ends of a change."""

    base: str
    head: str
    base_name: str
    """As it was given or found: a branch, a tag or a commit."""


async def commit_range(repository: Repository, base: str | None, head: str, remote: str) -> CommitRange:
    """The range from the merge base of `base` and `head` to `head`."""
    base = base or await _default_base(repository, remote)
    head_commit = await _commit(repository, head, remote)
    found = await repository.git.attempt("merge-base", await _commit(repository, base, remote), head_commit)
    cut_off = _shallow_ends(repository)
    if not found.ok and not cut_off:
        raise EarnestError(
            f"{base} and {head} have unrelated histories: no commit is in both.",
            "Give --base the branch that the change started from.",
        )
    if not found.ok or (cut_off and cut_off & await _commits(repository, found.text, head_commit)):
        raise EarnestError(f"This shallow clone does not reach back to where {head} left {base}.", _DEEPEN)
    if found.text == head_commit:
        raise EarnestError(
            f"There is no change to verify: {base} already holds every commit of {head}.",
            "Commit your work first, or name an earlier base, such as `--base HEAD~1`.",
        )
    return CommitRange(found.text, head_commit, base)


async def _default_base(repository: Repository, remote: str) -> str:
    if branch := await Remote(repository.git, remote).default_branch(ask=False):
        return f"{remote}/{branch}"
    for name in (*(f"{remote}/{name}" for name in _USUAL_BASES), *_USUAL_BASES):
        if await repository.commit_of(name):
            return name
    raise EarnestError("The branch that this change started from is not known.", "Name it with --base.")


async def _commit(repository: Repository, ref: str, remote: str) -> str:
    # A checkout in CI has the base only as a branch of the remote.
    if commit := await repository.commit_of(ref) or await repository.commit_of(f"{remote}/{ref}"):
        return commit
    if _shallow_ends(repository):
        raise EarnestError(f"There is no commit, branch or tag named {ref!r} in this shallow clone.", _DEEPEN)
    raise EarnestError(f"There is no commit, branch or tag named {ref!r}.", "Check the name, or fetch it.")


async def _commits(repository: Repository, base: str, head: str) -> set[str]:
    return set((await repository.git.text("rev-list", f"{base}..{head}", "--")).split())


def _shallow_ends(repository: Repository) -> set[str]:
    ends = repository.common_dir / "shallow"
    return set(ends.read_text().split()) if ends.is_file() else set()
