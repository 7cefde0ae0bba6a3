"""Confines a command with bubblewrap."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.system.command import Command, Finished
from earnest.system.files import writing
from earnest.system.sandbox_paths import Access

# No --die-with-parent: it would KILL the whole tree as soon as TERM reached bubblewrap, with no grace.
_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
# What root needs to unpack archives and run servers as other users. None of these can undo a mount.
_ROOT_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID", "NET_BIND_SERVICE")

_TMP = Path("/tmp")
_TMP_ENTRY = re.compile(r"/tmp/([^/:;\s'\"]+)")
_TMP_SOCKETS = ("ssh-*", "tmux-*", ".X11-unix")
# Programs expect to be able to write to these, so each command starts without them.
_TMP_SCRATCH = (*_TMP_SOCKETS, "claude", "claude-[0-9]*", "hsperfdata_*", "node-compile-cache", "tsx-*")


class Unavailable(Record, frozen=True):
    """Why the sandbox cannot be used here, and the fix."""

    cause: str
    fix: str


def find_bubblewrap(*, own_network: bool = False) -> str | Unavailable:
    """The program, if it works here."""
    if sys.platform != "linux":
        return Unavailable(
            "bubblewrap runs only on Linux", "Run Earnest in a Linux container or virtual machine."
        )
    if program := shutil.which("bwrap"):
        return _probe(program, own_network) or program
    return Unavailable("bubblewrap is not installed", "Install it, as with `apt install bubblewrap`.")


def confine(
    command: Command,
    env: Mapping[str, str],
    access: Mapping[Path, Access],
    scratch: Path,
    replaced: Mapping[Path, str],
    *,
    own_network: bool,
) -> list[str]:
    """The arguments that put the command in the sandbox. `scratch` is created, and is the caller's to remove.

    `replaced` has the text to show for each private file, unless `access` has a rule for that very file.
    """
    bubblewrap = find_bubblewrap()
    assert isinstance(bubblewrap, str)
    tmp = _PrivateTmp(scratch)
    empty_file = scratch / "empty"
    with writing(scratch):
        scratch.mkdir(mode=0o700)
        empty_file.touch()
        rules = tmp.prepare(_entries_in_use(command, env, access), access)

    words = [*_base(bubblewrap, own_network), *tmp.mounts()]
    hidden_folders = []
    for path in sorted(rules, key=lambda path: path.parts):
        if rules[path] != "hide":
            words += ["--bind-try" if rules[path] == "write" else "--ro-bind-try", str(path), str(path)]
        elif _enclosing_rule(path, rules) == "hide":
            continue
        elif tmp.on_host(path).is_dir():
            words += ["--tmpfs", str(path)]
            hidden_folders.append(path)
        else:
            words += ["--ro-bind", str(empty_file), str(path)]
    for number, (path, text) in enumerate(replaced.items()):
        if path not in rules and _enclosing_rule(path, rules) == "read" and path.is_file():
            with writing(stand_in := scratch / f"replaced-{number}"):
                stand_in.write_text(text)
            words += [
                word for at in tmp.places_of(path, rules) for word in ("--ro-bind", str(stand_in), str(at))
            ]
    # Last, because bubblewrap has to create mount points in them.
    words += [word for path in hidden_folders for word in ("--remount-ro", str(path))]
    words += [word for name in ("TMPDIR", "TMP", "TEMP") for word in ("--setenv", name, str(tmp.tmpdir))]
    return [*words, "--setenv", "PATH", env["PATH"], "--chdir", str(command.cwd.resolve()), "--"]


def require_started(finished: Finished) -> None:
    """bubblewrap's own failure must not pass for the command's, such as a red check."""
    if finished.exit_code == 1 and re.fullmatch(r"bwrap: .*\n", finished.tail):
        raise EarnestError(
            f"The sandbox could not start the command: {finished.tail.strip()}",
            "Check that it runs in your own shell, and that `[sandbox]` hides nothing that it needs.",
            kind="setup",
        )


class _PrivateTmp:
    """A /tmp that programs may write to, in which whatever is installed in the real one can still be read.

    Entries that the command is known to use are mounted in place. Other folders and programs are links into
    a read-only mirror, because there may be thousands and mounts are slow.
    """

    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "tmp"
        self._mirror = _TMP / f".{scratch.name}"
        self.tmpdir = _TMP / scratch.name

    def mounts(self) -> list[str]:
        return ["--bind", str(self._folder), str(_TMP), "--ro-bind", str(_TMP), str(self._mirror)]

    def on_host(self, path: Path) -> Path:
        return _TMP / path.relative_to(self._mirror) if path.is_relative_to(self._mirror) else path

    def places_of(self, path: Path, rules: Mapping[Path, Access]) -> list[Path]:
        """Where a file of the machine can be read in the sandbox."""
        if not path.is_relative_to(_TMP):
            return [path]
        is_mounted = any(parent in rules for parent in path.parents)
        return [self._mirror / path.relative_to(_TMP), *([path] if is_mounted else [])]

    def prepare(self, in_use: set[str], access: Mapping[Path, Access]) -> dict[Path, Access]:
        """Fills the folder. Gives `access` with the rules that /tmp and its mirror need."""
        (self._folder / self.tmpdir.name).mkdir(parents=True)
        self._folder.chmod(0o1777)
        rules: dict[Path, Access] = {}
        for entry in _TMP.iterdir():
            stand_in = self._folder / entry.name
            if any(fnmatchcase(entry.name, pattern) for pattern in _TMP_SOCKETS):
                rules[self._mirror / entry.name] = "hide"
            elif entry.name == self.tmpdir.name:
                continue
            elif entry.is_symlink():
                stand_in.symlink_to(entry.readlink())
            elif entry.name in in_use:
                rules[entry] = "read"
            elif os.access(entry, os.X_OK) and not any(fnmatchcase(entry.name, p) for p in _TMP_SCRATCH):
                stand_in.symlink_to(self._mirror / entry.name)
        for path, rule in access.items():
            if rule == "hide" and path.is_relative_to(_TMP):
                rules[self._mirror / path.relative_to(_TMP)] = rule
        return rules | dict(access)


def _entries_in_use(command: Command, env: Mapping[str, str], access: Mapping[Path, Access]) -> set[str]:
    """The names in /tmp that the command, its variables or its rules lead to."""
    program = shutil.which(command.argv[0], path=env.get("PATH")) or command.argv[0]
    paths = [command.cwd.resolve(), (command.cwd / program).resolve(), *access]
    mentioned = {name for text in (*command.argv, *env.values()) for name in _TMP_ENTRY.findall(text)}
    return mentioned | {path.parts[2] for path in paths if _TMP in path.parents}


def _enclosing_rule(path: Path, rules: Mapping[Path, Access]) -> Access:
    return next((rules[parent] for parent in path.parents if parent in rules), "read")


def _base(bubblewrap: str, own_network: bool) -> list[str]:
    kept = _ROOT_CAPABILITIES if os.geteuid() == 0 else ()
    capabilities = [word for name in kept for word in ("--cap-add", f"CAP_{name}")]
    return [
        bubblewrap,
        *_ISOLATION,
        *(["--unshare-net"] if own_network else []),
        "--cap-drop",
        "ALL",
        *capabilities,
    ]


@cache
def _probe(bubblewrap: str, own_network: bool) -> Unavailable | None:
    trial = [*_base(bubblewrap, own_network), "--", "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(
            trial, env={}, input="", capture_output=True, text=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        complaint = str(error)
    else:
        if done.returncode == 0:
            return None
        complaint = done.stderr.strip().partition("\n")[0].rstrip(".")
    return Unavailable(
        f"bubblewrap does not work here ({complaint})",
        "Allow it to create user namespaces: on Ubuntu through an AppArmor profile for bwrap, "
        "in a container through the container's security options.",
    )
