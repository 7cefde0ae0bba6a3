"""Runs a command in this process, which is far cheaper than spawning `earnest`. Use it with `at_home`."""

import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from earnest.cli.main import earnest, main
from tests.support.project import Project


def output_of(project, *args):
    """Standard output. An `EarnestError` is raised as it is."""
    with chdir(project.repo):
        result = CliRunner().invoke(earnest, [*map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


class InProcessProject(Project):
    """Runs whole commands in this process. `start` still spawns one, for tests that send signals."""

    def earnest(self, *args):
        out, err = io.StringIO(), io.StringIO()
        with (
            patch.dict(os.environ, self.env, clear=True),
            patch.object(sys, "argv", ["earnest", *map(str, args)]),
            chdir(self.repo),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return subprocess.CompletedProcess(args, ended.value.code, out.getvalue(), err.getvalue())
