"""Which test files a mixed tree must run. In doubt, all of them."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from earnest.config.schema import Check
from earnest.evidence.change import Change, Edit
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.tree_run import Task, TreeRun
from earnest.git.cli import Git

# Matches lines by which a test file can affect the tests of other files in the same process.
_REACHES_OUT = re.compile(
    r"""^\s*(?!self\.|this\.)\w+(\.\w+|\[[^]]*\])+\s*[-+|]?=[^=]
    | ^(?!(it|test|describe|suite)\b)[\w.]+\( | ^\w+\s*=.*\w\(
    | (?<![.\w])(vars|setattr|exec|eval)\( | \.start\(\) | sys\.(modules|path) | __dict__
    | __code__ | pytest_plugins | ^func\ (init|TestMain)\(""",
    re.VERBOSE,
)


async def shared_files(git: Git, change: Change, test_files: Collection[str]) -> set[str]:
    """The changed test files that can affect others: they change shared state, or are imported."""
    changed = {path: edit for path, edit in change.test_side.items() if path in test_files}
    shared = {path for path, edit in changed.items() if _reaches_out(edit)}
    stems = {path: PurePosixPath(path).stem for path, edit in changed.items() if edit.before.exists}
    if not stems:
        return shared
    patterns = "\n".join(stems.values()).encode(errors="surrogateescape")
    mentions = await git.attempt(
        *("grep", "-z", "-o", "-w", "-I", "-F", "--no-line-number", "--no-column", "--no-color", "-f", "-"),
        change.base.tree,
        stdin=patterns,
    )
    for mention in mentions.text.split("\n"):
        file, _, word = mention.removeprefix(f"{change.base.tree}:").partition("\0")
        if file in test_files or file.endswith("conftest.py"):
            shared |= {path for path, stem in stems.items() if stem == word and path != file}
    return shared


def files_with_tests(*runs: TreeRun) -> set[str]:
    return {file for run in runs for outcome in run.checks.values() for file in _files(outcome)}


def mixed_tasks(
    checks: Sequence[Check], change: Change, own: TreeRun, other: TreeRun, separate: Collection[str]
) -> list[Task]:
    """The tasks for the mixed tree that has the tests of `own` and the source of `other`.

    `separate` holds the test files whose changes concern no other file.
    """
    tasks = []
    for check in checks:
        changed = {path for path in change.test_side if _concerns(check, checks, path)}
        mine, theirs = own.checks[check.name], other.checks[check.name]
        if not changed:
            continue
        if mine.runner is None or theirs.runner is None or not changed <= set(separate):
            tasks.append(Task(check))
        elif files := (changed & _files(mine)) | _files_that_differ(mine, theirs):
            tasks.append(Task(check, tuple(sorted(files)) if all(files) else None))
    return tasks


def _reaches_out(edit: Edit) -> bool:
    differing = set(edit.before.text.split("\n")) ^ set(edit.after.text.split("\n"))
    return any(map(_REACHES_OUT.search, differing))


def _concerns(check: Check, checks: Sequence[Check], path: str) -> bool:
    """A path concerns every check, unless it lies in the folder of another check only."""
    homes = {other.dir for other in checks if PurePosixPath(path).is_relative_to(other.dir)}
    return check.dir in homes or all(PurePosixPath(home) == PurePosixPath() for home in homes)


def _files(outcome: CheckOutcome) -> set[str]:
    return {case.file for case in outcome.tests.values()} | outcome.broken.keys()


def _files_that_differ(mine: CheckOutcome, theirs: CheckOutcome) -> set[str]:
    """The files with a test whose result differs between the runs, whether source or tests caused that."""
    return {
        case.file
        for test, case in mine.tests.items()
        if test not in theirs.tests or theirs.tests[test].status != case.status
    } | (mine.broken.keys() - theirs.broken.keys())
