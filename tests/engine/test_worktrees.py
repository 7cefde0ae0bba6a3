"""Branches, worktrees and rebases, as git makes them go wrong in the field."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import tomli_w

from tests.support import tools
from tests.support.commands import InProcessProject
from tests.support.project import CHECK, GOOD, ISSUE, review


def on_main(project, name, text):
    """A shell command with which someone lands a commit while an agent works."""
    return f"cd {project.repo} && echo '{text}' > {name} && git add -A && git commit -qm Meanwhile"


def test_the_users_checkout_is_never_touched(project):
    (project.repo / "greeting.txt").write_text("half an idea\n")

    def look():
        git_files = [(project.repo / ".git" / name).read_bytes() for name in ("config", "HEAD", "index")]
        return git_files, sorted(project.repo.iterdir()), (project.repo / "greeting.txt").read_text()

    before = look()
    assert project.run()["state"] == "ready"
    assert look() == before


@pytest.mark.programs
def test_a_setup_that_installs_husky_leaves_the_users_configuration_alone(project):
    setup = f"{shutil.which('node')} {tools.npm('husky@9.1.7')}/husky/bin.js"
    project.commit({"earnest.toml": tomli_w.dumps({"checks": [CHECK], "workspace": {"setup": setup}})})
    assert project.run()["state"] == "ready"
    assert "hooksPath" not in (project.repo / ".git/config").read_text()


def test_eight_issues_get_worktrees_while_the_configuration_is_locked(project):
    lock = project.repo / ".git/config.lock"
    lock.touch()
    threading.Timer(1, lock.unlink).start()
    files = [project.issue(f"{n}.md") for n in range(1, 9)]
    code, result = project.json("run", *files, "--concurrency", 8, "--phases", "spec")
    assert (code, len({issue["worktree"] for issue in result["issues"]})) == (0, 8)


def test_sibling_repositories_do_not_collide(project, tmp_path, clean_path):
    sibling = InProcessProject(tmp_path / "other", clean_path)
    sibling.env["XDG_DATA_HOME"] = str(project.home / ".local/share")
    ours, theirs = project.run(), sibling.run()
    assert ours["branch"] == theirs["branch"] and ours["worktree"] != theirs["worktree"]
    assert Path(ours["worktree"]).parents[2] == Path(theirs["worktree"]).parents[2]


def test_a_failed_setup_stops_the_issue_before_any_call_and_can_be_retried(project):
    project.configure(workspace={"setup": f"test -f {project.root}/mended || (echo no compiler; exit 1)"})
    issue = project.run()
    assert (issue["state"], issue["reason"], project.calls()) == ("failed", "setup", [])
    assert "no compiler" in issue["detail"]
    (project.root / "mended").touch()
    assert project.run()["state"] == "ready"


def test_the_base_is_the_flag_or_else_the_current_branch_and_stays_with_the_issue(project):
    project.git("branch", "-m", "trunk")
    project.git("checkout", "-qb", "develop")
    project.commit({"develop.txt": "x"})
    project.git("checkout", "-q", "trunk")
    from_trunk, from_develop = project.run(), project.run("--base", "develop", issue=project.issue("2.md"))
    assert "develop.txt" not in project.files(from_trunk["branch"])
    assert "develop.txt" in project.files(from_develop["branch"])
    assert "develop.txt" not in project.calls("qa")[1]["prompt"]
    assert project.run(issue=project.issue("2.md"))["head"] == from_develop["head"]


@pytest.mark.parametrize(
    ("title", "branch"),
    [
        ("Größe ändern", "1-grosse-andern"),
        ("修复登录", "1-xiu-fu-deng-lu"),
        ("...", "1"),
        ("a" * 80, "1-" + "a" * 50),
    ],
)
def test_any_title_gives_a_readable_branch(project, title, branch):
    issue = project.run("--phases", "spec", issue=project.issue(text=f"# {title}\n"))
    assert issue["branch"] == f"feature/{branch}"


def test_a_branch_that_earnest_did_not_make_is_left_alone(project):
    project.git("branch", "feature/1-greet-by-name")
    assert project.run()["branch"] == "feature/1-greet-by-name-2"
    assert project.git("rev-parse", "feature/1-greet-by-name") == project.git("rev-parse", "main")


def test_copied_files_and_tool_leftovers_are_in_no_commit_even_if_the_agent_forces_them(project):
    settings = {"workspace": {"copy": [".env"], "setup": "touch built.txt"}}
    checks = {"checks": [{**CHECK, "run": f"test -f .env && {CHECK['run']}"}]}
    project.commit({"earnest.toml": tomli_w.dumps(settings | checks), ".gitignore": ".env\n"})
    (project.repo / ".env").write_text("A=1\n")
    force = (
        "test -f .env && mkdir __pycache__ && touch __pycache__/a.pyc && git add -Af && git commit -qm Mine"
    )
    project.script({"exec": [{**GOOD, "sh": force}]})
    issue = project.run()
    assert issue["state"] == "ready"
    assert project.git("log", "--format=", "--name-only", f"main..{issue['branch']}") == "greeting.txt"


@pytest.mark.parametrize(
    "antics",
    [
        "git checkout -qb mine && git commit -qam Mine",
        "git commit -qa --amend -m Mine",
        "git checkout -q --detach",
    ],
)
def test_work_reaches_the_branch_whatever_the_agent_does_with_git(project, antics):
    project.script({"exec": [{**GOOD, "sh": antics}]})
    issue = project.run()
    assert (issue["state"], issue["head"]) == ("ready", project.git("rev-parse", issue["branch"]))
    assert project.git("rev-parse", f"{issue['branch']}^") == project.git("rev-parse", "main")


def test_an_agents_own_commits_are_kept(project):
    project.script({"exec": [{**GOOD, "sh": "git commit -qam 'Name her'"}]})
    assert project.git("log", "-1", "--format=%s", project.run()["branch"]) == "Name her"


def test_what_reading_phases_change_never_reaches_the_branch(project):
    meddle = "echo x > extra.txt; git add -A; git commit -qm Extra; echo y > loose.txt"
    project.script({"spec": [{"sh": meddle, "say": {"plan": "Go."}}], "qa": [{**review(), "sh": meddle}]})
    issue = project.run()
    assert project.files(issue["branch"]) == ["earnest.toml", "greeting.txt"]
    assert project.git("status", "--porcelain", cwd=issue["worktree"]) == ""


def test_a_base_that_moves_during_exec_costs_no_extra_review(project):
    project.script({"exec": [{**GOOD, "sh": on_main(project, "other.txt", "x")}]})
    issue = project.run()
    assert project.git("rev-parse", f"{issue['branch']}^") == project.git("rev-parse", "main")
    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "qa"])


def test_a_tree_changed_by_the_last_rebase_is_checked_and_reviewed_again(project):
    project.script({"qa": [{**review(), "sh": on_main(project, "other.txt", "x")}, review()]})
    issue = project.run()
    assert "other.txt" in project.files(issue["branch"])
    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "qa", "qa"])
    assert issue["head"] in Path(issue["report"]).read_text()


def test_no_rebase_leaves_the_branch_where_it_started(project):
    project.script({"exec": [{**GOOD, "sh": on_main(project, "other.txt", "x")}]})
    assert "other.txt" not in project.files(project.run("--no-rebase")["branch"])


def test_the_coder_gets_one_go_at_a_conflict(project):
    resolve = {"sh": "grep -q '^<<<<<<<' greeting.txt && echo 'Hello, Ada and Bo' > greeting.txt"}
    project.script(
        {"exec": [{**GOOD, "sh": on_main(project, "greeting.txt", "Hello, Bo")}], "loop": [resolve]}
    )
    issue = project.run()
    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "loop", "qa"])
    assert project.git("merge-base", "main", issue["branch"]) == project.git("rev-parse", "main")
    assert project.git("show", f"{issue['branch']}:greeting.txt") == "Hello, Ada and Bo"


@pytest.mark.parametrize(
    "attempt", [{}, {"write": {"other.txt": "x"}}, {"exit": 1}, {"say": {"gave_up": "No."}}]
)
def test_an_unresolved_conflict_blocks_and_leaves_a_clean_worktree(project, attempt):
    project.script(
        {"exec": [{**GOOD, "sh": on_main(project, "greeting.txt", "Hello, Bo")}], "loop": [attempt]}
    )
    issue = project.run()
    assert (issue["state"], issue["reason"], len(project.calls("loop"))) == ("blocked", "CONFLICT", 1)
    assert project.git("status", "--porcelain", cwd=issue["worktree"]) == ""
    assert Path(issue["worktree"], "greeting.txt").read_text() == "Hello, Ada\n"


def test_a_conflict_that_a_person_resolves_goes_on(project):
    project.script({"exec": [{**GOOD, "sh": on_main(project, "greeting.txt", "Hello, Bo")}]})
    project.git("rebase", "-Xtheirs", "main", cwd=project.run()["worktree"])
    assert project.run()["state"] == "ready"
    assert project.phases() == ["spec", "exec", "loop", "qa"]


def test_work_in_a_worktree_that_lost_its_git_file_goes_on_after_the_advised_repair(project):
    project.script({"exec": [{**GOOD, "sh": "echo Kept > first.txt; rm .git"}, GOOD]})
    assert "`git worktree repair`" in project.run()["detail"]
    project.git("worktree", "repair")
    issue = project.run()
    assert (issue["state"], "first.txt" in project.files(issue["branch"])) == ("ready", True)


def test_a_deleted_worktree_is_made_again_from_its_branch(project):
    first = project.run()
    project.git("worktree", "remove", first["worktree"])
    assert project.earnest("worktree", 1).returncode == 2
    assert project.run()["head"] == first["head"]
    assert project.earnest("worktree", 1).stdout == first["worktree"] + "\n"


def test_work_is_committed_where_git_knows_no_name(project):
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert project.git("log", "-1", "--format=%an", project.run()["branch"]) == "Earnest"


def test_clean_removes_merged_worktrees_and_never_unsaved_work(project):
    project.script({f"{n}:exec": [{"write": {f"{n}.txt": "x"}}] for n in (1, 2, 3)})
    issues = project.json("run", *(project.issue(f"{n}.md", ISSUE) for n in (1, 2, 3)))[1]["issues"]
    for issue in issues[:2]:
        project.git("merge", "--squash", issue["branch"])
        project.git("commit", "-qm", "Squashed")
    Path(issues[1]["worktree"], "idea.txt").write_text("unsaved")

    def left():
        return [Path(issue["worktree"]).exists() for issue in issues]

    assert [c["id"] for c in project.json("clean", "--dry-run")[1]["removed"]] == ["1"]
    assert left() == [True, True, True]
    assert [c["reason"] for c in project.json("clean")[1]["kept"]] == ["it has uncommitted changes"]
    assert left() == [False, True, True]
    assert project.json("status", 1)[1]["issues"][0]["state"] == "merged"


def test_clean_goes_on_past_an_issue_that_it_cannot_ask_about(project, gitlab):
    merged = project.run(issue=project.issue("77.md"))
    project.run(issue=gitlab.issue())
    project.git("merge", merged["branch"])
    del project.env["GITLAB_TOKEN"]
    done = project.earnest("clean")
    assert (done.returncode, Path(merged["worktree"]).exists()) == (1, False)
    assert "GITLAB_TOKEN" in done.stderr and "#1  left as it is" in done.stdout


def test_clean_can_remove_the_worktree_that_it_is_run_in(project):
    merged = project.run()
    project.git("merge", merged["branch"])
    project.repo = Path(merged["worktree"])
    assert (project.earnest("clean", "--checks").returncode, project.repo.exists()) == (0, False)


def test_clean_frees_the_check_trees(project):
    checks = Path(project.run()["worktree"]).parents[1] / "checks"
    for flags, is_kept in ((["--dry-run"], True), ([], False), (["--checks"], False)):
        assert (project.earnest("clean", *flags).returncode, any(checks.iterdir())) == (0, is_kept)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="git signs with ssh-keygen")
def test_commits_are_signed_where_the_user_signs_theirs(project):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", project.root / "key"], check=True)
    for setting in (
        ("gpg.format", "ssh"),
        ("user.signingKey", f"{project.root}/key"),
        ("commit.gpgSign", "yes"),
    ):
        project.git("config", *setting)
    assert "gpgsig" in project.git("cat-file", "commit", project.run()["head"])


def test_a_branch_named_feature_is_no_obstacle(project):
    project.git("branch", "feature")
    assert project.run()["branch"] == "feature-1-greet-by-name"


@pytest.mark.parametrize("then", ["true", "git add -A && git commit -qm Inner"])
def test_the_files_of_a_repository_that_the_agent_made_are_committed(project, then):
    project.script({"exec": [{**GOOD, "sh": f"git init -q lib && cd lib && echo x > a.txt && {then}"}]})
    assert "lib/a.txt" in project.files(project.run()["branch"])


@pytest.mark.parametrize("form", ["--cone", "--no-cone", "--sparse-index"])
def test_a_sparse_checkout_hides_no_file_from_the_coder(project, form):
    project.commit({"docs/old.md": "x"})
    project.git("sparse-checkout", "set", "--skip-checks", form, "earnest.toml")
    project.script({"exec": [{**GOOD, "sh": "cp docs/old.md docs/new.md"}]})
    assert {"docs/old.md", "docs/new.md"} < {*project.files(project.run()["branch"])}
    assert not (project.repo / "docs").exists()


@pytest.mark.parametrize(
    ("turn", "changed"),
    [({}, []), (GOOD, ["greeting.txt"]), ({"write": {"dos file.txt": "b\n"}}, ["dos file.txt"])],
)
def test_a_file_committed_with_other_line_ends_than_its_attributes_is_no_change(project, turn, changed):
    project.commit({"dos file.txt": "a\r\n"})
    (project.repo / ".git/info/attributes").write_text("*.txt text\n")
    project.script({"exec": [{"sh": "touch -t 200001010000 dos*", **turn}]})
    first = project.run()
    assert project.git("diff", "--name-only", "main", first["head"]).splitlines() == changed
    assert project.run()["head"] == first["head"]


def test_a_commit_that_fails_keeps_the_files_and_the_cost_and_buys_no_second_call(project):
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")
    project.script({"exec": [{**GOOD, "say": {"usage": {"cost_usd": 0.75}}}, {}]})
    issue = project.run()
    assert (issue["reason"], project.phases()) == ("commit", ["spec", "exec"])
    assert "$0.75" in Path(issue["report"]).read_text()
    project.git("config", "commit.gpgSign", "false")
    assert project.run()["state"] == "ready"


def test_a_merge_into_a_base_that_has_no_local_branch_is_noticed(project):
    project.git("update-ref", "refs/remotes/origin/develop", "main")
    project.git("update-ref", "refs/remotes/origin/develop", project.run("--base", "develop")["head"])
    assert project.run()["state"] == "merged"


def test_a_squash_is_noticed_though_the_same_lines_changed_again(project):
    project.git("merge", "--squash", project.run()["branch"])
    project.commit({})
    project.commit({"greeting.txt": "Hello, Grace\n"})
    assert project.run()["state"] == "merged"


def test_a_commit_that_mends_a_failed_setup_is_taken_up(project):
    project.configure(workspace={"setup": "test -f requirements.txt"})
    issue = project.run()
    Path(project.git("worktree", "list").splitlines()[1].split()[0], "idea.txt").write_text("x")
    assert issue["reason"] == "setup"
    project.commit({"requirements.txt": ""})
    issue = project.run()
    assert issue["state"] == "ready" and "refs/earnest/set-aside/1/" in Path(issue["report"]).read_text()


@pytest.mark.parametrize("landed", ["other.txt", "greeting.txt"])
def test_a_submodule_that_the_base_moved_is_not_moved_back(project, landed):
    project.git("init", "-q", library := project.root / "library")
    project.commit({"a.txt": "1"}, cwd=library)
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "add", library, "lib")
    project.commit({})
    newer = project.commit({"a.txt": "2"}, cwd=library)
    meanwhile = f"git -C {project.repo}/lib pull -q; {on_main(project, landed, 'Hello, Bo')}"
    project.script({"exec": [{**GOOD, "sh": f"git submodule update --init; {meanwhile}"}], "loop": [GOOD]})
    issue = project.run()
    assert (issue["state"], project.run()["head"]) == ("ready", issue["head"])
    assert project.git("rev-parse", f"{issue['head']}:lib") == newer


def test_fetching_a_submodule_that_the_checks_lacked_has_them_run_again(project):
    project.git("init", "-q", library := project.root / "library")
    project.commit({"a.txt": "1"}, cwd=library)
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "add", library, "lib")
    project.commit({"earnest.toml": '[[checks]]\nname = "lib"\nrun = "cat lib/a.txt"'})
    project.git("submodule", "deinit", "lib")
    shutil.rmtree(project.repo / ".git/modules")
    assert [project.run()["reason"] for _ in range(2)] == ["CHECKS_UNCLEAR"] * 2
    assert project.phases() == ["spec", "exec", "qa"]
    project.git("submodule", "update", "--init")
    assert project.run()["state"] == "ready"


@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems take only UTF-8")
@pytest.mark.parametrize(("resolution", "state"), [("echo both > $f", "ready"), ("echo x >> $f", "blocked")])
def test_a_conflict_in_a_file_whose_name_is_not_utf8(project, resolution, state):
    project.commit({os.fsdecode(b"caf\xe9.txt"): "x"})
    name = "f=$(echo caf*.txt)"
    edits = f"{name}; echo ours > $f; {on_main(project, '$f', 'theirs')}"
    project.script({"exec": [{**GOOD, "sh": edits}], "loop": [{"sh": f"{name}; {resolution}"}]})
    assert project.run()["state"] == state


@pytest.mark.parametrize(("base", "is_on_develop"), [("HEAD", True), ("origin/HEAD", False)])
def test_head_as_the_base_is_the_branch_that_it_names(project, base, is_on_develop):
    project.git("update-ref", "refs/remotes/origin/main", "main")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    project.git("checkout", "-qb", "develop")
    project.commit({"develop.txt": "x"})
    assert ("develop.txt" in project.files(project.run("--base", base)["head"])) == is_on_develop


def test_a_daemon_that_a_git_filter_leaves_behind_holds_nothing_up(project):
    done, waited = project.root / "done", project.root / "waited"
    linger = f"for _ in $(seq 300); do test -e {done} && exit; sleep 0.1; done; touch {waited}"
    project.git("config", "filter.lingers.clean", f"({linger}) >/dev/null & cat")
    project.commit({".gitattributes": "new.txt filter=lingers\n"})
    project.script({"exec": [{"write": {**GOOD["write"], "new.txt": "x"}}]})
    state = project.run()["state"]
    done.touch()
    assert (state, waited.exists()) == ("ready", False)


def test_the_coders_file_in_a_folder_that_setup_made_is_committed(project):
    project.configure(workspace={"setup": "mkdir -p data env; touch data/app.db $(seq -f env/%g 300)"})
    project.script({"exec": [{"write": {**GOOD["write"], "data/schema.sql": "x", "env/301": "x"}}]})
    assert project.files(project.run()["head"]) == ["data/schema.sql", "earnest.toml", "greeting.txt"]


def test_a_tag_with_the_name_of_the_current_branch_does_not_become_the_base(project):
    project.git("tag", "main")
    assert project.json("run", project.issue(), "--dry-run")[1]["issues"][0]["base"] == "main"


@pytest.mark.parametrize("base", ["HEAD~0", "@"])
def test_a_base_named_from_head_does_not_follow_the_user_to_the_issues_commit(project, base):
    issue = project.run("--base", base)
    project.git("switch", "-qc", "look", issue["head"])
    assert project.run()["state"] == "ready"


def test_an_agents_own_commit_message_publishes_no_local_path(project):
    project.script({"exec": [{"sh": 'echo Hello, Ada > greeting.txt; git commit -qam "Edit $PWD"'}]})
    issue = project.run()
    assert project.git("show", f"{issue['head']}:greeting.txt") == "Hello, Ada"
    assert str(project.root) not in project.git("log", issue["head"])
