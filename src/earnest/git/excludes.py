"""What is never committed, whatever an agent or a tool leaves in a worktree."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from earnest.git.cli import Git

TOOL_CACHES = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".coverage", ".hypothesis/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".nyc_output/", ".eslintcache"),
    *(".aider.tags.cache*", ".aider.*.history*", ".claude/settings.local.json", ".DS_Store"),
)


def literal(path: str) -> str:
    """The ignore pattern for exactly this path."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def copied(patterns: Iterable[str]) -> list[str]:
    return ["/" + pattern.removeprefix("./") for pattern in patterns]


def users_own(git: Git) -> list[str]:
    """The user's global ignore patterns, which our own `core.excludesFile` would otherwise replace."""
    configured = git.attempt_now("config", "--path", "core.excludesFile")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/ignore"
    path = Path(configured.text) if configured.ok else usual
    return path.read_text(errors="replace").splitlines() if path.is_file() else []


async def installations(git: Git, untracked: tuple[str, ...]) -> list[str]:
    """New virtualenvs and cache folders, recognised by the marker files that their tools write."""
    if not any(path.endswith("/") for path in untracked):
        return []
    markers = ("*/pyvenv.cfg", "*/CACHEDIR.TAG")
    found = await git.run("ls-files", "--others", "--exclude-standard", "-z", "--", *markers)
    folders = {path.rpartition("/")[0] + "/" for path in found.paths}
    return sorted(folder for folder in folders if folder.startswith(untracked))
