"""Reads many blobs with one command."""

import io
from collections.abc import Iterable, Mapping

from earnest.git.cli import Git

LARGEST_READ = 2 << 20


async def blob_sizes(git: Git, blobs: Iterable[str]) -> dict[str, int]:
    """The size of each blob, by id."""
    if not (ids := sorted(set(blobs))):
        return {}
    sizes = await git.cached("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(ids).encode())
    return dict(zip(ids, map(int, sizes.text.split("\n")), strict=True))


async def read_blobs(git: Git, sizes: Mapping[str, int]) -> dict[str, bytes]:
    """The contents of the blobs that `sizes` names, by id. Those over `LARGEST_READ` are left out."""
    if not (ids := sorted(blob for blob, size in sizes.items() if size <= LARGEST_READ)):
        return {}
    batch = await git.cached("cat-file", "--batch=%(objectsize)", stdin="\n".join(ids).encode())
    stream, contents = io.BytesIO(batch.raw), {}
    for blob in ids:
        contents[blob] = stream.read(int(stream.readline()))
        stream.readline()
    return contents
