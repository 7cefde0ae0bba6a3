import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import anyio
import click
import pytest
from click.testing import CliRunner

from earnest.cli.display import display_flags, displaying
from earnest.core.events import MessageRelayed, MessageSent
from earnest.errors import EarnestError
from earnest.journal.agent_stream import add_to_stream
from earnest.journal.journal import Journal
from earnest.views import heartbeat
from earnest.views.progress import Display
from earnest.views.stderr import say
from tests.support.project import BIN, GOOD, ISSUE
from tests.support.stories import Story


def invoke(folder, *flags):
    """A command whose work is one short story, during which another process sends a message."""

    async def work():
        with Journal(folder) as journal, Journal(folder) as other:
            async with displaying(journal):
                story = Story(journal).begin("exec")
                add_to_stream(journal, "1", "Edit shop.py")
                other.history("1").append(MessageSent("m1", "query", "Why?"))
                story.add(MessageRelayed("m1", mid_call=True)).end()

    command = click.command(display_flags(lambda: anyio.run(work)))
    return CliRunner().invoke(command, list(map(str, flags)), catch_exceptions=False)


def texts(output):
    return [line.partition(" ")[2] for line in output.splitlines()]


def test_plain_lines_go_to_standard_error(tmp_path):
    done = invoke(tmp_path)
    assert done.stdout == ""
    assert texts(done.stderr) == [
        "#1 branch feature/1",
        "#1 exec: ada is working",
        "#1 query from the user: Why?",
        "#1 the message reached the agent mid-phase",
        "#1 ready (READY_FOR_MERGE)",
    ]


@pytest.mark.parametrize(("on_a_terminal", "shown"), [(True, "\x1b[31mNo\x1b[0m\n"), (False, "No\n")])
def test_only_a_terminal_gets_colour_and_only_ours(capsys, monkeypatch, on_a_terminal, shown):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_a_terminal)
    say("\x1b[32mNo", "bad")
    assert capsys.readouterr().err == shown


def test_verbose_adds_the_stream_of_this_run_only(tmp_path):
    invoke(tmp_path)
    assert texts(invoke(tmp_path, "-v").stderr).count("#1 │ Edit shop.py") == 1


def test_quiet_shows_no_event_and_the_file_still_gets_all_in_order(tmp_path):
    events = tmp_path / "events.jsonl"
    events.write_text('{"event": "earlier"}\n')
    assert invoke(tmp_path, "--quiet", "--events", events).output == ""
    assert [json.loads(line)["event"] for line in events.read_text().splitlines()] == [
        *("earlier", "issue_submitted", "phase_started", "agent_started"),
        *("message_sent", "message_delivered", "issue_finished"),
    ]


def test_bad_flags_are_refused_before_any_work(tmp_path):
    assert invoke(tmp_path, "-s", "-v").exit_code == invoke(tmp_path, "--events", "-").exit_code == 2
    with pytest.raises(EarnestError, match="Cannot write"):
        invoke(tmp_path, "--events", tmp_path / "no/such/folder")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has a device that is always full")
def test_an_events_file_that_fills_up_is_told_once_and_disturbs_nothing(tmp_path, caplog):
    assert "#1 ready" in invoke(tmp_path, "--events", "/dev/full").stderr
    assert caplog.messages == ["No more events go to /dev/full: No space left on device."]


def test_a_silent_run_gets_a_heartbeat_and_then_a_stall_warning(tmp_path, capsys, monkeypatch):
    with Journal(tmp_path) as journal:
        display = Display(journal, quiet=True)
        journal.subscribe(display.on_entry)
        with Story(journal).held().begin("exec").lock:
            say("Something was just said.")
            display.tick(time.time())
            monkeypatch.setattr(heartbeat, "BEAT_SECONDS", 0)
            display.tick(time.time() + 301)
    _, beat, doing, stall = texts(capsys.readouterr().err)
    assert (beat.endswith(": 1 running"), doing) == (True, "#1 exec, ada: working")
    assert stall.startswith("#1 has been silent for 5m")


@pytest.mark.parametrize("channel", [os.pipe, pty.openpty])
def test_a_reader_that_leaves_does_not_end_the_work(channel):
    reader, writer = channel()
    os.close(reader)
    code = "from earnest.views.stderr import say; say('One.'); say('Two.'); print('Done.')"
    assert subprocess.check_output([sys.executable, "-c", code], stderr=writer) == b"Done.\n"
    os.close(writer)


def test_on_a_terminal_the_grid_shows_and_json_stays_clean(project):
    release = project.root / "release"
    wait = f"echo 'Edit [/x]'; until [ -e {release} ]; do sleep 0.05; done"
    project.script({"exec": [{**GOOD, "sh": wait}]})
    issue = project.issue(text=ISSUE.replace("Greet by name", "\x1b]0;title\x07[bold]Hi"))
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    process = subprocess.Popen(
        [BIN / "earnest", "run", issue, "--json"],
        cwd=project.repo,
        env=project.env | {"TERM": "xterm"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    project.started.append(process)
    os.close(terminal)
    drawn = b""
    with suppress(OSError):  # On Linux, that is how a terminal ends.
        while more := os.read(screen, 4096):
            drawn += more
            if b"exec, scripted: Edit [/x]" in drawn:
                release.touch()
    os.close(screen)
    assert json.loads(process.communicate()[0])["issues"][0]["state"] == "ready"
    assert b"#1 [bold]Hi" in drawn
    assert b"\x1b]0;" not in drawn
    assert b"\x1b[32m" not in drawn, "NO_COLOR is set"
    assert drawn.rfind(b"\x1b[?25h") > drawn.rfind(b"\x1b[?25l"), "the cursor is given back"
