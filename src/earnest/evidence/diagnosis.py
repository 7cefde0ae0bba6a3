"""Finds in a log why setup or a check did not work, and what would mend it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.system.redaction import redact
from earnest.text.terminal import without_escape_sequences

_LONGEST_LINE = 300
_LONGEST_LOG = 4 << 20
_TOKEN_NAME = re.compile(r"\$\{(\w+)[}:?-]")
_REGISTRY_FILES = (".npmrc", ".yarnrc.yml", ".yarnrc", "requirements.txt", "pip.conf")
# Where a project names its toolchain's version. The pattern's group is the version.
_VERSIONS = {
    "Python": {".python-version": r"^(\S+)", "pyproject.toml": r"""^requires-python\s*=\s*["']([^"']+)"""},
    "Node": {".nvmrc": r"^(\S+)", ".node-version": r"^(\S+)", "package.json": r'"node"\s*:\s*"([^"]+)"'},
    "Go": {"go.mod": r"^go (\S+)"},
    "Rust": {
        "rust-toolchain.toml": r'^channel\s*=\s*"([^"]+)"',
        "rust-toolchain": r"^([\w.-]+)$",
        "Cargo.toml": r'^rust-version\s*=\s*"([^"]+)"',
    },
}
# The first kind that any line matches wins, so the more specific ones come first.
_KINDS = {
    "Python": r"requires a different Python|No interpreter found for Python"
    r"|Python version .* is not supported"
    r"|requires Python ?[<>=]|pyenv: version .* is not installed|\.python-version.* not found",
    "Node": r"error .*EBADENGINE|npm ERR! .*EBADENGINE|UNSUPPORTED_ENGINE|engine \"node\" is incompatible"
    r"|requires (at least )?Node\.js v?\d|node: bad option",
    "Go": r"requires go >= |go: download go1\S+ .*not available|invalid go version",
    "Rust": r"requires rustc \d|feature `edition\d+` is required|toolchain '.*' is not installed",
    "token": r"\bE40[13]\b|ERR_PNPM_FETCH_40[13]|YN0041|40[13] (Client Error|Unauthorized)|HTTP error 40[13]"
    r"|Failed to replace env in config|Environment variable not found|could not read Username|User for \S+:",
    "allowlist": r"Earnest's sandbox refused",
    "network": r"Could not resolve host|ENOTFOUND|EAI_AGAIN|name resolution|Name or service not known"
    r"|no such host|Network is unreachable|certificate verify failed|CONNECT tunnel failed"
    r"|(proxy\.golang\.org|crates\.io|github\.com)\S*.* (403|Forbidden|timeout|refused)",
    "sandbox": r"Read-only file system|\bEROFS\b",
    "program": r"(^|: )(?P<program>[\w.+-]+): (command )?not found$",
    "library": r"fatal error: \S+\.h: No such file|pg_config executable not found|linker `\S+` not found",
    "lock": r"package-lock\.json .*in sync|OUTDATED_LOCKFILE|lock ?file .*needs to be updated"
    r"|changed significantly since poetry\.lock",
    "service": r"ECONNREFUSED|[Cc]onnection refused|could not connect to server",
    "module": r"No module named|Cannot find (module|package)|no required module provides",
    "package": r"No matching distribution|ResolutionImpossible|\bE(404|TARGET|RESOLVE|NOENT)\b",
    "other": r"^(\S+ )?(error|ERROR|fatal|[\w.]*(Error|Exception))\b|^go: (?!downloading)",
}
_FIXES = {
    "allowlist": "Allow that host, or name a setup that does without it.",
    "network": "Check the network, the proxy and the certificates. `pass_env` hands on any other variable.",
    "sandbox": "Add that folder to `writable` under [sandbox].",
    "library": "Install the compiler or the system library that it names.",
    "lock": "Update the lock file, and commit it.",
    "service": "Declare what the tests connect to under [[services]].",
    "module": "Install what is missing in `setup`, under [workspace] in earnest.toml.",
}
_OF_THE_MACHINE = {*_VERSIONS, "token", "allowlist", "network", "sandbox", "program"}


class Diagnosis(NamedTuple):
    """The line of a log that best tells what went wrong. Both texts are empty if none does."""

    cause: str = ""
    fix: str = ""
    is_the_machine: bool = False
    """The fault is this machine's: no change to the project's code would fix it."""


def diagnose(log: Path, project: Path | None = None) -> Diagnosis:
    """Finds the cause in a log. The fix takes versions and names from the files in `project`."""
    lines = list(_lines(log))
    for kind, pattern in _KINDS.items():
        if found := next(filter(None, map(re.compile(pattern).search, lines)), None):
            fix = _fix(kind, found, project)
            return Diagnosis(redact(found.string)[:_LONGEST_LINE], fix, kind in _OF_THE_MACHINE)
    return Diagnosis()


def cause_of(outcome: CheckOutcome) -> str:
    """One line on why a check did not work."""
    if outcome.green:
        return "no test was seen to pass."
    said = diagnose(Path(outcome.log)).cause if outcome.log and not outcome.with_status("passed") else ""
    return f"{said or outcome.trouble or outcome.summary}".rstrip(".") + "."


def _lines(log: Path) -> Iterator[str]:
    try:
        with log.open(errors="replace") as text:
            lines = text.read(_LONGEST_LOG).splitlines()
    except FileNotFoundError:
        return  # A cached result can outlive its log.
    for line in lines:
        if not re.match(r"\s*(npm )?warn", line, re.IGNORECASE):
            yield without_escape_sequences(line[: 4 * _LONGEST_LINE]).strip()


def _fix(kind: str, found: re.Match[str], project: Path | None) -> str:
    if kind in _VERSIONS:
        for file, pattern in _VERSIONS[kind].items():
            if version := re.search(pattern, _text(project, file), re.MULTILINE):
                return f"Put {kind} {version[1][:40]}, which {file} names, first on PATH."
        return f"Put the version of {kind} that the project needs first on PATH."
    if kind == "token":
        names = {name for file in _REGISTRY_FILES for name in _TOKEN_NAME.findall(_text(project, file))}
        listed = ", ".join(f'"{name}"' for name in sorted(names) or ["THE_TOKEN"])
        return f"Set the registry's token, and hand it on with `pass_env = [{listed}]` under [workspace]."
    if kind == "program":
        return f"Install {found['program']}, or do so in `setup`."
    return _FIXES.get(kind, "")


def _text(folder: Path | None, name: str) -> str:
    is_there = folder and (folder / name).is_file() and not (folder / name).is_symlink()
    return (folder / name).read_text(errors="replace") if folder and is_there else ""
