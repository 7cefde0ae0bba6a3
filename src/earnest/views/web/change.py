"""An issue's change, file by file, with each note beside the lines that it is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from earnest.core.evidence import FileStat
from earnest.core.state import State
from earnest.evidence.diffstat import file_stats
from earnest.git.bounded_diff import bounded_diff
from earnest.git.repository import Repository
from earnest.views.table import Tone
from earnest.views.web import notes
from earnest.views.web.notes import Note
from earnest.views.web.patches import DiffLine, Patch, patches

_MOST_DIFF_BYTES = 300_000
_MOST_LINES_UNFOLDED = 500
_WORST_FIRST: tuple[Tone, ...] = ("bad", "doubtful", "plain")


class NotedLine(NamedTuple):
    """A line of a diff, with the notes that follow it."""

    line: DiffLine
    tone: Tone | None
    """That of the most serious finding which covers the line."""
    notes: list[Note]


@dataclass(frozen=True)
class ChangedFile:
    """One file of the change."""

    path: str
    stat: FileStat
    patch: Patch | None
    """None if the diff had no room for it."""
    notes: list[Note]

    @property
    def remarks(self) -> list[str]:
        if self.patch is None:
            return ["not shown"]
        # Git is told to treat lock files as binary, which keeps them out of the diff.
        is_generated = "binary" in self.patch.notes and not self.stat.binary
        return ["generated, not shown" if is_generated and n == "binary" else n for n in self.patch.notes]

    @property
    def is_folded(self) -> bool:
        return self.patch is not None and len(self.patch.lines) > _MOST_LINES_UNFOLDED and not self.notes

    def notes_by_line(self) -> dict[int | None, list[Note]]:
        """By the last of its lines that is shown. Under None are those with no such line."""
        shown, placed = _new_lines(self.patch), dict[int | None, list[Note]]()
        for note in self.notes:
            last = max((n for n in shown if note.span and n in note.span.lines), default=None)
            placed.setdefault(last, []).append(note)
        return placed

    def lines(self) -> Iterator[NotedLine]:
        placed = self.notes_by_line()
        for line in self.patch.lines if self.patch else ():
            if line.new is None:
                yield NotedLine(line, None, [])
                continue
            tones = {note.tone for note in self.notes if note.span and line.new in note.span.lines}
            worst = next((tone for tone in _WORST_FIRST if tone in tones), None)
            yield NotedLine(line, worst, placed.get(line.new, []))


@dataclass(frozen=True)
class Change:
    """What the issue's branch changes, and what was said of it."""

    files: Sequence[ChangedFile]
    """Source first."""
    omitted_bytes: int
    findings: Sequence[Note]
    on_criteria: Sequence[Note]


async def change_of(repository: Repository, state: State) -> Change:
    """It has no files before the first commit, or if this clone lacks the commit."""
    revision, git = state.branch.revision, repository.git
    if revision is None or not await repository.commit_of(revision.head):
        return Change([], 0, notes.findings(state, {}), [])
    diff = await bounded_diff(git, revision.base, revision.head, _MOST_DIFF_BYTES)
    stats = {s.path.rpartition(" → ")[2]: s for s in await file_stats(git, revision.base, revision.head)}
    by_path = {patch.path: patch for patch in _joined(patches(diff.text))}
    shown = {path: _new_lines(by_path.get(path)) for path in {**by_path, **stats}}
    findings, on_criteria = notes.findings(state, shown), list(notes.on_criteria(state, shown))
    about: dict[str, list[Note]] = {}
    for note in (*findings, *on_criteria):
        if note.span:
            about.setdefault(note.span.path, []).append(note)
    files = [
        ChangedFile(path, stats.get(path, FileStat(path)), by_path.get(path), about.get(path, []))
        for path in shown
    ]
    files.sort(key=lambda file: not (file.patch and file.patch.lines))
    return Change(files, diff.omitted_bytes, findings, on_criteria)


def _joined(found: Sequence[Patch]) -> list[Patch]:
    """Git gives two patches for a file that became a link, or the reverse."""
    joined: dict[str, Patch] = {}
    for patch in found:
        first = joined.get(patch.path)
        joined[patch.path] = (
            Patch(patch.path, ["type changed"], first.lines + patch.lines) if first else patch
        )
    return list(joined.values())


def _new_lines(patch: Patch | None) -> dict[int, str]:
    return {line.new: line.text for line in patch.lines if line.new} if patch else {}
