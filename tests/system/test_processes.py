"""The table for systems other than Linux, against what psutil does on macOS."""

import os

import psutil

from earnest.system import processes
from earnest.system.process_tree import ProcessTree


def test_setting_the_clock_makes_no_running_command_an_orphan(monkeypatch):
    monkeypatch.setattr(processes, "table", processes.PortableTable())
    tree, create_time = ProcessTree.new(), psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + 3600)
    assert not tree.is_orphaned
    assert processes.identify(os.getpid()) != processes.identify(os.getppid())


def test_an_environment_that_macos_will_not_give_is_empty(monkeypatch):
    def refuse(_):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "environ", refuse)
    assert processes.PortableTable().variable(os.getpid(), "PATH") == ""
