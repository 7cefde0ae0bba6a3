import pytest

from earnest.errors import EarnestError
from earnest.forges import gitlab
from earnest.forges.forge import Ci
from tests.support.forges.fixtures import new_site

pytestmark = pytest.mark.anyio
COMMIT = "c" * 40


@pytest.fixture
def site(request, project):
    with new_site("gitlab", request) as site:
        yield site.attach(project, trust=False)


async def test_system_internal_and_resolved_notes_are_left_out(site, forge):
    issue = site.issues[site.issue()]
    site.edit(issue.number, text="Changed")
    site.add(issue, "comment", "owner", "The customer is Initech", internal=True)
    assert (await forge.issue(issue.number)).comments == ()
    pull = site.open_pull("robot", "main", "main", "Title", "")
    site.add(pull, "comment", "owner", "Settled", resolved=True)
    assert await forge.feedback(pull.number) == []


async def test_access_that_is_taken_away_is_noticed(site, forge):
    number = site.issue()
    site.comment(number, "Do this", by="writer")
    assert len((await forge.issue(number)).comments) == 1
    site.people["writer"] = "read"
    assert (await forge.issue(number)).comments == ()


async def test_a_label_from_a_template_or_a_later_title_is_an_outsiders_doing(site, forge):
    templated, renamed = site.issue(labels=["earnest"], by="stranger"), site.issue(by="stranger")
    site.edit(renamed, title="Before the label", by="stranger")
    site.label(renamed, "earnest")
    site.edit(renamed, text="A writer's edit", by="writer")
    assert not await forge.approved_by_label(await forge.issue(templated), "earnest")
    assert await forge.approved_by_label(await forge.issue(renamed), "earnest")
    site.edit(renamed, title="After the label", by="stranger")
    assert not await forge.approved_by_label(await forge.issue(renamed), "earnest")


async def test_a_forks_branch_of_the_same_name_is_not_ours(site, forge):
    site.push("topic", {"a.txt": "a"}, start="main")
    theirs = site.open_pull("stranger", "topic", "main", "Theirs", "", from_fork="stranger/shop")
    assert (await forge.ensure_pull("topic", "main", "Ours", "", draft=False)).number != theirs.number


async def test_jobs_that_may_fail_do_not_count(site, forge):
    site.status(COMMIT, "failed", name="flaky", allow_failure=True)
    site.status(COMMIT, "manual", name="deploy", allow_failure=True)
    assert await forge.ci(COMMIT) == Ci("passed")
    site.status(COMMIT, "failed", "section_start:1:script\r\x1b[0K$ make\nBoom", name="job")
    site.status(COMMIT, "failed", name="jenkins", description="2 tests failed")
    assert [each.log for each in (await forge.ci(COMMIT)).failures] == ["$ make\nBoom", "2 tests failed"]


async def test_a_log_loses_the_runners_timestamps(site, forge):
    lines = ["00O+section_start:1:script\r\x1b[0K", "01O $ make", "01E   Bo", "01E+om"]
    site.status(COMMIT, "failed", "".join(f"2026-10-04T18:01:47.651168Z {line}\n" for line in lines))
    assert (await forge.ci(COMMIT)).failures[0].log == "$ make\n  Boom"


async def test_a_merge_request_waits_until_gitlab_has_seen_the_push(site, forge, monkeypatch):
    assert sum(gitlab.PAUSES_FOR_BRANCH) > 37
    monkeypatch.setattr(gitlab, "PAUSES_FOR_BRANCH", (0, 0, 0))
    site.push("topic", {"a.txt": "a"}, start="main")
    site.unseen_for = 7
    with pytest.raises(EarnestError, match="source_branch: does not exist"):
        await forge.ensure_pull("topic", "main", "Title", "Body", draft=False)
    await forge.ensure_pull("topic", "main", "Title", "Body", draft=False)
    assert [pull.branch for pull in site.pulls()] == ["topic"]
