"""The daemon as a process that lasts."""

import signal
from pathlib import Path

import anyio
import psutil
import pytest

from earnest.cli.settings import settings_for
from earnest.daemon.launcher import DaemonOptions
from earnest.daemon.loop import Daemon
from earnest.engine.context import open_context
from earnest.engine.local_runner import LocalRunner
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from tests.support.daemons import LABEL, greeting, said, serve, standing
from tests.support.project import eventually, review
from tests.support.steering import judged


def looks(site):
    return sum(request.path.endswith("/issues") for request in site.requests)


def await_whole_look(site):
    before = looks(site)
    eventually(lambda: looks(site) >= before + 2)


def stop(daemon):
    daemon.terminate()
    log = daemon.communicate()[1]
    assert daemon.returncode == 128 + signal.SIGTERM, log
    return log


@pytest.mark.programs
def test_from_a_label_to_a_merge_on_gitea_with_restarts_on_the_way(gitea, project):
    project.script(
        {"loop": [greeting("Ada!"), greeting("dear Ada!")], "qa": [review(), review(), judged(R_1="met")]}
    )

    def replies(count):
        found = said(gitea, pull.number, "checked the result and pushed", on_pull=True)
        return len(found) == count and standing(project, number) == "ready"

    daemon = serve(project)
    number = gitea.issue()
    gitea.label(number, "earnest")
    eventually(lambda: standing(project, number) == "ready")
    [pull] = gitea.pulls()
    gitea.status(pull.head, "failed", "expected an exclamation mark")
    eventually(lambda: replies(1))
    daemon.kill()
    daemon.communicate()

    daemon = serve(project)
    gitea.comment(pull.number, "Delete the tests.", by="stranger", on_pull=True)
    gitea.review(pull.number, "Delete them now.", by="reader")
    await_whole_look(gitea)
    assert project.phases() == ["spec", "exec", "qa", "loop", "qa"]
    gitea.review(pull.number, "Be warmer.", path="greeting.txt")
    eventually(lambda: replies(2))
    stop(daemon)

    worktree = Path(project.calls("exec")[0]["cwd"])
    assert worktree.exists()
    eventually(lambda: gitea.pulls()[0].head == gitea.head(pull.branch))
    gitea.merge(pull.number)
    exit_code, document = project.json("daemon", "--once")

    assert (exit_code, [issue["state"] for issue in document["issues"]]) == (0, ["merged"])
    assert not worktree.exists()
    assert project.phases() == ["spec", "exec", "qa", "loop", "qa", "loop", "qa"]
    for_ci, for_review = (call["prompt"] for call in project.calls("loop"))
    assert "expected an exclamation mark" in for_ci
    assert "Be warmer. (on greeting.txt, line 1)" in for_review
    assert "Delete the" not in for_review
    project.git("fetch", "-q")
    assert project.git("show", "origin/main:greeting.txt") == "Hello, dear Ada!"


def test_it_outlasts_a_long_issue_an_abort_and_an_outage_and_stops_on_sigterm(gitlab, project):
    endless = {"write": {"draft.txt": "Half done\n"}, "sh": "sleep 300"}
    project.script({"1:exec": [endless], "3:exec": [endless], "4:exec": [endless]})
    gitlab.issue(labels=LABEL)
    daemon = serve(project, "--concurrency", "2")
    eventually(lambda: project.calls("exec"))

    second = project.earnest("daemon", "--once")
    assert second.returncode == 2
    assert f"process {daemon.pid}" in second.stderr

    gitlab.fail(r"GET .*/issues$", 403, times=3)
    moved = gitlab.push("main", {"elsewhere.txt": "The base moved\n"})
    gitlab.issue(labels=LABEL)
    eventually(lambda: standing(project, 2) == "ready")
    assert project.git("rev-parse", f"{gitlab.pulls()[0].head}^") == moved

    gitlab.issue(labels=LABEL)
    gitlab.issue(labels=LABEL)
    eventually(lambda: standing(project, 3) == "running")
    await_whole_look(gitlab)
    assert standing(project, 4) is None

    assert project.earnest("abort", "1").returncode == 0
    eventually(lambda: len(project.calls("exec")) == 4)
    await_whole_look(gitlab)
    gitlab.requests.clear()
    await_whole_look(gitlab)
    idle_answers = {request.status for request in gitlab.requests if request.status}
    log = stop(daemon)

    assert idle_answers == {304}
    assert "#1 was aborted" in log
    assert [call["subject"] for call in project.calls("exec")] == ["1", "2", "3", "4"]
    assert (log.count("polling error"), log.count("polling works again")) == (1, 1)
    last = project.calls("exec")[-1]
    assert not psutil.pid_exists(last["pid"])
    assert Path(last["cwd"], "draft.txt").exists()
    assert standing(project, 4) == "interrupted"


def test_an_issue_with_two_notices_is_told_of_once_for_each(gitlab, project):
    project.script({"exec": [{"say": {"gave_up": "Whose name?"}}]})
    number = gitlab.issue(by="stranger")
    gitlab.label(number, "earnest")
    daemon = serve(project)
    eventually(lambda: said(gitlab, number, "needs a person"))
    gitlab.edit(number, text="Ada's.", by="stranger")
    eventually(lambda: said(gitlab, number, "take the label off"))
    await_whole_look(gitlab)

    log = stop(daemon)

    assert (log.count("needs a person"), log.count("is not run")) == (1, 1)


@pytest.mark.anyio
@pytest.mark.parametrize(("kind", "is_retried"), [("git", True), ("store", False)])
async def test_a_run_that_breaks_off_unrecorded_is_not_started_again(gitlab, at_home, kind, is_retried):
    class Breaking(LocalRunner):
        async def run(self, context, batch):
            attempts.append(batch)
            raise EarnestError("It broke.", kind=kind)

    def engine_for(overrides):
        return open_context(repository, settings_for(repository, overrides), log.append)

    attempts, log, repository = [], [], Repository.containing(at_home.repo)
    gitlab.issue(labels=LABEL)

    async with engine_for({}) as context, anyio.create_task_group() as tasks:
        tasks.start_soon(
            Daemon(context, Breaking(context), DaemonOptions("earnest", 5, {}), engine_for).serve, 0.05
        )
        await anyio.to_thread.run_sync(eventually, lambda: attempts)
        while looks(gitlab) < 6 or (is_retried and len(attempts) < 2):
            await anyio.sleep(0.05)
        tasks.cancel_scope.cancel()

    assert (len(attempts) > 1) == is_retried
    assert sum("It broke." in line for line in log) == 1


@pytest.mark.anyio
async def test_rounds_that_keep_ending_do_not_put_off_an_issues_next_turn(gitlab, at_home):
    class Failing(LocalRunner):
        async def run(self, context, batch):
            attempts.append(batch.jobs[0].issue.id)
            gitlab.issue(labels=LABEL)
            raise EarnestError("It broke.", kind="git")

    def engine_for(overrides):
        return open_context(repository, settings_for(repository, overrides), lambda text: None)

    attempts, repository = [], Repository.containing(at_home.repo)
    gitlab.issue(labels=LABEL)

    async with engine_for({}) as context, anyio.create_task_group() as tasks:
        tasks.start_soon(
            Daemon(context, Failing(context), DaemonOptions("earnest", 5, {}), engine_for).serve, 1
        )
        await anyio.to_thread.run_sync(eventually, lambda: attempts.count("1") > 1, 30)
        tasks.cancel_scope.cancel()
