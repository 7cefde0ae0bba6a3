import json
import time
from datetime import datetime

import pytest

from earnest.errors import EarnestError
from tests.support.commands import output_of


def listed(project):
    return json.loads(output_of(project, "roster", "--json"))["executors"]


def test_the_roster_shows_who_serves_and_who_is_out(at_home):
    at_home.configure(
        {"id": "a", "model": "big"}, {"id": "b", "roles": ["judge"], "slots": 1, "effort": "low"}
    )
    output_of(at_home, "roster", "pause", "b")
    assert output_of(at_home, "roster").splitlines() == [
        "ID  HARNESS  MODEL  ROLES  SLOTS  STATE",
        "a   command  big    all    3      available",
        "b   command  -      judge  1      paused",
    ]
    assert listed(at_home)[1] == {
        "id": "b",
        "harness": "command",
        "model": None,
        "roles": ["judge"],
        "slots": 1,
        "priority": {"judge": 1},
        "effort": {"judge": "low"},
        "state": "paused",
        "until": None,
        "message": "",
    }


def test_a_timed_pause_has_an_end_and_resume_ends_it_early(at_home):
    before = time.time()
    output_of(at_home, "roster", "pause", "scripted", "--for", "2h")
    assert before - 1 <= datetime.fromisoformat(listed(at_home)[0]["until"]).timestamp() - 7200 <= time.time()
    output_of(at_home, "roster", "resume", "scripted")
    assert listed(at_home)[0]["state"] == "available"


@pytest.mark.parametrize("action", ["pause", "resume"])
def test_a_mistyped_id_is_refused(at_home, action):
    with pytest.raises(EarnestError, match="did you mean 'scripted'"):
        output_of(at_home, "roster", action, "scripte")


def test_an_executor_that_has_served_can_be_paused_where_the_settings_are_unusable(at_home):
    output_of(at_home, "run", at_home.issue(), "--phases", "spec")
    (at_home.repo / "earnest.toml").write_text("[broken")
    assert output_of(at_home, "roster", "pause", "scripted").startswith("scripted is paused")


def test_an_executor_of_a_roster_file_can_be_paused(at_home):
    roster = at_home.issue("r.json", '{"executors": [{"id": "x", "harness": "codex"}]}')
    assert output_of(at_home, "roster", "pause", "x", "--roster", roster).startswith("x is paused")
    assert output_of(at_home, "roster", "resume", "x") == "x is available.\n"


@pytest.mark.parametrize(("content", "said"), [("{", "cannot be read"), ('{"version": 2}', "newer Earnest")])
def test_state_that_cannot_be_read_is_named_and_left_alone(at_home, content, said):
    output_of(at_home, "roster", "pause", "scripted")
    [state] = at_home.home.rglob("paused.json")
    state.write_text(content)
    with pytest.raises(EarnestError, match=rf"paused\.json.* {said}"):
        listed(at_home)
    assert state.read_text() == content
    output_of(at_home, "roster", "resume", "scripted")
    assert listed(at_home)[0]["state"] == "available"
