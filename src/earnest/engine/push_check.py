"""Checks that work can be delivered before any agent is paid, and caches a success."""

from pathlib import Path

from earnest.core.record import digest
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.git.remote import Remote
from earnest.system.files import write_atomically

_UNUSED_BRANCH = "refs/heads/earnest-access-check"


async def require_push_access(context: RunContext, commit: str, *, fresh: bool = False) -> None:
    """A dry run of a push, for which the server checks access. It sends no commit."""
    remote, record = context.push_remote, _record(context)
    address = digest(
        (await remote.git.attempt("remote", "get-url", "--push", "--all", "--", remote.name)).text
    )
    if not fresh and record.is_file() and record.read_text() == address:
        return
    await _require_push(remote, f"{commit}:{_UNUSED_BRANCH}", "--dry-run", "--force")
    forge = await context.forge()
    # Gitea lets read-only users begin a push (for pull requests without a fork), so the dry run passes.
    # Git may have another account than the token. Deleting a branch that does not exist tests git's own.
    if forge.kind == "gitea" and await forge.may_push() is False:
        await _require_push(remote, f":{_UNUSED_BRANCH}", f"--force-with-lease={_UNUSED_BRANCH}:")
    await forge.require_pull_access()
    write_atomically(record, address, durable=False)


async def _require_push(remote: Remote, refspec: str, *flags: str) -> None:
    tried = await remote.git.attempt_remote("push", *flags, "--no-follow-tags", "--", remote.name, refspec)
    if not tried.ok:
        raise _refusal(remote.name, tried.error)


def _refusal(remote: str, why: str) -> EarnestError:
    return EarnestError(
        f"Branches cannot be pushed to {remote}: {why}",
        "Check that `git push` works here without a prompt. Without write access, add your fork as a "
        "remote and name it as `push_remote` under [forge], or keep the work local with --no-pr.",
        kind="git",
    )


def forget_push_access(context: RunContext) -> None:
    """Clears the cached success after a failed push, so that the next run checks again."""
    _record(context).unlink(missing_ok=True)


def _record(context: RunContext) -> Path:
    return context.repository.state_dir / "push-access" / digest(context.push_remote.name)
