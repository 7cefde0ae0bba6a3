"""All that an issue's events add up to. `core.reducer` builds it; everything else only reads it."""

from msgspec import Struct, field

from earnest.core.agent_results import Judged, Plan
from earnest.core.events import AgentStarted, Called, Failed, MessageSent, PhasesSelected, Requested
from earnest.core.evidence import Baseline, Evidence
from earnest.core.issue import Criterion
from earnest.core.job import Conflict, Job, Parent, PullRequest, Revision
from earnest.core.record import digest
from earnest.core.steps import Call, Ending, Leftovers, Moment, Step
from earnest.core.usage import Usage
from earnest.errors import FailureKind


class Progress(Struct):
    """What starts again with `--force` or with changed criteria."""

    done: dict[str, Called] = {}
    """The phases that run once."""
    route: PhasesSelected | None = None
    announced: bool = False
    baseline: Baseline | None = None
    only_tests: str | None = None
    """The tree that holds the tests that were written first, and no other change."""
    tests_first: Evidence | None = None
    fixes: list[Called] = []
    loops: int = 0
    """Fixes that count against `max_iterations`."""
    gating: bool = False
    synced: set[Moment] = set()
    conflict: Conflict | None = None
    dead_end: Ending | None = None
    """An agent's answer that leaves nothing more to try."""
    unfinished: Call | None = None
    """A writing call that was cut short; it is made again before anything else."""
    spent: Usage = Usage()


class Attempts(Struct):
    """The current step's bad luck. Any success clears it."""

    failed: Failed | None = None
    failed_at: float = 0.0
    counts: dict[FailureKind, int] = {}
    handovers: int = 0
    waited: bool = False

    def note(self, failed: Failed, at: float) -> None:
        self.failed, self.failed_at, self.waited = failed, at, False
        if failed.replaceable:
            self.handovers += 1
        else:
            self.counts[failed.failure.kind] = self.counts.get(failed.failure.kind, 0) + 1

    def start_over(self) -> None:
        """After a usage window has passed, nothing from before it counts."""
        self.counts, self.handovers = {}, 0


class State(Struct):
    job: Job
    parents: tuple[Parent, ...] = ()
    blocked_by: tuple[str, ...] = ()

    worker: str | None = None
    branch: str | None = None
    worktree: str | None = None
    revision: Revision | None = None
    provisioned: bool = False
    uncommitted: tuple[str, ...] = ()
    leftovers: Leftovers | None = None
    """Of the step that is under way in the worktree, or was cut short there."""
    set_aside: list[str] = []
    """The refs that keep edits which were kept off the branch."""
    remote_head: str | None = None
    followed: str | None = None
    """The commit of the adopted branch that was last taken in, where that branch lives elsewhere."""
    published: bool = False
    """A push was at least begun, so a branch of this name on the remote is ours."""
    shared: bool = False

    progress: Progress = field(default_factory=Progress)
    attempts: Attempts = field(default_factory=Attempts)
    evidence: Evidence | None = None
    evidence_rules: str = ""
    evidence_in_doubt: bool = False
    """It holds an alarm, perhaps through no fault of the tree, and the user has asked again."""
    judgements: dict[str, dict[str, Called]] = {}
    """By basis, then by phase. They outlast a restart: a rejection stands."""
    objections: dict[str, tuple[Judged, ...]] = {}
    """By basis: what incomplete reviews found unmet. Asking again cannot take it back."""
    settled_criteria: tuple[Criterion, ...] = ()
    """An earlier plan's, while the issue says nothing new. A new plan cannot lower the bar."""
    coders: list[str] = []
    usage: Usage = Usage()
    calls: int = 0

    step: Step | None = None
    """The latest that was started."""
    engaged: AgentStarted | None = None
    """Who has, or last had, the call that is not finished yet."""
    window_waits: list[float] = []
    unattended: bool = False
    """No person named it the last time that it was submitted."""
    idle_resumes: int = 0
    requests: list[Requested] = []
    """Not answered on the pull request yet."""
    requests_worked: int = 0
    rounds: int = 0
    """Of work on its pull request, since a person last named the issue."""
    request_keys: list[str] = []
    messages: list[MessageSent] = []
    """Not passed to an agent yet."""
    directives: list[MessageSent] = []
    """Passed on already, and repeated to each later agent."""
    directives_coded: int = 0
    """How many of them a coder has had."""
    aborted: bool = False

    ending: Ending | None = None
    settled: Ending | None = None
    """The last ending, while nothing has changed that could alter it."""
    report: str | None = None
    pr: PullRequest | None = None
    pr_outdated: bool = False
    """Its body vouches for a commit that a person has replaced, or for criteria that have changed."""
    submitted_at: float = 0.0
    updated_at: float = 0.0

    @property
    def at(self) -> Revision:
        assert self.revision, "no step reads the revision before the worktree exists"
        return self.revision

    @property
    def plan(self) -> Plan | None:
        return next((c.result for c in self.progress.done.values() if isinstance(c.result, Plan)), None)

    @property
    def given_criteria(self) -> tuple[Criterion, ...]:
        """Those that are not the planner's to write."""
        return self.job.issue.criteria or self.settled_criteria

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        """The issue's, else the plan's, else the title."""
        if self.given_criteria:
            return self.given_criteria
        planned = self.plan.criteria if self.plan else ()
        return numbered(planned) or (Criterion("AC-1", self.job.issue.title),)

    @property
    def basis(self) -> str:
        """What a judgement belongs to."""
        return digest(self.at.tree, self.criteria, self.job.rules)

    @property
    def judged(self) -> dict[str, Called]:
        """What inspecting and reviewing phases said of the tree as it is."""
        return self.judgements.get(self.basis, {}) if self.revision else {}

    @property
    def current_evidence(self) -> Evidence | None:
        if self.evidence is None or self.revision is None or self.evidence_rules != self.job.rules:
            return None
        is_current = (self.evidence.base, self.evidence.head) == (self.at.base, self.at.head)
        return self.evidence if is_current else None

    @property
    def open_requests(self) -> list[Requested]:
        """Those that the coder has not seen. The other kinds need only the next sync."""
        return [r for r in self.requests[self.requests_worked :] if r.kind in ("ci", "feedback")]

    @property
    def iteration(self) -> int:
        return self.progress.loops + 1

    @property
    def target(self) -> str:
        """The branch that the pull request is against. A parent's only if it holds all that is built on."""
        is_on_one = self.job.stack and [parent.merged for parent in self.parents] == [False]
        return self.parents[0].branch if is_on_one else self.job.base


def numbered(criteria: tuple[Criterion | str, ...]) -> tuple[Criterion, ...]:
    """A planner's criteria, which keep their own ids only if all have distinct ones."""
    named = tuple(c for c in criteria if isinstance(c, Criterion) and c.id and c.text.strip())
    if len({c.id for c in named}) == len(criteria):
        return named
    texts = filter(str.strip, (c if isinstance(c, str) else c.text for c in criteria))
    return tuple(Criterion(f"AC-{number}", text) for number, text in enumerate(texts, 1))
