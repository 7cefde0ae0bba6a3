import pytest

from earnest.errors import EarnestError
from earnest.forges.forge import Access
from tests.support.forges.fixtures import new_site
from tests.support.forges.github import ACTIONS
from tests.support.forges.openapi import Operation
from tests.support.forges.site import Request, Said

pytestmark = [pytest.mark.anyio, pytest.mark.programs]
COMMIT = "c" * 40


@pytest.fixture
def site(request, project):
    with new_site("github", request) as site:
        yield site.attach(project, trust=False)


async def test_an_actions_token_edits_its_own_comment_alone(site):
    number = site.issue()
    site.comment(number, "<!-- earnest:plan -->\nA colleague's", by="writer")
    async with site.connect(ACTIONS) as forge:
        await forge.upsert_comment(number, "plan", "First")
        await forge.upsert_comment(number, "plan", "Second")
        assert await forge.access() == Access(site.name, ACTIONS, None)
    assert site.comments(number) == [
        Said("writer", "<!-- earnest:plan -->\nA colleague's"),
        Said(ACTIONS, "<!-- earnest:plan -->\n\nSecond"),
    ]


@pytest.mark.parametrize("obstacle", ["too many", "forbidden"])
async def test_writers_are_asked_for_one_by_one_where_no_list_will_do(site, forge, obstacle):
    number = site.issue()
    for by in ("reader", "writer", "stranger"):
        site.comment(number, "Do this", by=by)
    if obstacle == "forbidden":
        site.fail("collaborators$", 403)
    else:
        site.people = {f"staff-{n}": "write" for n in range(100)} | site.people
    assert [comment.author for comment in (await forge.issue(number)).comments] == ["writer"]


async def test_without_drafts_the_pull_request_is_an_ordinary_one(site, forge):
    site.has_drafts = False
    site.push("topic", {"a.txt": "a"}, start="main")
    for body in ("One", "Two"):
        assert not (await forge.ensure_pull("topic", "main", "Title", body, draft=True)).draft
    assert [pull.body for pull in site.pulls()] == ["Two"]


async def test_a_long_comment_is_cut_between_lines(site, forge):
    number = site.issue()
    await forge.upsert_comment(number, "plan", "`@ada` is code\n" * 9000)
    (said,) = site.comments(number)
    assert said.text.startswith("<!-- earnest:plan -->") and said.text.endswith("\n`@ada` is code")


async def test_a_failed_job_gives_its_log_up_to_the_error_and_the_store_gets_no_token(site, forge, request):
    lines = ["noise"] * 50_000 + ["FAILED test_total", "##[error]Exit code 1", "Post job cleanup."]
    site.check_run(COMMIT, "failure", "".join(f"2025-01-01T00:00:00.1234567Z {line}\n" for line in lines))
    with new_site("github", request) as store:
        store.runs, site.log_store = site.runs, store.url
        ci = await forge.ci(COMMIT)
        assert await forge.ci(COMMIT) == ci
    assert ci.failures[0].log.endswith("noise\nFAILED test_total\n##[error]Exit code 1")
    assert len(ci.failures[0].log) == 8000
    assert ["authorization" in request.headers for request in store.requests] == [False]


async def test_check_runs_and_statuses_count_together(site, forge):
    site.status(COMMIT, "passed")
    site.check_run(COMMIT, "cancelled", name="superseded")
    site.check_run(COMMIT, "success", name="superseded")
    site.check_run(COMMIT, "skipped", name="deploy")
    site.check_run(COMMIT, None, name="slow")
    site.check_run(COMMIT, "failure", "3 warnings", name="lint", app="linter")
    site.check_run(COMMIT, "success", name="lint")
    site.check_run(COMMIT, "timed_out", name="expired")
    site.fail("logs$", 410)
    ci = await forge.ci(COMMIT)
    assert [(each.name, each.log) for each in ci.failures] == [
        ("lint", "3 warnings"),
        ("expired", "timed_out"),
    ]
    assert (ci.state, ci.pending) == ("failed", ("slow",))


async def test_unsent_and_dismissed_reviews_are_no_feedback(site, forge):
    number = site.open_pull("robot", "main", "main", "Title", "").number
    for state in ("PENDING", "DISMISSED"):
        site.review(number, "Never mind", state=state)
        site.review(number, "Never mind", state=state, path="a.txt")
    site.review(number, "One small thing", approve=True, path="a.txt")
    assert [each.text for each in await forge.feedback(number)] == ["One small thing"]


async def test_a_graphql_error_is_an_error_despite_its_status(site, forge):
    site.fail(
        "graphql", 200, body={"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    )
    with pytest.raises(EarnestError, match="rate limit") as caught:
        await forge.approved_by_label(await forge.issue(site.issue(labels=["earnest"])), "earnest")
    assert caught.value.resets_at


async def test_a_pull_request_is_found_after_the_repository_changed_hands(site, forge):
    site.name = "heirs/shop"
    pull = site.open_pull("robot", "main", "main", "Title", "")
    for old, new in [
        ("pulls", "pulls?state=open&head=acme:main"),
        ("", ""),
        ("pulls", "pulls?head=heirs:main"),
    ]:
        moved = {"location": f"{site.url}/api/v3/repos/heirs/shop/{new}".rstrip("/")}
        site.fail(f"acme/shop/?{old}$", 301, headers=moved)
    assert (await forge.ensure_pull("main", "main", "Title", "", draft=False)).number == pull.number
    assert site.requests[-2].query["head"] == "heirs:main"


def test_the_double_is_held_to_githubs_description():
    create = Operation("POST", "/repos/{owner}/{repo}/pulls")
    with pytest.raises(AssertionError, match="'base' is a required property"):
        create.check_request(Request("POST", "/", {}, b'{"head": "topic"}'))
    with pytest.raises(AssertionError, match="'merged' is not one of"):
        create.reply(201, {"state": "merged"})
    with pytest.raises(AssertionError, match="sends no"):
        create.reply(201, {"invented": 1})


async def test_a_token_that_may_not_push_trusts_only_the_author_and_the_owner(site):
    number = site.issue(by="stranger")
    for person in ("stranger", "writer", "owner"):
        site.comment(number, f"From the {person}", by=person)
    site.name = "owner/shop"
    site.remote = f"{site.url}/{site.name}.git"
    async with site.connect("reader") as forge:
        assert [comment.author for comment in (await forge.issue(number)).comments] == ["stranger", "owner"]


async def test_a_pull_request_in_a_native_stack_gets_its_new_body(site, forge):
    site.push("topic", {"a.txt": "a"}, start="main")
    site.push("develop", {"b.txt": "b"}, start="main")
    site.stacked.add((await forge.ensure_pull("topic", "main", "Title", "First", draft=False)).number)
    await forge.ensure_pull("topic", "main", "Title", "Second", draft=False)
    assert [pull.body for pull in site.pulls()] == ["Second"]
    with pytest.raises(EarnestError, match="out of GitHub's stack"):
        await forge.ensure_pull("topic", "develop", "Title", "Second", draft=False)


async def test_blocked_by_links_within_the_repository_are_dependencies(site, forge):
    written, linked, elsewhere = site.issue(), site.issue(), site.issue()
    number = site.issue(text=f"Depends on #{written}")
    site.issues[number].blocked_by = [
        *map(site.issue_url, (linked, written)),
        f"{site.url}/acme/other/issues/{elsewhere}",
    ]
    assert (await forge.issue(number)).depends_on == (str(written), str(linked))


async def test_a_fine_grained_token_sees_the_same_jobs_of_actions(site, forge):
    site.check_run(COMMIT, "failure", "boom")
    site.check_run(COMMIT, None, name="slow")
    seen = await forge.ci(COMMIT)
    site.reads_checks = False
    assert await forge.ci(COMMIT) == seen
    assert ([failure.log for failure in seen.failures], seen.pending) == (["boom"], ("slow",))


async def test_the_setting_that_keeps_actions_from_opening_pull_requests_is_named(site):
    site.push("topic", {"a.txt": "a"}, start="main")
    site.actions_may_open_pulls = False
    async with site.connect(ACTIONS) as forge:
        with pytest.raises(EarnestError) as refused:
            await forge.ensure_pull("topic", "main", "Title", "Body", draft=False)
    assert "Allow GitHub Actions to create" in refused.value.fix
    assert "token" not in refused.value.fix


async def test_a_fine_grained_token_that_may_not_write_is_told_to_be_the_wrong_kind_for_a_fork(site):
    site.push("topic", {"a.txt": "a"}, start="main")
    async with site.connect("stranger") as forge:
        with pytest.raises(EarnestError, match="use a classic token"):
            await forge.ensure_pull("topic", "main", "Title", "Body", draft=False)
