"""One run of one check in one tree."""

import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from earnest.config.schema import Check
from earnest.evidence.runners.instruments import instrumented, reports_in
from earnest.evidence.runners.junit import JunitReports
from earnest.evidence.runners.outcome import Outcome
from earnest.evidence.runners.outside import node_from_outside, python_from_outside
from earnest.evidence.runners.tally import Tally
from earnest.evidence.runners.tap import TapReader
from earnest.system.launcher import Command, Finished, Launcher

_NODE_RUNNERS = {"node", "jest", "vitest", "tap"}
_NOT_FOUND = re.compile(r"([^\s:]+): (?:command )?not found$", re.MULTILINE)
_NOT_INSTALLED = re.compile(
    r"python[\d.]*: No module named (\S+)"  # python -m
    r"|Failed to spawn: `(.+)`"  # uv run
    r"|^Command not found: (\S+)"  # poetry run
    r'|Command "(.+)" not found'  # pnpm and yarn
    r"|^make\S*: (\S+): No such file or directory",
    re.MULTILINE,
)


async def run_check(
    check: Check, tree: Path, launcher: Launcher, scratch: Path, only: Collection[str] | None = None
) -> Outcome:
    """Runs the check in the tree. A red, missing or hanging runner is an outcome, not an error.

    `scratch` is a folder outside the tree, which runs may share; the output goes to its `output.log`.
    `only` holds test ids or files from the tree's root. A runner that can select safely runs just the
    files that hold them, whole, and the outcome is `narrowed`; any other runs everything.
    """
    tree, scratch = tree.resolve(), scratch.resolve()
    folder = tree / check.dir
    if not folder.is_dir():
        return Outcome(1, output=f"The check's folder {check.dir} is not in this tree.")
    scratch.mkdir(parents=True, exist_ok=True)
    junit = JunitReports(folder, check.junit) if check.junit else None
    is_probed = junit is None and check.runner != "exit"
    tap, tally = TapReader(), Tally(tree)
    with tempfile.TemporaryDirectory(dir=scratch) as reports:
        script = instrumented(check.run, Path(reports), tree, only) if is_probed else check.run
        finished = await launcher.run(
            Command(
                ["sh", "-c", script],
                folder,
                scratch / "output.log",
                check.timeout,
                writable=(tree, scratch),
                on_line=tap.take if is_probed and check.runner in (None, "tap") else None,
            )
        )
        for report in reports_in(Path(reports)):
            tally.add(report)
    if junit:
        tally.add(junit.read())
    elif tap.found_tap and (check.runner == "tap" or not tally.runners):
        tally.add(tap.events())
    elif is_probed and check.runner and not tally.runners:
        tally.runners.add(check.runner)
        tally.problems.append(f"{check.runner} reported nothing")
    return _outcome(check, tree, finished, tally)


def _outcome(check: Check, tree: Path, finished: Finished, tally: Tally) -> Outcome:
    outside = python_from_outside(tally.imported, tree, tree / check.dir)
    if tally.runners & _NODE_RUNNERS:
        outside |= node_from_outside(tree)
    problems = [f"it did not end within {check.timeout} s"] if finished.timed_out else tally.problems
    return Outcome(
        finished.exit_code,
        finished.timed_out,
        runner="+".join(sorted(tally.runners)) or None,
        complete=not problems,
        problem="; ".join(dict.fromkeys(problems)),
        tests=tally.tests,
        broken=tally.broken,
        outside=outside,
        missing=None if tally.tests or tally.broken else _missing(finished),
        narrowed=tally.narrowed,
        output=finished.tail,
    )


def _missing(finished: Finished) -> str | None:
    if finished.exit_code == 0:
        return None
    # A shell's 127 does not always survive: make and pnpm exit with codes of their own.
    is_shells = finished.exit_code == 127 or re.search(r"Error 127|ELIFECYCLE|exit code 127", finished.tail)
    found = (is_shells and _NOT_FOUND.search(finished.tail)) or _NOT_INSTALLED.search(finished.tail)
    return found[found.lastindex or 0] if found else None
