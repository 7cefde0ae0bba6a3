"""Switches on each language's coverage instrument for the watched lines, and reads its reports."""

import json
import marshal
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from earnest.evidence.coverage.events import Event, Watched, read_events
from earnest.evidence.coverage.go_profile import read_go_profile
from earnest.evidence.coverage.rust_profile import read_rust_profile
from earnest.git.standalone import CHECKED_OUT

_PROBES = Path(__file__).parents[1] / "runners" / "probes"
_FAMILIES = {
    ".py": "python",
    ".go": "go",
    ".rs": "rust",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "javascript"),
}
_PORTABLE_MARSHAL = 2


def family_of(path: str) -> str:
    """The language whose instrument measures the file. Empty if there is none."""
    return _FAMILIES.get(PurePosixPath(path).suffix, "")


def switch_on(folder: Path, tree: Path, watched: Watched) -> str:
    """Writes the request into `folder`, and gives the shell commands that switch the instruments on."""
    lines = {path: list(lines) for path, lines in watched.items() if family_of(path)}
    families = set(map(family_of, lines))
    marker = tree / CHECKED_OUT
    checked_out = (marker if marker.exists() else folder).stat().st_mtime * 1000 + 0.01
    request = {"tree": str(tree), "lines": lines, "checked_out": checked_out}
    (folder / "watched.json").write_text(json.dumps(request))
    exports = [f"EARNEST_COVERAGE={shlex.quote(str(folder))}"]
    if "python" in families:
        # Not JSON: importing `json` would break tests that check which modules a program imports.
        own = {path: lines[path] for path in lines if family_of(path) == "python"}
        (folder / "watched.marshal").write_bytes(marshal.dumps((str(tree), own), _PORTABLE_MARSHAL))
        exports.append(f'PYTHONPATH={shlex.quote(str(_PROBES))}"${{PYTHONPATH:+:$PYTHONPATH}}"')
    if "javascript" in families:
        preload = shlex.quote(
            f"--require {json.dumps(str(_PROBES / 'node/coverage.cjs'), ensure_ascii=False)}"
        )
        exports += [
            f"EARNEST_PRELOAD={preload}",
            "NODE_OPTIONS=" + preload + '"${NODE_OPTIONS:+ $NODE_OPTIONS}"',
        ]
    return f"export {' '.join(exports)}; " if families else ""


def events_in(folder: Path, tree: Path, watched: Watched) -> Iterator[Event]:
    for report in sorted(folder.iterdir()):
        if report.suffix == ".lines":
            yield from read_events(report)
        elif report.suffix == ".gocover":
            yield from read_go_profile(report, watched)
        elif report.suffix == ".rustcover":
            yield from read_rust_profile(report, tree, watched)
