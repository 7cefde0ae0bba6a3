import subprocess
import sys
from pathlib import Path

import pytest

import earnest
from earnest.journal.summaries import issue_lock
from earnest.system.locks import holder


def test_a_run_tells_its_listener_and_is_not_disturbed_when_that_fails(at_home, caplog):
    events = []

    def listener(event):
        events.append(event)
        sys.exit("the listener's own trouble")

    issue = Path(at_home.issue())
    [summary] = earnest.run(issue, repository=at_home.repo, on_event=listener)
    assert summary.state == "ready"
    assert all(isinstance(event, earnest.Event) for event in events)
    assert (events[0].event, events[-1].event, events[-1].state) == (
        "issue_submitted",
        "issue_finished",
        "ready",
    )
    assert "the listener's own trouble" in caplog.text
    for named in ((), (1,), ("#1",), (issue,)):
        assert earnest.status(*named, repository=at_home.repo) == [summary]


def test_a_run_rotates_logs_and_does_not_invite_abort_to_signal_its_caller(at_home):
    state, owners = at_home.repo / ".git/earnest", []
    (state / "logs").mkdir(parents=True)
    earnest.run(
        at_home.issue(),
        repository=at_home.repo,
        settings={"run": {"phases": ["spec"]}},
        on_event=lambda _: owners.append(holder(issue_lock(state, "1")).purpose),
    )
    assert set(owners) == {"api"} and (state / "logs/.rotated").exists()


def test_verify_judges_a_change_by_the_checks_given(at_home):
    base, lines = at_home.git("rev-parse", "HEAD"), []
    at_home.commit({"greeting.txt": "Go away\n"})
    assert earnest.verify(base, repository=at_home.repo, on_progress=lines.append).verdict == "failed"
    assert earnest.verify(base, repository=at_home.repo, checks=["true"]).verdict == "passed"
    assert any("Checking" in line for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "missing.md"),
        ({"settings": {"run": {"concurency": 2}}}, "`settings`.*concurrency"),
        ({"settings": {"run": 2}}, "`settings`"),
        ({"settings": {"run": {"base": object()}}}, "`settings` holds"),
        ({"repository": "no-such-folder"}, "There is no folder"),
    ],
)
def test_what_cannot_start_is_a_plain_earnest_error(at_home, arguments, message):
    with pytest.raises(earnest.EarnestError, match=message):
        earnest.run("missing.md", **{"repository": at_home.repo, **arguments})


def test_a_summary_is_immutable_throughout(at_home):
    issue = at_home.issue(text="---\nlabels: [bug]\n---\n# Greet by name")
    assert earnest.run(issue, repository=at_home.repo)[0].labels == ("bug",)


def test_the_status_of_an_unknown_issue_is_an_error(at_home):
    assert earnest.status(repository=at_home.repo) == []
    with pytest.raises(earnest.EarnestError, match="has not run 7"):
        earnest.status(7, repository=at_home.repo)


def test_importing_the_package_loads_nothing_else_of_it():
    code = "import sys, earnest; print([m for m in sys.modules if m.startswith(('earnest.', 'msgspec'))])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_every_exported_name_exists_and_is_documented():
    manual = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    assert [name for name in dir(earnest) if getattr(earnest, name).__name__ != name] == []
    assert [name for name in earnest.__all__ if f"`{name}" not in manual] == []
