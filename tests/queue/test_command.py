import json
import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from earnest.core import retry
from tests.support.commands import InProcessProject
from tests.support.project import BAD, error, eventually

PORT = {"sh": 'touch -- "$EARNEST_ITEM.out"'}
DONE = "test -f {item}.out"


@pytest.fixture
def project(tmp_path, clean_path):
    project = InProcessProject(tmp_path, clean_path)
    project.commit({"a.in": "a", "b.in": "b"})
    project.script({"work": [PORT]})
    yield project
    project.close()


def queue(*flags, items="*.in", done=DONE, shards=1):
    return ("queue", "--items", items, "--prompt", "Port {item}", "--done", done, "--shards", shards, *flags)


def subjects(project):
    return [call["subject"] for call in project.calls()]


def tries(result):
    lines = map(json.loads, Path(result["ledger"]).read_text().splitlines())
    return [(line["id"], line["round"], line["status"]) for line in lines]


def queue_branches(project):
    return project.git("for-each-ref", "--format=%(refname:short)", "refs/heads/queue*/**").split()


def test_the_predicate_decides_whatever_the_agent_says_and_the_same_command_goes_on(project):
    project.commit({"old.in": "", "old.in.out": "", "liar.in": ""})
    (project.repo / "greeting.txt").write_text("Mine\n")
    before = project.git("status", "--porcelain=v2", "--branch"), (project.repo / ".git/config").read_text()
    liar = {"write": {"junk": "x"}, "say": {"summary": "Done!"}}
    project.script({"a.in:work": [{**PORT, "exit": 1}], "b.in:work": [{}, PORT], "liar.in:work": [liar]})

    code, result = project.json(*queue("--max-rounds", 9, shards=2))
    assert (code, result["done"], result["skipped"]) == (1, ["a.in", "b.in"], ["old.in"])
    assert (result["pending"], result["rounds"]) == (["liar.in"], 3)
    assert set(project.files(result["branch"])) - set(project.files("main")) == {"a.in.out", "b.in.out"}
    assert project.git("log", "--format=%s", f"main..{result['branch']}") == "Port b.in\nPort a.in"
    assert [t for t in tries(result) if t[0] == "b.in"] == [("b.in", 1, "failed"), ("b.in", 2, "done")]
    assert len({call["cwd"] for call in project.calls()}) == 2

    project.script({"work": [PORT]})
    earlier = len(project.calls())
    code, again = project.json(*queue())
    [call] = project.calls()[earlier:]
    assert (code, again["branch"], again["done"]) == (0, result["branch"], ["liar.in"])
    assert call["prompt"].startswith("Port liar.in\n") and "`test -f liar.in.out` exits 1" in call["prompt"]
    assert before == (
        project.git("status", "--porcelain=v2", "--branch"),
        (project.repo / ".git/config").read_text(),
    )
    assert queue_branches(project) == [result["branch"]]
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert not project.git("for-each-ref", "refs/earnest/queues")


def test_odd_file_names_stay_file_names(project):
    names = sorted(["-n.odd", 'it\'s a "b".odd', "$(touch ran).odd", "two\nlines.odd"])
    project.commit(dict.fromkeys([*names, "left out.odd"], ""))
    code, result = project.json(*queue("--items", "!left*", items="*.odd", done="cat {item}.out", shards=2))
    assert (code, result["done"]) == (0, names)
    assert set(project.files(result["branch"])) - set(project.files("main")) == {f"{n}.out" for n in names}


def test_a_prompt_that_is_not_utf_8_reaches_the_agent(project):
    prompt = os.fsdecode("Größe of {item}".encode("latin-1"))
    code, _ = project.json(*queue("--prompt", prompt, items="a.in"))
    assert code == 0 and "e of a.in" in project.calls()[0]["prompt"]


def test_setup_runs_once_and_ignored_files_neither_count_nor_reach_the_next_item(project):
    project.commit({".gitignore": "*.out\ntool\n"})
    project.configure(workspace={"setup": f"touch tool; echo ran >> {project.root}/setups"})
    project.script({"work": [{"sh": f'ls >> {project.root}/seen; touch stray "$EARNEST_ITEM.out"'}]})
    code, result = project.json(*queue())
    assert (code, result["pending"], result["rounds"]) == (1, ["a.in", "b.in"], 2)
    seen = (project.root / "seen").read_text().split()
    assert sorted(seen) == sorted(["a.in", "b.in", "earnest.toml", "greeting.txt", "tool"] * 4)
    assert (project.root / "setups").read_text() == "ran\n"


def test_red_checks_give_exit_code_1_and_keep_the_work(project):
    project.script({"work": [PORT | BAD]})
    done = project.earnest(*queue("--name", "port", "--quiet", items="a.in"))
    assert done.returncode == 1 and "a.in" not in done.stderr
    assert "queue/port: 1 done, 0 done before, 0 pending" in done.stdout and "Mend the checks" in done.stdout
    assert "a.in.out" in project.files("queue/port")


def test_a_usage_limit_costs_no_try_and_says_when_to_come_back(project):
    project.commit({"c.in": ""})
    project.script({"work": [PORT, PORT | error("usage_limit", resets_at=time.time() + 7200)]})
    code, result = project.json(*queue())
    assert (code, result["reason"], result["pending"]) == (1, "USAGE_LIMIT", ["b.in", "c.in"])
    assert result["resume_at"] and "goes on from" in result["next_action"]
    assert (tries(result), subjects(project)) == ([("a.in", 1, "done")], ["a.in", "b.in"])


def test_another_executor_takes_over_in_a_clean_shard_at_no_cost_of_a_try(project):
    project.configure({"id": "first"}, {"id": "second", "priority": 2})
    project.script({"first:work": [{"write": {"half": ""}} | error("usage_limit")], "work": [PORT]})
    code, result = project.json(*queue("--max-rounds", 1, items="a.in"))
    assert (code, [call["executor"] for call in project.calls()]) == (0, ["first", "second"])
    assert "half" not in project.files(result["branch"])


def test_a_budget_stops_the_queue(project):
    project.script({"work": [PORT | {"say": {"usage": {"cost_usd": 2}}}]})
    code, result = project.json(*queue("--run-max-cost", 1))
    assert (code, result["reason"], result["done"], result["cost_usd"]) == (1, "COST_BUDGET", ["a.in"], 2)


def test_auto_wait_sits_out_a_limit(project, monkeypatch):
    monkeypatch.setattr(retry, "WAKE_MARGIN", 0)
    project.configure({"id": "only", "cooldown": {"usage_limit": "1s"}})
    project.script({"work": [error("usage_limit"), PORT]})
    done = project.earnest(*queue("--auto-wait", 1, "--max-rounds", 1, items="a.in"))
    assert done.returncode == 0 and "Waiting until" in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (queue(items="*.nothing"), "'*.nothing' matches no file that is committed in main"),
        (queue(items="../*.in"), "from the repository's root"),
        (queue(done="no-such-program {item}"), "The predicate cannot run"),
        (queue(done="! no-such-program {item}"), "The predicate cannot run"),
        (queue(done="no-such-program {item} | grep ok"), "The predicate cannot run"),
        (queue(done="! ./greeting.txt {item}"), "Permission denied"),
        (queue(done="! grep -f uncommitted.awk {item}"), "commit its script"),
        (queue(done="! grep a ${item}"), "without the $"),
        (queue(done="if test -f {item}"), "The predicate cannot run"),
        (queue(done="awk -f ./uncommitted.awk {item}"), "commit its script"),
        (queue("b.in", items="a.in"), "in quotes"),
        (queue(done="python -m no_such_module {item}"), "The predicate cannot run"),
        (queue(done=" "), "The predicate is empty"),
        (queue("--ledger", "a.in/ledger"), "Cannot write"),
        (queue("--events", "events.jsonl"), "--ledger"),
        (queue("--pr"), "has no remote `origin`"),
    ],
)
def test_bad_input_is_refused_before_anything_is_paid_for(project, command, message):
    (project.repo / "uncommitted.awk").touch()
    done = project.earnest(*command)
    assert done.returncode == 2 and message in done.stderr
    assert (project.calls(), queue_branches(project)) == ([], [])


def test_a_predicate_that_cannot_tell_items_apart_is_pointed_out(project):
    done = project.earnest(*queue(done="true"))
    assert "names no {item}" in done.stderr and "holds for every item" in done.stdout


def test_an_item_that_a_later_one_undoes_is_not_done(project):
    project.script({"a.in:work": [PORT], "b.in:work": [PORT | {"write": {"a.in.out": None}}]})
    code, result = project.json(*queue("--max-rounds", 1, "--name", "once"))
    assert (code, result["done"], result["pending"]) == (1, ["b.in"], ["a.in"])
    assert result["problems"]["a.in"].startswith("It passed in its shard, but not in a fresh checkout")
    code, result = project.json(*queue("--name", "twice"))
    assert (code, result["done"], result["rounds"]) == (0, ["a.in", "b.in"], 2)
    assert {"a.in.out", "b.in.out"} <= set(project.files(result["branch"]))


@pytest.mark.parametrize("also", ["true", "echo more >> a.in"])
def test_what_an_agent_adds_to_the_folders_of_setup_makes_no_item_done(project, also):
    project.configure(workspace={"setup": "mkdir node_modules; touch node_modules/tool"})
    project.script({"work": [{"sh": f"touch node_modules/a.in; {also}"}]})
    code, result = project.json(*queue("--max-rounds", 1, items="a.in", done="test -f node_modules/{item}"))
    assert (code, result["done"], result["pending"]) == (1, [], ["a.in"])


def test_work_that_breaks_setup_stops_the_queue_and_is_kept(project):
    project.configure(workspace={"setup": "test ! -f a.in.out"})
    code, result = project.json(*queue())
    assert (code, result["reason"], result["verdict"]) == (1, "setup", "failed")
    assert "a.in.out" in project.files(result["branch"])


def test_a_sparse_checkout_hides_no_item_from_the_predicate(project):
    project.commit({"away/c.in": "TODO"})
    project.git("sparse-checkout", "set", "--sparse-index", "here")
    config = (project.repo / ".git/config").read_text()
    project.script({"work": [{"write": {"away/c.in": ""}}]})
    code, result = project.json(*queue(items="away/*", done="! grep TODO {item}"))
    assert (code, result["done"]) == (0, ["away/c.in"])
    assert not (project.repo / "away").exists() and (project.repo / ".git/config").read_text() == config


def test_a_lock_that_an_agents_git_left_costs_no_work(project, monkeypatch):
    monkeypatch.setattr("earnest.git.worktree._LOCK_TIMEOUT", 0)
    lock = {"sh": 'touch "$EARNEST_ITEM.out" "$(git rev-parse --git-dir)/index.lock"'}
    project.configure({"id": "first"}, {"id": "second", "priority": 2})
    project.script({"first:work": [lock | error("usage_limit")], "work": [lock]})
    code, result = project.json(*queue("--max-rounds", 1))
    assert (code, result["done"]) == (0, ["a.in", "b.in"])


@pytest.mark.parametrize("wreck", ["rm .git", "rm .git; git init", 'rm -r "$PWD"'])
def test_an_agent_that_wrecks_its_shard_costs_one_try(project, wreck):
    project.script({"a.in:work": [{"sh": wreck}, PORT], "work": [PORT]})
    code, result = project.json(*queue())
    assert (code, tries(result)) == (0, [("a.in", 1, "failed"), ("b.in", 1, "done"), ("a.in", 2, "done")])
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_branch_that_is_checked_out_is_left_alone(project):
    project.git("switch", "-qc", "queue/port")
    done = project.earnest(*queue("--name", "port", "--base", "main"))
    assert done.returncode == 2 and "is checked out" in done.stderr


def test_a_branch_named_queue_is_named_as_the_obstacle(project):
    project.git("branch", "queue")
    done = project.earnest(*queue())
    assert done.returncode == 2 and "Rename that branch" in done.stderr


def test_a_commit_that_a_person_adds_during_the_survey_is_not_overwritten(project):
    theirs = project.git("commit-tree", "main^{tree}", "-p", "main", "-m", "A person's")
    done = project.earnest(*queue("--name", "port", done=f"git branch -f queue/port {theirs}; false"))
    assert (done.returncode, project.git("rev-parse", "queue/port")) == (2, theirs)


def test_a_kill_loses_no_work_that_was_paid_for_and_leaves_no_process(project):
    stuck = project.root / "stuck"
    hang_once = f"{{ test {{item}} = a.in || test -f {stuck} || {{ echo $$ > {stuck}; sleep 600; }}; }}"
    command = queue("--name", "port", done=f"{DONE} && {hang_once}")
    first = project.start(*command)
    orphan = psutil.Process(int(eventually(lambda: stuck.exists() and stuck.read_text())))
    second = project.earnest(*command)
    assert second.returncode == 2 and f"Process {first.pid}" in second.stderr
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()

    code, result = project.json(*command)
    assert (code, result["skipped"], result["done"]) == (0, ["a.in"], ["b.in"])
    assert subjects(project) == ["a.in", "b.in"]
    assert {"a.in.out", "b.in.out"} <= set(project.files("queue/port"))
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE


def test_one_pull_request_is_a_draft_until_nothing_is_pending(project, gitlab):
    project.script({"a.in:work": [PORT]})
    command = queue("--pr", "--max-rounds", 1)
    _, result = project.json(*command)
    [pull] = gitlab.pulls()
    assert (pull.draft, pull.url, pull.branch) == (True, result["pr"], result["branch"])
    assert "## Pending\n\n- `b.in`" in pull.body

    project.script({"work": [PORT]})
    code, result = project.json(*command)
    [pull] = gitlab.pulls()
    assert (code, pull.draft, gitlab.head(result["branch"])) == (0, False, result["head"])


def test_after_a_squashed_merge_the_same_command_starts_from_the_base(project, gitlab):
    project.json(*queue("--pr"))
    gitlab.merge(gitlab.pulls()[0].number, squash=True)
    code, result = project.json(*queue("--pr"))
    assert (code, result["pr"], len(gitlab.pulls())) == (0, None, 1)

    gitlab.push("main", {"c.in": ""})
    code, result = project.json(*queue("--pr"))
    assert (code, result["done"], result["pr"]) == (0, ["c.in"], gitlab.pulls()[1].url)
    theirs = gitlab.push(result["branch"], {"theirs.txt": ""})
    code, result = project.json(*queue("--pr"))
    assert (code, result["reason"], gitlab.head(result["branch"])) == (1, "push_rejected", theirs)


def test_a_squashed_branch_is_left_behind_also_when_its_lines_have_changed_since(project, gitlab):
    project.json(*queue("--pr"))
    gitlab.merge(gitlab.pulls()[0].number, squash=True)
    gitlab.push("main", {"a.in.out": "Edited since\n", "c.in": ""})
    code, result = project.json(*queue("--pr"))
    assert (code, result["done"], result["pr"]) == (0, ["c.in"], gitlab.pulls()[-1].url)
    assert project.git("show", f"{result['branch']}:a.in.out") == "Edited since"


def test_nothing_is_pushed_while_the_evidence_fails(project, gitlab):
    project.script({"work": [PORT | BAD]})
    code, result = project.json(*queue("--pr", items="a.in"))
    assert (code, result["verdict"], gitlab.pulls()) == (1, "failed", [])
    assert not project.git("ls-remote", "origin", result["branch"])


def test_the_help_offers_no_flag_that_is_refused(project):
    assert "--events" not in project.earnest("queue", "--help").stdout


def test_the_cost_has_no_rounding_noise(project):
    project.commit({"c.in": "c"})
    project.script({"work": [PORT | {"say": {"usage": {"cost_usd": 0.05}}}]})
    assert project.json(*queue())[1]["cost_usd"] == 0.15


def test_a_commit_that_the_base_dropped_is_not_pushed_again(project, gitlab):
    kept = gitlab.head("main")
    purged = gitlab.push("main", {"leak.txt": "x"})
    project.git("pull", "-q", "origin", "main")
    branch = project.json(*queue())[1]["branch"]
    gitlab.git("-C", gitlab.git_url, "update-ref", "refs/heads/main", kept)

    done = project.earnest(*queue("--pr"))
    assert (done.returncode, gitlab.head(branch), gitlab.pulls()) == (1, None, [])
    assert f"git rebase --onto {kept[:12]} {purged[:12]} {branch}" in done.stdout + done.stderr

    project.git("rebase", "-q", "--onto", kept, purged, branch)
    project.git("switch", "-q", "main")
    assert project.json(*queue("--pr"))[0] == 0
    assert "leak.txt" not in project.files(gitlab.head(branch))
