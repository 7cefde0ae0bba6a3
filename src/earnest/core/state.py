"""An issue's state, as records with one lifetime each. `core.reducer` builds it; all else only reads it."""

from msgspec import Struct, field

from earnest.core.agent_results import Judged, Plan, ProposedCriterion, Review
from earnest.core.challenge import ChallengeHistory
from earnest.core.conversation import Conversation, with_requests
from earnest.core.events import AgentStarted, Called, Failed, MessageSent, PhasesSelected, Requested
from earnest.core.evidence import SPECIAL_CASED, Baseline, Evidence, Observation
from earnest.core.issue import Criterion, extended, without_sources
from earnest.core.job import Conflict, Job, Parent, PullRequest, Revision
from earnest.core.record import digest
from earnest.core.steps import Call, Ending, Leftovers, Moment, OptionalFix, Step
from earnest.core.submodule_edit import SubmoduleEdit
from earnest.core.usage import Usage
from earnest.errors import FailureKind


class Attempts(Struct):
    """Failures of the current step, for the retry policy. Replaced when a step succeeds."""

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
        """After a usage window has passed, earlier failures no longer count."""
        self.counts, self.handovers = {}, 0


class Submission(Struct):
    """One run of the issue. Replaced each time that it is submitted."""

    at: float = 0.0
    unattended: bool = False
    """Submitted by `resume` or the daemon, without a person naming the issue."""
    blocked_by: tuple[str, ...] = ()
    provisioned: bool = False
    step: Step | None = None
    """The latest step that was started."""
    window_waits: list[float] = []
    """Seconds of each wait for a usage window."""
    aborted: bool = False
    reads_first: bool = False
    """New comments are to be read before anything else."""
    has_read_comments: bool = False
    """Comments were read, and nothing slow has run since."""
    ending: Ending | None = None
    has_new_input: bool = False
    """A person has said something since that ending, and the issue has not gone on yet."""


class Round(Struct):
    """One set of fix iterations. Replaced when something changes that could alter the result."""

    loops: int = 0
    """Fixes that count against `max_iterations`."""
    gating: bool = False
    """The ready gate has begun. `core.gate` has its rules."""
    optional_fixes: dict[OptionalFix, str] = {}
    """For each kind of optional fix, the tree for which it was last requested."""
    synced: set[Moment] = set()
    conflict: Conflict | None = None
    dead_end: Ending | None = None
    """Set when an agent's answer leaves nothing more to try."""
    denied: tuple[str, ...] = ()
    """The tool calls that the last coder's program did not allow."""
    last_ending: Ending | None = None
    """How the round ended. A later run repeats this and pays for nothing."""


class Progress(Struct):
    """The work from the plan onwards. Replaced by `--force`, or when the criteria change."""

    done: dict[str, Called] = {}
    """The results of the phases that run only once, by phase."""
    route: PhasesSelected | None = None
    plan_posted: bool = False
    assumes_answers: bool = False
    """The recommended answers stand, whatever later flags say."""
    approved: bool = False
    asked: str | None = None
    """The reason of the latest wait for a person, so that each is announced once."""
    baseline: Baseline | None = None
    only_tests: str | None = None
    """The tree that holds the tests that were written first, and no other change."""
    tests_first: Evidence | None = None
    fixes: list[Called] = []
    summary: str = ""
    """What the coder said when it last changed the tree. Earlier summaries may describe undone work."""
    unfinished: Call | None = None
    """A writing call that was cut short; it is made again before anything else."""
    spent: Usage = Usage()


class Branch(Struct):
    """The issue's branch, its worktree and its pull request. Replaced when another branch is adopted."""

    name: str | None = None
    worktree: str | None = None
    revision: Revision | None = None
    leftovers: Leftovers | None = None
    """What the step that is under way, or was cut short, may have left in the worktree."""
    uncommitted: tuple[str, ...] = ()
    """Edits in a person's own checkout of an adopted branch."""
    undelivered: tuple[str, ...] = ()
    """Ignored files that agents or people added to the worktree."""
    submodule_edits: tuple[SubmoduleEdit, ...] = ()
    followed: str | None = None
    """The commit of the adopted branch that was last merged in, where that branch lives elsewhere."""
    remote_head: str | None = None
    published: bool = False
    """A push was at least begun, so a branch of this name on the remote is ours."""
    shared: bool = False
    """It holds a person's commits, so its history is not rewritten."""
    dropped: tuple[str, ...] = ()
    """Earlier starting commits of the change, which the base has dropped. They must not be pushed again."""
    pr: PullRequest | None = None
    pr_outdated: bool = False
    """The pull request describes a commit, a base, criteria or checks that have changed since."""


class Requests(Struct):
    """What the pull request calls for. Replaced once it has had a reply."""

    pending: list[Requested] = []
    worked: int = 0
    """How many of the pending requests the coder has seen."""


class UnattendedCounts(Struct):
    """The counters that limit unattended work. Replaced when a person runs the issue by name."""

    idle_resumes: int = 0
    """Resumes in a row that finished no call and no check."""
    rounds: int = 0
    """Rounds of work on the pull request."""


class Judgements(Struct):
    """What checks and reviewers said. Kept for good, so that a rejection outlasts a restart."""

    evidence: Evidence | None = None
    evidence_rules: str = ""
    """The fingerprint of the checks that gave `evidence`."""
    recheck: bool = False
    """Run the checks again without the cache: the last result may be the machine's fault."""
    reviews: dict[str, dict[str, Called]] = {}
    """The reviews, keyed by `State.basis` and then by phase."""
    objections: dict[str, tuple[Judged, ...]] = {}
    """By `State.basis`: what incomplete reviews found unmet. A later review cannot take it back."""
    challenges: dict[str, ChallengeHistory] = {}
    """By `Challenge.key`."""


class Messages(Struct):
    """What the user sent with `earnest prompt`. Kept for good."""

    waiting: list[MessageSent] = []
    """Not passed to an agent yet."""
    directives: list[MessageSent] = []
    """Passed on already, and repeated to each later agent."""
    directives_coded: int = 0
    """How many of the directives a coder has seen."""


class Totals(Struct):
    """What all of the issue's runs add up to. Kept for good."""

    usage: Usage = Usage()
    calls: int = 0
    coders: list[str] = []
    set_aside: list[str] = []
    """The refs that save the edits which were discarded from the worktree."""


class State(Struct):
    """An issue's whole state, built by replaying its events."""

    job: Job
    attempts: Attempts = field(default_factory=Attempts)
    submission: Submission = field(default_factory=Submission)
    round: Round = field(default_factory=Round)
    progress: Progress = field(default_factory=Progress)
    branch: Branch = field(default_factory=Branch)
    requests: Requests = field(default_factory=Requests)
    unattended: UnattendedCounts = field(default_factory=UnattendedCounts)
    judgements: Judgements = field(default_factory=Judgements)
    messages: Messages = field(default_factory=Messages)
    conversation: Conversation = field(default_factory=Conversation)
    totals: Totals = field(default_factory=Totals)

    parents: tuple[Parent, ...] = ()
    worker: str | None = None
    agent: AgentStarted | None = None
    """The agent that has, or last had, the unfinished call."""
    kept_criteria: tuple[Criterion, ...] = ()
    """An earlier plan's criteria that `--force` held on to, in a job that is not `steerable`."""
    request_keys: list[str] = []
    """Every request that was ever recorded, so that none is worked on twice."""
    report: str | None = None
    updated_at: float = 0.0

    @property
    def ending(self) -> Ending | None:
        return self.submission.ending

    @property
    def at(self) -> Revision:
        assert self.branch.revision, "no step reads the revision before the worktree exists"
        return self.branch.revision

    @property
    def plan(self) -> Plan | None:
        return next((c.result for c in self.progress.done.values() if isinstance(c.result, Plan)), None)

    @property
    def given_criteria(self) -> tuple[Criterion, ...]:
        """The criteria that the planner may not replace."""
        return self.job.issue.criteria or self.kept_criteria

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        """All criteria that the change is judged by: the issue's own, and people's later requests."""
        return with_requests(self.own_criteria, self.conversation.requests)

    @property
    def own_criteria(self) -> tuple[Criterion, ...]:
        """The issue's criteria, else the plan's, else the title. The plan may add to an incomplete list."""
        issue, planned = self.job.issue, numbered(self.plan.criteria if self.plan else ())
        planned = planned or self.conversation.earlier_criteria
        if issue.criteria and issue.takes_proposals:
            return extended(issue.criteria, self.kept_criteria or planned)
        return self.given_criteria or planned or (Criterion("AC-1", self.job.issue.title, "title"),)

    @property
    def basis(self) -> str:
        """The key of a judgement: the tree, the criteria and the checks."""
        return digest(self.at.tree, without_sources(self.criteria), self.job.rules)

    @property
    def checked_tree(self) -> str:
        """The key of a challenge's result: the tree and the checks."""
        return digest(self.at.tree, self.job.rules)

    @property
    def judged(self) -> dict[str, Called]:
        """What inspecting and reviewing phases said of the tree as it is."""
        return self.judgements.reviews.get(self.basis, {}) if self.branch.revision else {}

    @property
    def current_reviews(self) -> dict[str, Review]:
        """The reviews of the tree as it is, by phase."""
        return {phase: c.result for phase, c in self.judged.items() if isinstance(c.result, Review)}

    @property
    def current_evidence(self) -> Evidence | None:
        evidence = self.judgements.evidence
        if (
            evidence is None
            or self.branch.revision is None
            or self.judgements.evidence_rules != self.job.rules
        ):
            return None
        is_current = (evidence.base, evidence.head) == (self.at.base, self.at.head)
        return evidence.needing_review(self._fitted_to_challenges(evidence)) if is_current else None

    def _fitted_to_challenges(self, evidence: Evidence) -> list[Observation]:
        results = (history.results.get(self.checked_tree) for history in self.judgements.challenges.values())
        found = {finding.subject: finding for result in results if result for finding in result.fitted}
        known = {finding.subject for finding in evidence.of_kind(SPECIAL_CASED)} if found else set()
        return [finding for subject, finding in found.items() if subject not in known]

    @property
    def open_requests(self) -> list[Requested]:
        """The CI failures and feedback that the coder has not seen. Other requests only need a sync."""
        return [r for r in self.requests.pending[self.requests.worked :] if r.kind in ("ci", "feedback")]

    @property
    def iteration(self) -> int:
        return self.round.loops + 1

    @property
    def target(self) -> str:
        """The branch that the pull request is against. In a stack, the one unmerged parent's."""
        is_on_one = self.job.stack and [parent.merged for parent in self.parents] == [False]
        return self.parents[0].branch if is_on_one else self.job.base


def numbered(criteria: tuple[ProposedCriterion | str, ...]) -> tuple[Criterion, ...]:
    """A planner's criteria, which keep their own ids only if all have distinct ones."""
    named = tuple(
        Criterion(c.id, c.text, "plan")
        for c in criteria
        if not isinstance(c, str) and c.id and c.text.strip()
    )
    if len({c.id for c in named}) == len(criteria):
        return named
    texts = filter(str.strip, (c if isinstance(c, str) else c.text for c in criteria))
    return tuple(Criterion(f"AC-{number}", text, "plan") for number, text in enumerate(texts, 1))
