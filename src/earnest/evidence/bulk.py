"""Finds what is too large in a change: to be read by a reviewer, or to be scanned at all."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping

from earnest.core.evidence import BULK_ADDITION, TOO_LARGE, Observation
from earnest.git.cli import Git

LARGEST_FILE = 50_000_000
LARGEST_NEW_FILE = 1_000_000
MOST_NEW_FILES = 200
_INSTALLED_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_LOCK_FILES = (".lock", "-lock.json", "-lock.yaml", "go.sum")


async def oversized_files(git: Git, base: str, head: str) -> list[Observation]:
    """Findings for files over the size limit. Every commit of the change counts, because all are pushed."""
    objects = ("rev-list", "--objects", f"{base}..{head}")
    small_only = (f"--filter=blob:limit={LARGEST_FILE + 1}", "--filter-print-omitted", "--quiet")
    large = {line.removeprefix("~") for line in (await git.text(*objects, *small_only, "--")).split()}
    if not large:
        return []
    listed = (line.partition(" ") for line in (await git.text(*objects, "--")).split("\n"))
    detail = (
        f"It is over {LARGEST_FILE // 10**6} MB, so the change was not scanned for secrets. "
        "Take it out of the branch's history, or store it with Git LFS."
    )
    paths = dict.fromkeys(path for blob, _, path in listed if blob in large)
    return [Observation(TOO_LARGE, "failure", path, detail) for path in paths]


def bulk_additions(added: Mapping[str, int]) -> Iterator[Observation]:
    """Findings for installed packages, very many new files or a large new file, from the new files' sizes."""
    virtualenvs = {posixpath.dirname(path) for path in added if path.endswith("/pyvenv.cfg")}
    installed = {folder for path in added if (folder := _installed_in(path, virtualenvs))}
    for folder in sorted(installed):
        yield _bulk(f"{folder}/", "It holds installed packages, which are usually ignored.")
    if not installed and len(added) > MOST_NEW_FILES:
        [(folder, _)] = Counter(map(posixpath.dirname, added)).most_common(1)
        yield _bulk(f"{folder or '.'}/", f"The change adds {len(added):,} files, and this folder has most.")
    for path, size in added.items():
        if (
            size > LARGEST_NEW_FILE
            and not path.endswith(_LOCK_FILES)
            and not _installed_in(path, virtualenvs)
        ):
            yield _bulk(path, f"It is new, and has {size / 10**6:.1f} MB.")


def _installed_in(path: str, virtualenvs: set[str]) -> str | None:
    """The folder of installed packages that holds the path, if any.

    Test fixtures may imitate one, and pass.
    """
    folders = path.split("/")[:-1]
    for depth, name in enumerate(folders, 1):
        if "fixture" in name or name == "testdata":
            return None
        if name in _INSTALLED_FOLDERS or "/".join(folders[:depth]) in virtualenvs:
            return "/".join(folders[:depth])
    return None


def _bulk(subject: str, what: str) -> Observation:
    return Observation(BULK_ADDITION, "review", subject, f"{what} Check that it belongs in the repository.")
