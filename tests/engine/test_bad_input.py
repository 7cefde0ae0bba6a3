"""What cannot work is refused at once: exit code 2, the cause and the fix, no call and no trace."""

import shutil
import subprocess

import pytest

from tests.support.project import ISSUE


def refusal(project, *args):
    done = project.earnest(*args)
    assert (done.returncode, done.stdout, project.calls()) == (2, "", [])
    assert not (project.repo / ".git/earnest").exists()
    return done.stderr


def test_not_a_repository(project):
    shutil.rmtree(project.repo / ".git")
    assert "not in a git repository" in refusal(project, "run", project.issue())


def test_a_deleted_current_folder(project):
    script = "mkdir gone; cd gone; rmdir ../gone; earnest status"
    done = subprocess.run(["sh", "-c", script], cwd=project.repo, env=project.env, capture_output=True)
    assert (done.returncode, b"has been deleted" in done.stderr) == (2, True)


def test_no_commits(project):
    shutil.rmtree(project.repo / ".git")
    project.git("init", "-q")
    assert "no commits yet" in refusal(project, "run", project.issue())


def test_no_agent(project):
    project.user_config.unlink()
    assert "No coding agent was found" in refusal(project, "run", project.issue())


def test_no_token(project):
    project.git("remote", "add", "origin", "https://github.com/example/example.git")
    assert "Set GITHUB_TOKEN" in refusal(project, "run", 7)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["7"], "no remote"),
        (["missing.md"], "missing.md"),
        (["ISSUE", "--base", "nowhere"], "no branch nowhere"),
        (["ISSUE", "--phases", "spec,exce"], "exec"),
        (["ISSUE", "--concurrency", "0"], "concurrency"),
        (["ISSUE", "--chain", "--batch", "ISSUE"], "cannot be combined"),
        ([], "Name an issue"),
    ],
)
def test_bad_arguments(project, args, said):
    assert said in refusal(project, "run", *(project.issue() if arg == "ISSUE" else arg for arg in args))


def test_an_issue_over_a_megabyte(project):
    assert "1 MB" in refusal(project, "run", project.issue(text=ISSUE + "x" * 1_100_000))


def test_two_files_with_one_id(project):
    assert "id 1 belongs to" in refusal(project, "run", project.issue(), project.issue("1-other.md"))


def test_a_role_that_nobody_has(project):
    project.configure({"id": "a", "roles": ["planner", "coder"]})
    assert "role reviewer" in refusal(project, "run", project.issue())


def test_a_prompt_that_is_no_template(project):
    project.commit({"qa.md": "{% if %}", "earnest.toml": '[phases.qa]\nprompt = "qa.md"\n'})
    assert "qa.md, line 1" in refusal(project, "run", project.issue())


def test_a_cycle_is_printed(project):
    files = [project.issue(f"{n}.md", f"{ISSUE}\nDepends on #{3 - n}\n") for n in (1, 2)]
    assert "#1 -> #2 -> #1" in refusal(project, "run", *files)


def test_a_dry_run_and_status_change_nothing(project):
    entry = project.run("--dry-run", "--testgen")
    assert (entry["phases"], entry["criteria"][0]["id"]) == (["spec", "testgen", "exec", "qa"], "AC-1")
    assert project.json("status")[1] == project.json("resume")[1] == {"issues": []}
    assert not (project.repo / ".git/earnest").exists() and project.calls() == []


def test_an_issue_in_two_batches_is_refused(project):
    one, two = project.issue(), project.issue("2.md")
    done = project.earnest("run", "--batch", f"{one} {two}", "--batch", two)
    assert (done.returncode, "#2 is in two batches" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["status", "abort"])
@pytest.mark.parametrize(("name", "cause"), [("1,2", "is not one issue"), ("caf\udce9.md", "has not run")])
def test_a_name_that_is_no_issues_is_refused(project, command, name, cause):
    project.run("--phases", "spec")
    done = project.earnest(command, name)
    assert (done.returncode, cause in done.stderr) == (2, True)
