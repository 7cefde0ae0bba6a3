"""The code that a criterion's proof names, from the delivered commit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from earnest.core.criterion_status import criterion_statuses
from earnest.core.state import State
from earnest.git.cli import Git
from earnest.git.diff import lines_holding
from earnest.views.web.locate import defined_name, likeliest_file, line_of
from earnest.views.web.redacted_lines import redacted_lines

_PLACE = re.compile(r"(?P<path>.+?)(?::(?P<first>\d+)(?:-(?P<last>\d+))?)?", re.DOTALL)
_LARGEST_FILE = 1_000_000
_LINES_AROUND = 3
_MOST_LINES = 40


@dataclass(frozen=True)
class Excerpt:
    """Some lines of a file, by number."""

    path: str
    lines: Mapping[int, str]
    cited: range
    is_cut: bool


async def excerpts(git: Git, state: State) -> dict[str, Excerpt]:
    """By the test id, or the file and line, that a proof names. What cannot be found is left out."""
    sources = {s for status in criterion_statuses(state) if status.proof for s in status.proof.sources}
    found = {source: await _excerpt(git, state.at.head, source) for source in sources}
    return {source: excerpt for source, excerpt in found.items() if excerpt}


async def _excerpt(git: Git, commit: str, source: str) -> Excerpt | None:
    place = _PLACE.fullmatch(source)
    if place and (lines := await _lines_of(git, commit, place["path"])):
        if not place["first"]:
            return _part(place["path"], lines, range(1, len(lines) + 1), range(0))
        cited = range(int(place["first"]), int(place["last"] or place["first"]) + 1)
        return _part(
            place["path"], lines, range(cited.start - _LINES_AROUND, cited.stop + _LINES_AROUND), cited
        )
    return await _test(git, commit, source)


async def _test(git: Git, commit: str, test: str) -> Excerpt | None:
    if not (name := defined_name(test)) or not (await git.attempt("cat-file", "-e", commit)).ok:
        return None
    path = likeliest_file(test, {match.path for match in await lines_holding(git, commit, [name])})
    if path is None or not (first := line_of(test, lines := await _lines_of(git, commit, path))):
        return None
    return _part(path, lines, range(first, _end_of_block(lines, first) + 1), range(first, first + 1))


def _end_of_block(lines: Mapping[int, str], first: int) -> int:
    """The last line that is indented deeper than the first, or that closes a bracket at its depth."""
    last, depth = first, _indent(lines[first])
    for number in range(first + 1, len(lines) + 1):
        if text := lines[number].strip():
            if _indent(lines[number]) <= depth and text[0] not in ")]}":
                break
            last = number
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _part(path: str, lines: Mapping[int, str], wanted: range, cited: range) -> Excerpt:
    numbers = [number for number in lines if number in wanted]
    return Excerpt(path, {n: lines[n] for n in numbers[:_MOST_LINES]}, cited, len(numbers) > _MOST_LINES)


async def _lines_of(git: Git, commit: str, path: str) -> dict[int, str]:
    """Nothing unless it is a text file of moderate size."""
    size = await git.attempt("cat-file", "-s", f"{commit}:{path}")
    if not size.ok or int(size.text) > _LARGEST_FILE:
        return {}
    file = await git.attempt("cat-file", "blob", f"{commit}:{path}")
    if not file.ok or b"\0" in file.raw:
        return {}
    # As in the diff, an escape sequence is spelled out, since dropping it could hide code.
    text = file.raw.decode(errors="replace").replace("\x1b", "\\x1b").removesuffix("\n")
    return dict(enumerate(redacted_lines([line.removesuffix("\r") for line in text.split("\n")]), 1))
