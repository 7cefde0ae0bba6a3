"""The `[run]` table. Each field is also a flag and an `EARNEST_*` variable, and is stored with the issue."""

from typing import Annotated, Literal

from msgspec import Meta

from earnest.core.record import Record

Count = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(gt=0)]
Names = tuple[str, ...]
Policy = Literal["ac", "a-plus"]
SandboxMode = Literal["auto", "required", "off"]


def doc(text: str) -> Meta:
    return Meta(description=text)


class Options(Record, frozen=True):
    """The options of a run."""

    base: Annotated[str | None, doc("The branch to start from and to target.")] = None
    concurrency: Annotated[Count, doc("How many issues run at once.")] = 3
    max_iterations: Annotated[Count, doc("The most rounds of checks and review.")] = 3
    timeout: Annotated[Count, doc("The time limit in seconds for one attempt of a phase.")] = 1800
    phases: Annotated[Names | None, doc("Run exactly these phases.")] = None
    testgen: Annotated[bool, doc("Write failing tests from the criteria before exec.")] = False
    security_review: Annotated[bool, doc("Have the plan reviewed for security before exec.")] = False
    questions: Annotated[
        Literal["ask", "assume"],
        doc("Stop for the planner's questions, or go on with its recommended answers."),
    ] = "ask"
    approve_plan: Annotated[bool, doc("Write no code until a person approves the plan.")] = False
    quality_loop: Annotated[bool, doc("Send failed checks and unmet criteria back to the coder.")] = True
    judge: Annotated[bool, doc("An executor in the judge role must also agree.")] = False
    ready_gate: Annotated[bool, doc("Require a second, independent review before delivery.")] = False
    policy: Annotated[Policy, doc("With a-plus, the findings of reviews go to the coder too.")] = "ac"
    escalate_effort: Annotated[bool, doc("Raise effort by one level from the first fix on.")] = False
    rebase: Annotated[bool, doc("Rebase onto the base before review and delivery.")] = True
    pr: Annotated[bool, doc("Push and open a pull request.")] = True
    sign_off: Annotated[bool, doc("Add Signed-off-by to commits, as git's format.signOff does.")] = False
    retry: Annotated[bool, doc("Retry after a temporary failure.")] = True
    auto_wait: Annotated[
        int, Meta(ge=0), doc("Minutes that an issue may wait for a usage limit to reset.")
    ] = 0
    budget: Annotated[Count | None, doc("The token limit for one issue.")] = None
    max_cost: Annotated[Dollars | None, doc("The cost limit in dollars for one issue.")] = None
    run_budget: Annotated[Count | None, doc("The token limit for all issues of a run.")] = None
    run_max_cost: Annotated[Dollars | None, doc("The cost limit in dollars for all issues of a run.")] = None
    agent: Annotated[str | None, doc("Use this one executor or harness for every role.")] = None
    executors: Annotated[Names | None, doc("Use only these executors.")] = None
    roster: Annotated[str | None, doc("Take the executors from this roster file.")] = None
    sandbox: Annotated[SandboxMode, doc("Confine agents, setup and checks with bubblewrap.")] = "auto"
    mcp: Annotated[bool, doc("Give phases the MCP servers that are configured for them.")] = True
    project: Annotated[
        str | None, doc("The subfolder whose earnest.toml applies. Default: the nearest one that has any.")
    ] = None
