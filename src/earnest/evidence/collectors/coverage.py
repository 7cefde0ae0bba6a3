"""Finds the changed lines that no test runs."""

import re
from collections.abc import Iterator, Mapping, Sequence

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.coverage.changed_lines import ChangeCoverage, CoveringTests, RunCoverage, across_checks
from earnest.evidence.coverage.events import Watched
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.text.phrases import counted

_HUNK = re.compile(rb"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_NOT_MEASURED = (
    "No check showed which of its lines run. A check can name its LCOV or Cobertura report as `coverage`."
)


async def watched_lines(found: Collection) -> Watched:
    return {path: sorted(set(lines.values())) for path, lines in (await _statements(found)).items()}


async def measure(found: Collection) -> None:
    statements = await _statements(found)
    files = [file for file in found.files if file.path in statements]
    if files and (found.has_failed or not found.on_head.checks):
        why = "the change fails as it is" if found.on_head.checks else "no check ran"
        found.findings.append(
            Observation(kinds.UNCHECKED, "note", "strength", f"Not measured, because {why}.")
        )
        return
    runs = [outcome.coverage for outcome in found.on_head.checks.values() if outcome.coverage]
    measured, complete = {}, True
    for file in files:
        lines, gap = _file_coverage(file, statements[file.path], runs)
        if lines or not gap:
            measured[file.path] = lines
        # A file that cannot be parsed already has a note.
        if gap and not (file.problem and gap == _NOT_MEASURED):
            found.findings.append(Observation(kinds.UNCHECKED, "note", file.path, gap))
        complete &= not gap
        found.findings += _not_executed(file, lines)
    unread = [file for file in found.files if file.shipped and file.problem and file.path not in measured]
    if measured or (complete and not unread):
        found.coverage = ChangeCoverage(measured, complete and not unread)
        found.strength = found.coverage.strength


async def _statements(found: Collection) -> dict[str, Mapping[int, int]]:
    """For each file, maps its changed lines to the first line of their statement."""
    lines: dict[str, Mapping[int, int]] = {file.path: file.executable_lines for file in found.files}
    if any(check.coverage for check in found.config.checks):
        # Where there is no grammar, the check's own report says which lines are code.
        for file in (file for file in found.files if file.shipped and file.problem):
            lines[file.path] = {line: line for line in await _added_lines(found, file.path)}
    return {path: own for path, own in lines.items() if own}


async def _added_lines(found: Collection, path: str) -> list[int]:
    trees = (found.change.base.tree, found.change.head.tree)
    patch = await found.repository.git.run(
        "--literal-pathspecs", "diff-tree", "-r", "-U0", *trees, "--", path
    )
    hunks = ((int(first), int(count or 1)) for first, count in _HUNK.findall(patch.raw))
    return [line for first, count in hunks for line in range(first, first + count)]


def _file_coverage(
    file: ChangedFile, statements: Mapping[int, int], runs: Sequence[RunCoverage]
) -> tuple[dict[int, tuple[CoveringTests, ...]], str]:
    """The lines that are known to have run or not, and why the rest are not known."""
    known, gap = across_checks(runs, file.path)
    lines = {line: known[start] for line, start in statements.items() if start in known}
    is_listed = any(file.path in run.lines for run in runs)
    if len(lines) == len(statements) or (file.problem and is_listed and not gap):
        return lines, ""
    unknown = counted(len(statements) - len(lines), "changed line")
    if gap:
        return lines, f"Coverage is unknown for {unknown}. {gap}"
    return (
        lines,
        f"Coverage is unknown for {unknown}: no check compiled or counted them." if lines else _NOT_MEASURED,
    )


def _not_executed(file: ChangedFile, lines: Mapping[int, tuple[CoveringTests, ...]]) -> Iterator[Observation]:
    """One finding for each stretch of added lines in which nothing ran."""
    stretches: list[list[int]] = []
    previous = None
    for line, tests in sorted(lines.items()):
        if not tests:
            if previous is None or not (file.added_lines or lines.keys()) >= set(range(previous, line)):
                stretches.append([])
            stretches[-1].append(line)
        previous = None if tests else line
    for first, *rest in stretches:
        what = f"lines {first} to {rest[-1]}" if rest else "this line"
        yield Observation(kinds.NOT_EXECUTED, "note", f"{file.path}:{first}", f"No test runs {what}.")
