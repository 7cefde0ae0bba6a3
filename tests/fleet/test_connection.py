import anyio
import pytest

from earnest.config.schema import FleetSettings, ForgeSettings, Settings
from earnest.fleet.connection import connect, names_for
from earnest.git.repository import Repository
from tests.support.project import Project


@pytest.fixture
def project(tmp_path, clean_path):
    return Project(tmp_path, clean_path)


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
