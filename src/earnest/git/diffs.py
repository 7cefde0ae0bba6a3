"""A change as text, bounded for a prompt."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from earnest.core.record import Record
from earnest.git.program import Git

_GENERATED = Path(__file__).with_name("generated.attributes")


class Diff(Record, frozen=True):
    files: str
    """Every changed file with its counts, generated ones too."""
    text: str
    omitted_bytes: int


async def bounded_diff(git: Git, base: str, head: str, limit: int = 120_000) -> Diff:
    plain = ("--no-ext-diff", "--no-textconv", "--find-renames", "--patch")
    stat = ("--stat=200", "--stat-graph-width=1", "--stat-count=300")
    git = replace(git, settings=(*git.settings, f"core.attributesFile={_GENERATED}"))
    # Through a file, since a diff can be far larger than memory should grow.
    with tempfile.NamedTemporaryFile(prefix="earnest-") as whole:
        await git.run("diff", *plain, *stat, f"--output={whole.name}", base, head)
        start, size = whole.read(limit), whole.seek(0, os.SEEK_END)
    files, _, text = start.decode(errors="replace").partition("\n\n")
    return Diff(files, text, size - len(start))
