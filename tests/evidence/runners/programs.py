"""The real test runners, pinned, and a way to run a check with them."""

import json
import os
import shutil
import subprocess
import textwrap
from functools import cache
from pathlib import Path

import anyio

from earnest.config.schema import Check
from earnest.evidence.runners.run import run_check
from earnest.system.launcher import Launcher
from tests.support import tools

# Taken before any test swaps HOME, which rustup's proxies go by.
_MACHINE = dict(os.environ)


def node_modules():
    return tools.npm(
        "jest@29.7.0",
        "vitest@3.2.4",
        "vite@6.3.5",
        "mocha@10.8.2",
        "tape@5.9.0",
        "c8@10.1.3",
        "pnpm@9.15.9",
        "yarn@1.22.22",
    )


def node():
    machines = shutil.which("node", path=_MACHINE["PATH"])
    if not machines:
        tools.unavailable("node is needed")
    return [node_modules() / ".bin", Path(machines).parent]


def ava():
    return [tools.npm("ava@6.4.1") / ".bin", *node()]


def bun():
    return [tools.npm("bun@1.3.0") / ".bin", *node()]


def modern_yarn():
    return [tools.npm("@yarnpkg/cli-dist@4.19.0") / ".bin", *node()]


def yarn_install(folder):
    """From npm's registry, into a cache from which a later install needs no network. Gives its variables."""
    registry = subprocess.run(
        ["npm", "config", "get", "registry"], env=_MACHINE, capture_output=True, text=True
    )
    variables = {
        "YARN_GLOBAL_FOLDER": str(tools.ROOT / "yarn-cache"),
        "YARN_NPM_REGISTRY_SERVER": registry.stdout.strip(),
        "YARN_UNSAFE_HTTP_WHITELIST": "*",
        "YARN_ENABLE_TELEMETRY": "0",
    }
    env = {**_MACHINE, **variables, "PATH": os.environ["PATH"]}
    subprocess.run(["yarn", "install", "--no-immutable"], cwd=folder, env=env, check=True)
    return variables


def python():
    """The oldest Python that the probes support, with no Earnest in it."""
    return [tools.conda("python=3.8.20", "pytest=8.3.4", "pytest-xdist=3.6.1", "coverage=7.6.1")]


def tox():
    return [tools.pypi("tox==4.23.2") / "bin"]


def go():
    return [tools.conda("go-nocgo=1.26.3")]


@cache
def cargo():
    if shutil.which("cargo", path=_MACHINE["PATH"]):
        sysroot = subprocess.run(
            ["rustc", "--print", "sysroot"], env=_MACHINE, capture_output=True, text=True
        )
        if sysroot.returncode == 0:
            return [Path(sysroot.stdout.strip(), "bin")]
    return [tools.conda("rust=1.96.0")]


def use(monkeypatch, programs):
    with monkeypatch.context() as machine:
        machine.setenv("PATH", _MACHINE["PATH"])  # Where the installers are.
        folders = programs()
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    monkeypatch.setenv("GOCACHE", str(tools.ROOT / "go-cache"))  # The standard library compiles once.
    monkeypatch.setenv("GOFLAGS", "-buildvcs=false -vet=off")
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("NPM_CONFIG_UPDATE_NOTIFIER", "false")
    monkeypatch.setenv("YARN_DISABLE_SELF_UPDATE_CHECK", "true")


def package(test, **more):
    return json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": test}, **more})


class Tree:
    def __init__(self, root, monkeypatch):
        self.path, self.scratch, self._monkeypatch = root / "tree", root / "scratch", monkeypatch
        self.path.mkdir()

    def using(self, programs, files):
        use(self._monkeypatch, programs)
        if programs is node:
            (self.path / "node_modules").symlink_to(node_modules())
        return self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return self

    def run(self, command, only=None, **settings):
        check = Check("tests", command, **settings)
        return anyio.run(run_check, check, self.path, Launcher(), self.scratch, only)


def endings(outcome):
    """How each test ended: its status, or the way in which it failed."""
    return {test: result.how or result.status for test, result in outcome.tests.items()}


def whole(outcome):
    return not outcome.trouble
