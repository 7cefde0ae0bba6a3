"""`earnest merge` with pull requests: what is pushed counts, CI is awaited, and the result is posted."""

import anyio
import pytest

from tests.support.delivering import deliver


def two_pulls(project, site):
    deliver(project, {site.issue(): {"@all.txt": "ours"}, site.issue(): {"b.txt": ""}}, on_forge=True)
    return sorted(site.pulls(), key=lambda pull: pull.branch)


@pytest.mark.programs
def test_each_pull_request_keeps_one_comment_about_its_newest_commit(project, gitea):
    first, second = two_pulls(project, gitea)
    assert project.json("merge")[1]["verdict"] == "safe"
    assert gitea.comments(first.number, on_pull=True) == []
    project.earnest("merge", "--post")
    pushed = gitea.push(second.branch, {"@all.txt": "mine"})
    base = gitea.head("main")

    assert project.earnest("merge", "--post").returncode == 1

    for pull in (first, second):
        [comment] = gitea.comments(pull.number, on_pull=True)
        assert all(part in comment.text for part in ("Merge check: unsafe", "In `@all.txt`", pushed[:12]))
    assert (gitea.head("main"), gitea.head(second.branch)) == (base, pushed)


def test_a_link_that_was_merged_into_the_one_before_still_joins_its_neighbours(project, gitlab):
    deliver(
        project,
        {gitlab.issue(): {name: "x"} for name in "abc"},
        "--stacked",
        "--phases",
        "exec,qa",
        on_forge=True,
    )
    gitlab.merge(gitlab.pulls()[1].number, squash=True)
    _, document = project.json("merge")
    first, third = document["issues"]
    assert (third["after"], document["behind"]) == ([first["id"]], [third["id"]])
    assert document["overlaps"] == []
    assert f"earnest run {first['id']} {third['id']} follows it" in project.earnest("merge").stdout
    project.earnest("run", first["id"], third["id"], "--phases", "exec,qa")
    assert (project.json("merge")[1]["behind"], gitlab.pulls()[2].base) == ([], first["branch"])


def test_watch_waits_for_ci_follows_a_push_and_holds_back_what_fails(project, gitlab, monkeypatch):
    first, second = two_pulls(project, gitlab)
    gitlab.status(first.head, "pending")
    code, document = project.json("merge", "--watch", "--timeout", 0)
    assert (code, document["verdict"]) == (1, "needs_review")
    assert {issue["branch"]: issue["ci"] for issue in document["issues"]} == {
        first.branch: "pending",
        second.branch: "none",
    }

    async def meanwhile(seconds):
        if seconds == 77:
            gitlab.status(first.head, "passed")
            gitlab.status(gitlab.push(second.branch, {"c.txt": ""}), "failed", name="lint")
        else:
            await sleep(seconds)

    sleep = anyio.sleep
    monkeypatch.setattr(anyio, "sleep", meanwhile)
    _, document = project.json("merge", "--watch", "--interval", 77)
    [red] = [issue for issue in document["issues"] if issue["ci"] == "failed"]
    assert (document["verdict"], document["held_back"], red["ci_jobs"]) == ("unsafe", [red["id"]], ["lint"])
    assert project.json("merge", *document["order"], "--watch")[0] == 0

    gitlab.fail("POST .*/notes", status=403)
    done = project.earnest("merge", "--post")
    assert (done.returncode, done.stdout[:4]) == (1, "SAFE")
    assert (done.stderr.count("was not posted"), done.stderr.count("Commented on")) == (1, 1)
