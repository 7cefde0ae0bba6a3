"""A repository's tags, remote branches and remotes, read from its files.

Every check tree needs them, and asking git would add two processes to each.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from earnest.git.cli import Git

_SHARED = ("refs/tags/", "refs/remotes/")
_PACKED = re.compile(r"^(\w+) (refs/(?:tags|remotes)/.+)$", re.MULTILINE)
_REMOTE = re.compile(r'^[ \t]*\[remote "([^"\n]+)"\]((?:.*\n(?![ \t]*\[))*.*)', re.MULTILINE | re.IGNORECASE)
_ADDRESS = re.compile(r"^[ \t]*(?:url|fetch)[ \t]*=.*[^\\\n]$", re.MULTILINE | re.IGNORECASE)
_QUERY = re.compile(r'(://[^\s"?]*)\?[^\s"]*')
_NOT_A_BRANCH = re.compile(r"[~^:@\s]|^[0-9a-f]{7,}$|^(?:[A-Z_]*HEAD$|refs/)")


class BaseBranch(NamedTuple):
    """The base branch as the user named it, which may also be a tag or a commit."""

    remote: str
    name: str

    def refs(self, known: dict[str, str], remotes: dict[str, str]) -> list[str]:
        """The ref names under which a check may look for the base."""
        name = self.name.removeprefix(f"{self.remote}/")
        if _NOT_A_BRANCH.search(name) or f"refs/tags/{name}" in known:
            return []
        if f"refs/remotes/{self.name}" in known and name == self.name:  # A branch of another remote.
            return [f"refs/remotes/{name}"]
        fetched = f"refs/remotes/{self.remote}/{name}"
        return [f"refs/heads/{name}", *([fetched] if self.remote in remotes or fetched in known else [])]


async def shared_refs(git_dir: Path) -> dict[str, str]:
    """Each tag and remote branch with its object, or with `ref: NAME` if it is symbolic."""
    if (git_dir / "reftable").exists():  # A binary format.
        listing = ("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED)
        return _parsed(os.fsdecode((await Git(git_dir).run(*listing, env={"GIT_DIR": "."})).raw))
    # Loose refs first: `git pack-refs` writes the packed file before it removes them.
    files = (
        Path(folder, name)
        for top in _SHARED
        for folder, _, names in os.walk(git_dir / top)
        for name in names
        if not name.endswith(".lock")
    )
    loose = {str(file.relative_to(git_dir)): value for file in files if (value := _text(file).strip())}
    return _parsed(_text(git_dir / "packed-refs")) | loose


def write_refs(git_dir: Path, refs: dict[str, str]) -> None:
    symbolic = {name: value for name, value in refs.items() if value.startswith("ref:")}
    packed = (f"{value} {name}\n" for name, value in refs.items() if name not in symbolic)
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(packed)))
    (git_dir / "refs/tags").mkdir(parents=True)
    for name, value in symbolic.items():
        (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / name).write_bytes(os.fsencode(f"{value}\n"))


def remotes_in(configuration: str) -> dict[str, str]:
    """Each remote's section of a configuration file, cut down to its address and its branches."""
    sections: dict[str, str] = {}
    for name, body in _REMOTE.findall(configuration):
        lines = "".join(_QUERY.sub(r"\1", line) + "\n" for line in _ADDRESS.findall(body))
        sections[name] = sections.get(name, f'[remote "{name}"]\n') + lines
    return sections


def configuration_of(git_dir: Path) -> str:
    return _text(git_dir / "config")


def _parsed(listing: str) -> dict[str, str]:
    return {name: value for value, name in _PACKED.findall(listing)}


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except FileNotFoundError:
        return ""
