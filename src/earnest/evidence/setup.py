"""Makes a new tree ready for work: the ignored files that it needs, then setup."""

import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import anyio.to_thread

from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig
from earnest.evidence.diagnosis import diagnose
from earnest.git.repository import Repository
from earnest.system.copy import Copier, fingerprint, walk
from earnest.system.files import require_space, writing
from earnest.system.launcher import Command, Launcher
from earnest.system.redaction import keep_secrets_in

_SETUP_SECONDS = 1800
_SHOWN_OUTPUT = 1500


async def prepare_tree(
    tree: Path,
    rules: CheckConfig,
    repository: Repository,
    launcher: Launcher,
    log: Path,
    beside: Sequence[Path],
) -> None:
    await copy_files(tree, rules, repository)
    await run_setup(tree, rules, launcher, log, beside)


async def copy_files(tree: Path, rules: CheckConfig, repository: Repository) -> None:
    if rules.copy:
        await anyio.to_thread.run_sync(_copy_files, tree, rules, repository.root)


async def run_setup(
    tree: Path, rules: CheckConfig, launcher: Launcher, log: Path, beside: Sequence[Path]
) -> None:
    """Runs the setup command. `beside` has the copies of sibling folders, in which an installer may build."""
    if not rules.setup:
        return
    writable = [tree, *filter(Path.is_dir, beside)]
    done = await launcher.run(
        Command(["sh", "-c", rules.setup], tree, log, _SETUP_SECONDS, writable=writable)
    )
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


def paths_to_copy(entry: str, checkout: Path) -> list[Path]:
    """What one entry of `copy` names: a file, a folder, or the matches of a pattern."""
    if Path(entry).is_absolute() or ".." in Path(entry).parts or not Path(entry).parts:
        raise EarnestError(
            f"`copy` names {entry!r}, which is not inside the repository.", "Give a path from its root."
        )
    matches = [checkout / entry] if (checkout / entry).exists() else checkout.glob(entry)
    found = {match.relative_to(checkout) for match in matches if match.is_dir() or match.is_file()}
    return sorted(path for path in found if ".git" not in path.parts and found.isdisjoint(path.parents))


def copied_contents(rules: CheckConfig, checkout: Path) -> list[str]:
    """A fingerprint of each file and folder that trees are given."""
    with _reading():
        return [f"{str(path)!a} {fingerprint(checkout / path)}" for path in _named(rules.copy, checkout)]


def keep_copied_secrets(copy: Sequence[str], folder: Path) -> None:
    """Registers the secrets in the copied `.env` files for redaction. Each process must call this."""
    with _reading():
        for path in map(folder.joinpath, _named(copy, folder)):
            for file in walk(path) if path.is_dir() else [path]:
                is_dotenv = file.name.startswith(".env") or file.name.endswith(".env")
                if is_dotenv and file.is_file() and os.access(file, os.R_OK):
                    keep_secrets_in(dotenv_variables(Path(file)))


def _named(copy: Sequence[str], checkout: Path) -> list[Path]:
    return [path for entry in copy for path in paths_to_copy(entry, checkout)]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EarnestError(
            f"Cannot read {error.filename}: {error.strerror}.", "Mend it, or take it out of `copy`."
        ) from error


def _copy_files(tree: Path, rules: CheckConfig, checkout: Path) -> None:
    keep_copied_secrets(rules.copy, checkout)
    with writing(tree):
        Copier(checkout, tree).copy(_named(rules.copy, checkout))


def dotenv_variables(file: Path) -> dict[str, str]:
    """The values in a `.env` file. They are read only for redaction, so invalid bytes are tolerated."""
    from dotenv.parser import parse_stream  # Deferred: most projects copy no such file.

    data = file.read_bytes()
    text = io.StringIO(data.decode(json.detect_encoding(data), "replace"), newline=None)
    return {line.key: line.value for line in parse_stream(text) if line.key and line.value}
