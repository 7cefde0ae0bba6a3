"""The typed results that agents give back. Their descriptions reach the model as JSON Schema."""

from typing import Annotated, Literal

from msgspec import Meta

from earnest.core.record import Record

ResultKind = Literal["plan", "work", "review", "report"]

# `core.result_schema` replaces these marks with the values that are valid in one call.
CriterionId = Annotated[str, Meta(extra_json_schema={"choices": "criteria"})]
PhaseName = Annotated[str, Meta(extra_json_schema={"choices": "phases"})]
_IF_OFFERED = Meta(extra_json_schema={"if_offered": True})


class ProposedCriterion(Record, frozen=True):
    """A criterion as a planner writes it. It has no source, so a planner cannot pass it off as a person's."""

    id: str
    text: str


class Question(Record, frozen=True):
    """A choice that the planner leaves to a person."""

    question: Annotated[str, Meta(min_length=1)]
    options: Annotated[tuple[str, ...], Meta(description="The likely answers, a few words each.")] = ()
    recommended: Annotated[str, Meta(description="The answer that the plan assumes.")] = ""

    @property
    def choices(self) -> tuple[str, ...]:
        """The options, with the recommended answer among them."""
        return tuple(filter(None, dict.fromkeys((*self.options, self.recommended))))


class Plan(Record, frozen=True, tag="plan", tag_field="result"):
    """The planner's result."""

    plan: Annotated[str, Meta(min_length=1, description="The plan, in Markdown.")]
    criteria: Annotated[
        tuple[ProposedCriterion | str, ...],
        Meta(description="Only if the issue states no acceptance criteria."),
    ] = ()
    phases: Annotated[tuple[PhaseName, ...], Meta(description="Optional phases that this issue needs.")] = ()
    quality_loop: bool | None = None
    questions: Annotated[
        tuple[Question, ...],
        Meta(description="At most five, and only where a wrong guess would waste the work."),
    ] = ()


class Dispute(Record, frozen=True):
    """A coder's objection to a reviewer's challenge."""

    path: str
    reason: Annotated[str, Meta(description="Why the test expects the wrong thing.")] = ""


class Work(Record, frozen=True, tag="work", tag_field="result"):
    """A coder's result."""

    summary: Annotated[str, Meta(description="What you changed and why, in a few sentences.")] = ""
    gave_up: Annotated[str | None, Meta(description="Only if the job cannot be done: the reason.")] = None
    disputed: Annotated[tuple[Dispute, ...], _IF_OFFERED] = ()
    commit_subject: Annotated[str, Meta(description="The first line of the commit message.")] = ""
    commit_body: Annotated[str, Meta(description="The rest of it: why the change was needed.")] = ""


class Finding(Record, frozen=True):
    """A problem that an agent found."""

    description: Annotated[str, Meta(min_length=1)]
    evidence: Annotated[str, Meta(description="The file and line, or the output, that shows it.")] = ""
    category: Literal[
        "requirement_gap", "dependency_gap", "test_gap", "repository_gap", "risk_gap", "execution_gap"
    ] = "risk_gap"
    recommended_action: Literal["fix_now", "document", "pause_for_human"] = "fix_now"
    affected_acs: tuple[CriterionId, ...] = ()
    non_goal: Annotated[bool | None, Meta(description="True if the issue puts this out of scope.")] = None


class Judged(Record, frozen=True):
    """A reviewer's judgement of one criterion."""

    id: CriterionId
    status: Literal["met", "not_met", "pending", "superseded"]
    evidence: Annotated[str, Meta(description="The id of a test that passed, or a file and line.")] = ""
    demands: Annotated[
        Literal["change", "no_change"] | None,
        Meta(description="Whether the criterion asks the code to behave differently than before."),
    ] = None
    by: Annotated[
        CriterionId | None,
        Meta(description="Only if superseded: the id of the person's later criterion that replaces it."),
    ] = None


class AcceptedChange(Record, frozen=True):
    """A change to an old test that a criterion calls for."""

    test: str
    criterion: Annotated[CriterionId, Meta(description="The id of the criterion that demands this change.")]


class ProposedChallenge(Record, frozen=True):
    """A test file with which a reviewer tries to break a criterion."""

    criterion: CriterionId
    path: Annotated[str, Meta(description="A new test file, from the repository's root.")]
    content: Annotated[str, Meta(description="The whole file.")]


class Review(Record, frozen=True, tag="review", tag_field="result"):
    """A reviewer's result."""

    criteria: tuple[Judged, ...]
    findings: tuple[Finding, ...] = ()
    accepted_test_changes: tuple[AcceptedChange, ...] = ()
    challenges: Annotated[tuple[ProposedChallenge, ...], _IF_OFFERED] = ()


class Report(Record, frozen=True, tag="report", tag_field="result"):
    """The result of a phase that inspects the plan or the change."""

    summary: Annotated[str, Meta(description="What you examined or ran, and what you saw.")] = ""
    output: Annotated[str, Meta(description="The commands that you ran and their output, verbatim.")] = ""
    findings: tuple[Finding, ...] = ()


Result = Plan | Work | Review | Report
RESULT_TYPES: dict[ResultKind, type[Result]] = {
    "plan": Plan,
    "work": Work,
    "review": Review,
    "report": Report,
}
