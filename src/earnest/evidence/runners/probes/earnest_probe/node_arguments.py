"""Adds Earnest's reporter to a `node` command that starts node:test, Jest, Vitest, Mocha or AVA."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from .report import PROBES, Request, leave_children_alone

_REPORTERS = Path(PROBES, "node")
_TAKES_A_VALUE = re.compile(
    r"-r|-C|--(require|import|loader|experimental-loader|conditions|env-file|disable-warning|test-reporter"
    r"|test-reporter-destination|test-name-pattern|test-skip-pattern|test-concurrency|test-timeout)"
)
_DOES_NOT_TEST = {"init", "reset-cache", "--version", "--help", "-h"}
_VITEST_DOES_NOT_TEST = {"bench", "list", "-v", *_DOES_NOT_TEST}


def with_reporter(arguments: list[str], request: Request) -> list[str]:
    at = _script_index(arguments)
    own, script, rest = arguments[:at], arguments[at : at + 1], arguments[at + 1 :]
    program = Path(script[0]).stem if script else ""
    if "--test" in own:
        changed = [
            *_node_test(own),
            *(request.focus.node_test_files(arguments) if request.focus else arguments),
        ]
    elif program == "tsx" and "--test" in rest:
        changed = [*own, *script, *_node_test(rest), *rest]
    elif program == "jest" or (program in ("react-scripts", "craco") and rest[:1] == ["test"]):
        changed = [*own, *script, *_jest(rest, request)]
    elif program == "vitest" and not _VITEST_DOES_NOT_TEST & set(rest):
        changed = [*own, *script, *_vitest(rest, request)]
    elif program in ("mocha", "_mocha") and not _DOES_NOT_TEST & set(rest):
        bail = "--bail" if request.bail else "--no-bail"
        changed = [*own, *script, *_add(rest, [bail, f"--require={_REPORTERS / 'mocha.cjs'}"])]
    elif _is_ava(script) and not _DOES_NOT_TEST & set(rest):
        bail = "--fail-fast" if request.bail else "--no-fail-fast"
        given = [word for word in rest if word != "--fail-fast"]
        changed = ["--require", str(_REPORTERS / "ava.cjs"), *own, *script, *_add(given, [bail])]
    elif program.startswith("yarn"):
        return ["--require", str(_REPORTERS / "yarn.cjs"), *arguments]
    elif script and _uses_node_test(Path(script[0])):
        changed = [*_node_test(own), *arguments]
    else:
        return arguments
    os.environ["EARNEST_REPORT_TO"] = str(request.folder)
    os.environ["EARNEST_ARGUMENTS"] = json.dumps(rest)  # The reporter puts them back: tests may read them.
    leave_children_alone()
    return changed


def _is_ava(script: list[str]) -> bool:
    """Whether the script is AVA. pnpm starts the file that `.bin/ava` links to, so both paths count."""
    return bool(script and re.search(r"(^|/)ava(/(entrypoints/)?cli\.m?js)?$", script[0]))


def _script_index(arguments: list[str]) -> int:
    for index, word in enumerate(arguments):
        if not word.startswith("-") and not (index and _TAKES_A_VALUE.fullmatch(arguments[index - 1])):
            return index
    return len(arguments)


def _uses_node_test(script: Path) -> bool:
    if not os.access(script, os.R_OK) or not script.is_file() or "node_modules" in script.resolve().parts:
        return False
    with script.open("rb") as text:
        return bool(re.search(rb"""(require\(|from )\s*["']node:test["']""", text.read(1 << 16)))


def _node_test(given: list[str]) -> list[str]:
    """The reporter flags for node:test, which pairs reporters with destinations and needs as many of each."""
    names = [word.partition("=")[0] for word in [*os.environ.get("NODE_OPTIONS", "").split(), *given]]
    usual = [] if "--test-reporter" in names else ["--test-reporter=spec"]
    if "--test-reporter-destination" not in names:
        usual.append("--test-reporter-destination=stdout")
    ours = (_REPORTERS / "node-test.mjs").as_uri()
    return [f"--test-reporter={ours}", "--test-reporter-destination=stdout", *usual]


def _jest(given: list[str], request: Request) -> list[str]:
    given = [word for word in given if word.partition("=")[0] not in ("--watch", "--watchAll")]
    # react-scripts enters watch mode unless it gets exactly `--watchAll=false`.
    added = ["--watchAll=false", f"--bail={request.bail:d}", f"--reporters={_REPORTERS / 'jest.cjs'}"]
    if not _has(given, "--reporters"):
        added.append("--reporters=default")
    if request.only is not None and not _has(given, "--filter"):
        os.environ["EARNEST_NARROWED"] = "1"
        added += [f"--filter={_REPORTERS / 'jest-filter.cjs'}", "--passWithNoTests"]
    return _add(given, added)


def _vitest(given: list[str], request: Request) -> list[str]:
    added = [f"--bail={request.bail:d}", f"--reporter={_REPORTERS / 'vitest.mjs'}"]
    if not _has(given, "--reporter"):
        added.append("--reporter=default")
    if not {"run", "--run"} & set(given):
        added.append("--run")
    # File arguments add to each other, so ours would widen a selection that the command makes itself.
    if request.only and all(word == "run" or word.startswith("-") for word in given):
        os.environ["EARNEST_NARROWED"] = "1"
        added += sorted(request.only)
        if not _has(given, "--passWithNoTests"):
            added.append("--passWithNoTests")
    return _add(given, added)


def _has(arguments: list[str], flag: str) -> bool:
    return any(word.partition("=")[0] == flag for word in arguments)


def _add(given: list[str], added: list[str]) -> list[str]:
    """Puts our flags last, before any `--`, in place of the command's own `--bail [N]`."""
    kept = [
        word
        for before, word in zip(["", *given], given)  # noqa: B905 (Python 3.8)
        if word.partition("=")[0] not in ("--bail", "-b")
        and not (before in ("--bail", "-b") and word.isdigit())
    ]
    end = kept.index("--") if "--" in kept else len(kept)
    return [*kept[:end], *added, *kept[end:]]
