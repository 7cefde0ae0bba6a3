"""What happened to an issue. These records are the journal's format: tags and field names never change."""

from typing import Literal

from earnest.core.agent_results import Judged, Result
from earnest.core.challenge import Challenge, ChallengeResult
from earnest.core.effort import Effort
from earnest.core.evidence import Baseline, Evidence
from earnest.core.failures import Failure
from earnest.core.job import Conflict, Job, Parent, PullRequest, Revision
from earnest.core.proof import Proof
from earnest.core.record import Record
from earnest.core.steps import Ending, Moment, Step
from earnest.core.submodule_edit import SubmoduleEdit
from earnest.core.usage import Usage

PhaseSource = Literal["flag", "spec", "marker", "comment-prose", "chat", "labels"]
MessageType = Literal["query", "directive", "abort"]


class _Event(Record, frozen=True, tag_field="event"):
    """The tag is the stored name, so a class can be renamed and its tag cannot."""


class Submitted(_Event, frozen=True, tag="submitted"):
    """A run of the issue was asked for."""

    job: Job
    force: bool = False
    unattended: bool = False
    """Submitted by `resume` or the daemon, without a person naming the issue."""
    fresh: bool = False
    """Run the checks again, whatever the cache holds."""


class DependenciesResolved(_Event, frozen=True, tag="placed"):
    """The issue is about to start. Records which issues it builds on, and which block it."""

    parents: tuple[Parent, ...] = ()
    blocked_by: tuple[str, ...] = ()


class Assigned(_Event, frozen=True, tag="assigned"):
    """One of a fleet's workers took the issue."""

    worker: str
    lost: bool = False
    """The issue's commits never reached the remote, so the work starts again."""


class Started(_Event, frozen=True, tag="started"):
    """A step began."""

    step: Step


class BranchNamed(_Event, frozen=True, tag="claimed"):
    """The branch's name was chosen."""

    branch: str


class Provisioned(_Event, frozen=True, tag="provisioned"):
    """The worktree exists, and is clean at this revision."""

    worktree: str
    revision: Revision
    uncommitted: tuple[str, ...] = ()
    """Edits in a person's own checkout of an adopted branch."""
    afresh: bool = False
    """Git no longer had the branch or its commits, so the work starts again."""
    followed: str | None = None
    """The adopted branch's commit, if that branch is in a person's checkout or only on the remote."""
    submodule_edits: tuple[SubmoduleEdit, ...] = ()


class WorktreeReset(_Event, frozen=True, tag="tidied"):
    """The worktree is back at the recorded commit."""

    set_aside: str | None = None
    """The ref that saves what the reset discarded."""
    final: bool = False
    """The step is over, so any later edits in the worktree are a person's."""


class PhasesSelected(_Event, frozen=True, tag="routed"):
    """The issue's phases were chosen."""

    phases: tuple[str, ...]
    source: PhaseSource
    warnings: tuple[str, ...] = ()


class PlanPosted(_Event, frozen=True, tag="announced"):
    """The plan is on the issue."""

    comment: str | None = None
    """The comment's id, unless edits of it cannot be recognised."""
    digest: str = ""


class CommentsRead(_Event, frozen=True, tag="comments_read"):
    """Every comment so far from people with write access is recorded."""


class BaselineRan(_Event, frozen=True, tag="surveyed"):
    """The checks ran on the base."""

    baseline: Baseline


class AgentStarted(_Event, frozen=True, tag="engaged"):
    """An executor took the call. Recorded again when its conversation has an id."""

    phase: str
    executor: str
    model: str | None = None
    effort: Effort | None = None
    escalated_from: Effort | Literal["unset"] | None = None
    session: str | None = None
    steers: bool = False
    """The agent can receive the user's messages during the call."""
    repeat: bool = False
    """This event repeats the previous one, only to add the conversation's id."""


class Unseen(Record, frozen=True):
    """An image or attachment of the issue that an agent did not get."""

    name: str
    reason: str


class Called(_Event, frozen=True, tag="called"):
    """An agent call finished with a result."""

    phase: str
    executor: str
    result: Result
    revision: Revision
    usage: Usage = Usage()
    seconds: float = 0.0
    text: str = ""
    """The end of the agent's prose."""
    undelivered: tuple[str, ...] = ()
    """Ignored files in the worktree that setup did not make. At most the first 50."""
    not_shown: tuple[str, ...] = ()
    """The changed files that a reviewer's diff did not hold in full. At most the first 50."""
    denied: tuple[str, ...] = ()
    """The first few tool calls that the agent's program did not allow."""
    unseen: tuple[Unseen, ...] = ()
    proofs: tuple[Proof, ...] = ()
    """For a review: what shows each criterion that it called met."""
    challenges: tuple[Challenge, ...] = ()
    """For a review: the tests that it brought."""
    submodule_edits: tuple[SubmoduleEdit, ...] = ()
    """All submodule edits that were set aside in this worktree so far."""


class Checked(_Event, frozen=True, tag="checked"):
    """The checks ran on the change."""

    evidence: Evidence
    seconds: float = 0.0
    tests_first: bool = False


class ChallengesRan(_Event, frozen=True, tag="challenged"):
    """Reviewers' challenges ran on the change."""

    results: tuple[ChallengeResult, ...]


class Synced(_Event, frozen=True, tag="synced"):
    """The branch was brought up to date, or met a conflict."""

    moment: Moment
    revision: Revision
    remote_head: str | None = None
    shared: bool = False
    """A person's commits came in, so the history is no longer rewritten."""
    conflict: Conflict | None = None
    dropped: str | None = None
    """The commit that the change started from, if the base no longer holds it."""


class Failed(_Event, frozen=True, tag="failed"):
    """A step failed."""

    failure: Failure
    phase: str | None = None
    executor: str | None = None
    replaceable: bool = False
    """The executor is now unavailable, and another can take over."""
    usage: Usage = Usage()
    seconds: float = 0.0
    revision: Revision | None = None
    """The revision that holds the work which a failed coder left."""
    objections: tuple[Judged, ...] = ()
    """What a review found unmet, though it was not complete."""


class Waited(_Event, frozen=True, tag="waited"):
    """A wait is over."""


class Ended(_Event, frozen=True, tag="ended"):
    """The run ended, or a person merged or closed the work."""

    ending: Ending
    report: str | None = None
    pr: PullRequest | None = None
    pushed: str | None = None


class Requested(_Event, frozen=True, tag="requested"):
    """A person, or something on the open pull request, calls for another round."""

    key: str
    kind: Literal["ci", "feedback", "conflict", "pushed"]
    text: str = ""
    author: str | None = None
    is_criterion: bool = False
    """Whether it becomes a criterion. True for all feedback, except what release 0.1 recorded."""


class Answered(_Event, frozen=True, tag="questions_answered"):
    """A person replied to the planner's questions."""

    key: str
    text: str
    author: str | None = None


class Approved(_Event, frozen=True, tag="approved"):
    """A person approved the plan."""

    key: str
    author: str | None = None


class PlanEdited(_Event, frozen=True, tag="plan_edited"):
    """Someone with write access edited the plan's comment."""

    key: str
    digest: str
    plan: str
    kept: tuple[str, ...] = ()
    """The ids of the planner's criteria that the comment still lists unchanged."""
    added: tuple[str, ...] = ()
    """The criteria that the person added or reworded."""


SteeringEvent = Requested | Answered | Approved | PlanEdited
"""Input from outside that moves an issue on. Each has a key, so that it is handled only once."""


class MessageSent(_Event, frozen=True, tag="steered"):
    """The user sent a message to the running issue."""

    id: str
    type: MessageType
    message: str = ""


class MessageRelayed(_Event, frozen=True, tag="relayed"):
    """A user's message reached an agent."""

    id: str
    mid_call: bool = False


class MessageAnswered(_Event, frozen=True, tag="answered"):
    """An agent answered a user's message."""

    id: str
    text: str


Event = (
    Submitted
    | DependenciesResolved
    | Assigned
    | Started
    | BranchNamed
    | Provisioned
    | WorktreeReset
    | PhasesSelected
    | PlanPosted
    | BaselineRan
    | AgentStarted
    | Called
    | Checked
    | ChallengesRan
    | Synced
    | Failed
    | Waited
    | Ended
    | SteeringEvent
    | CommentsRead
    | MessageSent
    | MessageRelayed
    | MessageAnswered
)


class Entry(Record, frozen=True):
    """An event as the journal holds it."""

    seq: int
    issue: str
    at: float
    event: Event
