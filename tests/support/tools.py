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
