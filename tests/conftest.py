import os

import pytest
from hypothesis import settings

from tests.support.project import Project, system_path

pytest_plugins = ["tests.support.forges.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def clean_path(tmp_path_factory):
    return system_path(tmp_path_factory.mktemp("bin"))


@pytest.fixture
def project(tmp_path, clean_path):
    project = Project(tmp_path, clean_path)
    yield project
    project.close()


@pytest.fixture
def at_home(project, monkeypatch):
    """Gives this process the project's environment and nothing else, for tests that call the code."""
    for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    return project
