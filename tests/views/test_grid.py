import re
import time

import click
import pytest

from earnest.journal.journal import Journal
from earnest.reports.advice import local_time
from earnest.views.board import Board
from earnest.views.grid import grid
from earnest.views.heartbeat import Heartbeat
from earnest.views.table import width_of
from tests.support.stories import HOSTILE, HOSTILE_AS_SHOWN, Story

START = time.time() // 10 * 10


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        yield journal


@pytest.fixture
def board(journal):
    board = Board()
    journal.subscribe(board.on_entry)
    return board


def shown(board, after=0, width=80, height=23):
    return [click.unstyle(line) for line in grid(list(board.rows.values()), START + after, width, height)]


def words(lines):
    return [re.sub(" +", " ", line).strip() for line in lines]


def test_the_grid_tells_stage_agent_round_time_cost_activity_and_wake_time(journal, board):
    Story(journal, "1", at=START).deliver()
    fixing = (
        Story(journal, "2", at=START).held().call("spec").call("exec").check("failed").begin("loop", "bo")
    )
    journal.note_activity("2", "Edit shop.py")
    waiting = Story(journal, "3", at=START).held().fail("spec", "usage_limit").wait(START + 3690)
    Story(journal, "4", at=START).call("exec").check().call("qa", status="not_met").end("blocked", "GAVE_UP")
    with fixing.lock, waiting.lock:
        board.look(journal.summaries, START + 90)
    assert words(shown(board, after=90, width=120)[1:]) == [
        "Issue Plan Code Check Review State Round Time Cost",
        "#1 Greet by name ✓ ✓ ✓ ✓ ready 1 0s $0.75",
        "#2 Greet by name ✓ ⠋ ✗ · running 1 1m30s $0.50",
        "└ loop, bo: Edit shop.py",
        "#3 Greet by name ! · · · waiting 1 1m30s $0.25",
        f"└ waiting until {local_time(START + 3690)}, in 1h00m: scripted usage_limit",
        "#4 Greet by name · ✗ ✓ ✗ blocked 1 0s $0.50",
        "$2.00 · 1 ready, 1 running, 1 waiting, 1 blocked",
    ]


def test_fifty_issues_fit_a_small_terminal_and_the_running_ones_show(journal, board):
    stories = [Story(journal, str(number), "修复 " * 40, at=START) for number in range(1, 51)]
    for story in stories[:30]:
        story.end("needs_review")
    stories[-1].begin("exec", "an-executor-with-a-long-name" * 4)
    lines = shown(board)
    assert len(lines) == 23
    assert max(map(width_of, lines)) == 80
    assert lines[1].startswith("Issue (19 of 50)")
    assert lines[-3].startswith("#50 ")
    assert max(map(width_of, shown(board, width=50))) == 50


def test_titles_and_activity_are_inert(journal, board):
    with Story(journal, title=HOSTILE).held().begin("exec").lock:
        journal.note_activity("1", HOSTILE)
        board.look(journal.summaries, START)
    assert "\n".join(shown(board, width=120)).count(HOSTILE_AS_SHOWN) == 2


def test_an_issue_that_was_let_go_stops_spinning(journal, board):
    Story(journal).begin("exec")
    board.look(journal.summaries, START)
    assert "· ! · · interrupted" in words(shown(board))[2]


def test_the_heartbeat_comes_after_thirty_silent_seconds(journal, board):
    Story(journal, at=START).begin("exec")
    heartbeat = Heartbeat(board, START)
    assert heartbeat.beat(START + 29, silence=29) == []
    assert heartbeat.beat(START + 30, silence=30) == [
        "still going after 30s: 1 running",
        "#1 exec, ada: working",
    ]


def test_a_long_wait_slows_the_heartbeat_but_never_stops_it(journal, board):
    Story(journal, at=START).wait(START + 20_000)
    heartbeat = Heartbeat(board, START)
    assert heartbeat.beat(START + 10_000, silence=60) == []
    assert "waiting until" in heartbeat.beat(START + 10_000, silence=300)[1]
    assert heartbeat.stalls(START + 10_000) == []


def test_a_stall_is_warned_of_once_and_activity_ends_it(journal, board):
    heartbeat = Heartbeat(board, START)
    with Story(journal, at=START).held().begin("exec").lock:
        assert [len(heartbeat.stalls(START + after)) for after in (299, 300, 400)] == [0, 1, 0]
        assert "silent for 6m40s" in shown(board, after=400)[3]
        journal.note_activity("1", "Edit shop.py")
        board.look(journal.summaries, START + 500)
    assert heartbeat.stalls(START + 799) == []
    assert "#1 has been silent for 5m00s (exec, ada: Edit shop.py)" in heartbeat.stalls(START + 800)[0]
