"""Installs the real programs that tests run, once for each machine, in a folder that every user can read."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("EARNEST_TEST_TOOLS", f"/var/tmp/earnest-test-tools-{os.getuid()}"))
UV = str(Path(sys.executable).with_name("uv"))


def conda(*packages):
    """The bin folder of these conda-forge packages."""
    return (
        _installed(
            packages, lambda to: [["micromamba", "create", "-qy", "-p", to, "-c", "conda-forge", *packages]]
        )
        / "bin"
    )


def npm(*packages):
    """The node_modules folder of these npm packages."""
    return _installed(packages, lambda to: [["npm", "install", "--prefix", to, *packages]]) / "node_modules"


def pypi(*packages):
    """A virtual environment with these packages."""

    def commands(to):
        return [
            [UV, "venv", "-q", "-p", sys.executable, to],
            [UV, "pip", "install", "-q", "-p", to, *packages],
        ]

    return _installed(packages, commands)


def debian(package, *other_names):
    """The program of that name on the machine's PATH, from Debian's package if it is not there yet."""
    path, names = _MACHINE_ENVIRONMENT.get("PATH"), (package, *other_names)
    ROOT.mkdir(parents=True, exist_ok=True)
    # Looked for under the lock, since it is on the PATH before its installation has ended.
    with (ROOT / "apt.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if program := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
            return program
        if os.geteuid() != 0:
            unavailable(f"{package} is not on the PATH, and only root can install Debian's")
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"]
        _install([*apt, "update"], [package])
        _install([*apt, "install", "-y", "--no-install-recommends", package], [package])
    return shutil.which(package, path=path)


def git_crypt():
    """A folder that holds only `git-crypt`."""
    program = debian("git-crypt")
    return _installed([program], lambda to: [["mkdir", to], ["ln", "-s", program, to]])


def bubblewrap():
    """The folder that holds `bwrap`."""
    if sys.platform != "linux":
        pytest.skip("bubblewrap runs only on Linux")
    return conda("bubblewrap=0.11.1")


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def _installed(packages, commands):
    folder = ROOT / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    ROOT.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands(str(folder)):
                _install(command, packages)
            (folder / ".installed").write_text(" ".join(packages))
    return folder


def _install(command, packages):
    if not shutil.which(command[0], path=_MACHINE_ENVIRONMENT.get("PATH")):
        unavailable(f"{command[0]} is needed to install {', '.join(packages)}")
    done = subprocess.run(command, capture_output=True, text=True, env=_MACHINE_ENVIRONMENT)
    if done.returncode:
        unavailable(f"could not install {', '.join(packages)}: {done.stderr[-1000:]}")


# Taken before any test swaps them: installers need the machine's PATH, HOME and registry settings.
_MACHINE_ENVIRONMENT = dict(os.environ)
