"""What release 0.1.0 stored or sent must still be read. Its names stay, and new fields need defaults."""

import json

import msgspec
import pytest
from temporalio import activity, workflow

from earnest.agents.roster.store import _Stored
from earnest.config.schema import Settings
from earnest.core.events import Entry
from earnest.core.record import digest
from earnest.core.steps import Call, Step
from earnest.core.summarize import step_name
from earnest.core.summary import Summary
from earnest.evidence.config import check_config_for
from earnest.fleet import messages, worker
from earnest.fleet.connection import settings_fingerprint
from earnest.fleet.workflow import IssueWorkflow
from earnest.queue.model import QueueAttempt, QueueResult
from tests.released.shapes import breaks, shape_of
from tests.released.snapshot import FOLDER

RELEASED = json.loads((FOLDER / "shapes.json").read_text())
STORED = {
    "journal entry": Entry,
    "summary": Summary,
    "settings": Settings,
    "roster state": _Stored,
    "queue attempt": QueueAttempt,
    "queue result": QueueResult,
    "workflow start": messages.Start,
    "workflow memo": messages.StatusMemo,
    "submit update": messages.Submission,
    "record update": messages.EventsToRecord,
    "seated signal": messages.AssignmentAccepted,
    "noted signal": messages.EntriesAdded,
    "hold activity": messages.Offer,
    "hold result": messages.WorkerFailure,
    "perform activity": messages.StepRequest,
}
PROMPT_VARIABLES = """
    issue.id issue.title issue.body issue.labels issue.non_goals comments criteria[0].id criteria[0].text
    plan instructions checks[0].name checks[0].run optional_phases baseline tests_first gaps conflict
    evidence.verdict changed_tests diff.files diff.text diff.omitted_bytes concerns reports left_so_far
    problem messages contract isolated reads_files phase.name
"""


@pytest.mark.parametrize("name", RELEASED)
def test_tags_field_names_and_defaults_stay(name):
    assert breaks(RELEASED[name], shape_of(STORED[name])) == []


def test_a_renamed_field_a_changed_default_and_a_new_required_field_are_noticed():
    before = shape_of(msgspec.defstruct("Before", [("id", str), ("tries", int, 3)]))
    after = shape_of(msgspec.defstruct("After", [("key", str), ("tries", int, 4), ("note", str, "")]))
    assert breaks(before, after) == [
        ".id: was (required), is gone",
        ".tries: was 3, is 4",
        ".key: is new and has no default",
    ]


def test_json_names_each_step_as_it_did():
    blank = {"moment": "start", "until": 0, "ending": {"state": "ready"}}
    for name in ("claim", "provision", "route", "announce", "survey", "check", "sync", "wait", "finish"):
        assert step_name(msgspec.convert({"step": name, **blank}, Step)) == name
    assert step_name(Call("qa")) == "qa"


def test_temporal_knows_the_workflow_and_its_messages_by_the_same_names():
    defined = workflow._Definition.must_from_class(IssueWorkflow)
    methods = (
        each for kind in vars(worker).values() if isinstance(kind, type) for each in vars(kind).values()
    )
    activities = {found.name for each in methods if (found := activity._Definition.from_callable(each))}
    assert defined.name == "EarnestIssue"
    assert defined.signals.keys() >= {"abort", "seated", "noted", "ask", "told"}
    assert defined.updates.keys() >= {"submit", "record"}
    assert defined.queries.keys() >= {"entries"}
    assert activities >= {"hold", "perform", "vacate", "sweep"}
    assert messages.STATUS_MEMO == "standing"
    names = messages.Names("a/b")
    assert [names.workflow("7"), names.workflows, names.any_worker, names.worker("w")] == [
        "earnest:a/b#7",
        "earnest:a/b",
        "earnest:a/b:offers",
        "earnest:a/b:worker:w",
    ]


@pytest.mark.anyio
async def test_the_same_settings_give_the_same_fingerprints():
    golden = json.loads((FOLDER / "fingerprints.json").read_text())
    settings = msgspec.convert(golden["settings"], Settings)
    assert digest(await check_config_for(settings, None, "")) == golden["rules"]
    assert settings_fingerprint(settings) == golden["fleet"]
    assert settings_fingerprint(Settings()) == golden["fleet by default"]


def test_a_users_template_still_has_every_variable(project):
    variables = PROMPT_VARIABLES.split()
    template = project.root / "qa.md"
    template.write_text("".join(f"{{{{ {name} | data('{name}') }}}}\n" for name in variables))
    project.configure(phases={"qa": {"prompt": str(template)}})
    assert project.run()["state"] == "ready"
    [call] = project.calls("qa")
    assert [name for name in variables if f"<{name}-" not in call["prompt"]] == []
