import pytest
from click.testing import CliRunner

from earnest.cli.init import Checkout, command
from earnest.config.detect import detect
from earnest.config.load import parse_settings
from earnest.config.schema import Settings
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from tests.support.commands import output_of


def written(project):
    return parse_settings((project.repo / "earnest.toml").read_bytes(), "earnest.toml")


def test_init_writes_what_was_detected_and_nothing_else(at_home):
    at_home.commit({"earnest.toml": None, "api/requirements.txt": "pytest\n", "cli/go.mod": ""})
    assert "check  go test ./... (in cli)" in output_of(at_home, "init")
    found, settings = detect(Checkout(Repository.containing(at_home.repo))), written(at_home)
    assert (settings.workspace.setup, settings.checks) == (found.setup, found.checks)
    assert at_home.git("status", "--porcelain", "--ignored") == "?? earnest.toml"


def test_init_replaces_a_file_only_when_forced(at_home):
    with pytest.raises(EarnestError, match="already exists"):
        output_of(at_home, "init")
    assert at_home.git("status", "--porcelain") == ""
    assert "none detected: add one" in output_of(at_home, "init", "--force")
    assert written(at_home) == Settings()


def test_init_does_not_write_through_a_link(at_home):
    outside = at_home.root / "notes"
    outside.write_text("mine")
    (at_home.repo / "earnest.toml").unlink()
    (at_home.repo / "earnest.toml").symlink_to(outside)
    output_of(at_home, "init", "--force")
    assert outside.read_text() == "mine"


def test_init_here_writes_the_setup_as_run_from_the_subfolder(at_home, monkeypatch):
    at_home.commit({"earnest.toml": None, "code/cli/go.mod": ""})
    monkeypatch.chdir(at_home.repo / "code")
    assert CliRunner().invoke(command, ["--here", "--quick"], catch_exceptions=False).exit_code == 0
    settings = parse_settings((at_home.repo / "code/earnest.toml").read_bytes(), "earnest.toml")
    assert settings.workspace.setup == "(cd ./cli && go mod download)"
    assert [(check.dir, check.run) for check in settings.checks] == [("cli", "go test ./...")]
