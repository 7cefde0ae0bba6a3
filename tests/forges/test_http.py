import time
from email.utils import formatdate

import anyio
import pytest

from earnest.errors import EarnestError
from earnest.forges import http
from tests.support.forges.fixtures import new_site
from tests.support.forges.site import CREATE_COMMENT, CREATE_PULL

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(request):
    with new_site("gitlab", request) as site:
        site.issue()
        yield site


@pytest.fixture
def waits(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(anyio, "sleep", sleep)
    return waits


def statuses(site):
    return [request.status for request in site.requests]


@pytest.mark.parametrize(("status", "cause"), [(503, "503: Service Unavailable"), (0, "No answer from")])
async def test_a_read_outlasts_a_short_outage_but_not_a_long_one(site, forge, status, cause):
    site.fail("GET", status, times=2)
    assert await forge.issue_is_open(1)
    site.fail("GET", status, times=3)
    with pytest.raises(EarnestError, match=cause) as caught:
        await forge.issue_is_open(1)
    assert (caught.value.kind, len(site.requests)) == ("forge", 6)


@pytest.mark.parametrize(
    ("status", "headers", "body", "wait"),
    [
        (429, {"retry-after": 7}, b"", 7),
        (403, {}, {"message": "You have exceeded a secondary rate limit"}, 60),
    ],
)
async def test_a_short_rate_limit_is_waited_out_even_by_a_post(
    site, forge, waits, status, headers, body, wait
):
    site.fail(CREATE_COMMENT, status, headers=headers, body=body)
    await forge.upsert_comment(1, "plan", "The plan")
    assert (waits, len(site.comments(1))) == ([wait], 1)


@pytest.mark.parametrize("style", ["github", "gitlab", "date"])
async def test_a_long_rate_limit_says_when_it_resets(site, forge, style):
    reset = int(time.time()) + 1800
    status, headers = {
        "github": (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset}),
        "gitlab": (429, {"ratelimit-remaining": 0, "ratelimit-reset": reset}),
        "date": (429, {"retry-after": formatdate(reset, usegmt=True)}),
    }[style]
    site.fail(CREATE_PULL, status, headers=headers)
    with pytest.raises(EarnestError, match="rate limit") as caught:
        await forge.ensure_pull("topic", "main", "Title", "Body", draft=False)
    assert caught.value.resets_at == pytest.approx(reset, abs=60)
    assert statuses(site) == [200, status]


async def test_a_refusal_is_not_taken_for_a_rate_limit(site, forge):
    headers = {"x-ratelimit-remaining": 4999, "x-ratelimit-reset": 2**31}
    site.fail("GET", 403, headers=headers, body={"message": {"base": ["not \x1b[2Jallowed"]}})
    with pytest.raises(EarnestError, match="403: base: not allowed") as caught:
        await forge.issue(1)
    assert (caught.value.resets_at, statuses(site)) == (None, [403])


async def test_a_login_page_is_not_taken_for_an_answer(site, forge):
    site.fail("GET", 200, body=b"<html>Sign in</html>")
    with pytest.raises(EarnestError, match="login page"):
        await forge.issue(1)


async def test_polling_is_conditional_and_still_sees_changes(site, forge):
    assert await forge.find_issues() == await forge.find_issues() == [1]
    site.issue()
    assert await forge.find_issues() == [1, 2]
    assert statuses(site) == [200, 304, 200]


async def test_a_page_that_follows_an_unchanged_full_one_is_noticed(site, forge):
    for number in range(100):
        site.comment(1, str(number))
    await forge.issue(1)
    site.comment(1, "The latest")
    assert (await forge.issue(1)).comments[-1].text == "The latest"


async def test_the_cache_forgets_what_was_used_longest_ago(site, forge, monkeypatch):
    monkeypatch.setattr(http, "_CACHE_BYTES", 3500)
    site.issue(), site.issue()
    for number in (1, 2, 1, 3, 1, 2):
        await forge.issue_is_open(number)
    assert statuses(site) == [200, 200, 304, 200, 304, 200]


async def test_a_redirected_post_stays_a_post_or_fails(site, forge):
    moved = {"location": f"{site.url}/api/v4/projects/acme%2Fweb%2Fshop/issues/1/notes"}
    site.fail(CREATE_COMMENT, 301, headers=moved)
    with pytest.raises(EarnestError, match="has moved"):
        await forge.upsert_comment(1, "plan", "The plan")
    site.fail(CREATE_COMMENT, 307, headers=moved)
    await forge.upsert_comment(1, "plan", "The plan")
    assert len(site.comments(1)) == 1
