import socket
from datetime import timedelta

import anyio
import pytest

from earnest.config.schema import FleetSettings, ForgeSettings, Settings
from earnest.fleet.connection import connect, names_for
from earnest.git.repository import Repository
from tests.support.commands import InProcessProject


@pytest.fixture
def project(tmp_path, clean_path):
    return InProcessProject(tmp_path, clean_path)


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@github.com:Acme/Shop.git", "github.com/acme/shop"),
        ("https://ada:hunter2hunter2@github.com/acme/shop", "github.com/acme/shop"),
        ("ssh://git@code.example.com:2222/a/b/shop.git", "code.example.com/a/b/shop"),
        ("https://code.example.com/a/b/shop.git/", "code.example.com/a/b/shop"),
        ("https://ada:hunter2hunter2@code.example.com/shop.git", "code.example.com/shop"),
        ("/srv/git/shop.git", "/srv/git/shop"),
    ],
)
def test_every_clone_gives_its_repository_the_same_name_with_no_password_in_it(at_home, remote, name):
    at_home.git("remote", "add", "origin", remote)
    assert names_for(Repository.containing(at_home.repo), ForgeSettings()).repository == name


@pytest.mark.programs
def test_the_client_carries_the_api_key(temporal, at_home, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "only-for-tests-123456\n")
    at_home.git("remote", "add", "origin", "/srv/git/shop.git")
    settings = Settings(fleet=FleetSettings(tls=False))
    fleet = anyio.run(connect, Repository.containing(at_home.repo), settings, temporal.address, "me")
    assert fleet.client.api_key == "only-for-tests-123456"


@pytest.mark.parametrize(
    "command",
    ["run 1", "resume", "status", "abort", "answer 1 Yes", "approve 1", "revise 1 More", "daemon", "worker"],
)
def test_every_command_says_that_no_server_listens(project, command):
    project.git("remote", "add", "origin", "/srv/git/shop.git")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        done = project.earnest(*command.split(), "--temporal", f"127.0.0.1:{reserved.getsockname()[1]}")
    assert done.returncode == 2
    assert "cannot be reached: Connection refused.\nCheck that it runs there" in done.stderr


def test_a_server_that_never_answers_is_given_up_on(project, monkeypatch):
    monkeypatch.setattr("earnest.fleet.connection.RPC_TIMEOUT", timedelta(seconds=0.2))
    project.git("remote", "add", "origin", "/srv/git/shop.git")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = project.earnest("approve", 1, "--temporal", f"127.0.0.1:{silent.getsockname()[1]}")
    assert (done.returncode, "cannot be reached: no answer" in done.stderr) == (2, True)
