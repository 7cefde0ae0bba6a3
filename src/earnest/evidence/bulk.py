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
    objects = await git.run("rev-list", "--objects", f"{base}..{head}", "--")
    sizes = await git.text("cat-file", "--batch-check=%(objectsize) %(rest)", stdin=objects.raw)
    listed = (line.partition(" ") for line in sizes.split("\n") if line)
    detail = (
        f"It is over {LARGEST_FILE // 10**6} MB, so the change was not scanned for secrets. "
        "Take it out of the branch's history, or store it with Git LFS."
    )
    paths = dict.fromkeys(path for size, _, path in listed if int(size) > LARGEST_FILE)
    return [Observation(TOO_LARGE, "failure", path, detail) for path in paths]


async def bulk_additions(git: Git, base: str, head: str) -> list[Observation]:
    """Findings for installed packages, very many new files or a large new file. Moved files do not count."""
    listing = await git.run("diff-tree", "-r", "-z", "--find-renames=100%", "--diff-filter=A", base, head)
    rows = zip(map(str.split, listing.paths[::2]), listing.paths[1::2], strict=True)
    blobs = {path: blob for (_, mode, _, blob, _), path in rows if mode.startswith("100")}
    if not blobs:
        return []
    sizes = await git.text(
        "cat-file", "--batch-check=%(objectsize)", stdin="\n".join(blobs.values()).encode()
    )
    return list(_findings(dict(zip(blobs, map(int, sizes.split()), strict=True))))


def _findings(added: Mapping[str, int]) -> Iterator[Observation]:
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
