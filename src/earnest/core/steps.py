"""What the core can ask a runner to do. Steps are plain values, so they can cross machines."""

from typing import Literal

from earnest.core.job import Conflict
from earnest.core.reasons import Reason
from earnest.core.record import Record
from earnest.core.summary import EndState

Moment = Literal["start", "review", "delivery"]
"""When the branch is brought up to date: on reopening, before the first review, and before delivery."""
Leftovers = Literal["work", "scratch"]
"""What a step leaves in the worktree if it is cut short. Scratch must not reach the branch."""

OptionalFix = Literal["strength", "findings"]
"""Why the coder is called for a tree that could be delivered: `require`, or `--policy a-plus`."""


class Ending(Record, frozen=True):
    """How a run of an issue ended, and why."""

    state: EndState
    reason: Reason | None = None
    detail: str = ""
    resume_at: float | None = None


class Gap(Record, frozen=True):
    """One problem for the coder to fix."""

    subject: str
    detail: str = ""
    challenge: str = ""
    """The key of the challenge that fails, if that is the gap."""


class _Step(Record, frozen=True, tag_field="step"):
    """The tag is the stored name, so a class can be renamed and its tag cannot."""


class NameBranch(_Step, frozen=True, tag="claim"):
    """Choose the branch's name. It is recorded before the branch exists, so a kill cannot orphan one."""


class Provision(_Step, frozen=True, tag="provision"):
    """Create or restore the worktree, and commit any work that was left in it."""

    leftovers: Leftovers | None = None
    """None where no step was cut short, so that any edits are a person's."""


class SelectPhases(_Step, frozen=True, tag="route"):
    """Choose the phases."""


class PostPlan(_Step, frozen=True, tag="announce"):
    """Put the plan on the issue."""


class ReadComments(_Step, frozen=True, tag="comments"):
    """Read new comments on the issue and its pull request, from people with write access."""


class RunBaseline(_Step, frozen=True, tag="survey"):
    """Find out which checks already fail before the change."""


class Call(_Step, frozen=True, tag="call"):
    """Call an agent for one phase."""

    phase: str
    iteration: int = 1
    escalate: bool = False
    from_tree: str = ""
    """The tree before the first attempt."""
    gaps: tuple[Gap, ...] = ()
    conflict: Conflict | None = None
    squash: bool = False
    """Fold the unpushed commits into one, since one of them holds a secret."""
    optional: OptionalFix | None = None


class Check(_Step, frozen=True, tag="check"):
    """Run the checks on the change."""

    tests_first: bool = False
    """The change is only tests so far, and is expected to fail."""
    afresh: bool = False
    """Reuse no earlier result."""


class RunChallenges(_Step, frozen=True, tag="challenge"):
    """Run the reviewers' challenges that have not run on this tree."""


class Sync(_Step, frozen=True, tag="sync"):
    """Merge in what people pushed to the branch, and move onto the newest base."""

    moment: Moment


class Wait(_Step, frozen=True, tag="wait"):
    """Wait before a retry, or for a usage window."""

    until: float
    for_window: bool = False


class Finish(_Step, frozen=True, tag="finish"):
    """Write the report, and deliver where the ending calls for it."""

    ending: Ending
    repeat: bool = False
    """Nothing has changed since the last run had this same ending."""


Step = (
    NameBranch
    | Provision
    | SelectPhases
    | PostPlan
    | ReadComments
    | RunBaseline
    | Call
    | Check
    | RunChallenges
    | Sync
    | Wait
    | Finish
)
