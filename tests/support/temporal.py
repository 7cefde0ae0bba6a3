"""A real Temporal server, and workers that each have a home and a clone of their own."""

import base64
import re
import shutil
import signal
import socket
import subprocess
import zlib
from contextlib import suppress

import anyio
import psutil
from temporalio.client import Client

from earnest.config.load import parse_settings
from earnest.fleet.connection import names_for
from earnest.fleet.payloads import CONVERTER
from earnest.git.repository import Repository
from earnest.system.locks import holder
from tests.support import tools
from tests.support.commands import InProcessProject
from tests.support.project import BIN, eventually

_DYNAMIC = {
    "frontend.enableServerVersionCheck": "false",
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
}


class TemporalServer:
    def __init__(self, folder, limits=None):
        self._dynamic = _DYNAMIC | (limits or {})
        self._program, self._folder = tools.conda("temporalio-cli=1.7.0") / "temporal", folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = [self._program, "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--db-filename", self._folder / "temporal.db"]
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF"]
        command += [f"--dynamic-config-value={key}={value}" for key, value in self._dynamic.items()]
        log, env = self._folder / "log", {"HOME": str(self._folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=output, env=env)
        try:
            eventually(lambda: f":{self.port}" in log.read_text() or self._process.poll() is not None)
            assert self._process.poll() is None, log.read_text()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self._process.kill()
        self._process.wait()

    def ask(self, question):
        """Gives `await question(client)`."""

        async def connected():
            return await question(await Client.connect(self.address, data_converter=CONVERTER))

        return anyio.run(connected)


class Worker:
    """It starts with the project's user configuration as that is now."""

    def __init__(self, project, name):
        self.project, self.folder = project, project.root / name
        self.home, self.repo, self.log = (self.folder / part for part in ("home", "repo", "log"))
        self.env = {**project.env, "HOME": str(self.home), "XDG_CONFIG_HOME": str(self.home / ".config")}
        shutil.copytree(project.home / ".config", self.home / ".config")
        shutil.copy(project.home / ".gitconfig", self.home)
        project.git("clone", "-q", project.git("config", "remote.origin.url"), str(self.repo))
        if "[forge]" in project.git("log", "-p", "--", "earnest.toml"):
            subprocess.run([BIN / "earnest", "trust"], cwd=self.repo, env=self.env, capture_output=True)

    def start(self, *flags, program=(BIN / "earnest",)):
        command = [*program, "worker", "--temporal", self.project.server.address, *map(str, flags)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.repo, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self

    def ready(self):
        eventually(lambda: "at a time" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def made(self, call):
        return call["env"]["HOME"] == str(self.home)

    def wake(self):
        """Returns once it has let go of the issues that it had."""
        self.process.send_signal(signal.SIGCONT)
        locks = (self.repo / ".git/earnest/locks").iterdir
        eventually(lambda: not any(map(holder, locks())))

    def kill(self):
        """As when its machine dies: its agents go too."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            children = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            self.process.wait()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


class FleetProject(InProcessProject):
    """Sends its commands to a fleet. Where a test has set up no remote or no worker, it gets one."""

    def __init__(self, root, path, server):
        super().__init__(root, path)
        self.server, self.workers = server, []

    def add_remote(self):
        self.git("clone", "-q", "--bare", ".", str(self.root / "origin.git"))
        self.git("remote", "add", "origin", str(self.root / "origin.git"))

    def hire(self, count=1, *flags, **how):
        if not self.git("remote"):
            self.add_remote()
        names = [f"worker-{len(self.workers) + number}" for number in range(count)]
        hired = [Worker(self, name).start(*flags, **how) for name in names]
        self.workers += hired
        return [worker.ready() for worker in hired]

    def earnest(self, *args):
        if args[0] not in ("run", "status", "resume", "answer", "approve", "revise", "abort", "daemon"):
            return self.locally(*args)
        if not self.workers:
            self.hire()
        return self.locally(*args, "--temporal", self.server.address)

    def locally(self, *args):
        return super().earnest(*args)

    def status(self, issue):
        return self.json("status", issue)[1]["issues"][0]

    def private_refs(self):
        return self.git("ls-remote", "origin", "refs/earnest/*").split()[1::2]

    def workflow_id(self, issue):
        forge = parse_settings((self.repo / "earnest.toml").read_bytes(), "earnest.toml").forge
        return names_for(Repository.containing(self.repo), forge).workflow(str(issue))

    def history(self, issue):
        return self.server.ask(
            lambda client: client.get_workflow_handle(self.workflow_id(issue)).fetch_history()
        )

    def history_text(self, issue):
        return laid_open(self.history(issue).to_json())

    def close(self):
        super().close()
        for worker in self.workers:
            worker.kill()


def payload_text(data):
    data = base64.b64decode(data)
    return (zlib.decompress(data) if data.startswith(b"x\x9c") else data).decode(errors="replace")


def laid_open(history):
    """A history's JSON, with its payloads as text."""
    return re.sub(r'"data": "(.*?)"', lambda found: payload_text(found[1]), history)


def held(project, name="held"):
    """An agent's turn that goes on until it is released."""
    flag = project.root / f"{name}.flag"
    return {"sh": f"echo $HOME > {flag}.new; mv {flag}.new {flag}; while [ -e {flag} ]; do sleep 0.2; done"}


def until_held(project, name="held"):
    """Gives the worker on which that turn is under way."""
    flag = project.root / f"{name}.flag"
    eventually(flag.exists)
    return next(worker for worker in project.workers if str(worker.home) == flag.read_text().strip())


def release(project, name="held"):
    (project.root / f"{name}.flag").unlink()
