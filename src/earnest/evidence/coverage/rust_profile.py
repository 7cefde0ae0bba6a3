"""Turns the counters of a `cargo test` into lines."""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from earnest.evidence.coverage.events import Event, Gap, Watched, from_counts
from earnest.evidence.coverage.llvm_formats import (
    FunctionKey,
    MappedFunction,
    Region,
    UnknownFormat,
    counters_in,
    functions_in,
)

_DAMAGED = (OSError, LookupError, RecursionError, struct.error, zlib.error)


def read_rust_profile(folder: Path, tree: Path, watched: Watched) -> list[Event]:
    """Coverage events from `folder`, which holds profiles, doctest programs and links to other programs."""
    try:
        return list(_lines(folder, tree, watched))
    except UnknownFormat as error:
        return [Gap(f"Earnest cannot read the coverage of this version of Rust: {error}.", "rust")]
    except _DAMAGED as error:
        return [Gap(f"Rust's coverage data is damaged: {error}.", "rust")]


def _lines(folder: Path, tree: Path, watched: Watched) -> Iterator[Event]:
    paths = {str(tree / path): path for path in watched}
    functions: defaultdict[FunctionKey, set[MappedFunction]] = defaultdict(set)
    for program in filter(Path.is_file, (folder / "programs").rglob("*")):
        for function in functions_in(program, paths):
            functions[function.key].add(function)
    totals: dict[FunctionKey, Sequence[int]] = {}
    profiles = [profile for profile in folder.glob("*.profraw") if profile.stat().st_size]
    if functions and not profiles:
        yield Gap("The tests wrote no coverage profile.", "rust")
    for profile in profiles:
        for key, counters in counters_in(profile, functions):
            earlier = totals.get(key, [0] * len(counters))
            totals[key] = [a + b for a, b in zip(earlier, counters, strict=False)]
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for function in (function for same in functions.values() for function in same):
        path, regions = paths[function.files[0]], function.regions(totals.get(function.key, ()))
        for line in watched[path]:
            if (count := _count_at(regions, line)) is not None:
                counts[path][line] = max(counts[path].get(line, 0), count)
    for path, lines in counts.items():
        yield from_counts(path, lines, watched)


def _count_at(regions: Sequence[Region], line: int) -> int | None:
    """How often the line ran, or None outside the function. A line like `loop {` uses the next region."""
    if own := [region.count for region in regions if region.first <= line <= region.last]:
        return max(own)
    later = [region for region in regions if region.first > line]
    return later[0].count if 0 < len(later) < len(regions) else None
