import pytest

from tests.support.commands import InProcessProject


@pytest.fixture
def project(tmp_path, clean_path):
    project = InProcessProject(tmp_path, clean_path)
    yield project
    project.close()
