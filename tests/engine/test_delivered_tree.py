"""What was judged is what is delivered, and what is not delivered is named and kept."""

import json
import signal
import sys
from pathlib import Path

import tomli_w

from tests.support.project import BAD, CHECK, GOOD, ISSUE, error, eventually, review

EXAMPLE = {"write": {**GOOD["write"], ".env.example": "PORT=80\n", "out/notes.md": "Notes\n"}}


def report(issue):
    return Path(issue["report"]).read_text()


def looking_for(path):
    met, unmet = (json.dumps(review(status)["say"]) for status in ("met", "not_met"))
    return {"sh": f"test -e {path} && echo '{met}' || echo '{unmet}'"}


def kept(project, text):
    return project.git("log", "--glob=refs/earnest", "-m", "--oneline", f"-S{text}")


def test_what_was_judged_is_what_is_delivered(project):
    project.commit({".gitignore": ".env*\nout/\n"})
    seen = project.root / "seen"
    listing = f"find . -type f ! -name .git | cut -c3- | sort > {seen}"
    data = {**EXAMPLE, "sh": "seq 30000 > a.csv"}
    project.script({"exec": [data], "qa": [{**review(), "sh": listing}]})
    issue = project.run()
    assert seen.read_text().split() == project.files(issue["head"])
    assert "+Hello, Ada" in project.calls("qa")[0]["prompt"]
    assert "git ignores them: `.env.example`, `out/notes.md`" in report(issue)
    assert "too long: `a.csv`" in report(issue)
    assert Path(issue["worktree"], "out/notes.md").read_text() == "Notes\n"

    project.git("merge", issue["branch"])
    assert "refs/earnest/set-aside/1/" in project.earnest("clean").stderr
    assert not Path(issue["worktree"]).exists() and kept(project, "PORT=80")


def test_the_coder_is_told_of_an_ignored_file_and_can_deliver_it(project):
    project.commit({".gitignore": ".env*\nout/\n"})
    unignore = {"write": {".gitignore": ".env*\n!.env.example\n"}}
    project.script({"exec": [EXAMPLE], "qa": [looking_for(".env.example")], "loop": [unignore]})
    issue = project.run()
    assert ".env.example" in project.calls("loop")[0]["prompt"]
    assert (issue["state"], ".env.example" in project.files(issue["head"])) == ("ready", True)
    assert "git ignores" not in report(issue)


def test_an_ignored_file_that_a_criterion_names_needs_review_whatever_the_reviewer_says(project):
    project.commit({".gitignore": ".env*\n"})
    project.script({"exec": [EXAMPLE]})
    issue = project.run(issue=project.issue(text=ISSUE.replace("The greeting", "`.env.example`")))
    assert (issue["state"], issue["reason"]) == ("needs_review", "NOT_DELIVERED")


def test_what_setup_made_stays_for_the_reviewer_and_a_virtualenv_is_left_out(project):
    settings = {"checks": [CHECK], "workspace": {"setup": "mkdir -p out; touch out/built"}}
    project.commit({".gitignore": "out/\n", "earnest.toml": tomli_w.dumps(settings)})
    virtualenv = f"{sys.executable} -m venv --without-pip env; rm -f env/.gitignore"
    project.script({"exec": [{**GOOD, "sh": virtualenv}], "qa": [looking_for("out/built")]})
    issue = project.run()
    assert (issue["state"], project.git("diff", "--name-only", "main", issue["head"])) == (
        "ready",
        "greeting.txt",
    )
    assert "git ignores them: `env/`." in report(issue)


def test_files_that_were_hidden_from_a_killed_review_come_back(project):
    project.commit({".gitignore": ".env*\n"})
    project.script({"exec": [EXAMPLE], "qa": [{"sh": f"touch {project.root}/busy; sleep 120"}, review()]})
    process = project.start("run", project.issue())
    eventually((project.root / "busy").exists)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert Path(project.run()["worktree"], ".env.example").read_text() == "PORT=80\n"


def test_an_edit_made_during_the_checks_is_not_shown_to_the_reviewer(project):
    worktree = f"$(echo {project.home}/.local/share/earnest/*/issues/*)"
    meanwhile = f"grep -q Ada greeting.txt && echo Mine > {worktree}/mine.txt; true"
    project.commit({"earnest.toml": tomli_w.dumps({"checks": [{"name": "slow", "run": meanwhile}]})})
    project.script({"qa": [looking_for("mine.txt")]})
    assert (project.run("--max-iterations", 1)["state"], bool(kept(project, "Mine"))) == ("blocked", True)


def test_edits_made_during_setup_are_kept(project):
    by_hand = "case $PWD in */issues/*) echo Tracked > greeting.txt; echo Untracked > idea.txt;; esac"
    project.configure(workspace={"setup": by_hand})
    project.git("merge", project.run()["branch"])
    project.earnest("clean")
    assert kept(project, "Tracked") and kept(project, "Untracked")


def test_a_stash_entry_and_a_branch_that_an_agent_drops_are_kept(project):
    for text in ("Older", "Newer"):
        (project.repo / "greeting.txt").write_text(text)
        project.git("stash")
    project.git("switch", "-qc", "mine")
    project.commit({"mine.txt": "Committed"})
    project.git("switch", "-q", "main")
    project.script({"exec": [{**GOOD, "sh": "git stash clear; git branch -D mine"}]})
    assert "`git stash store refs/earnest/recovered/" in project.earnest("run", project.issue()).stderr
    assert all(kept(project, text) for text in ("Older", "Newer", "Committed"))


def test_an_error_does_not_promise_the_files_of_a_deleted_worktree(project):
    project.script({"exec": [{**GOOD, "sh": 'rm -r "$PWD"'}, GOOD]})
    detail = project.run()["detail"]
    assert "was deleted" in detail and "still there" not in detail
    assert project.run()["state"] == "ready"


def test_a_fix_that_stops_short_leaves_the_last_failure_in_the_report(project):
    project.script({"exec": [BAD], "loop": [{"write": {"a.txt": "x"}, "say": {"gave_up": "No."}}]})
    text = report(project.run())
    assert "The last known failure" in text and "Go away, Ada" in text and "have not run" not in text

    halt = {"write": {"a.txt": "x"}, **error("billing")}
    project.script({"qa": [review("not_met", "It lacks a comma.")], "2:loop": [halt]})
    assert "It lacks a comma." in report(project.run(issue=project.issue("2.md")))


def test_a_plan_with_too_many_criteria_is_refused_before_any_code(project):
    project.script({"spec": [{"say": {"plan": "Go.", "criteria": [f"Rule {n}" for n in range(10_000)]}}]})
    issue = project.run(issue=project.issue(text="# Greet\n"))
    assert ("the limit is 500" in issue["detail"], project.phases()) == (True, ["spec", "spec"])


def test_neither_an_empty_folder_nor_an_edit_that_git_overlooks_is_seen_by_the_reviewer_alone(project):
    sly = "mkdir -p logs/old; git update-index --assume-unchanged greeting.txt"
    listing = {**review(), "sh": f"ls > {project.root}/seen"}
    project.script({"exec": [{"write": {**GOOD["write"], "a.txt": "x"}, "sh": sly}], "qa": [listing]})
    issue = project.run()
    assert (project.root / "seen").read_text().split() == project.files(issue["head"])
    assert project.git("show", f"{issue['head']}:greeting.txt") == "Hello, Ada"
    assert "`logs/`" in report(issue) and Path(issue["worktree"], "logs/old").is_dir()


def test_a_conflict_is_resolved_though_git_was_told_to_overlook_the_file(project):
    meanwhile = f"cd {project.repo}; echo Hello, Bo > greeting.txt; git commit -qam Bo"
    resolve = {**GOOD, "sh": "git update-index --assume-unchanged greeting.txt"}
    project.script({"exec": [{**GOOD, "sh": meanwhile}], "loop": [resolve]})
    assert project.run()["state"] == "ready"
