"""Prepares the environment in which any runner that a command starts reports to Earnest.

The command is not parsed: Python loads `probes/sitecustomize.py` by itself, and other programs are found
through shims on PATH. The first runner to start removes both from its children's environment.
"""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from earnest.evidence.runners.bun import read_bun
from earnest.evidence.runners.cargo import read_cargo
from earnest.evidence.runners.events import Event, read_events
from earnest.evidence.runners.focus import Focus
from earnest.evidence.runners.go import read_go

_PROBES = Path(__file__).with_name("probes")
_START_SHIM = f"import sys; sys.path.append({str(_PROBES)!r}); from earnest_probe.shim import main; main()"
_RUNNERS = ("node", "bun", "go", "cargo")
_PYTHONS = ("python", "python3", "pytest", "coverage", "uv", "poetry")
_READERS = {".events": read_events, ".go": read_go, ".cargo": read_cargo, ".bun": read_bun}
_THROUGH_TOX = "testenv.pass_env+=EARNEST_PROBE,EARNEST_COVERAGE,PYTHONPATH"
_SETS_PYTHONPATH = re.compile(r"(?<![\w$-])PYTHONPATH=(?=\S)")


def instrumented(
    command: str, folder: Path, tree: Path, only: Collection[str] | None, focus: Focus | None = None
) -> str:
    """Fills `folder`, and gives the shell script that runs the command with its reports going there."""
    files = None if only is None else [str(tree / file) for file in only]
    if files and any(Path(file).is_dir() for file in files):
        files = None
    request = {"tree": str(tree), "only": files, "focus": focus and focus.for_probes(tree)}
    (folder / "request.json").write_text(json.dumps(request))
    shims = folder / "bin"
    shims.mkdir()
    for name in filter(shutil.which, _RUNNERS + _PYTHONS):
        call = shlex.join([sys.executable, "-ISc", _START_SHIM, str(shims), name])
        (shims / name).write_text(f'#!/bin/sh\nexec {call} "$@"\n')
        (shims / name).chmod(0o755)
    # A shim restores PYTHONPATH, but `PYTHONPATH=src .venv/bin/pytest` bypasses the shims.
    command = _SETS_PYTHONPATH.sub(lambda _: f"PYTHONPATH={shlex.quote(str(_PROBES))}:", command)
    return (
        f"export EARNEST_PROBE={shlex.quote(str(folder))}"
        f" TOX_OVERRIDE={shlex.quote(_THROUGH_TOX)}"
        f' PATH={shlex.quote(str(shims))}:"$PATH"'
        f' PYTHONPATH={shlex.quote(str(_PROBES))}"${{PYTHONPATH:+:$PYTHONPATH}}"; {command}'
    )


def reports_in(folder: Path) -> Iterator[Iterator[Event]]:
    """The events of each runner, in the order in which they started."""
    for report in sorted(folder.iterdir()):
        if report.suffix in _READERS:
            yield _READERS[report.suffix](report)
