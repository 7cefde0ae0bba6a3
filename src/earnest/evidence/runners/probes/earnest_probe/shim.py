"""A shim for `node`, `bun`, `go`, `cargo` and Python on a check's PATH.

Whatever starts the runner (npm, make, a script), the call passes through here with its real arguments. Any
other use of these programs is passed on unchanged.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .coverage_request import coverage_request
from .focus import is_linter
from .go_coverage import GoCoverage
from .node_arguments import with_reporter
from .report import PROBES, Request, leave_children_alone
from .rust_coverage import RustCoverage

_CARGO_NOISE = {"-q", "--quiet", "-v", "-vv", "--verbose", "--nocapture", "--no-capture", "--no-fail-fast"}


def main() -> None:
    shims, name, *arguments = sys.argv[1:]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    tried = _tried_before(name, arguments)
    program = _find(name, shims, tried)
    if "EARNEST_PROBE" in os.environ and not tried:
        others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        if PROBES not in others:  # The command overwrote it, as in `PYTHONPATH=src pytest`.
            os.environ["PYTHONPATH"] = os.pathsep.join([PROBES, *others])
        if is_linter(name, arguments) and Request().focus:
            sys.exit(0)
        if name == "node":
            _restore_preload()
            arguments = with_reporter(arguments, Request())
        elif name == "go":
            _record_go_test(program, arguments)
        elif name == "bun":
            _record_bun_test(program, arguments)
        elif name == "cargo":
            _record_cargo_test(program, arguments)
    os.environ["EARNEST_SHIM"] = json.dumps([_call(name, arguments), *tried, program])
    # Give Node a bare name as argv[0], so that a wrapper which starts `process.argv0` uses this shim too.
    os.execv(program, [name if name == "node" else program, *arguments])


def _restore_preload() -> None:
    """Restores our preload if the command overwrote it, as in `NODE_OPTIONS=--no-warnings jest`."""
    preload, options = os.environ.get("EARNEST_PRELOAD", ""), os.environ.get("NODE_OPTIONS", "")
    if preload not in options:
        os.environ["NODE_OPTIONS"] = f"{preload} {options}"


def _call(name: str, arguments: list[str]) -> str:
    return f"{os.getpid()} {name} {' '.join(arguments)[-500:]}"


def _tried_before(name: str, arguments: list[str]) -> list[str]:
    """The programs already tried for this call. A version manager's shim may call this one back in a loop."""
    call, *tried = json.loads(os.environ.get("EARNEST_SHIM", '[""]'))
    return tried if call == _call(name, arguments) else []


def _find(name: str, shims: str, tried: list[str]) -> str:
    for folder in os.get_exec_path():
        program = Path(folder, name)
        if (
            folder != shims
            and str(program) not in tried
            and program.is_file()
            and os.access(program, os.X_OK)
        ):
            return str(program)
    print(f"{name}: not found", file=sys.stderr)
    sys.exit(127)


def _record_go_test(go: str, arguments: list[str]) -> None:
    if arguments[:1] != ["test"] or {"-c", "-h", "-list"} & {flag.partition("=")[0] for flag in arguments}:
        return
    request = Request()
    leave_children_alone()
    listed = subprocess.run([go, "list", "-m", "-f", "{{.Path}} {{.Dir}}"], capture_output=True, text=True)
    modules = dict(line.partition(" ")[::2] for line in listed.stdout.splitlines())
    flags = [flag for flag in arguments[1:] if flag not in ("-json", "-failfast")]
    if request.focus:
        flags = request.focus.go_flags(flags)
    show = None if "-json" in arguments else lambda event: event.get("Output", "")
    watched = coverage_request(".go")
    coverage = watched and GoCoverage(go, flags, watched)
    command = [go, "test", "-json", *(coverage.flags() if coverage else []), *flags]
    code = _record(command, request.folder / f"{time.time_ns()}.go", {"modules": modules}, show)
    if coverage:
        coverage.finish()
    sys.exit(code)


def _record_bun_test(bun: str, arguments: list[str]) -> None:
    if arguments[:1] != ["test"] or {"--help", "-h"} & set(arguments):
        return
    folder = Request().folder
    leave_children_alone()
    hiding = ("--bail", "--dots", "--only-failures")
    kept = [word for word in arguments if word.partition("=")[0] not in hiding]
    _record([bun, *kept], folder / f"{time.time_ns()}.bun", {}, None)


def _record_cargo_test(cargo: str, arguments: list[str]) -> None:
    words = [word for word in arguments if not word.startswith(("+", "-"))]
    own_format = any(word.startswith(("--message-format", "--format")) for word in arguments)
    if words[:1] not in (["test"], ["t"]) or own_format or {"--no-run", "--list", "--help"} & set(arguments):
        return
    request = Request()
    leave_children_alone()
    os.environ.update(CARGO_TERM_QUIET="false", CARGO_TERM_VERBOSE="false", CARGO_TERM_COLOR="never")
    plain = [word for word in arguments if word not in _CARGO_NOISE]
    after = plain.index(words[0]) + 1
    added = ["--message-format=json", *([] if request.bail else ["--no-fail-fast"])]
    filters = request.focus.cargo_filters(plain) if request.focus else []
    command = [cargo, *plain[:after], *added, *plain[after:], *filters]

    def show(event: dict[str, Any]) -> str:
        return event["message"]["rendered"] if event.get("reason") == "compiler-message" else ""

    recording, watched = request.folder / f"{time.time_ns()}.cargo", coverage_request(".rs")
    coverage = watched and RustCoverage(watched)
    if coverage:
        coverage.switch_on()
    code = _record(command, recording, {}, show)
    if coverage:
        coverage.finish(recording)
    sys.exit(code)


def _record(command: list[str], to: Path, header: dict[str, object], show: Callable[..., str] | None) -> int:
    """Runs the command, records its output for Earnest, and prints it in the format that the user chose."""
    with to.open("wb", buffering=0) as record:
        record.write(json.dumps({"cwd": str(Path.cwd()), **header}).encode() + b"\n")
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert process.stdout
        while line := process.stdout.readline(1 << 20):
            record.write(line)
            sys.stdout.buffer.write(_as_text(line, show) if show else line)
            sys.stdout.buffer.flush()
        code = process.wait()
        if code >= 0:
            record.write(b"\nEARNEST: exited\n")
    return code if code >= 0 else 128 - code


def _as_text(line: bytes, show: Callable[..., str]) -> bytes:
    try:
        return show(json.loads(line)).encode(errors="replace") if line.startswith(b'{"') else line
    except ValueError:
        return line
