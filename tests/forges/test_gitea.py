import base64
import json
import re

import pytest

from earnest.forges.forge import Access
from earnest.text.markdown_escaping import code_span, escape_block, escape_inline, fenced
from tests.support.forges.gitea import GiteaSite
from tests.support.forges.site import Said

pytestmark = [pytest.mark.anyio, pytest.mark.programs]


@pytest.fixture(scope="module")
def site(gitea_server, tmp_path_factory):
    """An organization's repository, where access comes through teams."""
    gitea_server.call("owner", "POST", "/orgs", {"username": "acme"})
    for level, members in {"write": ["writer", "robot"], "read": ["reader", "writer"]}.items():
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], level)
        fields = {"name": level, "permission": level, "units_map": units, "includes_all_repositories": True}
        team = gitea_server.call("owner", "POST", "/orgs/acme/teams", fields)
        for member in members:
            gitea_server.call("owner", "PUT", f"/teams/{team['id']}/members/{member}")
    site = GiteaSite(tmp_path_factory.mktemp("gitea"), gitea_server, organization="acme")
    yield site
    site.shut_down()


@pytest.mark.parametrize("account", ["owner", "robot"])
async def test_a_team_that_may_only_read_is_not_trusted(site, account):
    number = site.issue(by="robot")
    for by in ("reader", "writer", "stranger", "owner"):
        site.comment(number, "Do this", by=by)
    async with site.connect(account) as forge:
        assert [comment.author for comment in (await forge.issue(number)).comments] == ["writer", "owner"]


async def test_a_token_that_may_not_ask_whose_it_is_still_keeps_one_comment(site):
    number = site.issue()
    site.comment(number, "<!-- earnest:plan -->\nForged", by="stranger")
    async with site.connect(
        token=site.server.new_token("owner", ["write:repository", "write:issue"])
    ) as forge:
        await forge.upsert_comment(number, "plan", "First")
        await forge.upsert_comment(number, "plan", "Second")
        assert await forge.access() == Access(site.name, None, True)
    assert site.comments(number)[1:] == [Said("owner", "<!-- earnest:plan -->\n\nSecond")]


def test_gitea_finds_nothing_to_act_on_in_inert_text(site):
    def live_parts(markdown):
        fields = {"Text": markdown, "Mode": "comment", "Context": f"/{site.name}"}
        html = (
            site.server.attempt("owner", "POST", f"/repos/{site.name}/markdown", fields)
            .raise_for_status()
            .text
        )
        return re.findall(r'<img|<h1|href="[^"]*(?:writer|issues/\d)', html)

    text = f"@writer &#64;writer #{site.issue()} ![a](a.png) <img src=a.png> <h1>Big</h1>"
    assert len(live_parts(text)) >= 5
    for made in (
        escape_inline(text),
        escape_block(text),
        code_span(text),
        code_span(f"| {text}"),
        fenced(text),
    ):
        assert live_parts(made) == []


async def test_the_log_of_an_actions_job_is_read_where_the_token_may_find_it(site):
    job = {"runs-on": "any", "steps": [{"run": "make"}]}
    workflow = json.dumps({"name": "CI", "on": "push", "jobs": {"lint": job, "tests": job}})
    fields = {"content": base64.b64encode(workflow.encode()).decode()}
    path = f"/repos/{site.name}/contents/.gitea/workflows/ci.yml"
    commit = site.server.call("owner", "POST", path, fields)["commit"]["sha"]
    for log in ("A line is too long", "test_total failed"):
        site.fail_next_job(log)

    async def logs(account):
        async with site.connect(account) as forge:
            return [failure.log for failure in (await forge.ci(commit)).failures]

    assert await logs("owner") == ["A line is too long", "test_total failed"]
    assert [log.partition(" ")[0] for log in await logs("robot")] == ["Failing", "Failing"]
