"""A real Chromium, and a dashboard for it to look at."""

import fcntl
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager

from earnest.git.repository import Repository
from earnest.views.web.server import address_of, listen, server_for
from tests.support import tools

# Taken before any test swaps PATH and HOME.
_MACHINE = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def dashboard(project, key=None, port=0):
    """Its address, while it is served from a thread. With a `key`, use `at_home`: it starts commands."""
    server = server_for(Repository.containing(project.repo), key)
    with listen(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = address_of(listener)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = _installed()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


def _found():
    return next(filter(None, (shutil.which(name, path=_MACHINE["PATH"]) for name in _NAMES)), None)


def _installed():
    """It is looked for under the lock, since it is on the PATH before its installation has ended."""
    tools.ROOT.mkdir(parents=True, exist_ok=True)
    with (tools.ROOT / "chromium.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if program := _found():
            return program
        if os.geteuid() != 0 or not shutil.which("apt-get", path=_MACHINE["PATH"]):
            tools.unavailable("Chromium is not on the PATH, and only root can install Debian's")
        for words in (["update"], ["install", "-y", "--no-install-recommends", "chromium"]):
            command = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=300", *words]
            done = subprocess.run(command, capture_output=True, text=True, env=_MACHINE)
    return _found() or tools.unavailable(f"could not install Chromium: {done.stderr[-1000:]}")
