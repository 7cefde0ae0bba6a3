import re
from pathlib import Path
from typing import get_args

from earnest.core import events as ev
from earnest.journal.journal import Journal
from earnest.views.events import Event, EventName, public_event
from tests.support.stories import Story

DOCS = Path(__file__).parents[2] / "docs/watching.md"
COMMON = {"seq", "time", "issue", "event"}


def every_event(tmp_path):
    with Journal(tmp_path) as journal:
        story = Story(journal, at=1.5).fail("spec", "outage").wait(60).add(ev.Waited())
        story.call("qa", model="m", effort="max", escalated_from="xhigh").check()
        story.add(ev.AgentStarted("qa", "ada", session="s", repeat=True), ev.Requested("k", "ci"))
        story.add(
            ev.MessageSent("m1", "query", "Why?"), ev.MessageRelayed("m1"), ev.MessageAnswered("m1", "So.")
        )
        story.add(ev.Answered("a", "Yes."), ev.Approved("b"))
        story.add(ev.PlanPosted("7", "old"), ev.PlanEdited("c", "new", "Another plan."))
        story.end("halted", "USAGE_LIMIT", report="r.md", pr=3, detail="Spent.", resume_at=60)
        return [event.as_json() for event in map(public_event, journal.entries()) if event]


def test_events_are_flat_and_leave_out_what_does_not_apply(tmp_path):
    events = every_event(tmp_path)
    assert [event["event"] for event in events].count("agent_started") == 2
    assert next(event for event in events if event["event"] == "phase_finished") == {
        "seq": 11,
        "time": "1970-01-01T00:00:01.500+00:00",
        "issue": "1",
        "event": "phase_finished",
        "phase": "qa",
        "executor": "ada",
        "verdict": "READY_FOR_MERGE",
        "seconds": 10,
        "input_tokens": 100,
        "output_tokens": 10,
        "cost_usd": 0.25,
    }


def test_the_docs_list_exactly_the_events_and_their_fields(tmp_path):
    section = DOCS.read_text().partition("## Events for scripts")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|([^|]*)\|", section, re.MULTILINE)
    documented = {name: set(re.findall(r"`(\w+)`", fields)) for name, fields in rows}
    produced = {event["event"]: event.keys() - COMMON for event in every_event(tmp_path)}
    assert produced == documented
    assert produced.keys() == set(get_args(EventName))
    assert COMMON.union(*produced.values()) == set(Event.__struct_fields__)
