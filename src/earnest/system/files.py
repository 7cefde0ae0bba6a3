"""Writing files so that a crash or a full disk loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO
from pathlib import Path

from earnest.errors import EarnestError

# Not none, because a program that runs out of space often removes what it wrote.
_LITTLE_SPACE = 2 << 30


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write `path` into an error that the user can act on."""
    try:
        yield
    except OSError as error:
        raise EarnestError(
            f"Cannot write {path}: {error.strerror}.",
            "Free some space or mend the permissions, then run the same command again.",
            kind="store",
        ) from error


def require_space(what: str, output: str, tree: Path) -> None:
    """A full disk must not pass for the fault of the code. The words alone could be a test's own."""
    import shutil  # Deferred, as below.
    import tempfile

    if "no space left on device" in output.lower():
        for folder in (tree, Path(tempfile.gettempdir()), Path.home()):
            if folder.exists() and shutil.disk_usage(folder).free < _LITTLE_SPACE:
                raise EarnestError(
                    f"{what} ran out of disk space.",
                    f"Free some on the disk of {folder}, then run the same command again.",
                    kind="store",
                )


def open_creating(path: Path, mode: str) -> FileIO:
    """Opens a file for writing, unbuffered, and makes its folder if that is missing."""
    try:
        return FileIO(path, mode)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileIO(path, mode)


def write_atomically(path: Path, data: bytes | str, *, durable: bool = True) -> None:
    """Readers see the old content or the new, never a part. `durable` makes that hold after a power cut."""
    target = path.resolve() if os.path.islink(path) else path  # noqa: PTH114 (Path raises if denied)
    # Beside the target, because a rename cannot cross file systems.
    draft = target.with_name(f".{os.urandom(6).hex()}.draft")
    with writing(path):
        try:
            with BufferedWriter(open_creating(draft, "x")) as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(data.encode() if isinstance(data, str) else data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def remove_scratch(folder: Path) -> None:
    """Removes temporary files, read-only ones too. What resists is left to the system's own cleaning."""
    import shutil  # Deferred: it loads three compression libraries, which `status` never needs.

    if not folder.exists():
        return
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def remove(path: Path) -> None:
    """Removes whatever is there, read-only folders included, and follows no link."""
    import shutil  # Deferred, as above.

    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
