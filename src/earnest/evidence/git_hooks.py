"""Finds the git hooks that would run on a person's commits, but do not run on Earnest's."""

import os
from collections.abc import Sequence
from pathlib import Path

from earnest.config.schema import Check
from earnest.git.repository import Repository

HOOKS_ARE_OFF = "Earnest runs no git hooks. Put what this one enforces under [[checks]]."

_HOOKS = ("pre-commit", "commit-msg", "pre-push")
# Hook managers and their configuration files. The hooks that they install only start the manager.
_MANAGERS = {
    "pre-commit run": (".pre-commit-config.yaml",),
    "lefthook": ("lefthook.yml", ".lefthook.yml", "lefthook.yaml"),
}
_SCRIPTS = tuple(f"{folder}/{hook}" for folder in (".husky", ".githooks") for hook in _HOOKS)
_GENERATED = ("pre-commit.com", "lefthook", "git lfs", "git-lfs")


async def unrun_hooks(repository: Repository, commit: str, checks: Sequence[Check]) -> list[str]:
    """The committed files that define hooks, then the hooks that only this clone has."""
    commands = " ".join(check.run for check in checks)
    managed = [file for program, files in _MANAGERS.items() if program not in commands for file in files]
    listed = await repository.git.cached("ls-tree", "-z", "--name-only", commit, "--", *managed, *_SCRIPTS)
    committed = [path for path in listed.paths if path not in commands]
    folder = await _hooks_folder(repository)
    is_committed = (
        folder.is_relative_to(repository.root / ".husky") or folder == repository.root / ".githooks"
    )
    return [
        *committed,
        *(f"the {hook} hook" for hook in _HOOKS if not is_committed and _is_own(folder / hook)),
    ]


async def _hooks_folder(repository: Repository) -> Path:
    # The last value is Earnest's own, which switches hooks off.
    values = (await repository.git.attempt("config", "--path", "--get-all", "core.hooksPath")).text
    own = values.splitlines()[:-1]
    return repository.root / own[-1] if own else repository.common_dir / "hooks"


def _is_own(hook: Path) -> bool:
    if not (hook.is_file() and os.access(hook, os.R_OK | os.X_OK)):
        return False
    text = hook.read_text(errors="replace")
    return not any(mark in text for mark in _GENERATED)
