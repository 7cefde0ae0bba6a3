"""Each gives a `Site` with the `project` attached. Name it before `at_home`, which copies the token."""

from contextlib import contextmanager

import pytest

KINDS = [
    pytest.param(kind, marks=[] if kind == "gitlab" else pytest.mark.programs)
    for kind in ("gitea", "github", "gitlab")
]


@contextmanager
def new_site(kind, request):
    """An empty repository on a forge of this kind."""
    from tests.support.forges.gitea import GiteaSite
    from tests.support.forges.github import GitHubSite
    from tests.support.forges.gitlab import GitLabSite

    folder = request.getfixturevalue("tmp_path_factory").mktemp(kind)
    if kind == "gitea":
        site = GiteaSite(folder, request.getfixturevalue("gitea_server"))
    else:
        site = {"github": GitHubSite, "gitlab": GitLabSite}[kind](folder)
    try:
        yield site
    finally:
        site.shut_down()


@pytest.fixture(scope="session")
def gitea_server():
    from tests.support.forges.gitea import GiteaServer

    server = GiteaServer()
    yield server
    server.stop()


@pytest.fixture(params=KINDS)
def site(request, project):
    """Runs the test on all three."""
    with new_site(request.param, request) as site:
        yield site.attach(project)


@pytest.fixture
def gitea(request, project):
    """Mark the test `programs`."""
    with new_site("gitea", request) as site:
        yield site.attach(project)


@pytest.fixture
def github(request, project):
    """Mark the test `programs`: GitHub's API description comes from npm."""
    with new_site("github", request) as site:
        yield site.attach(project)


@pytest.fixture
def gitlab(request, project):
    """The quickest, and it needs nothing installed."""
    with new_site("gitlab", request) as site:
        yield site.attach(project)
