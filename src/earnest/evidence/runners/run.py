"""One run of one check in one tree."""

import json
import tempfile
from collections.abc import Collection
from pathlib import Path

from earnest.config.schema import Check
from earnest.evidence.runners.events import read_events
from earnest.evidence.runners.outcome import Outcome
from earnest.evidence.runners.tally import Tally
from earnest.system.launcher import Command, Launcher


async def run_check(
    check: Check, tree: Path, launcher: Launcher, scratch: Path, only: Collection[str] | None = None
) -> Outcome:
    """Runs the check in the tree. A red, missing or hanging runner is an outcome, not an error.

    `scratch` is a folder outside the tree, which runs may share; the output goes to its `output.log`.
    `only` holds test ids or files from the tree's root. A runner that can select safely runs just the
    files that hold them, whole, and the outcome is `narrowed`; any other runs everything.
    """
    tree = tree.resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        files = None if only is None else [str(tree / test.partition("::")[0]) for test in only]
        Path(folder, "request.json").write_text(json.dumps({"tree": str(tree), "only": files}))
        env = {"EARNEST_PROBE": folder, "PYTHONPATH": str(Path(__file__).with_name("probes"))}
        command = Command(
            ["sh", "-c", check.run],
            tree / check.dir,
            scratch / "output.log",
            check.timeout,
            env,
            writable=(tree, scratch),
        )
        finished = await launcher.run(command)
        tally = Tally(tree)
        for report in sorted(Path(folder).glob("*.events")):
            tally.add(read_events(report))
    return Outcome(
        finished.exit_code,
        finished.timed_out,
        runner="+".join(sorted(tally.runners)) or None,
        complete=not tally.problems,
        problem="; ".join(tally.problems),
        tests=tally.tests,
        broken=tally.broken,
        narrowed=tally.narrowed,
        output=finished.tail,
    )
