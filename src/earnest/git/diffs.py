"""A change as text, bounded for a prompt."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from earnest.git.program import Git

_GENERATED = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum", "*.min.js", "*.map")


@dataclass(frozen=True)
class Diff:
    files: str
    """Every changed file with its counts, generated ones too."""
    text: str
    omitted_bytes: int


async def bounded_diff(git: Git, base: str, head: str, limit: int = 120_000) -> Diff:
    without_generated = [f":(top,exclude,glob)**/{pattern}" for pattern in _GENERATED]
    plain = ("diff", "--no-ext-diff", "--no-textconv", "--find-renames")
    files = await git.text(*plain, "--stat=200", "--stat-graph-width=1", "--stat-count=300", base, head)
    # Through a file, since a diff can be far larger than memory should grow.
    with tempfile.TemporaryDirectory(prefix="earnest-") as folder:
        whole = Path(folder, "diff")
        await git.run(*plain, f"--output={whole}", base, head, "--", *without_generated)
        with whole.open("rb") as file:
            start = file.read(limit)
        return Diff(files, start.decode(errors="replace"), whole.stat().st_size - len(start))
