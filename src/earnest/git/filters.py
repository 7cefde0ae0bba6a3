"""Makes the filters of the user's repository, such as git-crypt's, work for other checkouts of it."""

import re
import time
from pathlib import Path

import anyio

from earnest.git.refs import configuration_of

_KEYS = "git-crypt/keys"
_FILTER = re.compile(r"^[ \t]*\[filter[ .]", re.MULTILINE | re.IGNORECASE)
_GIT_CRYPT_SECTION = re.compile(r'^\[(?:filter|diff) "git-crypt[^"\n]*"\]\n(?:[ \t].*\n?)*', re.MULTILINE)
_CLOCK_TICK = 0.02
"""Seconds by which a file's time may lag behind the clock."""


def git_dir_with_keys(common_dir: Path) -> Path:
    """The git folder that has git-crypt's keys, which is that of whichever worktree was unlocked."""
    if (common_dir / _KEYS).is_dir():
        return common_dir
    return next((keys.resolve().parents[1] for keys in common_dir.glob(f"worktrees/*/{_KEYS}")), common_dir)


def share_keys(common_dir: Path, own: Path) -> None:
    """Links the git-crypt keys into the git folder `own`. A copy would survive `git-crypt lock`."""
    keys = git_dir_with_keys(common_dir) / _KEYS
    if keys.is_dir() and not (own / "git-crypt").is_symlink():
        (own / "git-crypt").symlink_to(keys.parent)


def key_files(common_dir: Path) -> set[Path]:
    folders = ("", "worktrees/*/", "modules/*/", "modules/*/*/")
    return {key.resolve() for folder in folders for key in common_dir.glob(f"{folder}{_KEYS}/*")}


def without_git_crypt(configuration: str) -> str:
    """The configuration without git-crypt's filter, which makes git fail on edited files without a key."""
    return _GIT_CRYPT_SECTION.sub("", configuration)


async def settle_index(common_dir: Path, index: Path) -> None:
    """Lets a git without the repository's filters see a new checkout as unchanged.

    Git compares the content of each file that was written in the same second as the index.
    """
    if _FILTER.search(configuration_of(common_dir)):
        await anyio.sleep(min(1, max(0, int(index.stat().st_mtime) + 1 - time.time())) + _CLOCK_TICK)
        index.touch()
