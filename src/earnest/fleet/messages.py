"""What submitters, workflows and workers say to each other. Histories hold these: add, never rename."""

from typing import Any

from msgspec import field

from earnest.core.events import Entry, Event
from earnest.core.failures import Failure
from earnest.core.job import Job
from earnest.core.record import Record
from earnest.core.steps import Step

PROTOCOL = 2
"""Raise it when an older Earnest could not read, or would wrongly ignore, what this one sends."""

WORKFLOW = "EarnestIssue"
STATUS_MEMO = "standing"
"""The key in the workflow's memo."""

HOLD, PERFORM, VACATE, SWEEP = "hold", "perform", "vacate", "sweep"
"""The activities."""

OWN_OPTIONS = ("concurrency", "agent", "executors", "roster", "sandbox")
"""The options that each worker decides for itself, whatever was submitted."""

Fields = dict[str, Any]
"""A `Summary` by name, so that it can gain fields."""


class Names(Record, frozen=True):
    """The names of one repository's workflows and task queues in Temporal."""

    repository: str

    def workflow(self, issue: str) -> str:
        return f"earnest:{self.repository}#{issue}"

    @property
    def workflows(self) -> str:
        return f"earnest:{self.repository}"

    @property
    def any_worker(self) -> str:
        return f"earnest:{self.repository}:offers"

    def worker(self, name: str) -> str:
        return f"earnest:{self.repository}:worker:{name}"


class Start(Record, frozen=True):
    """The input of an issue's workflow."""

    names: Names
    issue: str
    entries: tuple[Entry, ...] = ()
    """The record of its earlier workflow."""


class Submission(Record, frozen=True):
    """A request to run an issue on the fleet."""

    job: Job
    agreement: str
    """A fingerprint of the settings in which a worker must not differ from the submitter."""
    takeover_after: int
    force: bool = False
    unattended: bool = False
    earlier: dict[str, Fields | None] = {}
    """The issues that it waits for, as the submitter knew them; for when their workflow is gone."""
    fresh: bool = False


class EventsToRecord(Record, frozen=True):
    """Events to add to an issue that is not running, such as its merge."""

    events: tuple[Event, ...]
    seen_at: float
    """The time of the last entry that the sender knew."""


class StatusMemo(Record, frozen=True):
    """Kept in the memo, which the server shows without a worker."""

    summary: Fields
    busy: bool = False


class Offer(Record, frozen=True):
    """Asks a worker to take an issue."""

    issue: str
    lease: str = field(name="tenure")
    """The id of one worker's lease on the issue. The workflow accepts events only under the latest."""
    agreement: str
    returning: bool = False
    """Made only to the worker that has the worktree, which declines if it is full."""
    last_resort: bool = field(default=False, name="insisting")
    """The others have declined too, so a worker takes it even though its agents are unavailable."""


class WorkerFailure(Record, frozen=True):
    """What kept a worker from taking an issue, or from going on with it."""

    failure: Failure
    worker: str
    workers: int
    """How many workers the fleet has."""
    would_take: bool = field(default=False, name="reluctant")
    """It would take the issue if no other did."""


class AssignmentAccepted(Record, frozen=True):
    """A worker has taken the issue."""

    lease: str = field(name="tenure")
    worker: str
    entry_count: int = field(name="has")
    """How many entries the worker has read."""
    lost: bool = False


class StepRequest(Record, frozen=True):
    """Asks the issue's worker to perform a step."""

    lease: str = field(name="tenure")
    step: Step
    new_entries: tuple[Entry, ...] = field(default=(), name="news")
    """What the workflow itself has added since its last request to the worker."""


class EntriesAdded(Record, frozen=True):
    """The events that a worker recorded during a step."""

    lease: str = field(name="tenure")
    after: int
    """How many entries come before these, so that sending them twice does no harm."""
    entries: tuple[Entry, ...]
