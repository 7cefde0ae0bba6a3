import pytest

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
