import pytest

from tests.support.temporal import FleetProject, TemporalServer


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    server = TemporalServer(tmp_path_factory.mktemp("temporal"))
    yield server
    server.stop()


@pytest.fixture
def project(tmp_path, clean_path, temporal):
    project = FleetProject(tmp_path, clean_path, temporal)
    yield project
    project.close()
    for worker in project.workers:
        print(f"--- {worker.folder.name}\n{worker.log.read_text()}")  # Shown if the test failed.
