"""One run of one check in one tree."""

import re
import tempfile
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.config.schema import Check
from earnest.evidence.coverage.events import NO_LINES, Watched
from earnest.evidence.coverage.measurement import Measurement
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.runners.focus import Focus
from earnest.evidence.runners.foreign_imports import node_from_outside, python_from_outside
from earnest.evidence.runners.junit import JunitReports
from earnest.evidence.runners.probe_setup import instrumented, reports_in
from earnest.evidence.runners.results import ResultCollector
from earnest.evidence.runners.tap import TapReader
from earnest.system.files import require_space
from earnest.system.launcher import Command, Finished, Launcher

_NODE_RUNNERS = {"node", "jest", "vitest", "mocha", "ava", "bun", "tap"}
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
    check: Check,
    tree: Path,
    launcher: Launcher,
    scratch: Path,
    only: tuple[str, ...] | None = None,
    focus: Focus | None = None,
    watched: Watched = NO_LINES,
) -> CheckOutcome:
    """Runs the check in the tree. A red, missing or hanging runner is an outcome; a full disk is an error.

    `scratch` is a folder outside the tree, which runs may share; the output goes to its `output.log`.
    `only` holds test files from the tree's root. A runner that cannot select them safely runs everything.
    `focus` narrows the run further, to single tests. `watched` holds the lines whose coverage is wanted.
    """
    tree, scratch = tree.resolve(), scratch.resolve()
    folder = tree / check.dir
    if not folder.is_dir():
        return CheckOutcome(1, output=f"The check's folder {check.dir} is not in this tree.")
    scratch.mkdir(parents=True, exist_ok=True)
    junit = JunitReports(folder, check.junit) if check.junit else None
    is_probed = junit is None and check.runner != "exit"
    tap, tally, log = TapReader(), ResultCollector(tree), scratch / "output.log"
    with tempfile.TemporaryDirectory(dir=scratch) as reports:
        script = instrumented(check.run, Path(reports), tree, only, focus) if is_probed else check.run
        measurement = Measurement(check, tree, Path(reports), watched)
        finished = await launcher.run(
            Command(
                ["sh", "-c", measurement.switch_on() + script],
                folder,
                log,
                check.timeout,
                writable=(tree, scratch),
                on_line=tap.take if is_probed and check.runner in (None, "tap") else None,
            )
        )
        for report in reports_in(Path(reports)):
            tally.add(report)
        await run_sync(measurement.read)
    if junit:
        tally.add(junit.read())
    elif tap.found_tap and (check.runner == "tap" or not tally.runners):
        tally.add(tap.events())
    elif is_probed and check.runner and not tally.runners:
        tally.runners.add(check.runner)
        tally.problems.append(f"{check.runner} reported nothing")
    if finished.exit_code:
        said = [finished.tail, *tally.broken.values(), *(test.message for test in tally.tests.values())]
        require_space(f"`{check.run}`", "\n".join(said), tree)
    outside = python_from_outside(tally.imported, tree, folder)
    if tally.runners & _NODE_RUNNERS:
        outside |= node_from_outside(tree)
    return CheckOutcome(
        finished.exit_code,
        runner="+".join(sorted(tally.runners)) or None,
        trouble=_trouble(check, finished, tally),
        tests=tally.tests,
        broken=tally.broken,
        outside=outside,
        files=only if tally.narrowed else None,
        output=finished.tail,
        log=str(log),
        coverage=measurement.result(tally.tests, tally.runners),
        seconds=finished.seconds,
    )


def _trouble(check: Check, finished: Finished, tally: ResultCollector) -> str:
    if finished.timed_out:
        return (
            f"`{check.run}` timed out after {check.timeout} s. "
            "Look for a test that hangs, or raise the check's `timeout`."
        )
    if not (tally.tests or tally.broken) and (missing := _missing(finished)):
        return f"`{check.run}` needs {missing}, which is missing. Install it, or do so in `setup`."
    problems = "; ".join(dict.fromkeys(tally.problems))
    return problems and f"The test report of `{check.run}` is incomplete: {problems.rstrip('.')}."


def _missing(finished: Finished) -> str | None:
    if finished.exit_code == 0:
        return None
    # The shell's exit code 127 can get lost: make and pnpm exit with codes of their own.
    is_shells = finished.exit_code == 127 or re.search(r"Error 127|ELIFECYCLE|exit code 127", finished.tail)
    found = (is_shells and _NOT_FOUND.search(finished.tail)) or _NOT_INSTALLED.search(finished.tail)
    return found[found.lastindex or 0] if found else None
