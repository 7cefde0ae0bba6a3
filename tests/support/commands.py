"""Runs a command in this process, which is far cheaper than spawning `earnest`. Use it with `at_home`."""

from contextlib import chdir

from click.testing import CliRunner

from earnest.cli.main import earnest


def output_of(project, *args):
    """Standard output. An `EarnestError` is raised as it is."""
    with chdir(project.repo):
        result = CliRunner().invoke(earnest, [*map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
