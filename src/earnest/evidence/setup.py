"""Makes a new tree ready for work: the ignored files that it needs, then setup."""

import hashlib
import io
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread

from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig
from earnest.evidence.diagnosis import diagnose
from earnest.git.repository import Repository
from earnest.system.files import require_space, writing
from earnest.system.launcher import Command, Launcher
from earnest.system.redaction import keep_secrets_in

_SETUP_SECONDS = 1800
_SHOWN_OUTPUT = 1500


async def prepare_tree(
    tree: Path, rules: CheckConfig, repository: Repository, launcher: Launcher, log: Path
) -> None:
    await copy_files(tree, rules, repository)
    await run_setup(tree, rules, launcher, log)


async def copy_files(tree: Path, rules: CheckConfig, repository: Repository) -> None:
    if rules.copy:
        await anyio.to_thread.run_sync(_copy_files, tree, rules, repository.root)


async def run_setup(tree: Path, rules: CheckConfig, launcher: Launcher, log: Path) -> None:
    if not rules.setup:
        return
    done = await launcher.run(Command(["sh", "-c", rules.setup], tree, log, _SETUP_SECONDS, writable=[tree]))
    if done.exit_code != 0:
        require_space("Setup", done.tail, tree)
        ending = f"did not end within {_SETUP_SECONDS} s" if done.timed_out else f"exits {done.exit_code}"
        cause, fix, _ = diagnose(log, tree)
        said = f": {cause}" if cause else "."
        raise EarnestError(
            f"Setup (`{rules.setup}`) {ending}{said}\n{done.tail[-_SHOWN_OUTPUT:]}".rstrip(),
            f"{fix or 'Mend it, or set `setup` under [workspace] in earnest.toml.'} Its output is in {log}.",
            kind="setup",
        )


def files_to_copy(entry: str, checkout: Path) -> list[Path]:
    """What one entry of `copy` names: a file, a folder's files, or the matches of a pattern."""
    if Path(entry).is_absolute() or ".." in Path(entry).parts or not Path(entry).parts:
        raise EarnestError(
            f"`copy` names {entry!r}, which is not inside the repository.", "Give a path from its root."
        )
    matches = [checkout / entry] if (checkout / entry).exists() else checkout.glob(entry)
    files = (file for match in matches for file in (match.rglob("*") if match.is_dir() else [match]))
    found = (file.relative_to(checkout) for file in files if file.is_file())
    return sorted(file for file in found if ".git" not in file.parts)


def copied_contents(rules: CheckConfig, checkout: Path) -> list[str]:
    """A fingerprint of each file that trees are given."""
    fingerprints = []
    for file in (file for entry in rules.copy for file in files_to_copy(entry, checkout)):
        try:
            with (checkout / file).open("rb") as content:
                fingerprints.append(f"{str(file)!a} {hashlib.file_digest(content, 'sha256').hexdigest()}")
        except OSError as error:
            raise EarnestError(
                f"Cannot read {checkout / file}: {error.strerror}.", "Mend it, or take it out of `copy`."
            ) from error
    return fingerprints


def keep_copied_secrets(copy: Sequence[str], folder: Path) -> None:
    """Has the secrets in this folder's copied `.env` files masked. Each process must learn them anew."""
    for file in (file for entry in copy for file in files_to_copy(entry, folder)):
        if ".env" in (file.name[:4], file.suffix) and os.access(folder / file, os.R_OK):
            keep_secrets_in(dotenv_variables(folder / file))


def _copy_files(tree: Path, rules: CheckConfig, checkout: Path) -> None:
    keep_copied_secrets(rules.copy, checkout)
    for file in (file for entry in rules.copy for file in files_to_copy(entry, checkout)):
        target = tree / file
        with writing(target):
            # What the tree holds is committed, and must not give way to the user's uncommitted version.
            if os.path.lexists(target):
                continue
            if not target.resolve().is_relative_to(tree.resolve()):
                raise EarnestError(
                    f"{file} cannot be copied, because a link on its path leads out of the tree.",
                    "Remove the link, or take the file out of `copy`.",
                    kind="setup",
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout / file, target)


def dotenv_variables(file: Path) -> dict[str, str]:
    """Read only to learn which values to mask, so a stray byte is no reason to refuse the file."""
    from dotenv.parser import parse_stream  # Deferred: most projects copy no such file.

    data = file.read_bytes()
    text = io.StringIO(data.decode(json.detect_encoding(data), "replace"), newline=None)
    return {line.key: line.value for line in parse_stream(text) if line.key and line.value}
