"""Looks for private keys and well-known tokens in the lines that a change's commits add."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.core.evidence import ALLOWED_SECRET, SECRET, Observation
from earnest.git.cli import Git
from earnest.system.redaction import keep_found_secret, known_secrets
from earnest.text.secret_shapes import KEY_HEADER, SHAPES

_TOKENS = {shape.name: re.compile(shape.certain, re.ASCII) for shape in SHAPES if shape.certain}
_PRIVATE_KEY = "A private key"
_OWN_SECRET = "The value of one of your secret variables"
_RANDOM_ENOUGH = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{12,}")
# A quick filter: every known kind of secret matches this, and most lines do not.
_WORTH_A_LOOK = re.compile(r"[\w+/-]{16}|-----BEGIN", re.ASCII)
_KEY_HEADER = re.compile(KEY_HEADER)
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{60,}")
# A header with no body is only code that handles keys. Encrypted and PGP keys have a few lines between.
_LINES_TO_BODY = 5
_PLACEHOLDER = re.compile(r"EXAMPLE|(.)\1{7}|12345678|abcdefgh", re.IGNORECASE)
_MARKER = re.compile(r"earnest: ?allow-secret|gitleaks:allow|pragma: allowlist secret")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_LONGEST_LINE = 1 << 20
_MOST_FINDINGS = 50

# Spelled out, so that neither the user's settings nor the change's .gitattributes hide a line.
_PATCHES = (
    *("log", "--reverse", "--patch", "--unified=6", "--text", "--find-renames", "--diff-merges=remerge"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--no-show-signature", "--no-notes", "--no-relative"),
    *("--no-prefix", "--submodule=short", "--format=commit %H"),
)


@dataclass(frozen=True)
class _Line:
    commit: str
    path: str
    number: int
    text: str
    added: bool


@dataclass(frozen=True)
class _Hit:
    what: str
    value: str
    line: _Line
    allowed: bool


async def secrets_added(git: Git, base: str, head: str) -> list[Observation]:
    """Findings for the secrets that the change adds. Every commit counts, because every commit is pushed."""
    with tempfile.TemporaryDirectory(prefix="earnest-") as folder:
        patches = Path(folder, "patches")
        await git.run(*_PATCHES, f"--output={patches}", f"{base}..{head}", "--")
        hits = await run_sync(lambda: list(_hits(_lines(patches))))
    allowed = {hit.value for hit in hits if hit.allowed}
    first_seen = {hit.value: hit for hit in reversed(hits) if hit.line.added}
    findings: list[Observation] = []
    for value, hit in reversed(first_seen.items()):
        if len(findings) < _MOST_FINDINGS and not await _holds(git, base, value):
            findings.append(_allowed(hit) if value in allowed else _forbidden(hit))
    return list(dict.fromkeys(findings))


async def _holds(git: Git, commit: str, value: str) -> bool:
    return (await git.attempt("grep", "-q", "-F", "-f", "-", commit, "--", stdin=value.encode())).ok


def _forbidden(hit: _Hit) -> Observation:
    detail = (
        f"{hit.what} is added in commit {hit.line.commit[:12]}. Take it out of the branch's history, not "
        "only out of the file, and revoke it. If it is made up for a test, put `earnest: allow-secret` on "
        "that line or the one above."
    )
    return Observation(SECRET, "failure", f"{hit.line.path}:{hit.line.number}", detail)


def _allowed(hit: _Hit) -> Observation:
    # The change's author wrote the marker, so a person must still review it.
    detail = f"{hit.what} is added, and marked as harmless. Check that it is."
    return Observation(ALLOWED_SECRET, "review", f"{hit.line.path}:{hit.line.number}", detail)


def _lines(patches: Path) -> Iterator[_Line]:
    """The lines of each commit's new side. A very long line comes in parts."""
    commit, path, number, in_hunk, sign, whole = "", "", 0, False, "", True
    with patches.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for text in iter(partial(file.readline, _LONGEST_LINE), ""):
            starts_line, whole = whole, text.endswith("\n")
            if starts_line:
                sign = text[0]
                if text.startswith(("commit ", "diff ")):
                    in_hunk = False
                    commit = text.split()[1] if sign == "c" else commit
                elif hunk := _HUNK.match(text):
                    in_hunk, number = True, int(hunk[1]) - 1
                elif not in_hunk and text.startswith("+++ "):
                    path = text.removeprefix("+++ ").rstrip("\t\n")
            if in_hunk and sign in "+ ":
                number += starts_line
                yield _Line(commit, path, number, text[1:] if starts_line else text, added=sign == "+")


def _hits(lines: Iterable[_Line]) -> Iterator[_Hit]:
    above, in_key = "", False
    key: _Hit | None = None
    own = [value for value in known_secrets() if _RANDOM_ENOUGH.fullmatch(value)]
    for line in lines:
        if not (_WORTH_A_LOOK.search(line.text) or any(value in line.text for value in own)):
            above, in_key = line.text, False
            continue
        for value, what in _tokens_in(line.text, own).items():
            keep_found_secret(value)
            yield _Hit(what, value, line, _is_marked(above, line))
        if header := _KEY_HEADER.search(line.text):
            key = _Hit(_PRIVATE_KEY, "", line, _is_marked(above, line))
        if key and (key.line.path != line.path or not 0 <= line.number - key.line.number <= _LINES_TO_BODY):
            key = None
        if key and (body := _KEY_BODY.search(line.text, header.end() if header else 0)):
            # Report several lines of each key, because the first can be the same for all keys of a type.
            yield _Hit(_PRIVATE_KEY, body[0], replace(key.line, added=line.added), key.allowed)
        # Register each line for redaction, which would not recognise a key that is quoted line by line.
        parts = _KEY_BODY.findall(line.text) if key or in_key else []
        for part in parts:
            keep_found_secret(part)
        above, in_key = line.text, bool(parts)


def _tokens_in(text: str, own: Iterable[str]) -> dict[str, str]:
    """Maps each secret in the text to a description of its kind."""
    found = {value: _OWN_SECRET for value in own if value in text}
    found |= {token[0]: what for what, shape in _TOKENS.items() for token in shape.finditer(text)}
    return {value: what for value, what in found.items() if not _PLACEHOLDER.search(value)}


def _is_marked(above: str, line: _Line) -> bool:
    return bool(_MARKER.search(above) or _MARKER.search(line.text))
