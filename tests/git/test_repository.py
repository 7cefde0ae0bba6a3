import resource
import tempfile

import pytest

from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.git.repository import Repository

pytestmark = pytest.mark.anyio


async def test_a_branchs_newest_commit_is_never_a_remembered_one(at_home):
    repository = Repository.containing(at_home.repo)
    at_home.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    for then in (["status"], ["pack-refs", "--all"], ["pack-refs", "--all"], ["reset", "-q", "HEAD~1"]):
        at_home.commit({})
        at_home.git(*then)
        found = {await repository.newest(branch, "origin") for branch in ("main", "alias", "main")}
        assert found == {at_home.git("rev-parse", "HEAD")}
    ahead = at_home.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Fetched")
    at_home.git("update-ref", "refs/remotes/origin/main", ahead)
    assert await repository.newest("main", "origin") == ahead


async def test_input_that_cannot_be_stored_names_the_temporary_folder(at_home):
    folder, limits = tempfile.gettempdir(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        with pytest.raises(EarnestError, match=f"Cannot write {folder}"):
            await Git(at_home.repo).run("hash-object", "--stdin", stdin=bytes(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
