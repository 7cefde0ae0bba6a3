"""Reads the profiles of `go test -coverprofile`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from earnest.evidence.coverage.events import Event, Watched, from_counts

_BLOCK = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)")


def read_go_profile(folder: Path, watched: Watched) -> Iterator[Event]:
    """Reads the profiles in `folder`. Its paths.json maps their file names to the tree's paths."""
    paths = msgspec.json.decode((folder / "paths.json").read_bytes(), type=dict[str, str])
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for profile in folder.glob("*.out"):
        with profile.open(errors="replace") as rows:
            for block in filter(None, map(_BLOCK.match, rows)):
                path = paths.get(block[1], "")
                for line in watched.get(path, ()):
                    if int(block[2]) <= line <= int(block[3]):
                        counts[path][line] = counts[path].get(line, 0) + int(block[4])
    for path, lines in counts.items():
        yield from_counts(path, lines, watched)
