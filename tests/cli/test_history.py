"""`logs`, `report` and `stats`, and the completion of issue ids."""

import csv
import json
import threading
from contextlib import chdir

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from earnest.cli.main import earnest
from earnest.core.events import Submitted
from earnest.errors import EarnestError
from earnest.journal.agent_stream import add_to_stream
from tests.support.commands import output_of
from tests.support.stories import HOSTILE, Story, journal_of


@pytest.fixture
def journal(at_home):
    with journal_of(at_home) as journal:
        yield journal


def texts(output):
    """Without the line of the date, and without each line's time."""
    return [line.partition(" ")[2] for line in output.splitlines()[1:]]


def test_the_timeline_takes_in_the_agents_stream_when_asked(at_home, journal):
    story = Story(journal).begin("exec", session="resumed")
    add_to_stream(journal, "1", "Edit shop.py")
    story.end("blocked", "GAVE_UP", detail=HOSTILE)
    assert texts(output_of(at_home, "logs", "#1", "-v", "--last", 3)) == [
        "#1 exec: ada is working",
        "#1 │ Edit shop.py",
        r"#1 blocked (GAVE_UP): abc\x08 [bold]d[/x] :smile:",
    ]
    assert "shop.py" not in output_of(at_home, "logs", 1)


def test_with_no_issue_named_it_shows_all(at_home, journal):
    assert "Nothing has run" in output_of(at_home, "logs")
    Story(journal, "1"), Story(journal, "2")
    assert texts(output_of(at_home, "logs")) == ["#1 branch feature/1", "#2 branch feature/2"]


def test_prompts_transcripts_and_check_output_are_printed(at_home, journal, tmp_path):
    folder = at_home.repo / ".git/earnest/logs/1"
    folder.mkdir(parents=True)
    for second, phase in enumerate(["security-review", "exec"]):
        (folder / f"20260105T12000{second}.000000-{phase}.prompt.md").write_text(f"Do {phase}.")
        (folder / f"20260105T12000{second}.000000-{phase}.log").write_bytes(b"\x1b[2JDid \xff")
    (tmp_path / "output.log").write_text("1 failed")
    Story(journal).check("failed", log=tmp_path / "output.log").check("failed", log=tmp_path / "gone.log")

    def printed(*flags):
        lines = output_of(at_home, "logs", 1, *flags).splitlines()
        return [line for line in lines if line and not line.startswith("==>")]

    assert printed("--prompts") == ["Do security-review.", "Do exec."]
    assert printed("--prompts", "--last", 1) == ["Do exec."]
    assert printed("--prompts", "--transcripts", "--phase", "exec") == ["Do exec.", "Did \ufffd"]
    assert printed("--checks") == ["1 failed"]
    with chdir(at_home.repo):
        mistyped = CliRunner().invoke(earnest, ["logs", "1", "--prompts", "--phase", "exce"])
    assert (mistyped.stdout, "prompt (exec)" in mistyped.stderr) == ("", True)
    document = json.loads(output_of(at_home, "logs", 1, "--json"))
    assert [file["kind"] for file in document["files"]] == [*["prompt", "transcript"] * 2, "check"]
    assert document["events"][-1]["verdict"] == "failed"


def test_following_ends_with_the_issue(at_home, journal):
    story = Story(journal).held().begin("exec")

    def finish():
        with journal_of(at_home) as own:
            story.history = own.history("1")
            story.end()

    later = threading.Timer(0.3, finish)
    with story.lock:
        later.start()
        output = output_of(at_home, "logs", 1, "--follow")
    later.join()
    assert texts(output) == ["#1 branch feature/1", "#1 exec: ada is working", "#1 ready (READY_FOR_MERGE)"]


def test_following_an_issue_whose_run_was_killed_does_not_hang(at_home, journal):
    Story(journal).begin("exec")
    assert "ada is working" in output_of(at_home, "logs", 1, "--follow")


def test_the_report_is_printed_or_its_absence_explained(at_home, journal, tmp_path):
    story, path = Story(journal), tmp_path / "report.md"
    with pytest.raises(EarnestError, match="has no report"):
        output_of(at_home, "report", 1)
    story.end(report=path)
    with pytest.raises(EarnestError, match="writes it again"):
        output_of(at_home, "report", 1)
    path.write_text("## Ready\x1b[2J\n")
    story.add(Submitted(story.job))
    assert output_of(at_home, "report", 1) == "## Ready\n"
    assert json.loads(output_of(at_home, "report", 1, "--json"))["report"] == str(path)


def test_stats_and_status_agree(at_home, journal):
    Story(journal, "1").deliver()
    Story(journal, "2").call("loop", escalated_from="high").end("blocked", "MAX_ITERATIONS")
    issues = json.loads(output_of(at_home, "status", "--json"))["issues"]
    stats = json.loads(output_of(at_home, "stats", "--json", "--since", "1d"))
    assert stats["states"] == {issue["state"]: 1 for issue in issues}
    assert stats["spending"]["cost_usd"] == sum(issue["cost_usd"] for issue in issues) == 1
    assert stats["spending"]["tokens"] == sum(issue["tokens"] for issue in issues)
    text = output_of(at_home, "stats")
    assert "Delivered   1 of 2 finished (50%)" in text
    assert "Escalation  after a fix, 0 of 1 (0%) delivered with it" in text


def test_status_says_when_it_leaves_issues_out(at_home, journal, monkeypatch):
    monkeypatch.setattr("earnest.cli.status._RECENT", 2)
    Story(journal, "1").end(), Story(journal, "2").end()
    assert "most recent" not in output_of(at_home, "status")
    Story(journal, "3").end()
    assert len(json.loads(output_of(at_home, "status", "--json"))["issues"]) == 2
    assert "These are the 2 most recent" in output_of(at_home, "status")
    assert "most recent" not in output_of(at_home, "status", "--all")


def test_since_takes_a_date_and_refuses_nonsense(at_home, journal):
    Story(journal).deliver()
    assert output_of(at_home, "stats", "--since", "2999-01-01") == "No issue matches.\n"
    with pytest.raises(EarnestError, match="Give a date"):
        output_of(at_home, "stats", "--since", "2026-13-01")


def test_no_cell_of_the_csv_is_a_formula(at_home, journal):
    Story(journal, labels=("=1+1", "\t+2", "-3", "@SUM(A1)", "a;=4", 'b,"c"\n=5')).deliver()
    rows = csv.DictReader(output_of(at_home, "stats", "--csv").splitlines())
    labels = {row["name"]: row["cost_usd"] for row in rows if row["by"] == "label"}
    assert labels == dict.fromkeys(["'=1+1", "'+2", "'-3", "'@SUM(A1)", "a;'=4", 'b,"c" =5'], "0.75")


def completions(folder, *words):
    with chdir(folder):
        found = ShellComplete(earnest, {}, "earnest", "").get_completions(list(words[:-1]), words[-1])
    return [item.value for item in found]


def test_commands_flags_and_issue_ids_are_completed(at_home, journal):
    Story(journal, "12"), Story(journal, "2")
    assert completions(at_home.repo, "sta") == ["status", "stats"]
    assert completions(at_home.repo, "run", "--no-t") == ["--no-testgen", "--no-tui"]
    assert completions(at_home.repo, "logs", "1") == completions(at_home.repo, "status", "2", "1") == ["12"]
    assert completions(at_home.home, "logs", "") == []
    assert completions(at_home.repo, "run", "--policy", "a") == ["a-plus", "ac"]


@pytest.mark.parametrize("words", [["run"], ["assess"], ["run", "--roster"]])
def test_the_shell_is_asked_for_file_names_where_a_file_may_stand(words):
    [item] = ShellComplete(earnest, {}, "earnest", "").get_completions(words, "iss")
    assert item.type == "file"


def test_the_help_cuts_no_commands_description_short(project):
    assert "..." not in project.earnest("--help").stdout.partition("Start here")[2]


def test_clean_says_that_it_frees_the_checks_dependencies(project):
    assert "Removed the dependencies" in project.earnest("clean", "--checks").stdout
    assert "Would remove the dependencies" in project.earnest("clean", "--checks", "--dry-run").stdout
