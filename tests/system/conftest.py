import os
import shutil

import pytest

from earnest.system import process_tree, redaction
from earnest.system.launcher import Command, Launcher
from tests.support import tools


@pytest.fixture(autouse=True)
def fresh_state(monkeypatch):
    monkeypatch.setattr(process_tree, "GRACE_SECONDS", 0.4)
    monkeypatch.setattr(redaction, "_kept", set())


@pytest.fixture
def home(tmp_path, clean_path, monkeypatch):
    """A fresh HOME, and no other variable but PATH."""
    for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", clean_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def on_path(home, monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def confined(on_path):
    on_path(tools.bubblewrap())
    assert shutil.which("bwrap")
    if reason := Launcher(sandbox="auto").protection():
        tools.unavailable(reason)
    return Launcher(sandbox="required")


@pytest.fixture
def tree(tmp_path, home):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


@pytest.fixture
def shell(tree, tmp_path):
    def command(script, **more):
        usual = {"cwd": tree, "log": tmp_path / "logs/log", "timeout": 120, "writable": [tree]}
        return Command(["sh", "-c", script], **usual | more)

    return command
