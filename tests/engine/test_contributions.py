"""A project's rules for contributions: forks, push rights, sign-off and the pull request template."""

from pathlib import Path

import pytest

from earnest.git.cli import Git
from earnest.git.merge import combine
from earnest.git.sign_off import sign_off_setting, signed_off
from tests.support.project import GOOD

SIGN_OFF = "Signed-off-by: Test <test@example.com>"


def test_an_upstream_issues_url_gives_a_pull_request_from_the_fork(project, site):
    fork, number = site.attach_fork(project), site.issue()
    newest = site.push("main", {"later.txt": "The fork lags behind."})
    site.requests.clear()
    issue = project.run(issue=site.issue_url(number))
    assert issue["state"] == "ready", issue
    assert len(site.requests) <= 8
    [pull] = site.pulls()
    assert (pull.url, pull.head, site.head(issue["branch"])) == (issue["pr"], issue["head"], None)
    assert site.git("ls-remote", fork, issue["branch"]).startswith(issue["head"])
    assert project.git("rev-parse", f"{issue['branch']}^") == newest

    project.script({"loop": [{"write": {"more.txt": "More"}}], "qa": [all_met("AC-1", "R-1")]})
    [revised] = project.json("revise", number, "Add more")[1]["issues"]
    assert (revised["state"], revised["pr"]) == ("ready", pull.url), revised
    assert site.git("ls-remote", fork, issue["branch"]).startswith(revised["head"])
    assert len(site.pulls()) == 1


def all_met(*ids):
    return {"say": {"criteria": [{"id": id, "status": "met", "evidence": "greeting.txt:1"} for id in ids]}}


def test_the_choice_of_upstream_stays_with_the_issue(project, gitlab):
    gitlab.attach_fork(project)
    url = gitlab.issue_url(number := gitlab.issue())
    assert "give its URL" in project.earnest("run", number).stderr
    assert "one repository" in project.earnest("run", url, 2).stderr
    assert "Use --chain" in project.earnest("run", "--stacked", url, gitlab.issue_url(gitlab.issue())).stderr
    gitlab.fail("POST .*/merge_requests$")
    assert project.run(issue=url)["state"] == "failed"
    [issue] = project.json("resume", number)[1]["issues"]
    assert issue["state"] == "ready"
    assert "The id 1 belongs to" in project.earnest("run", number).stderr
    assert project.json("merge")[0] == 0

    gitlab.status(issue["head"], "failed", "It needs more.txt")
    project.script({"loop": [{"write": {"more.txt": "More"}}]})
    [mended] = project.json("daemon", "--once")[1]["issues"]
    assert [pull.head for pull in gitlab.pulls()] == [mended["head"]] != [issue["head"]]

    gitlab.merge(1)
    project.earnest("clean")
    assert project.json("status", number)[1]["issues"][0]["state"] == "merged"
    assert not Path(issue["worktree"]).exists()


@pytest.mark.programs
def test_without_push_rights_nothing_is_paid_or_posted_until_a_fork_is_named(project, gitea):
    gitea.attach_fork(project)
    as_robot = gitea.remote.replace("://", f"://robot:{gitea.token('robot')}@")
    project.git("config", "remote.upstream.pushurl", as_robot)
    project.configure(forge={"remote": "upstream"})
    number = gitea.issue()
    refused = project.earnest("run", number)
    assert "cannot be pushed to upstream" in refused.stderr and "push_remote" in refused.stderr
    assert gitea.token("robot") not in refused.stderr
    assert (project.calls(), gitea.comments(number)) == ([], [])

    project.configure(forge={"remote": "upstream", "push_remote": "origin"})
    assert project.run(issue=number)["state"] == "ready"


@pytest.mark.programs
def test_git_may_push_under_another_account_than_a_token_that_only_reads(project, gitea):
    project.env["GITEA_TOKEN"] = gitea.token("reader")
    issue = project.run(issue=gitea.issue())
    assert [pull.url for pull in gitea.pulls()] == [issue["pr"]]
    assert gitea.head("earnest-access-check") is None


@pytest.mark.programs
def test_a_token_that_cannot_open_the_fork_to_maintainers_still_gets_its_pull_request(project, github):
    github.attach_fork(project)
    github.grants_fork_access = False
    issue = project.run(issue=github.issue_url(github.issue()))
    assert [pull.url for pull in github.pulls()] == [issue["pr"]]


def test_a_plan_alone_needs_no_push_rights(project, gitlab):
    project.git("config", "remote.origin.receivepack", "false")
    number = gitlab.issue()
    assert project.run("--phases", "spec", issue=number)["state"] == "planned"
    assert "cannot be pushed" in project.earnest("run", number).stderr
    assert project.phases() == ["spec"]


def test_push_rights_are_remembered_until_a_push_fails(project, gitlab):
    log, allowed = project.root / "pushes", project.root / "allowed"
    project.git(
        "config", "remote.origin.receivepack", f"echo >> '{log}'; test -e '{allowed}' && git receive-pack"
    )
    allowed.touch()
    assert project.run("--approve-plan", issue=gitlab.issue())["state"] == "planned"
    allowed.unlink()
    assert project.run(issue=gitlab.issue())["state"] == "failed"
    assert log.read_text() == "\n\n"  # One dry run, and the push itself.
    calls = project.calls()
    assert "cannot be pushed" in project.earnest("run", gitlab.issue()).stderr
    assert project.calls() == calls


def test_the_template_the_title_and_the_sign_off_follow_the_project(project, gitlab):
    template = "## Summary\n\n## Risks\n\n- [x] I have read the guide\n- [ ] Tests pass\n"
    project.commit({".gitlab/merge_request_templates/Default.md": template}, "Add a template")
    project.git("push", "-q", "origin", "main")
    own_commit = "echo x > own.txt && git add own.txt && git commit -qm 'Without a sign-off'"
    project.script({"exec": [{**GOOD, "sh": own_commit, "say": {"summary": "It greets."}}]})
    issue = project.run("--sign-off", issue=gitlab.issue("fix(cart): greet by name"))
    [pull] = gitlab.pulls()
    assert pull.title == "Greet by name"
    filled = pull.body.partition("## Summary")[2]
    assert "It greets." in filled and "## Risks" in filled and "[x]" not in filled
    log = project.git("log", "--format=%s%n%(trailers)", f"main..{issue['branch']}")
    assert log == f"Greet by name\n{SIGN_OFF}"
    assert "own.txt" in project.files(issue["branch"])


@pytest.mark.parametrize(
    ("message", "gap"),
    [("fix: round", "\n\n"), ("Round\n\nRefs: #7\n", "\n"), ("Round\n\nNote: cents\nwere lost.", "\n\n")],
)
def test_the_sign_off_joins_the_trailers_once(message, gap):
    git = Git(Path(), (sign_off_setting("Test <test@example.com> 1 +0000"),))
    assert signed_off(git, signed_off(git, message)) == f"{message.rstrip()}{gap}{SIGN_OFF}\n"


@pytest.mark.anyio
async def test_the_merge_of_dependencies_is_signed_and_made_only_once(at_home, monkeypatch):
    signer = at_home.root / "sign"
    signer.write_text("#!/bin/sh\ncat > /dev/null\necho signed\nprintf '\\n[GNUPG:] SIG_CREATED ' >&2\n")
    signer.chmod(0o755)
    at_home.git("config", "gpg.program", str(signer))
    one = at_home.commit({"one.txt": "1"})
    at_home.git("checkout", "-q", "HEAD^")
    other = at_home.commit({"other.txt": "2"})
    git = Git(at_home.repo, ("commit.gpgSign=true", sign_off_setting("Test <test@example.com> 1 +0000")))
    merge = await combine(git, [one, other])
    commit = at_home.git("cat-file", "commit", merge)
    assert "gpgsig signed" in commit and "committer Test" in commit and commit.endswith(SIGN_OFF)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    assert await combine(git, [one, other]) == merge
